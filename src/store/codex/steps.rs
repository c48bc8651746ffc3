//! What a call asks for, in one shape whichever tool, generation or script carried it.

use serde_json::{Value, json};

use super::{data, script};
use crate::session::ToolCall;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Command {
        line: String,
        workdir: Option<String>,
    },
    /// `changes` are a letter as in `git status`, a space and a path.
    Patch {
        changes: Vec<String>,
        text: Option<String>,
    },
    /// Asks for more of the process or script with this handle.
    Poll(String),
    Other {
        tool: String,
        arguments: Value,
    },
}

impl data::CallPayload<'_> {
    pub fn is_script(&self) -> bool {
        &*self.name == "exec" && self.input.is_some()
    }

    /// At least one.
    pub fn steps(&self) -> Vec<Step> {
        let text = self.input.as_deref().or(self.arguments.as_deref()).unwrap_or_default();
        if !self.is_script() {
            let parsed = self.action.clone().or_else(|| serde_json::from_str(text).ok());
            let tool = if self.action.is_some() { "shell" } else { &self.name };
            let arguments = parsed.unwrap_or_else(|| text.into());
            return vec![Step::new(tool, arguments).unwrap_or_else(|| Step::other(tool, text.into()))];
        }
        let calls = script::calls(text);
        let count = calls.len().max(1);
        let mut steps: Vec<_> = calls.into_iter().filter_map(|(tool, it)| Step::new(tool, it)).collect();
        if steps.len() < count {
            steps.push(Step::other("exec", json!({"code": text})));
        }
        steps
    }
}

impl Step {
    /// `None` if the arguments do not say what is to be done.
    fn new(tool: &str, mut arguments: Value) -> Option<Self> {
        Some(match tool {
            "exec_command" | "shell" | "shell_command" | "container.exec" => {
                let command = command_line(arguments.get("cmd").unwrap_or(&arguments["command"]))?;
                let patches = command.starts_with("apply_patch") || command.contains("&& apply_patch");
                match command.find("*** Begin Patch") {
                    Some(at) if patches => Self::patch(&command[at..]),
                    _ => Self::Command {
                        line: command,
                        workdir: arguments["workdir"].as_str().map(str::to_owned),
                    },
                }
            }
            "apply_patch" => Self::patch(arguments.as_str().or(arguments["input"].as_str())?),
            "write_stdin" if arguments["chars"].as_str().is_none_or(str::is_empty) => {
                Self::Poll(process_handle(arguments["session_id"].as_i64()?))
            }
            "wait" if arguments.get("cell_id").is_some() => {
                Self::Poll(script_handle(arguments["cell_id"].to_string().trim_matches('"')))
            }
            "update_plan" => {
                let steps = arguments["plan"].as_array()?.iter().filter_map(|step| {
                    let mark = if step["status"] == "completed" { 'x' } else { ' ' };
                    Some(format!("[{mark}] {}", step["step"].as_str()?))
                });
                arguments["description"] = steps.collect::<Vec<_>>().join("  ").into();
                Self::other(tool, arguments)
            }
            _ => Self::other(tool, arguments),
        })
    }

    fn other(tool: &str, arguments: Value) -> Self {
        Self::Other { tool: tool.to_owned(), arguments }
    }

    fn patch(text: &str) -> Self {
        let mut changes: Vec<String> = Vec::new();
        for (verb, path) in text.lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(": ")) {
            let letter = match verb {
                "Add File" => 'A',
                "Update File" => 'M',
                "Delete File" => 'D',
                "Move to" => {
                    if let Some(moved) = changes.last_mut() {
                        moved.replace_range(..1, "D");
                    }
                    'A'
                }
                _ => continue,
            };
            changes.push(format!("{letter} {}", path.trim()));
        }
        Self::Patch { changes, text: Some(text.to_owned()) }
    }

    /// What an item says has run.
    pub fn of_item(ran: &data::Ran<'_>) -> Self {
        let changes =
            ran.changes.iter().flat_map(|(path, change)| match (&*change.r#type, &change.move_path) {
                (_, Some(to)) => vec![format!("D {path}"), format!("A {to}")],
                ("add", _) => vec![format!("A {path}")],
                ("delete", _) => vec![format!("D {path}")],
                _ => vec![format!("M {path}")],
            });
        match command_line(&ran.command) {
            Some(line) => Self::Command { line, workdir: None },
            None => Self::Patch { changes: changes.collect(), text: None },
        }
    }

    /// The tool's name, and its arguments as JSON.
    pub fn call(&self) -> (&str, String) {
        match self {
            Self::Command { line, workdir: None } => ("shell", json!({"command": line}).to_string()),
            Self::Command { line, workdir } => {
                ("shell", json!({"command": line, "workdir": workdir}).to_string())
            }
            Self::Patch { changes, text } => {
                let arguments = json!({"description": changes.join(", "), "changes": changes, "patch": text});
                ("apply_patch", arguments.to_string())
            }
            Self::Poll(handle) => ("wait", json!({"description": handle}).to_string()),
            Self::Other { tool, arguments: Value::String(text) } => (tool, text.clone()),
            Self::Other { tool, arguments } => (tool, arguments.to_string()),
        }
    }

    pub fn summary(&self) -> ToolCall {
        let (tool, arguments) = self.call();
        ToolCall::new(tool, &arguments)
    }
}

pub fn process_handle(id: impl std::fmt::Display) -> String {
    format!("process {id}")
}

pub fn script_handle(id: &str) -> String {
    format!("script {id}")
}

/// A command as it would be typed: without the `bash -lc` around it.
fn command_line(command: &Value) -> Option<String> {
    let Some(words) = command.as_array() else { return command.as_str().map(str::to_owned) };
    match *words.iter().map(Value::as_str).collect::<Option<Vec<_>>>()? {
        [_, "-c" | "-lc", line] if words[0].as_str()?.ends_with("sh") => Some(line.to_owned()),
        [.., "-Command", line] => Some(line.to_owned()),
        ref words => Some(words.join(" ")),
    }
}
