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

impl Purpose {
    fn of(tool: &str, arguments: &Value) -> Self {
        let command = arguments["command"].as_str();
        match tool {
            "shell" | "bash" | "pwsh" if command.is_some() => Self::Command,
            "apply_patch" => Self::Edit(elements(&arguments["changes"]).iter().filter_map(change).collect()),
            "edit" | "write" => Self::edit_of(&arguments["file_path"]),
            "str_replace_editor" if command != Some("view") => Self::edit_of(&arguments["path"]),
            "update_plan" => Self::plan_of(&arguments["plan"], "step"),
            "todo_write" => Self::plan_of(&arguments["todos"], "content"),
            "ask_user_question" | "request_user_input" => Self::Question,
            _ => Self::Other,
        }
    }

    fn edit_of(path: &Value) -> Self {
        match path.as_str() {
            Some(path) => Self::Edit(vec![('M', path.to_owned())]),
            None => Self::Edit(Vec::new()),
        }
    }

    fn plan_of(steps: &Value, words_key: &str) -> Self {
        let mut plan = Vec::new();
        for step in elements(steps) {
            if let Some(words) = step[words_key].as_str()
                && let Some(status) = step["status"].as_str()
            {
                plan.push((words.to_owned(), status.to_owned()));
            }
        }
        Self::Plan(plan)
    }
}

fn elements(list: &Value) -> &[Value] {
    match list {
        Value::Array(elements) => elements,
        _ => &[],
    }
}

/// The letter and the path of a line such as `M src/main.rs`.
fn change(line: &Value) -> Option<(char, String)> {
    let line = line.as_str()?;
    let letter = line.chars().next()?;
    let path = line.get(2..)?;
    Some((letter, path.to_owned()))
}

fn joined_paths(changes: &[(char, String)]) -> String {
    let paths: Vec<_> = changes.iter().map(|(_, path)| path.as_str()).collect();
    paths.join(", ")
}

impl BriefCall {
    pub fn read(entry: Entry, cwd: &str, values: &mut dotenv::Values) -> Self {
        let tool = entry.tool.unwrap_or_default();
        let arguments: Value = serde_json::from_str(&entry.text).unwrap_or_default();
        let purpose = Purpose::of(&tool, &arguments);
        let text = match &purpose {
            Purpose::Command => {
                let command = arguments["command"].as_str().unwrap_or_default();
                match arguments["workdir"].as_str() {
                    // The same command in another directory is no rerun of this one.
                    Some(directory) if Path::new(cwd).join(directory) != Path::new(cwd) => {
                        &format!("cd {directory} && {command}")
                    }
                    _ => command,
                }
            }
            Purpose::Edit(changes) => &joined_paths(changes),
            Purpose::Plan(_) => "",
            _ => arguments["code"].as_str().unwrap_or(&entry.text),
        };
        let touches_dotenv = dotenv::is_mentioned(text);
        let mut text = clip(text, EACH_END);
        if touches_dotenv {
            for key in ["patch", "content", "new_string"] {
                if let Some(written) = arguments[key].as_str() {
                    values.take_from_file(written);
                }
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
        const KILLED: [&str; 4] = ["[killed by signal", "[timed out", "[Command timed out", "[shell killed"];
        let text = result.text.trim_end();
        let (output, last) = text.rsplit_once('\n').unwrap_or(("", text));
        if let Some(code) = exit_code(last) {
            return (Self::Exited(code), output);
        }
        if result.special == Some(Special::Unfinished) {
            return (Self::Unknown, output);
        }
        if result.failed && starts_with_any(text, &CUT_OFF_IN_DSH) {
            return (Self::Unknown, "");
        }
        if result.failed || starts_with_any(last, &KILLED) {
            return (Self::Failed, text);
        }
        if text.contains("ms; moved to background job ") {
            return (Self::Unknown, text);
        }
        (Self::Done, text)
    }
}

fn exit_code(line: &str) -> Option<i64> {
    for mark in ["[exit code: ", "[Command finished with exit code ", "[shell exited: code "] {
        if let Some(rest) = line.strip_prefix(mark) {
            return rest.strip_suffix(']')?.parse().ok();
        }
    }
    None
}

fn starts_with_any(text: &str, marks: &[&str]) -> bool {
    marks.iter().any(|mark| text.starts_with(mark))
}
