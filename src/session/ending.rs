//! How a session's last turn stands in its log.

use serde::{Deserialize, Serialize};

use super::{Millis, ToolCall};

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

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub code: String,
    pub status: Option<u16>,
    pub message: String,
}

impl Failure {
    /// The key or the balance is at fault, so every session on the provider would fail alike.
    pub fn is_account(&self) -> bool {
        self.is_empty_balance()
            || self.needs_sign_in()
            || matches!(&*self.code, "AUTH" | "MISSING_CREDENTIAL" | "INVALID_CREDENTIAL")
    }

    pub fn is_empty_balance(&self) -> bool {
        matches!(&*self.code, "QUOTA" | "ACCOUNT_QUOTA")
    }

    pub fn needs_sign_in(&self) -> bool {
        matches!(&*self.code, "ACCOUNT_SIGN_IN_REQUIRED" | "ACCOUNT_TOKEN_INVALID")
    }

    /// On DSH's own list of failures worth another try.
    pub fn is_passing(&self) -> bool {
        matches!(&*self.code, "RATE_LIMIT" | "SERVER" | "TIMEOUT" | "TRANSPORT" | "EMPTY_RESPONSE")
    }

    pub fn is_rate_limit(&self) -> bool {
        self.code == "RATE_LIMIT"
    }

    pub fn is_context_full(&self) -> bool {
        self.code == "CONTEXT_WINDOW_EXCEEDED"
    }
}
