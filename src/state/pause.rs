//! Pause records, which tell a pause from a crash. `docs/pause.md` describes the format.
//!
//! While the plugin holds a turn, it keeps the record that we gave it up to date.

use std::{
    fs,
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use super::{Setup, files};
use crate::{
    Error, Result,
    session::{Ending, Millis, Session, Stopper, ToolCall, time},
};

const FORMAT: u32 = 1;
/// Another plugin keeps `<id>.json` in the same folder.
const SUFFIX: &str = ".pause.json";

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    /// Let reasoning and running tools finish, and hold the next tool before it starts
    #[default]
    SafeWait,
    /// Let running tools finish, but cut reasoning short
    SafeStop,
    /// Stop reasoning and tools now
    Force,
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let words = typed.to_lowercase().replace(['-', '_'], " ");
        match words.split_whitespace().collect::<Vec<_>>()[..] {
            ["safe"] | ["safe", "wait"] => Ok(Self::SafeWait),
            ["safe", "stop"] => Ok(Self::SafeStop),
            ["force"] => Ok(Self::Force),
            _ => Err(error!(BadPauseMode, text = typed.trim())),
        }
    }
}

impl TryFrom<String> for Mode {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self> {
        typed.parse()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Nothing new starts, but reasoning or a tool is still finishing.
    Pausing,
    /// The turn is open, and waits in the host.
    Held,
    /// The turn was told to stop, and a tool has not obeyed yet.
    Stopping,
    /// The turn is over, so resuming takes a prompt.
    #[default]
    Stopped,
    /// No longer paused. The record stays so that the turn is not taken for a crash.
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallState {
    Running,
    /// It waits for the user's approval or answer.
    Asking,
    /// It has not started.
    Held,
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PausedCall {
    pub name: String,
    /// The JSON text that the model wrote.
    pub arguments: String,
    pub state: CallState,
}

impl PausedCall {
    pub fn summary(&self) -> ToolCall {
        ToolCall::new(&self.name, &self.arguments)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub format: u32,
    pub mode: Mode,
    pub stage: Stage,
    pub at: Millis,
    /// A turn that began after this has ended the pause.
    pub through: Millis,
    /// A goal was armed, which DSH disarms when a turn is stopped.
    pub goal: bool,
    /// The ids of the messages that waited in the inbox, which DSH empties when it shuts down.
    #[serde(default)]
    pub queued: Vec<String>,
    pub tools: Vec<PausedCall>,
}

impl Pause {
    pub fn new(mode: Mode, stage: Stage) -> Self {
        let now = time::now();
        Self { format: FORMAT, mode, stage, at: now, through: now, ..Self::default() }
    }

    /// The session's record, if it still applies.
    pub fn of(setup: &Setup, session: &Session) -> Option<Self> {
        let path = file(setup, &session.id);
        let pause = files::read_json(&path).or_else(|| Self::spoilt(&path))?;
        // A completed session can be cancelled too, for the sake of its lost sub-agents.
        let finished_first = session.ending == Ending::Completed && pause.stage != Stage::Cancelled;
        let moved_on = session.turn_started_at > Some(pause.through) || finished_first;
        (!moved_on).then_some(pause)
    }

    /// A record that cannot be read still shows that someone did not want the session to go on.
    fn spoilt(path: &Path) -> Option<Self> {
        let written =
            jiff::Timestamp::try_from(path.metadata().ok()?.modified().ok()?).ok()?.as_millisecond();
        Some(Self { at: written, through: written, ..Self::new(Mode::default(), Stage::Stopped) })
    }

    pub fn save(&self, setup: &Setup, id: &str) -> Result<()> {
        files::write_json(&file(setup, id), self)
    }

    /// Puts right what the log alone gets wrong about the session.
    pub fn mark(&self, session: &mut Session) {
        if self.stage == Stage::Cancelled {
            session.cancelled = true;
            if session.ending != Ending::Completed {
                session.ending = Ending::Aborted(Stopper::User);
            }
        } else {
            session.paused = true;
        }
        // DSH logs a call before it can be held, so after a crash it looks as if it might have run.
        let unknown = &mut session.work.unknown_tools;
        for held in self.tools.iter().filter(|call| call.state == CallState::Held).map(PausedCall::summary) {
            if let Some(at) = unknown.iter().rposition(|call| *call == held) {
                unknown.remove(at);
            }
        }
    }
}

pub fn folder(setup: &Setup) -> PathBuf {
    let moved = std::env::var_os("DSH_TASK_CONTROL_STATE_DIR").filter(|value| !value.is_empty());
    // Joined, so that a relative path means the same to the host as to us.
    setup.homes.dsh.join(moved.unwrap_or_else(|| "task-control".into()))
}

pub fn file(setup: &Setup, id: &str) -> PathBuf {
    folder(setup).join(file_name(id))
}

/// An id comes from a log, and must not be able to name another folder.
fn file_name(id: &str) -> String {
    id.replace('%', "%25").replace('/', "%2F") + SUFFIX
}

/// Gives each session's record, after one look at their folder.
pub fn finder(setup: &Setup) -> impl Fn(&Session) -> Option<Pause> {
    let entries = fs::read_dir(folder(setup)).into_iter().flatten().flatten();
    let names: std::collections::HashSet<_> =
        entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    move |session| {
        let has_record = !names.is_empty() && names.contains(&file_name(&session.id));
        has_record.then(|| Pause::of(setup, session))?
    }
}
