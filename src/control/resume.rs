use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    CallState, Paused, Stage,
    gate::{self, Verb},
    note, state,
};
use crate::{
    Result, host,
    revive::{self, Batch, Forecast, Plan, Rules, holders},
    session::{self, Activity, Ending, Session, text},
    state::{Setup, files, journal::Action, pause},
    survey,
};

/// What to do about a held or interrupted tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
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
    /// `how` says how to give the choice in this face.
    pub fn message(&self, how: &str) -> String {
        match self {
            Self::Done(said) => said.clone(),
            Self::Undecided(pause) => format!("{pause}\n{how}"),
        }
    }

    pub fn json(&self, id: &str, how: &str) -> Value {
        let pause = if let Self::Undecided(pause) = self { Some(pause.json()) } else { None };
        json!({"schema": 1, "id": id, "resumed": pause.is_none(), "pause": pause, "message": self.message(how)})
    }
}

/// A held turn simply goes on. One that was stopped gets a prompt, in a host that is started if
/// need be, and this returns once the model answers.
pub async fn resume(setup: &Setup, id: &str, choice: Option<Choice>) -> Result<Resumed> {
    let pause = state(setup, id).await?.pause.ok_or_else(|| error!(NotPaused))?;
    if pause.stage == Stage::Stopping {
        return Err(error!(StillStopping));
    }
    if pause.needs_choice() && choice.is_none() {
        return Ok(Resumed::Undecided(pause));
    }
    // A choice covers only the calls that the user was shown.
    let choice = choice.filter(|_| pause.needs_choice());
    let outcome = match pause.stage {
        Stage::Stopped => prompt_again(setup, id, &pause, choice).await,
        _ => lift(setup, id, choice).await.map(|()| Vec::new()),
    };
    let done = match choice {
        None => say!("pause.resumed"),
        Some(Choice::Rerun) => say!("pause.resumed-rerun"),
        Some(Choice::Skip) => say!("pause.resumed-skip"),
    };
    let outcome = outcome.map(|notes| [vec![done], notes].concat().join("\n"));
    note(setup, id, Action::Resume, outcome.as_ref().cloned());
    outcome.map(Resumed::Done)
}

async fn lift(setup: &Setup, id: &str, choice: Option<Choice>) -> Result<()> {
    match gate::operate(setup, id, Verb::Lift { choice: choice.unwrap_or(Choice::Rerun) }).await? {
        Some(gate) if gate.was_paused => Ok(()),
        _ => Err(error!(Changed)),
    }
}

/// Gives what else the user should know.
async fn prompt_again(
    setup: &Setup,
    id: &str,
    pause: &Paused,
    choice: Option<Choice>,
) -> Result<Vec<String>> {
    let all = survey::dsh_sessions(setup).await;
    let session = session::find(&all, id)?;
    let usual = revive::Choice { resend_dropped: true, ..revive::Choice::configured(&setup.config) };
    let mut plan = Plan::of([&as_cut_off(session.clone(), pause)], &all, &usual);
    plan.change(0, |row| row.prompt = Some(prompt(session, usual.prompt.as_deref(), pause, choice)));
    plan.items[0].step.clone()?;

    let (holders, mut started) = (holders(&all), false);
    let client = host::find_or_start(setup, &holders, || started = true).await?;
    plan.apply(Forecast::gather(Some(&client), &holders, &plan.doubtful()).await);
    let item = &mut plan.items[0];
    item.session.paused = session.paused;
    item.step.as_mut().map_err(|why| why.clone())?.rearm_goal |= pause.goal;
    let unsent = session.work.dropped.iter().filter(|it| !pause.queued.contains(&it.id));
    let mut notes: Vec<_> =
        unsent.map(|it| say!("note.removed", text = text::brief(&it.text, 160))).collect();
    notes.extend(started.then(|| revive::Notice::StartedHost(client.address()).to_string()));

    let report = Batch::new(setup.clone(), Rules::ON_RUNNING_HOST, Arc::new(drop)).run(plan).await?;
    let failure = report.outcomes.iter().find(|(of, _)| of == id).and_then(|(_, outcome)| outcome.error());
    failure.map_or(Ok(()), Err)?;
    // The new turn has made the record void, unless the user has paused that turn too.
    let file = pause::file(setup, id);
    if files::read_json::<pause::Pause>(&file).is_none_or(|record| record.at == pause.since) {
        files::remove(&file)?;
    }
    Ok(notes)
}

/// The session as a revive should see it: cut off, with only its tools left for us to explain.
fn as_cut_off(mut session: Session, pause: &Paused) -> Session {
    let work = &mut session.work;
    work.unknown_tools.clear();
    work.unapproved.clear();
    // The plugin puts back what a stopped turn had taken from the inbox.
    work.unseen.retain(|unseen| work.waiting.iter().all(|waiting| waiting.id != unseen.id));
    work.dropped.retain(|dropped| pause.queued.contains(&dropped.id));
    Session { paused: false, ending: Ending::Interrupted(Activity::Answering), ..session }
}

fn prompt(session: &Session, opening: Option<&str>, pause: &Paused, choice: Option<Choice>) -> String {
    let locale = session.locale();
    let opening = opening.map_or_else(|| say!("prompt.continue", locale = locale), str::to_owned);
    let orders = pause.undecided().map(|tool| {
        let key = match (tool.state, choice) {
            (CallState::Held, Some(Choice::Skip)) => "prompt.held-skip",
            (CallState::Held, _) => "prompt.held-rerun",
            (_, Some(Choice::Skip)) => "prompt.interrupted-skip",
            _ => "prompt.interrupted-rerun",
        };
        say!(key, locale = locale, call = tool.call)
    });
    [opening, say!("prompt.paused", locale = locale)]
        .into_iter()
        .chain(orders)
        .collect::<Vec<_>>()
        .join("\n\n")
}
