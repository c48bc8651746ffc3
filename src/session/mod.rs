//! Plain data and rules about sessions. Nothing here does I/O.

mod cause;
mod damage;
mod ending;
mod failure;
mod format;
mod lookup;
mod names;
mod order;
mod query;
mod ready;
mod secrets;
mod settings;
mod source;
mod survivor;
pub mod text;
pub mod time;
mod transcript;
mod verdict;
mod work;

use std::path::{Path, PathBuf};

pub use damage::Damage;
pub use ending::{Activity, Ending, Stopper};
pub use failure::{Failure, FailureKind};
pub use format::Format;
pub use lookup::{find, find_by, is_part_of, short_id, subagents};
pub use names::{Fit, NameIndex, Names};
pub use order::{Column, Order};
pub use query::Query;
pub use ready::{NotReady, Readiness};
pub use secrets::{MASK, mask, mask_command};
use serde::{Deserialize, Serialize};
pub use settings::{PlanMode, Sandbox, Settings};
pub use source::Source;
pub use survivor::{CommandKind, OpenCommand, Survivor};
pub use time::Millis;
pub use transcript::{Entry, Role, Special};
pub use verdict::Verdict;
pub use work::{Goal, HANDOVER_REQUEST, LostChild, Prompt, RESUME_REQUEST, ToolCall, UnapprovedCall, Work};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    #[default]
    Root,
    Fork,
    Subagent,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Model {
    pub provider: String,
    pub model: String,
}

impl std::fmt::Display for Model {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.provider.as_str() {
            "" => out.write_str(&self.model),
            provider => write!(out, "{provider}/{}", self.model),
        }
    }
}

impl std::str::FromStr for Model {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        match text.trim().split_once('/') {
            Some((provider, model)) if !provider.is_empty() && !model.is_empty() => {
                Ok(Self { provider: provider.to_owned(), model: model.to_owned() })
            }
            _ => Err(error!(BadModel, text = text)),
        }
    }
}

/// One session: what its log says, and the marks laid over that at each scan.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Session {
    pub id: String,
    pub source: Source,
    pub kind: Kind,
    pub parent: Option<String>,
    pub path: PathBuf,
    /// The generation of a DSH log.
    pub format: Format,
    /// The log's size on disk.
    pub bytes: u64,
    pub title: Option<String>,
    /// The model that the next request would use.
    pub model: Option<Model>,
    pub preset: Option<String>,
    /// Where it was started, which is the root of its sandbox. See also [`Session::directory`].
    pub cwd: Option<String>,
    pub settings: Settings,
    pub created_at: Option<Millis>,
    pub last_active_at: Option<Millis>,
    pub last_completed_at: Option<Millis>,
    /// When a turn last came to an end with the host still alive.
    pub last_ended_at: Option<Millis>,
    /// When its model last gave a whole reply.
    pub last_answered_at: Option<Millis>,
    /// When its work stopped, if neither its model nor its user has spoken since. Our tries do not move it.
    pub stalled_at: Option<Millis>,
    /// The turns that have failed since then.
    pub failed_turns: u32,
    /// When its newest turn began.
    pub turn_started_at: Option<Millis>,
    pub user_messages: u64,
    /// Turns of its own, so without those that a fork inherited.
    pub turns: u64,
    pub tokens: Option<u64>,
    /// The size of the last request and its reply, which the next request carries again.
    pub context_tokens: Option<u64>,
    /// No reply has reported its usage yet, so the size is worked out from the log's bytes.
    pub context_is_estimate: bool,
    pub context_window: Option<u64>,
    pub writes_chinese: bool,
    /// The `seq` that DSH gives the next event.
    pub next_seq: u64,
    pub ending: Ending,
    pub work: Work,
    pub damage: Option<Damage>,
    /// Its log has an event of a type that we do not know, so only DSH can say whether it opens.
    pub has_unknown_event: bool,
    /// A hash of the id of its first prompt, which a fork shares with the session that it came from.
    pub first_prompt: Option<u64>,
    /// Its first prompt was typed in DSH's page, where every session starts in a workspace.
    pub began_in_page: bool,
    pub last_prompted_at: Option<Millis>,
    /// The session whose brief it was given.
    pub took_over: Option<String>,

    /// The process that has the session loaded; 0 if the system does not say which.
    pub holder: Option<u32>,
    pub archived: bool,

    pub workspace_deleted: bool,
    pub paused: bool,
    /// The user cancelled it in a way that its log does not show.
    pub cancelled: bool,
    pub directory_gone: bool,
    /// The directory that it entered is gone, so DSH would put it back where it started.
    pub entered_directory_gone: bool,
    /// Its log was repaired, and no turn has begun since.
    pub just_repaired: bool,
    /// The DSH session that took this one's work over.
    pub handed_to: Option<String>,
    /// The fork in which the user carried its work on.
    pub forked_to: Option<String>,
}

impl Session {
    /// Loaded in a running host, busy or not.
    pub fn is_live(&self) -> bool {
        self.holder.is_some()
    }

    /// The title, else the id, safe to print on one line.
    pub fn name(&self) -> String {
        text::line(self.title.as_deref().unwrap_or(&self.id))
    }

    /// Where it really works.
    pub fn directory(&self) -> Option<&str> {
        self.settings.entered.as_deref().or(self.cwd.as_deref())
    }

    /// The last part of the directory where it was started.
    pub fn project(&self) -> Option<&str> {
        let cwd = self.cwd.as_deref()?;
        Some(Path::new(cwd).file_name().and_then(|name| name.to_str()).unwrap_or(cwd))
    }

    /// The context's tokens in few cells, with `~` before an estimate.
    pub fn context_size(&self) -> Option<String> {
        Some(format!(
            "{}{}",
            if self.context_is_estimate { "~" } else { "" },
            text::tokens(self.context_tokens?)
        ))
    }

    /// The language in which to address its model: its user's, whatever the dashboard's is.
    pub fn locale(&self) -> &'static str {
        if self.writes_chinese { "zh" } else { "en" }
    }

    pub fn model_name(&self) -> Option<&str> {
        self.model.as_ref().map(|model| model.model.as_str())
    }

    pub fn short_id(&self) -> String {
        short_id(&self.id, self.source)
    }
}
