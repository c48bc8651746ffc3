//! Runs a plan from the command line, and prints what happens as text or as JSON lines.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::output;
use crate::{
    Result, platform,
    revive::{Batch, Event, Notice, OnHostLoss, Plan, Report, Rules, Update},
    session::text,
    state::Setup,
};

pub async fn run_plan(setup: Setup, plan: Plan, wait: bool, json: bool) -> Result<Report> {
    let printer = Arc::new(Printer::new(json));
    printer.introduce(&plan);
    let rules = Rules {
        follow_to_end: wait,
        wait_in_line: false,
        may_start_host: true,
        on_host_loss: OnHostLoss::WaitForIt,
    };
    let sink = printer.clone();
    let batch = Batch::new(setup, rules, Arc::new(move |event| sink.print(event)));
    cancel_on_signal(batch.leave.clone())?;
    let report = batch.run(plan).await?;
    if json {
        let mut summary: serde_json::Map<_, _> =
            report.tally().map(|(word, n)| (word.to_owned(), n.into())).into_iter().collect();
        summary.insert("event".into(), "summary".into());
        printer.emit(Value::Object(summary), "");
    } else if !report.outcomes.is_empty() {
        printer.emit(Value::Null, &format!("\n{report}"));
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

/// It ignores a closed pipe, since a batch must not stop halfway because nobody is reading.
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

    pub fn emit(&self, value: Value, line: &str) {
        let _ = if self.json { output::json(&value) } else { output::line(line) };
    }

    pub fn print(&self, event: Event) {
        match event {
            Event::Notice(notice) => {
                let kind = if matches!(notice, Notice::Halted(_)) { "halted" } else { "notice" };
                self.emit(json!({"event": kind, "message": notice.to_string()}), &notice.to_string());
            }
            Event::Session { id, update } => self.print_update(&id, update),
        }
    }

    fn print_update(&self, id: &str, update: Update) {
        let mut sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((label, reply)) = sessions.get_mut(id) else { return };
        let (state, message) = match &update {
            Update::Attempt => return reply.clear(),
            Update::Text(words) => return reply.push_str(words),
            Update::Committed if !reply.is_empty() => ("said", text::brief(reply, 200)),
            Update::Restoring | Update::Sent if !self.json => return,
            Update::Restoring => ("restoring", String::new()),
            Update::Sent => ("sent", String::new()),
            Update::Answering if self.json => ("answering", String::new()),
            Update::Tool(call) => ("tool", call.to_string()),
            Update::Asking(Some(tool)) => ("asking", say!("progress.approve", tool = tool)),
            Update::Asking(None) => ("asking", say!("progress.question")),
            Update::Retrying(failure) => ("retrying", say!("progress.retrying", failure = failure)),
            Update::Warning(error) => ("warning", error.to_string()),
            Update::Done(outcome) => {
                let value = json!({
                    "event": "result", "id": id, "outcome": outcome.word(), "ok": !outcome.is_failure(),
                    "message": outcome.to_string(), "error": outcome.error(),
                });
                return self.emit(value, &format!("{} {label}  {outcome}", outcome.mark()));
            }
            _ => return,
        };
        self.emit(
            json!({"event": "progress", "id": id, "state": state, "message": message}),
            &format!("  {label}  {message}"),
        );
    }
}
