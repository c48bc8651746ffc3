//! What `pause`, `resume`, `cancel` and `state` print. The plugin's page gets the same.

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    control::{CallState, Mode, Paused, Resumed, Stage, State, TurnStatus},
    session::time,
};

#[derive(Serialize)]
pub struct StateJson<'a> {
    id: &'a str,
    status: TurnStatus,
    paused: bool,
    pause: Option<PausedJson<'a>>,
    message: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    nothing_to_do: bool,
}

impl<'a> StateJson<'a> {
    pub fn new(state: &'a State) -> Self {
        Self {
            id: &state.id,
            status: state.status,
            paused: state.pause.is_some(),
            pause: state.pause.as_ref().map(PausedJson::new),
            message: state.to_string(),
            nothing_to_do: false,
        }
    }

    /// For a session that was already as the user wanted it.
    pub fn unchanged(state: &'a State, message: String) -> Self {
        Self { message, nothing_to_do: true, ..Self::new(state) }
    }
}

#[derive(Serialize)]
struct PausedJson<'a> {
    mode: Mode,
    stage: Stage,
    since: Option<Timestamp>,
    tools: Vec<ToolJson<'a>>,
    headline: String,
    needs_choice: bool,
    warning: Option<String>,
}

#[derive(Serialize)]
struct ToolJson<'a> {
    name: &'a str,
    gist: &'a str,
    state: CallState,
    text: String,
}

impl<'a> PausedJson<'a> {
    fn new(pause: &'a Paused) -> Self {
        let tools = pause.tools.iter().map(|tool| ToolJson {
            name: &tool.call.name,
            gist: &tool.call.gist,
            state: tool.state,
            text: tool.to_string(),
        });
        Self {
            mode: pause.mode,
            stage: pause.stage,
            since: time::timestamp(pause.since),
            tools: tools.collect(),
            headline: pause.headline(),
            needs_choice: pause.needs_choice(),
            warning: pause.warning(),
        }
    }
}

#[derive(Serialize)]
pub struct ResumedJson<'a> {
    id: &'a str,
    resumed: bool,
    pause: Option<PausedJson<'a>>,
    message: String,
}

impl<'a> ResumedJson<'a> {
    /// `how` says how to give a decision in this face.
    pub fn new(id: &'a str, resumed: &'a Resumed, how: &str) -> Self {
        let pause = match resumed {
            Resumed::Done(_) => None,
            Resumed::Undecided(pause) => Some(PausedJson::new(pause)),
        };
        Self { id, resumed: pause.is_none(), pause, message: resumed.message(how) }
    }
}

#[derive(Serialize)]
pub struct CancelledJson<'a> {
    pub id: &'a str,
    pub message: &'a str,
}
