//! The lines that a running batch and `watch` print.

use serde::Serialize;

use crate::{
    Error,
    revive::{Left, Notice, Outcome, Tally, watch::News},
    session::Ending,
};

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum BatchJson<'a> {
    Notice {
        message: String,
    },
    Halted {
        message: String,
    },
    /// A hand-over has made its new session.
    Created {
        id: &'a str,
        title: Option<&'a str>,
        from: &'a str,
    },
    Progress {
        id: &'a str,
        state: RowState,
        message: &'a str,
    },
    Result {
        id: &'a str,
        outcome: &'static str,
        ok: bool,
        message: String,
        error: Option<Error>,
    },
    Summary(Tally),
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RowState {
    Restoring,
    Sent,
    Answering,
    Said,
    Tool,
    Asking,
    Retrying,
    Warning,
}

impl<'a> BatchJson<'a> {
    pub fn notice(notice: &Notice) -> Self {
        let message = notice.to_string();
        if matches!(notice, Notice::Halted(_)) { Self::Halted { message } } else { Self::Notice { message } }
    }

    pub fn result(id: &'a str, outcome: &Outcome) -> Self {
        let word = match outcome {
            Outcome::Sent => "sent",
            Outcome::Answering => "answering",
            Outcome::Ended(Ending::Completed) => "completed",
            Outcome::Ended(Ending::Failed(_)) => "error",
            Outcome::Ended(Ending::MaxTokens) => "max-tokens",
            Outcome::Ended(Ending::Aborted(_)) => "aborted",
            Outcome::Ended(Ending::Blocked) => "blocked",
            Outcome::Ended(_) => "ended",
            Outcome::Failed(_) => "failed",
            Outcome::Skipped(_) => "skipped",
            Outcome::Unsent(_) => "unsent",
        };
        Self::Result {
            id,
            outcome: word,
            ok: !outcome.is_failure(),
            message: outcome.to_string(),
            error: outcome.error(),
        }
    }
}

#[derive(Serialize)]
pub struct WatchJson<'a> {
    event: &'static str,
    id: Option<&'a str>,
    message: String,
}

impl<'a> WatchJson<'a> {
    pub fn new(news: &'a News) -> Self {
        let event = match news {
            News::Connected(_) => "connected",
            News::NoHost(_) => "no-host",
            News::Host(_) => "notice",
            News::Reviving(_) => "reviving",
            News::Finished(_) => "finished",
            News::Left(_, Left::KillsHost | Left::KeptFailing) => "gave-up",
            News::Left(_, Left::Survivor(_)) => "waiting",
            News::Left(_, Left::DroppedPrompt | Left::StoppedWithHost) => "left",
            News::Trouble(_) => "trouble",
        };
        let id = if let News::Left(session, _) = news { Some(&*session.id) } else { None };
        Self { event, id, message: news.to_string() }
    }
}
