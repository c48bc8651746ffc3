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

/// Ends the turn, running or paused, and says so. Waiting prompts stay in the inbox.
pub async fn cancel(setup: &Setup, id: &str) -> Result<String> {
    let outcome = carry_out(setup, id).await.map(|()| say!("pause.cancelled"));
    note(setup, id, Action::Cancel, outcome.as_ref().cloned());
    outcome
}

pub fn cancelled_json(id: &str, message: &str) -> Value {
    json!({"schema": 1, "id": id, "message": message})
}

async fn carry_out(setup: &Setup, id: &str) -> Result<()> {
    let pause = match gate::operate(setup, id, Verb::Cancel).await? {
        Some(gate) if gate.status == Status::Running => return Ok(()),
        // The plugin has deleted its record.
        Some(gate) if gate.was_paused => None,
        gate => {
            let session = look(setup, id).await?;
            let state = State::on_disk(setup, &session);
            let runs_outside = gate.is_none() && state.status == Status::Running;
            if runs_outside {
                outside::cancel(setup, &session).await?;
            }
            if state.pause.is_none() {
                return if runs_outside { Ok(()) } else { Err(error!("not-running")) };
            }
            Pause::of(setup, &session)
        }
    };
    // With no record, a paused turn that a crash has closed since would be ready to revive.
    let pause = pause.unwrap_or_else(|| Pause::new(Mode::Force, Stage::Cancelled));
    Pause { stage: Stage::Cancelled, ..pause }.save(setup, id)
}
