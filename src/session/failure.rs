//! Why a model's request failed. DSH's codes and a provider's statuses are read here, and nowhere else.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// As the log has it.
    pub code: String,
    pub status: Option<u16>,
    pub message: String,
    /// The session has been compacted since, so a context that was full no longer is.
    pub is_compacted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    EmptyBalance,
    SignedOut,
    NoKey,
    BadKey,
    RateLimit,
    Server,
    /// A timeout, or a connection or a stream that broke off.
    Connection,
    ContextFull,
    Other,
}

impl Failure {
    /// What DSH reports as a stop by a hook, when its account's token expires in mid-turn.
    pub fn signed_out() -> Self {
        Self { code: "ACCOUNT_SIGN_IN_REQUIRED".to_owned(), ..Self::default() }
    }

    /// A gateway words its errors in its own way, so the status counts where the code says less.
    pub fn kind(&self) -> FailureKind {
        match (&*self.code, self.status) {
            ("QUOTA" | "ACCOUNT_QUOTA", _) | (_, Some(402)) => FailureKind::EmptyBalance,
            ("ACCOUNT_SIGN_IN_REQUIRED" | "ACCOUNT_TOKEN_INVALID", _) => FailureKind::SignedOut,
            ("MISSING_CREDENTIAL", _) => FailureKind::NoKey,
            ("AUTH" | "INVALID_CREDENTIAL", _) | (_, Some(401)) => FailureKind::BadKey,
            ("CONTEXT_WINDOW_EXCEEDED", _) if self.is_compacted => FailureKind::Other,
            ("CONTEXT_WINDOW_EXCEEDED", _) => FailureKind::ContextFull,
            ("RATE_LIMIT", _) | (_, Some(429)) => FailureKind::RateLimit,
            ("TIMEOUT" | "TRANSPORT" | "EMPTY_RESPONSE" | "STREAM_CLOSED", _) | (_, Some(408)) => {
                FailureKind::Connection
            }
            ("SERVER", _) | (_, Some(500..=599)) => FailureKind::Server,
            _ => FailureKind::Other,
        }
    }

    /// The key or the balance is at fault, so every session on the provider would fail alike.
    pub fn is_account(&self) -> bool {
        use FailureKind::{BadKey, EmptyBalance, NoKey, SignedOut};
        matches!(self.kind(), EmptyBalance | SignedOut | NoKey | BadKey)
    }

    /// Worth another try.
    pub fn is_passing(&self) -> bool {
        matches!(self.kind(), FailureKind::RateLimit | FailureKind::Server | FailureKind::Connection)
    }

    /// What went wrong, without the status.
    pub fn words(&self) -> String {
        match self.kind() {
            FailureKind::EmptyBalance => say!("failure.quota"),
            FailureKind::SignedOut => say!("failure.sign-in"),
            FailureKind::NoKey => say!("failure.no-key"),
            FailureKind::BadKey => say!("failure.auth"),
            FailureKind::RateLimit => say!("failure.rate-limit"),
            FailureKind::Server => say!("failure.server"),
            FailureKind::ContextFull => say!("failure.context"),
            FailureKind::Connection | FailureKind::Other if self.message.is_empty() => self.code.clone(),
            FailureKind::Connection | FailureKind::Other => self.message.clone(),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) => write!(out, "{status}: {}", self.words()),
            None => out.write_str(&self.words()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Failure, FailureKind::*};

    #[test]
    fn a_failure_is_known_by_its_code_or_by_its_status() {
        for (code, status, kind) in [
            ("QUOTA", Some(429), EmptyBalance),
            ("PI_AI_ERROR", Some(402), EmptyBalance),
            ("RATE_LIMIT", Some(402), EmptyBalance),
            ("ACCOUNT_TOKEN_INVALID", Some(401), SignedOut),
            ("PI_AI_ERROR", Some(429), RateLimit),
            ("STREAM_CLOSED", None, Connection),
            ("PI_AI_ERROR", Some(529), Server),
            ("CONTEXT_WINDOW_EXCEEDED", Some(500), ContextFull),
            ("INVALID_REQUEST", Some(400), Other),
        ] {
            assert_eq!(Failure { code: code.into(), status, ..Failure::default() }.kind(), kind, "{code}");
        }
    }
}
