//! What the scripted model says to one request.

use std::time::Duration;

use serde_json::{Value, json};

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub reasoning: String,
    pub text: String,
    pub calls: Vec<(String, Value)>,
    /// Before the first word.
    pub delay: Duration,
    /// Between words.
    pub pace: Duration,
    pub end: End,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum End {
    #[default]
    Normal,
    MaxTokens,
    /// The connection stays open, and nothing more comes.
    Hang,
    /// No stream at all, only this status.
    Http(u16),
}

impl Reply {
    pub fn say(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    /// Begins to answer, and never finishes.
    pub fn hang() -> Self {
        Self::say("Let me read the code before I change anything").then_hang()
    }

    pub fn max_tokens(text: &str) -> Self {
        Self { end: End::MaxTokens, ..Self::say(text) }
    }

    pub fn http(status: u16) -> Self {
        Self { end: End::Http(status), ..Self::default() }
    }

    pub fn then_hang(self) -> Self {
        Self { end: End::Hang, ..self }
    }

    pub fn thinking(self, reasoning: &str) -> Self {
        Self { reasoning: reasoning.to_owned(), ..self }
    }

    pub fn paced(self, millis_per_word: u64) -> Self {
        Self { pace: Duration::from_millis(millis_per_word), ..self }
    }

    pub fn after(self, millis: u64) -> Self {
        Self { delay: Duration::from_millis(millis), ..self }
    }

    pub fn call(mut self, tool: &str, arguments: Value) -> Self {
        self.calls.push((tool.to_owned(), arguments));
        self
    }

    /// On Linux, DSH's shell needs bubblewrap.
    pub fn bash(self, command: &str) -> Self {
        self.call("bash", json!({"command": command, "description": "Run a command"}))
    }

    /// A shell command that needs the user's approval.
    pub fn bash_outside_sandbox(self, command: &str, why: &str) -> Self {
        let arguments = json!({
            "command": command, "description": "Run a command",
            "sandbox_permissions": "danger-full-access", "justification": why,
        });
        self.call("bash", arguments)
    }

    pub fn ask(self, question: &str, options: &[&str]) -> Self {
        let options: Vec<_> = options.iter().map(|label| json!({"label": label})).collect();
        self.call(
            "ask_user_question",
            json!({"questions": [{"id": "choice", "question": question, "options": options}]}),
        )
    }

    pub fn subagent(self, description: &str, prompt: &str) -> Self {
        self.call("subagent", json!({"description": description, "prompt": prompt}))
    }
}
