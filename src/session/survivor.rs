//! Commands that a crash left open in a log, and those of them that still run.

use std::{fmt, ops::RangeInclusive};

use serde::{Deserialize, Serialize};

use super::{Millis, Session, time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CommandKind {
    /// A tool call, for which the model was waiting.
    Call,
    /// A background job, such as a dev server.
    Job,
}

/// A shell command that began under a host which has since died, with no end in the log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenCommand {
    pub kind: CommandKind,
    /// One short line, secrets masked.
    pub command: String,
    /// When its process must have started.
    pub started: RangeInclusive<Millis>,
}

/// An open command that outlived its host, and still runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survivor {
    /// The leader of its process group.
    pub pid: u32,
    pub kind: CommandKind,
    pub command: String,
    pub started_at: Millis,
}

impl fmt::Display for Survivor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let age = time::span(time::now() - self.started_at);
        out.write_str(&say!("cause.survivor", command = self.command, pid = self.pid, age = age))
    }
}

impl Session {
    /// The survivor that holds the session back, since its model would run the command a second time.
    pub fn surviving_call(&self) -> Option<&Survivor> {
        self.work.survivors.iter().find(|survivor| survivor.kind == CommandKind::Call)
    }
}
