//! How a session's last turn stands in its log.

use serde::{Deserialize, Serialize};

use super::{Failure, Millis, ToolCall};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    /// No turn of its own.
    #[default]
    None,
    /// Never closed: running if a process holds the session, else killed.
    Open(Activity),
    /// Left open by a crash, and closed by the next DSH that looked at it.
    Interrupted(Activity),
    Completed,
    Aborted(Stopper),
    Failed(Failure),
    MaxTokens,
    Blocked,
    UsageLimit {
        resets_at: Option<Millis>,
    },
    /// Stops mid-turn in a format that does not record why.
    Unfinished,
    /// A kind of end that this release does not know.
    Other(String),
}

/// What an open turn was doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Activity {
    #[default]
    Answering,
    Tool(ToolCall),
    Approval(ToolCall),
    Question,
    PlanReview,
    Backoff(Failure),
    /// The turn took its prompt, but the model was not asked yet.
    Starting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stopper {
    User,
    Shutdown,
    Parent,
    Hook,
    Unknown,
}

impl Ending {
    /// Someone stopped the turn. Only a shutdown is known not to be a decision.
    pub fn is_stop_on_purpose(&self) -> bool {
        matches!(self, Self::Aborted(stopper) if *stopper != Stopper::Shutdown)
    }

    /// The turn was ended by its host's end.
    pub fn is_loss_of_host(&self) -> bool {
        matches!(self, Self::Interrupted(_) | Self::Aborted(Stopper::Shutdown))
    }
}
