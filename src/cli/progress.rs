//! Runs a plan from the command line, and prints what happens as text or as JSON lines.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::output;
use crate::{
    Result,
    home::Home,
    json::{BatchJson, RowState},
    platform,
    revive::{Batch, Event, OnHostLoss, Plan, Report, Rules, Update},
    session::text,
};

pub async fn run_plan(home: &Home, plan: Plan, wait: bool, json: bool) -> Result<Report> {
    let printer = Arc::new(Printer::new(json));
    printer.introduce(&plan);
    let rules = Rules {
        follow_to_end: wait,
        wait_in_line: false,
        may_start_host: true,
        on_host_loss: OnHostLoss::WaitForIt,
    };
    let sink = printer.clone();
    let batch = Batch::new(home.clone(), rules, Arc::new(move |event| sink.print(event)));
    cancel_on_signal(batch.leave.clone())?;
    let report = batch.run(plan).await?;
    if json || !report.outcomes.is_empty() {
        printer.emit(BatchJson::Summary(report.tally()), &format!("\n{report}"));
    }
    Ok(report)
}

/// The first Ctrl-C lets a send that has begun finish. A second leaves at once.
pub fn cancel_on_signal(leave: CancellationToken) -> Result<()> {
    let mut signals = platform::EndSignals::listen()?;
    tokio::spawn(async move {
        signals.next().await;
        leave.cancel();
        signals.next().await;
        std::process::exit(130);
    });
    Ok(())
}

/// Prints a batch's events. It ignores a closed pipe, since a batch must not stop halfway because nobody is reading.
pub struct Printer {
    json: bool,
    /// Each session's label, and the reply that it is giving.
    sessions: Mutex<HashMap<String, (String, String)>>,
}

impl Printer {
    pub fn new(json: bool) -> Self {
        Self { json, sessions: Mutex::default() }
    }

    pub fn introduce(&self, plan: &Plan) {
        let labels = plan.items.iter().map(|item| {
            let label = format!("{}  {}", item.session.short_id(), text::pad(&item.session.name(), 28));
            (item.session.id.clone(), (label, String::new()))
        });
        *self.sessions.lock().unwrap_or_else(PoisonError::into_inner) = labels.collect();
    }

    pub fn emit(&self, value: impl Serialize, line: &str) {
        let _ = if self.json { output::json(&value) } else { output::line(line) };
    }

    pub fn print(&self, event: Event) {
        match event {
            Event::Notice(notice) => self.emit(BatchJson::notice(&notice), &notice.to_string()),
            Event::Session { id, update } => self.print_update(&id, update),
        }
    }

    fn print_update(&self, id: &str, update: Update) {
        let mut sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((label, reply)) = sessions.get_mut(id) else { return };
        let (state, message) = match &update {
            Update::Attempt => return reply.clear(),
            Update::Text(words) => return reply.push_str(words),
            Update::Committed if !reply.is_empty() => (RowState::Said, text::brief(reply, 200)),
            Update::Restoring if self.json => (RowState::Restoring, String::new()),
            Update::Sent if self.json => (RowState::Sent, String::new()),
            Update::Answering if self.json => (RowState::Answering, String::new()),
            Update::Tool(call) => (RowState::Tool, call.to_string()),
            Update::Asking(Some(tool)) => (RowState::Asking, say!("progress.approve", tool = tool)),
            Update::Asking(None) => (RowState::Asking, say!("progress.question")),
            Update::Retrying(failure) => (RowState::Retrying, say!("progress.retrying", failure = failure)),
            Update::Warning(error) => (RowState::Warning, error.to_string()),
            Update::Done(outcome) => {
                return self
                    .emit(BatchJson::result(id, outcome), &format!("{} {label}  {outcome}", outcome.mark()));
            }
            _ => return,
        };
        self.emit(BatchJson::Progress { id, state, message: &message }, &format!("  {label}  {message}"));
    }
}
