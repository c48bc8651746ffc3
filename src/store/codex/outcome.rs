//! Reads how a step came out from the wrappers that Codex has put around output over time.

use serde::Deserialize;

use super::steps;
use crate::store::json::{self, Text};

/// The last line of a result that is not the end of the story.
const STILL_RUNNING: &str = "[still running]";
/// The last line of a result whose call was stopped part of the way through.
const INTERRUPTED: &str = "[interrupted]";

#[derive(Clone, Debug, Default, PartialEq)]
pub enum State {
    /// Over, with no word of how it went.
    #[default]
    Returned,
    Exited(i64),
    Failed,
    /// With the handle by which it can be polled.
    Running(String),
    Interrupted,
}

impl State {
    pub fn is_final(&self) -> bool {
        !matches!(self, Self::Running(_) | Self::Interrupted)
    }

    /// What one of the lines before `Output:` says, if it tells how the step came out.
    fn of_line(line: &str) -> Option<Self> {
        if let Some(code) = line.strip_prefix("Process exited with code ") {
            Some(Self::Exited(code.parse().ok()?))
        } else if let Some(code) = line.strip_prefix("Exit code: ") {
            Some(Self::Exited(code.parse().ok()?))
        } else if let Some(id) = line.strip_prefix("Process running with session ID ") {
            Some(Self::Running(steps::process_handle(id)))
        } else if let Some(id) = line.strip_prefix("Script running with cell ID ") {
            Some(Self::Running(steps::script_handle(id)))
        } else if line.starts_with("Script completed") {
            Some(Self::Returned)
        } else if line.starts_with("Script failed") {
            Some(Self::Failed)
        } else if line.starts_with("Script terminated") {
            Some(Self::Interrupted)
        } else {
            None
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub state: State,
    pub text: String,
}

/// A command's result as JSON: in a script's output, or in the oldest generation.
#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    output: Text<'a>,
    exit_code: Option<i64>,
    session_id: Option<i64>,
    metadata: Option<Metadata>,
}

#[derive(Deserialize)]
struct Metadata {
    exit_code: i64,
}

impl Outcome {
    pub fn read(text: &str) -> Self {
        let is_aborted = text.starts_with("aborted")
            || (text.starts_with("Wall time") && text.contains("\naborted by user"));
        if is_aborted {
            return Self { state: State::Interrupted, text: text.to_owned() };
        }
        if let Some(outcome) = Self::of_chunk(text) {
            return outcome;
        }
        if let Some(outcome) = Self::of_headed(text) {
            return outcome;
        }
        Self { state: State::Returned, text: text.to_owned() }
    }

    fn of_chunk(text: &str) -> Option<Self> {
        if !text.starts_with('{') {
            return None;
        }
        let chunk: Chunk = json::leading(text.as_bytes())?;
        let state = if let Some(code) = chunk.exit_code {
            State::Exited(code)
        } else if let Some(metadata) = chunk.metadata {
            State::Exited(metadata.exit_code)
        } else {
            State::Running(steps::process_handle(chunk.session_id?))
        };
        Some(Self { state, text: chunk.output.into_string() })
    }

    /// A few lines of facts, then `Output:`.
    fn of_headed(text: &str) -> Option<Self> {
        let at = text[..text.floor_char_boundary(400)].find("\nOutput:")?;
        let state = text[..at].lines().find_map(State::of_line)?;
        let output = text[at + "\nOutput:".len()..].trim_start_matches('\n');
        Some(Self { state, text: output.to_owned() })
    }

    pub fn is_unfinished(&self) -> bool {
        matches!(self.state, State::Running(_) | State::Interrupted)
    }

    pub fn failed(&self) -> bool {
        !matches!(self.state, State::Returned | State::Exited(0) | State::Running(_))
    }

    /// With a last line that says how it ended, as DSH's shell writes it.
    pub fn into_text(self) -> String {
        let mut text = self.text;
        let mark = match self.state {
            State::Returned | State::Failed => return text,
            State::Exited(code) => &format!("[exit code: {code}]"),
            State::Running(_) => STILL_RUNNING,
            State::Interrupted => INTERRUPTED,
        };
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text + mark
    }
}
