//! Work that a session still owes: prompts, tools, jobs, sub-agents and its goal.

use serde::{Deserialize, Serialize};

use super::{Millis, OpenCommand, Survivor, text};

/// Starts the request id of each resume prompt, so that a log tells ours from a person's.
pub const RESUME_REQUEST: &str = "revive-";
/// Starts the request id of a brief. The old session's id follows, then a colon and a random part.
pub const HANDOVER_REQUEST: &str = "handover:";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// In the inbox, in the order in which DSH would run them.
    pub waiting: Vec<Prompt>,
    /// Taken from the inbox by a turn that ended before the model saw them.
    pub unseen: Vec<Prompt>,
    /// Removed from the inbox as its work stopped. A shutdown and a delete look alike.
    pub dropped: Vec<Prompt>,
    /// The user's prompts that were removed at any time, each with the seq of the row that did it.
    pub undelivered: Vec<(u64, Prompt)>,
    /// Started, with no result in the log.
    pub unknown_tools: Vec<ToolCall>,
    /// Labels of background jobs that died with their host.
    pub lost_jobs: Vec<String>,
    /// Labels of background jobs that run in a live host.
    pub running_jobs: Vec<String>,
    /// Cut off while they waited for approval, so they never ran.
    pub unapproved: Vec<UnapprovedCall>,
    /// The commands behind the unknown tools and the lost jobs.
    pub open_commands: Vec<OpenCommand>,
    /// Those of them that still run, which are then neither unknown nor lost.
    pub survivors: Vec<Survivor>,
    pub lost_children: Vec<LostChild>,
    /// A goal whose rounds the last crash or shutdown stopped.
    pub disarmed_goal: Option<Goal>,
    /// When the session was last restored and then answered. Older losses are behind it.
    pub moved_on_at: Option<Millis>,
    /// A sub-agent that can take another prompt.
    pub continuable: bool,
    /// The request id of the newest prompt that reached the inbox.
    pub last_request: Option<String>,
}

impl Work {
    pub fn has_loose_end(&self) -> bool {
        !self.lost_jobs.is_empty()
            || !self.survivors.is_empty()
            || !self.lost_children.is_empty()
            || self.disarmed_goal.is_some()
    }

    /// The dropped prompts that the user wrote.
    pub fn dropped_by_user(&self) -> impl Iterator<Item = &Prompt> {
        self.dropped.iter().filter(|prompt| !prompt.is_resume_prompt())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prompt {
    /// DSH's id of the message.
    pub id: String,
    pub request_id: Option<String>,
    pub text: String,
    pub has_attachments: bool,
    /// Meant for the next step, not for a turn of its own.
    pub steers: bool,
    /// We took it out of DSH's inbox to send it again, and were killed before we had.
    pub taken_out: bool,
}

impl Prompt {
    pub fn is_resume_prompt(&self) -> bool {
        self.request_id.as_ref().is_some_and(|id| id.starts_with(RESUME_REQUEST))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    /// The argument that says most, such as the command: one short line, secrets masked.
    pub gist: String,
}

impl ToolCall {
    const TELLING_ARGUMENTS: [&str; 9] =
        ["command", "cmd", "file_path", "path", "pattern", "query", "url", "description", "code"];

    /// `arguments` is the JSON text that the model wrote.
    pub fn new(name: &str, arguments: &str) -> Self {
        let parsed = serde_json::from_str::<serde_json::Value>(arguments).unwrap_or_default();
        let telling = Self::TELLING_ARGUMENTS.iter().find_map(|key| parsed[key].as_str());
        let gist = telling.unwrap_or(if arguments.trim() == "{}" { "" } else { arguments });
        Self { name: text::brief(name, 60), gist: text::brief(gist, 200) }
    }

    /// It only asks the user, so it has no outcome to be unsure of.
    pub fn is_question(&self) -> bool {
        self.name == "ask_user_question" || self.is_plan_review()
    }

    pub fn is_plan_review(&self) -> bool {
        self.name == "exit_plan_mode"
    }

    pub fn is_shell(&self) -> bool {
        matches!(&*self.name, "bash" | "pwsh")
    }
}

impl std::fmt::Display for ToolCall {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.gist.as_str() {
            "" => out.write_str(&self.name),
            gist => write!(out, "{}: {gist}", self.name),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnapprovedCall {
    pub id: String,
    pub call: ToolCall,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LostChild {
    pub id: String,
    pub name: String,
    pub continuable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goal {
    pub objective: String,
}
