//! Goes on from a pause.

use std::sync::{Arc, mpsc};

use serde::{Deserialize, Serialize};

use super::{
    CallState, Paused, Stage,
    gate::{self, Verb},
    note, state,
};
use crate::{
    Result,
    home::Home,
    revive::{AfterPause, Batch, Choice, Event, Notice, Planner, Request, Rules},
    session::{self, Session, text},
    state::{files, journal::Action, pause},
};

/// What to do about a held or interrupted tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Rerun,
    Skip,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Resumed {
    /// With what to tell the user.
    Done(String),
    /// It stays paused until the user has chosen what to do about [`Paused::undecided`].
    Undecided(Paused),
}

impl Resumed {
    /// `how` says how to give the decision in this face.
    pub fn message(&self, how: &str) -> String {
        match self {
            Self::Done(said) => said.clone(),
            Self::Undecided(pause) => format!("{pause}\n{how}"),
        }
    }
}

/// A held turn simply goes on. One that was stopped gets a prompt, in a host that is started if
/// need be, and this returns once the model answers.
pub async fn resume(home: &Home, id: &str, decision: Option<Decision>) -> Result<Resumed> {
    let pause = state(home, id).await?.pause.ok_or_else(|| error!(NotPaused))?;
    if pause.stage == Stage::Stopping {
        return Err(error!(StillStopping));
    }
    if pause.needs_choice() && decision.is_none() {
        return Ok(Resumed::Undecided(pause));
    }
    // A decision covers only the calls that the user was shown.
    let decision = if pause.needs_choice() { decision } else { None };
    let outcome = match pause.stage {
        Stage::Stopped => prompt_again(home, id, &pause, decision).await,
        _ => lift(home, id, decision).await.map(|()| Vec::new()),
    };
    let done = match decision {
        None => say!("pause.resumed"),
        Some(Decision::Rerun) => say!("pause.resumed-rerun"),
        Some(Decision::Skip) => say!("pause.resumed-skip"),
    };
    let outcome = outcome.map(|notes| [vec![done], notes].concat().join("\n"));
    note(home, id, Action::Resume, outcome.as_ref().cloned());
    outcome.map(Resumed::Done)
}

async fn lift(home: &Home, id: &str, decision: Option<Decision>) -> Result<()> {
    match gate::operate(&home.setup, id, Verb::Lift { decision: decision.unwrap_or(Decision::Rerun) }).await?
    {
        Some(gate) if gate.was_paused => Ok(()),
        _ => Err(error!(Changed)),
    }
}

/// Gives what else the user should know.
async fn prompt_again(
    home: &Home,
    id: &str,
    pause: &Paused,
    decision: Option<Decision>,
) -> Result<Vec<String>> {
    let planner = Planner::new(home).await;
    let session = session::find(&planner.sessions, id)?;
    let after = AfterPause {
        orders: orders(session, pause, decision),
        queued: pause.queued.clone(),
        had_goal: pause.goal,
    };
    let plan = planner.plan(Request::Resume(session, after), &Choice::configured(&home.setup.config)).await?;
    if let Some(row) = plan.row_of(id) {
        plan.items[row].step.clone()?;
    }

    let mut notes = Vec::new();
    for prompt in &session.work.dropped {
        if !pause.queued.contains(&prompt.id) {
            notes.push(say!("note.removed", text = text::brief(&prompt.text, 160)));
        }
    }
    let (sender, started_hosts) = mpsc::channel();
    let sink = move |event| {
        if let Event::Notice(notice @ Notice::StartedHost(_)) = event {
            let _ = sender.send(notice.to_string());
        }
    };
    let rules = Rules { may_start_host: true, ..Rules::ON_RUNNING_HOST };
    let report = Batch::new(home.clone(), rules, Arc::new(sink)).run(plan).await?;
    notes.extend(started_hosts.try_iter());
    for (of, outcome) in &report.outcomes {
        if of == id
            && let Some(failure) = outcome.error()
        {
            return Err(failure);
        }
    }
    // The new turn has made the record void, unless the user has paused that turn too.
    let file = pause::file(&home.setup, id);
    if files::read_json::<pause::Pause>(&file).is_none_or(|record| record.at == pause.since) {
        files::remove(&file)?;
    }
    Ok(notes)
}

/// Tells the model what to do about each call that was held or interrupted.
fn orders(session: &Session, pause: &Paused, decision: Option<Decision>) -> Vec<String> {
    let mut orders = Vec::new();
    for tool in pause.undecided() {
        let key = match (tool.state, decision) {
            (CallState::Held, Some(Decision::Skip)) => "prompt.held-skip",
            (CallState::Held, _) => "prompt.held-rerun",
            (_, Some(Decision::Skip)) => "prompt.interrupted-skip",
            _ => "prompt.interrupted-rerun",
        };
        orders.push(say!(key, locale = session.locale(), call = tool.call));
    }
    orders
}
