//! What a call and its result mean, for the tools of DSH and of Codex.

use std::path::Path;

use serde_json::Value;

use super::{dotenv, excerpt::clip};
use crate::session::{Entry, Special};

/// Long enough to hold a private key whole, so that its pattern still finds it.
pub const EACH_END: usize = 8 << 10;

#[derive(Clone)]
pub struct BriefCall {
    pub id: String,
    pub tool: String,
    /// The command line, or else the arguments.
    pub text: String,
    pub purpose: Purpose,
    pub touches_dotenv: bool,
    /// DSH's shell names an exit code only if it is not 0.
    pub is_silent_on_success: bool,
}

#[derive(Clone, PartialEq)]
pub enum Purpose {
    Command,
    /// Each path, with a letter as in `git status`.
    Edit(Vec<(char, String)>),
    /// Each step, and its status.
    Plan(Vec<(String, String)>),
    Question,
    Other,
}

impl BriefCall {
    pub fn read(entry: Entry, cwd: &str, values: &mut dotenv::Values) -> Self {
        let tool = entry.tool.unwrap_or_default();
        let arguments: Value = serde_json::from_str(&entry.text).unwrap_or_default();
        let string = |key: &str| arguments[key].as_str();
        let list = |key: &str| arguments[key].as_array().into_iter().flatten();
        let edit =
            |letter, key| Purpose::Edit(string(key).map(|it| (letter, it.to_owned())).into_iter().collect());
        let plan = |key, words: &str| {
            let step = |step: &Value| Some((step[words].as_str()?.into(), step["status"].as_str()?.into()));
            Purpose::Plan(list(key).filter_map(step).collect())
        };
        let purpose = match &*tool {
            "shell" | "bash" | "pwsh" if string("command").is_some() => Purpose::Command,
            "apply_patch" => {
                let change =
                    |it: &Value| Some((it.as_str()?.chars().next()?, it.as_str()?.get(2..)?.to_owned()));
                Purpose::Edit(list("changes").filter_map(change).collect())
            }
            "edit" | "write" => edit('M', "file_path"),
            "str_replace_editor" if string("command") != Some("view") => edit('M', "path"),
            "update_plan" => plan("plan", "step"),
            "todo_write" => plan("todos", "content"),
            "ask_user_question" | "request_user_input" => Purpose::Question,
            _ => Purpose::Other,
        };
        let paths =
            |changes: &[(char, String)]| changes.iter().map(|it| &*it.1).collect::<Vec<_>>().join(", ");
        let elsewhere = string("workdir").filter(|dir| Path::new(cwd).join(dir) != Path::new(cwd));
        let text = match &purpose {
            // The same command in another directory is no rerun of this one.
            Purpose::Command if elsewhere.is_some() => {
                &format!("cd {} && {}", elsewhere.unwrap_or_default(), string("command").unwrap_or_default())
            }
            Purpose::Command => string("command").unwrap_or_default(),
            Purpose::Edit(changes) => &paths(changes),
            Purpose::Plan(_) => "",
            _ => string("code").unwrap_or(&entry.text),
        };
        let touches_dotenv = dotenv::is_mentioned(text);
        let mut text = clip(text, EACH_END);
        if touches_dotenv {
            let written = ["patch", "content", "new_string"].into_iter().filter_map(string);
            for text in written {
                values.take_from_file(text);
            }
            text = values.take_from_command(&text);
        }
        let is_silent_on_success =
            matches!(&*tool, "bash" | "pwsh") && arguments["run_in_background"] != true;
        Self {
            id: entry.call_id.unwrap_or_default(),
            tool,
            text,
            purpose,
            touches_dotenv,
            is_silent_on_success,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum CallResult {
    Done,
    Exited(i64),
    Failed,
    /// It was cut off or left running, so it may have done all, some or none of its work.
    Unknown,
    /// It was cut off while it waited for approval.
    NeverRan,
}

impl CallResult {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Done | Self::Exited(0) | Self::Unknown | Self::NeverRan)
    }

    /// Gives the output less the line that tells the status.
    pub fn of(result: &Entry) -> (Self, &str) {
        const CUT_OFF_IN_DSH: [&str; 3] =
            ["The tool call was interrupted after", "The history inherited by", "Error: tool call aborted"];
        let text = result.text.trim_end();
        let (output, last) = text.rsplit_once('\n').unwrap_or(("", text));
        let marks = ["[exit code: ", "[Command finished with exit code ", "[shell exited: code "];
        let code = marks.iter().find_map(|mark| last.strip_prefix(mark)?.strip_suffix(']')?.parse().ok());
        let is_killed = ["[killed by signal", "[timed out", "[Command timed out", "[shell killed"];
        match code {
            Some(code) => (Self::Exited(code), output),
            None if result.special == Some(Special::Unfinished) => (Self::Unknown, output),
            None if result.failed && CUT_OFF_IN_DSH.iter().any(|it| text.starts_with(it)) => {
                (Self::Unknown, "")
            }
            None if result.failed || is_killed.iter().any(|mark| last.starts_with(mark)) => {
                (Self::Failed, text)
            }
            None if text.contains("ms; moved to background job ") => (Self::Unknown, text),
            None => (Self::Done, text),
        }
    }
}
