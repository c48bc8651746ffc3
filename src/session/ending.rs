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

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub code: String,
    pub status: Option<u16>,
    pub message: String,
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

impl Failure {
    /// What DSH reports as a stop by a hook, when its account's token expires in mid-turn.
    pub fn signed_out() -> Self {
        Self { code: "ACCOUNT_SIGN_IN_REQUIRED".to_owned(), ..Self::default() }
    }

    /// The key or the balance is at fault, so every session on the provider would fail alike.
    pub fn is_account(&self) -> bool {
        self.is_empty_balance()
            || self.needs_sign_in()
            || matches!(&*self.code, "AUTH" | "MISSING_CREDENTIAL" | "INVALID_CREDENTIAL")
            || self.status == Some(401)
    }

    pub fn is_empty_balance(&self) -> bool {
        matches!(&*self.code, "QUOTA" | "ACCOUNT_QUOTA") || self.status == Some(402)
    }

    pub fn needs_sign_in(&self) -> bool {
        matches!(&*self.code, "ACCOUNT_SIGN_IN_REQUIRED" | "ACCOUNT_TOKEN_INVALID")
    }

    /// Worth another try: DSH's own list, a stream that broke off, and what a gateway says in other words.
    pub fn is_passing(&self) -> bool {
        let by_code = matches!(
            &*self.code,
            "RATE_LIMIT" | "SERVER" | "TIMEOUT" | "TRANSPORT" | "EMPTY_RESPONSE" | "STREAM_CLOSED"
        );
        let by_status = matches!(self.status, Some(408 | 429 | 500..=599));
        (by_code || by_status) && !self.is_account() && !self.is_context_full()
    }

    pub fn is_rate_limit(&self) -> bool {
        self.code == "RATE_LIMIT" || (self.status == Some(429) && !self.is_account())
    }

    /// Keeps a failure of a full context as history, once a compaction has made room.
    pub fn make_room(&mut self) {
        if self.is_context_full() {
            self.code.clear();
        }
    }

    pub fn is_context_full(&self) -> bool {
        self.code == "CONTEXT_WINDOW_EXCEEDED"
    }
}
