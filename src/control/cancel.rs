use serde_json::{Value, json};

use super::{
    Stage, State, Status,
    gate::{self, Verb},
    look, note, outside,
};
use crate::{
    Result,
    state::{
        Setup,
        journal::Action,
        pause::{Mode, Pause},
    },
};

/// Ends the turn, and says so. Waiting prompts stay in the inbox. A turn that a crash or an error
/// has cut off already is marked, so that nothing revives it unasked.
pub async fn cancel(setup: &Setup, id: &str) -> Result<String> {
    let outcome = end_turn(setup, id).await;
    note(setup, id, Action::Cancel, outcome.as_ref().cloned());
    outcome
}

pub fn cancelled_json(id: &str, message: &str) -> Value {
    json!({"schema": 1, "id": id, "message": message})
}

async fn end_turn(setup: &Setup, id: &str) -> Result<String> {
    let cancelled = say!("pause.cancelled");
    let gate = gate::operate(setup, id, Verb::Cancel).await?;
    match &gate {
        Some(gate) if gate.status == Status::Running => return Ok(cancelled),
        // The plugin has deleted its record.
        Some(gate) if gate.was_paused => return mark(setup, id, None).map(|()| cancelled),
        _ => {}
    }
    let session = look(setup, id).await?;
    let state = State::on_disk(setup, &session);
    let runs_outside = gate.is_none() && state.status == Status::Running;
    if runs_outside {
        outside::cancel(setup, &session).await?;
    }
    if state.pause.is_some() {
        mark(setup, id, Pause::of(setup, &session))?;
        Ok(cancelled)
    } else if runs_outside {
        Ok(cancelled)
    } else if session.is_revivable() && !session.was_stopped_on_purpose() {
        let mut record = Pause::new(Mode::Force, Stage::Cancelled);
        record.through = session.turn_started_at.unwrap_or(0).max(record.through);
        mark(setup, id, Some(record))?;
        let survivors = session.work.survivors.iter().map(ToString::to_string);
        Ok([say!("pause.called-off")].into_iter().chain(survivors).collect::<Vec<_>>().join("\n"))
    } else {
        Err(error!(NotRunning))
    }
}

/// With no record, a turn that a crash has closed would be ready to revive.
fn mark(setup: &Setup, id: &str, pause: Option<Pause>) -> Result<()> {
    let pause = pause.unwrap_or_else(|| Pause::new(Mode::Force, Stage::Cancelled));
    Pause { stage: Stage::Cancelled, ..pause }.save(setup, id)
}
