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
    let gate = gate::operate(setup, id, Verb::Cancel).await?;
    if gate.as_ref().is_some_and(|gate| gate.status == Status::Running) {
        return Ok(());
    }
    let session = look(setup, id).await?;
    let state = State::on_disk(setup, &session);
    if gate.is_none() && state.status == Status::Running {
        outside::cancel(setup, &session).await?;
        if state.pause.is_none() {
            return Ok(());
        }
    } else if state.pause.is_none() && !gate.is_some_and(|gate| gate.was_paused) {
        return Err(error!("not-running"));
    }
    // With no record, a paused turn that a crash has closed since would be ready to revive.
    let pause = Pause::of(setup, &session).unwrap_or_else(|| Pause::new(Mode::Force, Stage::Cancelled));
    Pause { stage: Stage::Cancelled, ..pause }.save(setup, id)
}
