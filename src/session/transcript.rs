//! What was said and done in a session, in terms that DSH and Codex share.

use serde::Serialize;

use super::{Millis, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    User,
    /// A prompt that was removed from the inbox, by its writer or by a shutdown. The model never saw it.
    Undelivered,
    Assistant,
    Reasoning,
    ToolCall,
    ToolResult,
    /// Said by the program: how a turn ended, a compaction, a sub-agent's report.
    Notice,
}

impl Role {
    /// Who is speaking, in a word.
    pub fn label(self, source: Source) -> String {
        match self {
            Self::User => say!("role.user"),
            Self::Undelivered => say!("role.undelivered"),
            Self::Assistant => source.agent(),
            Self::Reasoning => say!("role.reasoning"),
            Self::ToolCall => say!("role.call"),
            Self::ToolResult => say!("role.result"),
            Self::Notice => say!("role.notice"),
        }
    }
}

/// What a few entries are beyond their words, so that nobody need read those back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Special {
    /// A notice of a compaction, with the summary that it kept.
    Summary(String),
    /// A result whose call was cut off or left running. Its last line says so.
    Unfinished,
}

/// One thing said or done. Its text is as the log has it: pass it through
/// [`text::safe`](super::text::safe) to show it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub role: Role,
    pub at: Option<Millis>,
    /// For a call, its arguments.
    pub text: String,
    /// The tool's name, on a call.
    pub tool: Option<String>,
    /// Pairs a call with its result.
    pub call_id: Option<String>,
    pub failed: bool,
    pub special: Option<Special>,
}

impl Entry {
    pub fn new(role: Role, at: Option<Millis>, text: String) -> Self {
        Self { role, at, text, tool: None, call_id: None, failed: false, special: None }
    }

    pub fn compaction(at: Option<Millis>, summary: &str) -> Self {
        let notice = Self::new(Role::Notice, at, say!("transcript.compacted", summary = summary));
        Self { special: Some(Special::Summary(summary.to_owned())), ..notice }
    }

    /// Whether `text:` searches it.
    pub fn is_message(&self) -> bool {
        matches!(self.role, Role::User | Role::Assistant)
    }

    /// The text to show: a call as its gist, anything else whole. Safe to print.
    pub fn shown(&self) -> String {
        match &self.tool {
            Some(name) => super::ToolCall::new(name, &self.text).to_string(),
            None if self.role == Role::Undelivered => {
                say!("transcript.undelivered", text = super::text::safe(self.text.trim_end()))
            }
            None => super::text::safe(self.text.trim_end()),
        }
    }
}
