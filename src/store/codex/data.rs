//! The bodies of Codex's rows, as far as we read them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{
    session::{Ending, Failure, PlanMode, Sandbox, text, time},
    store::json::{self, Text},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Part<'a> {
    #[serde(borrow)]
    pub text: Option<Text<'a>>,
}

/// Anything that someone said: each generation has its own field for the words.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Said<'a> {
    #[serde(borrow)]
    pub role: Text<'a>,
    pub phase: Option<Text<'a>>,
    #[serde(alias = "text")]
    message: Option<Text<'a>>,
    content: Option<Vec<Part<'a>>>,
}

/// How the oldest generation's injected context starts. A real prompt may start with other tags.
const INJECTED: [&str; 3] = ["<environment_context>", "<user_instructions>", "# AGENTS.md instructions"];

impl Said<'_> {
    pub fn text(self) -> String {
        match self.message {
            Some(message) => message.into_string(),
            None => join(self.content.unwrap_or_default()),
        }
    }

    /// Without the context that an editor puts in front.
    pub fn prompt(self) -> String {
        let text = self.text();
        let request = request_in(&text);
        // Comments on a diff stand in front too, but they are the user's own words.
        match request {
            Some(request) if !text.trim_start().starts_with("# Diff comments:") => request.to_owned(),
            _ => replies(&text).unwrap_or(text),
        }
    }
}

const REQUEST_MARKS: [&str; 2] = ["## My request for Codex:", "## My request:"];

/// What follows an editor's mark, if there is one.
fn request_in(text: &str) -> Option<&str> {
    for mark in REQUEST_MARKS {
        if let Some((_context, request)) = text.rsplit_once(mark) {
            return Some(request.trim());
        }
    }
    None
}

/// The answers to questions that the agent asked without waiting, which arrive as a prompt.
fn replies(text: &str) -> Option<String> {
    let list = text.trim_start().strip_prefix("<send_user_message_question_reply>")?;
    let replies: Vec<Value> = json::leading(list.as_bytes())?;
    let mut lines = Vec::new();
    for reply in &replies {
        let question = reply["question"].as_str()?;
        let answer = reply["answer"].as_str()?;
        lines.push(format!("{question} {answer}"));
    }
    Some(lines.join("\n"))
}

pub fn is_injected(text: &str) -> bool {
    INJECTED.iter().any(|opening| text.trim_start().starts_with(opening))
}

pub fn join(parts: Vec<Part<'_>>) -> String {
    parts.iter().filter_map(|part| part.text.as_deref()).collect::<Vec<_>>().join("\n")
}

/// Only the summary: the rest is encrypted, or not meant for people.
#[derive(Deserialize)]
pub struct Reasoning<'a> {
    #[serde(borrow)]
    pub summary: Vec<Part<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CallPayload<'a> {
    #[serde(borrow)]
    pub call_id: Text<'a>,
    pub name: Text<'a>,
    pub arguments: Option<Text<'a>>,
    pub input: Option<Text<'a>>,
    /// A `local_shell_call` has this in place of a name and arguments.
    pub action: Option<Value>,
}

#[derive(Deserialize)]
pub struct Output<'a> {
    #[serde(borrow)]
    pub call_id: Option<Text<'a>>,
    output: &'a RawValue,
}

impl<'a> Output<'a> {
    pub fn parts(&self) -> Vec<Text<'a>> {
        let bytes = self.output.get().as_bytes();
        match bytes.first() {
            Some(b'"') => json::leading(bytes).into_iter().collect(),
            Some(b'[') => {
                let parts: Vec<Part> = json::leading(bytes).unwrap_or_default();
                parts.into_iter().filter_map(|part| part.text).collect()
            }
            _ => vec![Text(self.output.get().into())],
        }
    }
}

/// A command or a patch that has run to its end.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ran<'a> {
    #[serde(borrow, alias = "call_id")]
    pub id: Text<'a>,
    pub command: Value,
    pub exit_code: Option<i64>,
    pub aggregated_output: Option<Text<'a>>,
    pub stdout: Option<Text<'a>>,
    pub stderr: Option<Text<'a>>,
    pub changes: BTreeMap<String, Change>,
    status: Option<Text<'a>>,
    success: Option<bool>,
}

impl Ran<'_> {
    pub fn was_declined(&self) -> bool {
        self.status.as_deref() == Some("declined")
    }

    pub fn failed(&self) -> bool {
        self.success == Some(false) || matches!(self.status.as_deref(), Some("failed" | "declined"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Change {
    pub r#type: String,
    pub move_path: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub cwd: Option<String>,
    pub model: Option<String>,
    sandbox_policy: Value,
    permission_profile: Value,
    approval_policy: Value,
    collaboration_mode: Value,
    /// Where an event has them.
    thread_settings: Option<Box<Self>>,
}

impl Settings {
    pub fn read(body: &[u8]) -> Option<Self> {
        let mut outer: Self = json::leading(body)?;
        match outer.thread_settings.take() {
            Some(inner) => Some(*inner),
            None => Some(outer),
        }
    }

    /// The widest sandbox of DSH's that allows no more than these settings do.
    pub fn sandbox(&self) -> Option<Sandbox> {
        // Codex then asks before any command that is not known to be harmless.
        if self.approval_policy == "untrusted" {
            return Some(Sandbox::ReadOnly);
        }
        let policy = &self.sandbox_policy;
        if let Some(mode) = policy["type"].as_str().or(policy["mode"].as_str()).or(policy.as_str()) {
            return Some(Sandbox::named(mode));
        }
        if self.permission_profile["type"].as_str()? == "disabled" {
            return Some(Sandbox::DangerFullAccess);
        }
        Some(if self.may_write_project() { Sandbox::WorkspaceWrite } else { Sandbox::ReadOnly })
    }

    fn may_write_project(&self) -> bool {
        let Some(entries) = self.permission_profile["file_system"]["entries"].as_array() else {
            return false;
        };
        for entry in entries {
            let path = &entry["path"];
            let is_project = path["value"]["kind"] == "project_roots"
                || (path["path"].is_string() && path["path"].as_str() == self.cwd.as_deref());
            if is_project && entry["access"] == "write" {
                return true;
            }
        }
        false
    }

    pub fn plan_mode(&self) -> Option<PlanMode> {
        let mode = self.collaboration_mode["mode"].as_str()?;
        Some(if mode == "plan" { PlanMode::On } else { PlanMode::Off })
    }
}

#[derive(Deserialize)]
pub struct ReviewEnded<'a> {
    #[serde(borrow)]
    pub review_output: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TurnComplete<'a> {
    #[serde(borrow)]
    turn_id: Text<'a>,
    pub last_agent_message: Option<&'a RawValue>,
    pub error: Option<TurnError<'a>>,
}

impl TurnComplete<'_> {
    /// Codex's migration closes the turns that it finds open.
    pub fn is_invented(&self) -> bool {
        self.turn_id.starts_with("rollout-")
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TurnError<'a> {
    #[serde(borrow)]
    pub message: Text<'a>,
    /// A code, or an object under that code.
    codex_error_info: Value,
}

impl TurnError<'_> {
    /// Codex's code for the error, and the HTTP status if it gives one.
    fn name_and_status(&self) -> (&str, Option<u16>) {
        let info = &self.codex_error_info;
        if let Some(object) = info.as_object()
            && let Some((name, detail)) = object.iter().next()
        {
            let status = detail["http_status_code"].as_u64().and_then(|status| status.try_into().ok());
            return (name, status);
        }
        (info.as_str().unwrap_or("other"), None)
    }

    /// In DSH's codes, where DSH has one for it. `None` for a usage limit.
    pub fn failure(&self) -> Option<Ending> {
        let (name, status) = self.name_and_status();
        let code = match (name, status) {
            ("usage_limit_exceeded", _) => return None,
            ("context_window_exceeded", _) => "CONTEXT_WINDOW_EXCEEDED",
            ("internal_server_error" | "server_overloaded", _) | (_, Some(500..)) => "SERVER",
            ("unauthorized", _) | (_, Some(401)) => "AUTH",
            ("rate_limit_exceeded", _) | (_, Some(429)) => "RATE_LIMIT",
            _ => name,
        };
        let message = text::brief(&self.message, 300);
        Some(Ending::Failed(Failure { code: code.to_owned(), status, message, is_compacted: false }))
    }
}

#[derive(Deserialize)]
pub struct RolledBack {
    pub num_turns: usize,
}

#[derive(Deserialize)]
pub struct GoalUpdated {
    pub goal: Goal,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Goal {
    pub objective: String,
    #[serde(default)]
    pub tokens_used: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TokenCount {
    pub info: Option<Usage>,
    rate_limits: Option<Limits>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub total_token_usage: Tokens,
    pub last_token_usage: Tokens,
    pub model_context_window: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub total_tokens: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Limits {
    limit_id: Option<String>,
    rate_limit_reached_type: Option<Value>,
    primary: Option<Window>,
    secondary: Option<Window>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Window {
    used_percent: f64,
    resets_at: Option<i64>,
}

impl TokenCount {
    /// If a limit is reached: work can go on once the last full window resets.
    pub fn limit(&self) -> Option<Ending> {
        let limits = self.rate_limits.as_ref()?;
        let mut is_full = false;
        let mut last_reset = None;
        for window in [&limits.primary, &limits.secondary].into_iter().flatten() {
            if window.used_percent >= 100.0 {
                is_full = true;
                last_reset = last_reset.max(window.resets_at);
            }
        }
        // A refusal can name a limit whose windows it does not send.
        let has_windows = limits.primary.is_some() || limits.secondary.is_some();
        let is_named = limits.rate_limit_reached_type.is_some()
            || (limits.limit_id.as_deref() == Some("premium") && !has_windows);
        if !is_full && !is_named {
            return None;
        }
        let resets_at = last_reset.map(|at| at.saturating_mul(time::SECOND));
        Some(Ending::UsageLimit { resets_at })
    }
}
