//! Whether a session is at work, and whether it is paused.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Paused,
    gate::{self, Gate, Verb},
    look, paused,
};
use crate::{
    Result,
    session::{Ending, Session},
    state::{Setup, pause},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Idle,
    /// A turn is open, held or not.
    Running,
    /// No host has it loaded.
    Offline,
}

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub id: String,
    pub status: Status,
    pub pause: Option<Paused>,
}

/// It changes nothing, and so is not journalled.
pub async fn state(setup: &Setup, id: &str) -> Result<State> {
    match gate::operate(setup, id, Verb::Look).await? {
        Some(gate) => State::at(setup, id, gate).await,
        None => Ok(State::on_disk(setup, &look(setup, id).await?)),
    }
}

impl State {
    pub(super) async fn at(setup: &Setup, id: &str, gate: Gate) -> Result<Self> {
        let pause = match gate.pause {
            // A pause from before the host's start is on disk alone.
            None if gate.status == Status::Idle && pause::file(setup, id).exists() => {
                paused(setup, &look(setup, id).await?)
            }
            pause => pause.map(Paused::from),
        };
        let is_over = pause.as_ref().is_some_and(|it| it.stage == pause::Stage::Stopped);
        Ok(Self { id: id.to_owned(), status: if is_over { Status::Idle } else { gate.status }, pause })
    }

    pub(super) fn on_disk(setup: &Setup, session: &Session) -> Self {
        let status = match session.ending {
            _ if !session.is_live() => Status::Offline,
            Ending::Open(_) => Status::Running,
            _ => Status::Idle,
        };
        Self { id: session.id.clone(), status, pause: paused(setup, session) }
    }

    pub fn json(&self) -> Value {
        json!({
            "schema": 1, "id": self.id, "status": self.status, "paused": self.pause.is_some(),
            "pause": self.pause.as_ref().map(Paused::json), "message": self.to_string(),
        })
    }
}

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&match (&self.pause, self.status) {
            (Some(pause), _) => pause.to_string(),
            (None, Status::Idle) => say!("pause.status.idle"),
            (None, Status::Running) => say!("pause.status.running"),
            (None, Status::Offline) => say!("pause.status.offline"),
        })
    }
}
