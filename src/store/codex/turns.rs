//! Judges how the last turn in which the agent worked came to an end.

use serde::{Deserialize, Serialize};

use super::{
    data::{self, TurnComplete},
    history::History,
    reset::SpokenReset,
    row::Row,
    steps::Step,
};
use crate::{
    session::{Activity, Ending, Failure, Stopper, ToolCall},
    store::json,
};

/// More calls than this are never open at once in a sound rollout.
const MOST_OPEN: usize = 100;
/// The code of a turn that ended with no answer and no error, as they did before Codex logged errors.
pub const NO_REASON: &str = "NO_REASON";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Turns {
    pub count: u64,
    pub history: History,
    /// That of the row being read.
    pub position: u64,
    open: Option<Turn>,
    /// The turn that was still open when the open one began. Its end may yet be logged.
    overtaken: Option<Turn>,
    /// The limit, if the last report in this turn showed one as reached.
    pub limit: Option<Ending>,
    pub spoken_reset: Option<SpokenReset>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Turn {
    /// `Some` if its start was logged, so that its end would have been.
    id: Option<String>,
    /// The position of its first prompt or other work, or else of its start.
    began: u64,
    /// False for a manual compaction or a `!command`, which are turns too.
    worked: bool,
    /// It holds a message or a summary, as those two do once they are done.
    has_content: bool,
    /// It is a review with no result, so its reply is only Codex's notice of that.
    broke_off: bool,
    /// The last thing in it is a reply that was not a progress note.
    answered: bool,
    calls: Vec<OpenCall>,
    /// What an `error` event said, which counts if no answer follows.
    failure: Option<Ending>,
}

/// Nearly every call is answered a row later, so it is read only if it stays open.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct OpenCall {
    id: String,
    #[serde(skip)]
    unread: Vec<u8>,
    steps: Vec<ToolCall>,
}

impl Turns {
    pub fn started(&mut self, row: &Row<'_>) {
        self.overtaken = self.abandon();
        self.open = Some(Turn { id: Some(row.turn_id()), began: self.position, ..Turn::default() });
    }

    /// A turn that was killed stays open for good, and the next just begins.
    fn abandon(&mut self) -> Option<Turn> {
        self.settle();
        if let Some(turn) = &self.open {
            self.history.ended(turn.began, self.ending(false));
        }
        self.limit = None;
        self.open.take()
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn is_unmarked(&self) -> bool {
        self.open.as_ref().is_none_or(|turn| turn.id.is_none())
    }

    pub fn prompted(&mut self) {
        if self.is_unmarked() {
            self.abandon();
        }
        self.open.get_or_insert_default();
        self.history.prompted(self.position);
        self.worked(false);
    }

    pub fn reported(&mut self) {
        self.history.reported(self.position);
        self.worked(false);
    }

    pub fn got_content(&mut self) {
        if let Some(turn) = &mut self.open {
            turn.has_content = true;
        }
    }

    pub fn review_ended(&mut self, end: &data::ReviewEnded<'_>) {
        if let Some(turn) = &mut self.open {
            turn.broke_off = end.review_output.is_none();
        }
    }

    pub fn worked(&mut self, answered: bool) {
        let Some(turn) = &mut self.open else { return };
        if !turn.worked {
            turn.worked = true;
            turn.began = self.position;
            self.count += 1;
        }
        turn.answered = answered;
    }

    /// Whether the reply was the last word shows in its other row, which may come before or after.
    pub fn spoke(&mut self) {
        if let Some(turn) = &self.open {
            self.worked(turn.answered);
        }
    }

    pub fn replied(&mut self, is_final: bool) {
        if let Some(turn) = &mut self.open {
            turn.answered = is_final;
        }
    }

    pub fn called(&mut self, row: &Row<'_>) {
        self.worked(false);
        if let Some(turn) = &mut self.open
            && turn.calls.len() < MOST_OPEN
        {
            turn.calls.push(OpenCall { id: row.call_id(), unread: row.body.to_vec(), steps: Vec::new() });
        }
    }

    pub fn returned(&mut self, row: &Row<'_>) {
        let id = row.call_id();
        if let Some(turn) = &mut self.open {
            turn.calls.retain(|call| call.id != id);
        }
    }

    /// The turn that a row ends. A review ends under another id than it began with, so only the
    /// id of the overtaken turn tells anything.
    fn take_ended(&mut self, row: &Row<'_>) -> Option<Turn> {
        if let Some(overtaken) = self.overtaken.take()
            && overtaken.id == Some(row.turn_id())
            && let Some(open) = &self.open
            && open.id != overtaken.id
        {
            return Some(overtaken);
        }
        self.open.take()
    }

    pub fn aborted(&mut self, row: &Row<'_>) {
        let began = match self.take_ended(row) {
            Some(turn) if turn.worked => turn.began,
            // A fork made in the middle of a turn begins by ending it.
            None if *self.history.last_ending() == Ending::None => self.position,
            _ => return,
        };
        self.history.ended(began, Ending::Aborted(Stopper::User));
    }

    pub fn failed(&mut self, error: &data::TurnError<'_>, row: &Row<'_>) {
        let failure = self.judge(error, row);
        if let Some(turn) = &mut self.open {
            turn.failure = Some(failure.clone());
        }
    }

    fn judge(&mut self, error: &data::TurnError<'_>, row: &Row<'_>) -> Ending {
        if let Some(failure) = error.failure() {
            return failure;
        }
        self.spoken_reset = row.at().and_then(|at| SpokenReset::find(&error.message, at));
        self.limit.clone().unwrap_or(Ending::UsageLimit { resets_at: None })
    }

    pub fn completed(&mut self, end: &TurnComplete<'_>, row: &Row<'_>) {
        let turn = self.take_ended(row).unwrap_or(Turn { began: self.position, ..Turn::default() });
        let logged = end.error.as_ref().map(|error| self.judge(error, row));
        // All that an older Codex leaves of a turn whose opening compaction failed.
        let is_blank = turn.id.is_some() && !turn.has_content && !end.is_invented();
        let counts = turn.worked || is_blank && !self.has_setback();
        let limit = self.limit.take();
        let ending = if let Some(logged) = logged {
            logged
        } else if end.last_agent_message.is_some() {
            Ending::Completed
        } else if !counts {
            return;
        } else if turn.answered && !turn.broke_off {
            Ending::Completed
        } else if let Some(limit) = limit
            && turn.calls.is_empty()
        {
            limit
        } else if let Some(failure) = turn.failure {
            failure
        } else if end.is_invented() {
            Ending::Unfinished
        } else {
            Ending::Failed(Failure { code: NO_REASON.to_owned(), ..Failure::default() })
        };
        self.history.ended(turn.began, ending);
    }

    /// A turn in which the agent never got to work tells less than this, and must not hide it.
    fn has_setback(&self) -> bool {
        !matches!(self.history.last_ending(), Ending::None | Ending::Completed)
    }

    pub fn undo(&mut self, count: usize) {
        self.history.undo(count);
        self.open = None;
        self.overtaken = None;
    }

    pub fn settle(&mut self) {
        let Some(turn) = &mut self.open else { return };
        for call in &mut turn.calls {
            let unread = std::mem::take(&mut call.unread);
            if let Some(read) = json::leading::<data::CallPayload>(&unread) {
                call.steps = read.steps().iter().map(Step::summary).collect();
            }
        }
    }

    pub fn open_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.open.iter().flat_map(|turn| &turn.calls).flat_map(|call| &call.steps)
    }

    /// `live` is whether a Codex may be working on the open turn.
    pub fn ending(&self, live: bool) -> Ending {
        let turn = match &self.open {
            Some(turn) if turn.worked || live || !self.has_setback() => turn,
            _ => return self.history.last_ending().clone(),
        };
        if !turn.worked {
            return Ending::Open(Activity::Starting);
        }
        if turn.id.is_some() {
            return Ending::Open(self.activity());
        }
        if turn.answered {
            return Ending::Completed;
        }
        if let Some(limit) = &self.limit
            && turn.calls.is_empty()
        {
            return limit.clone();
        }
        if live { Ending::Open(self.activity()) } else { Ending::Unfinished }
    }

    fn activity(&self) -> Activity {
        match self.open_calls().next() {
            Some(call) => Activity::Tool(call.clone()),
            None => Activity::Answering,
        }
    }
}
