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
            "session/writer-held" => error!(Held),
            "session/not-found" => error!(UnknownToHost),
            "session/agent-busy" => error!(AgentBusy, said = said),
            "session/queue-item-not-found" => error!(PromptGone),
            "session/model-unavailable" => error!(ModelRefused, said = said),
            "subagent/parent-unavailable" => error!(ParentUnavailable),
            "gateway/service-unavailable" => error!(HostBroken),
            _ if code == "agent-preset/not-found" || message.contains("Unknown agent preset") => {
                let after = message.rsplit("Unknown agent preset:").next().unwrap_or_default();
                error!(PresetGone, preset = text::brief(after, 60))
            }
            _ if message.contains("worker.cjs") => error!(CannotMigrate),
            _ if message.contains("session log") || message.contains("corrupt") => {
                error!(LogRefused, said = said)
            }
            _ => error!(Refused, code = code, said = said),
        }
    }
}
