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
        let plain = |state| Self { state, text: text.to_owned() };
        if text.starts_with("aborted") || text.contains("\naborted by user") && text.starts_with("Wall time")
        {
            return plain(State::Interrupted);
        }
        Self::of_chunk(text).or_else(|| Self::of_headed(text)).unwrap_or_else(|| plain(State::Returned))
    }

    fn of_chunk(text: &str) -> Option<Self> {
        let chunk: Chunk = text.starts_with('{').then(|| json::leading(text.as_bytes()))??;
        let exited = chunk.exit_code.or(chunk.metadata.map(|it| it.exit_code)).map(State::Exited);
        let state = exited.or(chunk.session_id.map(|id| State::Running(steps::process_handle(id))))?;
        Some(Self { state, text: chunk.output.into_string() })
    }

    /// A few lines of facts, then `Output:`.
    fn of_headed(text: &str) -> Option<Self> {
        let at = text[..text.floor_char_boundary(400)].find("\nOutput:")?;
        let state = text[..at].lines().find_map(|line| {
            let after = |opening| line.strip_prefix(opening);
            let code = after("Process exited with code ").or(after("Exit code: "));
            (code.and_then(|code| code.parse().ok()).map(State::Exited))
                .or(after("Process running with session ID ").map(steps::process_handle).map(State::Running))
                .or(after("Script running with cell ID ").map(steps::script_handle).map(State::Running))
                .or(after("Script completed").map(|_| State::Returned))
                .or(after("Script failed").map(|_| State::Failed))
                .or(after("Script terminated").map(|_| State::Interrupted))
        })?;
        Some(Self { state, text: text[at + "\nOutput:".len()..].trim_start_matches('\n').to_owned() })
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
