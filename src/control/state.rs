//! Whether a session is at work, and whether it is paused.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    Paused,
    gate::{self, Gate, Verb},
    look, paused,
};
use crate::{
    Result,
    home::Home,
    session::{Ending, Session},
    state::pause,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TurnStatus {
    Idle,
    /// A turn is open, held or not.
    Running,
    /// No host has it loaded.
    Offline,
}

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub id: String,
    pub status: TurnStatus,
    pub pause: Option<Paused>,
}

/// It changes nothing, and so is not journalled.
pub async fn state(home: &Home, id: &str) -> Result<State> {
    match gate::operate(&home.setup, id, Verb::Look).await? {
        Some(gate) => State::at(home, id, gate).await,
        None => Ok(State::on_disk(home, &look(home, id).await?)),
    }
}

impl State {
    pub(super) async fn at(home: &Home, id: &str, gate: Gate) -> Result<Self> {
        let pause = match gate.pause {
            // A pause from before the host's start is on disk alone.
            None if gate.status == TurnStatus::Idle && pause::file(&home.setup, id).exists() => {
                paused(&home.setup, &look(home, id).await?)
            }
            pause => pause.map(Paused::from),
        };
        let is_over = pause.as_ref().is_some_and(|it| it.stage == pause::Stage::Stopped);
        Ok(Self { id: id.to_owned(), status: if is_over { TurnStatus::Idle } else { gate.status }, pause })
    }

    pub(super) fn on_disk(home: &Home, session: &Session) -> Self {
        let status = match session.ending {
            _ if !session.is_live() => TurnStatus::Offline,
            Ending::Open(_) => TurnStatus::Running,
            _ => TurnStatus::Idle,
        };
        Self { id: session.id.clone(), status, pause: paused(&home.setup, session) }
    }
}

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&match (&self.pause, self.status) {
            (Some(pause), _) => pause.to_string(),
            (None, TurnStatus::Idle) => say!("pause.status.idle"),
            (None, TurnStatus::Running) => say!("pause.status.running"),
            (None, TurnStatus::Offline) => say!("pause.status.offline"),
        })
    }
}
