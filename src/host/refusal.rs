//! Turns DSH's refusals into a plain cause and a next step.

use serde::Deserialize;

use crate::{Error, session::text};

#[derive(Debug, Deserialize)]
pub struct Refusal {
    code: String,
    #[serde(default)]
    message: String,
}

impl From<Refusal> for Error {
    fn from(Refusal { code, message }: Refusal) -> Self {
        let said = text::brief(&message, 300);
        // DSH reports a failed restore as an internal error, so only the text tells the cases apart.
        match &*code {
            "session/writer-held" => error!("held"),
            "session/not-found" => error!("unknown-to-host"),
            "session/agent-busy" => error!("agent-busy", said = said),
            "session/queue-item-not-found" => error!("prompt-gone"),
            "session/model-unavailable" => error!("model-refused", said = said),
            "subagent/parent-unavailable" => error!("parent-unavailable"),
            "gateway/service-unavailable" => error!("host-broken"),
            _ if code == "agent-preset/not-found" || message.contains("Unknown agent preset") => {
                let after = message.rsplit("Unknown agent preset:").next().unwrap_or_default();
                error!("preset-gone", preset = text::brief(after, 60))
            }
            _ if message.contains("worker.cjs") => error!("cannot-migrate"),
            _ if message.contains("session log") || message.contains("corrupt") => {
                error!("log-refused", said = said)
            }
            _ => error!("refused", code = code, said = said),
        }
    }
}
