//! What a batch tells its face while it runs, and at its end.

use std::{fmt, sync::Arc};

use crate::{
    Code, Error,
    session::{Ending, Failure, FailureKind, Stopper, ToolCall},
};

pub type Sink = Arc<dyn Fn(Event) + Send + Sync>;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Session { id: String, update: Update },
    Notice(Notice),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Update {
    Queued,
    Restoring,
    Sent,
    /// The model has begun to answer. This is the first proof that the revive worked.
    Answering,
    /// A reply starts. Words since the last `Committed` are void, or are about to be sent again.
    Attempt,
    Text(String),
    Reasoning(String),
    Committed,
    Tool(ToolCall),
    ToolDone {
        failed: bool,
    },
    /// It waits for the user: to approve this, or with `None` to answer a question.
    Asking(Option<String>),
    Retrying(Failure),
    Warning(Error),
    Done(Outcome),
}

#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
pub enum Notice {
    StartingHost,
    /// We started this host, and it will outlive us.
    StartedHost(String),
    HostLost,
    HostBack,
    Waiting(Wait),
    Halted(Error),
}

/// Why the next session has not been started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    OtherBatch,
    FirstAnswer,
    RateLimit,
    Memory,
    Slot,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The host took the prompt, and we left before the model answered.
    Sent,
    /// The model is answering, and the turn goes on without us.
    Answering,
    Ended(Ending),
    Failed(Error),
    /// It no longer needed the prompt.
    Skipped(Error),
    /// Not touched, and still in line for the next try.
    Unsent(Error),
}

impl Outcome {
    /// For a row to which nothing can be sent. One that needs nothing is no failure.
    pub fn refused(why: Error) -> Self {
        let needs_nothing =
            matches!(why.code, Code::Running | Code::NothingToRevive | Code::Changed | Code::PromptGone);
        if needs_nothing { Self::Skipped(why) } else { Self::Failed(why) }
    }

    pub fn mark(&self) -> char {
        if self.is_success() {
            '✓'
        } else if self.is_failure() {
            '✕'
        } else {
            '-'
        }
    }

    pub fn is_success(&self) -> bool {
        matches!(self, Self::Answering | Self::Ended(Ending::Completed))
    }

    pub fn is_stopped_by_user(&self) -> bool {
        *self == Self::Ended(Ending::Aborted(Stopper::User))
    }

    /// Work is still owed that the user asked for.
    pub fn is_failure(&self) -> bool {
        !self.is_success() && !matches!(self, Self::Skipped(_))
    }

    pub fn error(&self) -> Option<Error> {
        match self {
            Self::Failed(error) | Self::Skipped(error) | Self::Unsent(error) => Some(error.clone()),
            Self::Ended(Ending::Failed(failure)) => Some(explain(failure)),
            Self::Ended(Ending::Blocked) => Some(error!(TurnBlocked)),
            Self::Ended(ending) => {
                let code = match ending {
                    Ending::MaxTokens => Code::MaxTokens,
                    Ending::Aborted(_) => Code::Aborted,
                    _ => Code::Ended,
                };
                Some(Error::new(code, ending.cause()?))
            }
            Self::Sent | Self::Answering => None,
        }
    }
}

/// A turn's failure, with what to do about it.
pub fn explain(failure: &Failure) -> Error {
    match failure.kind() {
        FailureKind::EmptyBalance => error!(Quota, failure = failure),
        FailureKind::SignedOut => error!(SignIn),
        FailureKind::NoKey => error!(NoKey),
        FailureKind::BadKey => error!(Auth, failure = failure),
        FailureKind::RateLimit | FailureKind::Server | FailureKind::Connection => {
            error!(Passing, failure = failure)
        }
        FailureKind::ContextFull => error!(TurnContextFull),
        FailureKind::Other => error!(TurnFailed, failure = failure),
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&match (self, self.error()) {
            (Self::Skipped(why), _) => say!("outcome.skipped", why = why),
            (Self::Unsent(why), _) => say!("outcome.unsent", why = why),
            (_, Some(error)) => error.message,
            (Self::Sent, _) => say!("outcome.sent"),
            (Self::Answering, _) => say!("outcome.answering"),
            _ => say!("outcome.completed"),
        })
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&match self {
            Self::StartingHost => say!("notice.starting-host"),
            Self::StartedHost(address) => say!("notice.started-host", address = address),
            Self::HostLost => say!("notice.host-lost"),
            Self::HostBack => say!("notice.host-back"),
            Self::Waiting(Wait::OtherBatch) => say!("notice.other-batch"),
            Self::Waiting(Wait::FirstAnswer) => say!("notice.first-answer"),
            Self::Waiting(Wait::RateLimit) => say!("notice.rate-limit"),
            Self::Waiting(Wait::Memory) => say!("notice.memory"),
            Self::Waiting(Wait::Slot) => say!("notice.slot"),
            Self::Halted(why) => say!("notice.halted", why = why),
        })
    }
}

/// How each row of a plan came out.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub outcomes: Vec<(String, Outcome)>,
    /// It sent someone's own words, and so revived nothing.
    pub is_message: bool,
}

impl Report {
    pub fn count(&self, wanted: impl Fn(&Outcome) -> bool) -> usize {
        self.outcomes.iter().filter(|(_, outcome)| wanted(outcome)).count()
    }

    pub fn has_failures(&self) -> bool {
        self.count(Outcome::is_failure) > 0
    }

    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        for (_, outcome) in &self.outcomes {
            match outcome {
                Outcome::Answering | Outcome::Ended(Ending::Completed) => tally.revived += 1,
                Outcome::Sent => tally.sent += 1,
                Outcome::Ended(_) | Outcome::Failed(_) => tally.failed += 1,
                Outcome::Skipped(_) => tally.skipped += 1,
                Outcome::Unsent(_) => tally.unsent += 1,
            }
        }
        tally
    }
}

/// How many rows came out each way.
#[derive(Default, serde::Serialize)]
pub struct Tally {
    pub revived: usize,
    /// Accepted, and not yet answered.
    pub sent: usize,
    pub failed: usize,
    pub skipped: usize,
    pub unsent: usize,
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tally = self.tally();
        // A turn that the user stopped did not complete, but to them it is no failure.
        let stopped = self.count(Outcome::is_stopped_by_user);
        let first = if self.is_message { "tally.answered" } else { "tally.revived" };
        let mut parts = vec![say!(first, n = tally.revived)];
        for (key, n) in [
            ("tally.sent", tally.sent),
            ("tally.failed", tally.failed - stopped),
            ("tally.skipped", tally.skipped),
            ("tally.unsent", tally.unsent),
            ("tally.stopped", stopped),
        ] {
            if n > 0 {
                parts.push(say!(key, n = n));
            }
        }
        out.write_str(&parts.join(" · "))
    }
}
