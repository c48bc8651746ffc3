//! Ends a turn for good.

use super::{
    Stage, State, TurnStatus,
    gate::{self, Verb},
    look, note, without_plugin,
};
use crate::{
    Result,
    home::Home,
    state::{
        journal::Action,
        pause::{Mode, Pause},
    },
};

/// Ends the turn, and says so. Waiting prompts stay in the inbox. A turn that a crash or an error
/// has cut off already is marked, so that nothing revives it unasked.
pub async fn cancel(home: &Home, id: &str) -> Result<String> {
    let outcome = end_turn(home, id).await;
    note(home, id, Action::Cancel, outcome.as_ref().cloned());
    outcome
}

async fn end_turn(home: &Home, id: &str) -> Result<String> {
    let cancelled = say!("pause.cancelled");
    let gate = gate::operate(&home.setup, id, Verb::Cancel).await?;
    match &gate {
        Some(gate) if gate.status == TurnStatus::Running => return Ok(cancelled),
        // The plugin has deleted its record.
        Some(gate) if gate.was_paused => return mark(home, id, None).map(|()| cancelled),
        _ => {}
    }
    let session = look(home, id).await?;
    let state = State::on_disk(home, &session);
    let runs_without_plugin = gate.is_none() && state.status == TurnStatus::Running;
    if runs_without_plugin {
        without_plugin::cancel(home, &session).await?;
    }
    if state.pause.is_some() {
        mark(home, id, Pause::of(&home.setup, &session))?;
        Ok(cancelled)
    } else if runs_without_plugin {
        Ok(cancelled)
    } else if session.is_revivable() && !session.was_stopped_on_purpose() {
        let mut record = Pause::new(Mode::Force, Stage::Cancelled);
        record.through = session.turn_started_at.unwrap_or(0).max(record.through);
        mark(home, id, Some(record))?;
        let survivors = session.work.survivors.iter().map(ToString::to_string);
        Ok([say!("pause.called-off")].into_iter().chain(survivors).collect::<Vec<_>>().join("\n"))
    } else {
        Err(error!(NotRunning))
    }
}

/// With no record, a turn that a crash has closed would be ready to revive.
fn mark(home: &Home, id: &str, pause: Option<Pause>) -> Result<()> {
    let pause = pause.unwrap_or_else(|| Pause::new(Mode::Force, Stage::Cancelled));
    Pause { stage: Stage::Cancelled, ..pause }.save(&home.setup, id)
}
