//! Judges how the last turn in which the agent worked came to an end.

use serde::{Deserialize, Serialize};

use super::{
    data::{self, TurnComplete},
    reset::SpokenReset,
    row::Row,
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
    /// Where each prompt that was not undone lies, by ordinal.
    prompts: Vec<u64>,
    /// How things stood after so many prompts, wherever that was not `Completed`. An undo or a
    /// fork goes back to one of these.
    setbacks: Vec<(usize, Ending)>,
    last: Ending,
    open: Option<Turn>,
    /// The limit, if the last report in this turn showed one as reached.
    pub limit: Option<Ending>,
    pub spoken_reset: Option<SpokenReset>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Turn {
    /// Its start was logged, so its end would have been.
    marked: bool,
    /// False for a manual compaction or a `!command`, which are turns too.
    worked: bool,
    /// The last thing in it is a reply that was not a progress note.
    answered: bool,
    calls: Vec<OpenCall>,
    /// What an `error` event said, which counts if no answer follows.
    failure: Option<Ending>,
}

/// Nearly every call is answered a row later, so it is read only if it stays open.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct OpenCall {
    id: Vec<u8>,
    #[serde(skip)]
    unread: Vec<u8>,
    steps: Vec<ToolCall>,
}

impl Turns {
    pub fn started(&mut self) {
        self.abandon();
        self.open = Some(Turn { marked: true, ..Turn::default() });
    }

    /// A turn that was killed stays open for good, and the next just begins.
    fn abandon(&mut self) {
        self.settle();
        if self.open.as_ref().is_some_and(|turn| turn.worked) {
            self.close(match self.ending(false) {
                Ending::Open(activity) => Ending::Interrupted(activity),
                ending => ending,
            });
        }
        self.limit = None;
    }

    pub fn is_unmarked(&self) -> bool {
        self.open.as_ref().is_none_or(|turn| !turn.marked)
    }

    pub fn prompted(&mut self, ordinal: u64) {
        if self.is_unmarked() {
            self.abandon();
        }
        self.open.get_or_insert_default();
        self.prompts.push(ordinal);
        self.worked(false);
    }

    pub fn worked(&mut self, answered: bool) {
        let Some(turn) = &mut self.open else { return };
        self.count += u64::from(!std::mem::replace(&mut turn.worked, true));
        turn.answered = answered;
    }

    /// Whether the reply was the last word shows in its other row, which may come before or after.
    pub fn spoke(&mut self) {
        self.worked(self.open.as_ref().is_some_and(|turn| turn.answered));
    }

    pub fn replied(&mut self, is_final: bool) {
        self.open.iter_mut().for_each(|turn| turn.answered = is_final);
    }

    pub fn called(&mut self, row: &Row<'_>) {
        self.worked(false);
        if let Some(turn) = self.open.as_mut().filter(|turn| turn.calls.len() < MOST_OPEN) {
            turn.calls.push(OpenCall { id: call_id(row), unread: row.body.to_vec(), steps: Vec::new() });
        }
    }

    pub fn returned(&mut self, row: &Row<'_>) {
        let id = call_id(row);
        self.open.iter_mut().for_each(|turn| turn.calls.retain(|call| call.id != id));
    }

    pub fn aborted(&mut self) {
        if self.open.take().is_some_and(|turn| turn.worked) {
            self.close(Ending::Aborted(Stopper::User));
        }
    }

    pub fn failed(&mut self, error: &data::TurnError<'_>, row: &Row<'_>) {
        let failure = self.judge(error, row);
        self.open.iter_mut().for_each(|turn| turn.failure = Some(failure.clone()));
    }

    fn judge(&mut self, error: &data::TurnError<'_>, row: &Row<'_>) -> Ending {
        error.failure().unwrap_or_else(|| {
            self.spoken_reset = row.at().and_then(|at| SpokenReset::find(&error.message, at));
            self.limit.clone().unwrap_or(Ending::UsageLimit { resets_at: None })
        })
    }

    pub fn completed(&mut self, end: &TurnComplete<'_>, row: &Row<'_>) {
        let turn = self.open.take().unwrap_or_default();
        let logged = end.error.as_ref().map(|error| self.judge(error, row));
        let ending = match (logged, self.limit.take(), turn.failure) {
            (Some(logged), ..) => logged,
            _ if end.last_agent_message.is_some() => Ending::Completed,
            _ if !turn.worked => return,
            _ if turn.answered => Ending::Completed,
            (_, Some(limit), _) if turn.calls.is_empty() => limit,
            (.., Some(failure)) => failure,
            _ if end.is_invented() => Ending::Unfinished,
            _ => Ending::Failed(Failure { code: NO_REASON.to_owned(), ..Failure::default() }),
        };
        self.close(ending);
    }

    fn close(&mut self, ending: Ending) {
        self.setbacks.pop_if(|setback| setback.0 == self.prompts.len());
        if ending != Ending::Completed {
            self.setbacks.push((self.prompts.len(), ending.clone()));
        }
        (self.open, self.last) = (None, ending);
    }

    pub fn undo(&mut self, count: usize) {
        let kept = self.prompts.len().saturating_sub(count);
        self.prompts.truncate(kept);
        self.setbacks.retain(|setback| setback.0 <= kept);
        (self.open, self.last) = (None, self.ending_after(kept));
    }

    pub fn settle(&mut self) {
        for call in self.open.iter_mut().flat_map(|turn| &mut turn.calls) {
            if let Some(read) = json::leading::<data::Call>(&std::mem::take(&mut call.unread)) {
                call.steps = read.steps().iter().map(super::steps::Step::summary).collect();
            }
        }
    }

    pub fn prompts_below(&self, ordinal: u64) -> usize {
        self.prompts.partition_point(|prompt| *prompt < ordinal)
    }

    pub fn ending_after(&self, prompts: usize) -> Ending {
        match self.setbacks.iter().rfind(|setback| setback.0 == prompts) {
            Some((_, ending)) => ending.clone(),
            None if prompts == 0 => Ending::None,
            None => Ending::Completed,
        }
    }

    pub fn open_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.open.iter().flat_map(|turn| &turn.calls).flat_map(|call| &call.steps)
    }

    /// `live` is whether a Codex has the rollout open.
    pub fn ending(&self, live: bool) -> Ending {
        let Some(turn) = &self.open else { return self.last.clone() };
        let activity = self.open_calls().next().cloned().map_or(Activity::Answering, Activity::Tool);
        match &self.limit {
            _ if !turn.worked && !live && self.last != Ending::None => self.last.clone(),
            _ if !turn.worked => Ending::Open(Activity::Starting),
            _ if turn.marked => Ending::Open(activity),
            _ if turn.answered => Ending::Completed,
            Some(limit) if turn.calls.is_empty() => limit.clone(),
            _ if live => Ending::Open(activity),
            _ => Ending::Unfinished,
        }
    }
}

/// Outputs are most of a rollout, so the id is looked for before the row is parsed.
fn call_id(row: &Row<'_>) -> Vec<u8> {
    const KEY: &[u8] = br#""call_id":"#;
    static FINDER: std::sync::LazyLock<memchr::memmem::Finder<'static>> =
        std::sync::LazyLock::new(|| memchr::memmem::Finder::new(KEY));
    let id = FINDER.find(row.body).and_then(|at| json::leading::<json::Text>(&row.body[at + KEY.len()..]));
    id.unwrap_or_default().into_string().into_bytes()
}
