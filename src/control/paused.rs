//! A pause as a person sees it, and what they must decide before resuming.

use std::fmt;

use crate::{
    session::{Ending, Millis, Session, ToolCall},
    state::{
        Setup,
        pause::{CallState, Mode, Pause, Stage},
    },
};

#[derive(Clone, Debug, PartialEq)]
pub struct Paused {
    pub mode: Mode,
    pub stage: Stage,
    pub since: Millis,
    pub tools: Vec<Tool>,
    pub(super) goal: bool,
    pub(super) queued: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub call: ToolCall,
    pub state: CallState,
}

/// The pause of a session from a scan. It reads one small file, and needs no host.
pub fn paused(setup: &Setup, session: &Session) -> Option<Paused> {
    let mut pause = Pause::of(setup, session).filter(|pause| pause.stage != Stage::Cancelled)?;
    if !(session.is_live() && matches!(session.ending, Ending::Open(_))) {
        pause.stage = Stage::Stopped;
    }
    let mut paused = Paused::from(pause);
    // The log may know of calls that the host died too soon to put in the record.
    let tool = |call: &ToolCall| Tool { call: call.clone(), state: CallState::Interrupted };
    let unlisted: Vec<_> =
        session.work.unknown_tools.iter().map(tool).filter(|it| !paused.tools.contains(it)).collect();
    paused.tools.extend(unlisted);
    Some(paused)
}

impl From<Pause> for Paused {
    fn from(Pause { mode, stage, at, goal, queued, tools, .. }: Pause) -> Self {
        let tools = tools.iter().filter_map(|recorded| {
            let call = recorded.summary();
            let state = match recorded.state {
                state if stage != Stage::Stopped => state,
                _ if call.is_question() => return None,
                CallState::Asking | CallState::Held => CallState::Held,
                CallState::Running | CallState::Interrupted => CallState::Interrupted,
            };
            Some(Tool { call, state })
        });
        Self { mode, stage, since: at, tools: tools.collect(), goal, queued }
    }
}

impl Paused {
    /// The calls to rerun or skip.
    pub fn undecided(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().filter(|tool| matches!(tool.state, CallState::Held | CallState::Interrupted))
    }

    pub fn needs_choice(&self) -> bool {
        self.undecided().next().is_some()
    }

    /// That a call was cut off halfway, or that a running one can still start others.
    pub fn warning(&self) -> Option<String> {
        self.tools.iter().find_map(|tool| match tool.state {
            CallState::Interrupted => Some(say!("pause.partial-effects")),
            CallState::Running if tool.call.name == "run_code" => Some(say!("pause.program-goes-on")),
            _ => None,
        })
    }

    /// How things stand, in a few words.
    pub fn headline(&self) -> String {
        match self.stage {
            Stage::Pausing => say!("pause.pausing"),
            Stage::Stopping => say!("pause.stopping"),
            _ => say!("pause.paused"),
        }
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = match self.state {
            CallState::Running => "pause.tool.running",
            CallState::Asking => "pause.tool.asking",
            CallState::Held => "pause.tool.held",
            CallState::Interrupted => "pause.tool.interrupted",
        };
        out.write_str(&say!(key, call = self.call))
    }
}

/// The headline, each tool and the warning, a line each.
impl fmt::Display for Paused {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = [self.headline()].into_iter().chain(self.tools.iter().map(Tool::to_string));
        out.write_str(&lines.chain(self.warning()).collect::<Vec<_>>().join("\n"))
    }
}
