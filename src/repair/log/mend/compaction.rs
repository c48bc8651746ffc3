//! A compaction starts, gives one summary and ends, all within one turn or outside any.

use serde_json::{Value, json};

use super::{Kept, Mender};
use crate::repair::log::{findings::Change, object::Object};

const CUT_SHORT: &str = "part of this compaction was lost from a damaged log";

pub struct Compaction {
    /// The data of its start.
    start: Value,
    has_summary: bool,
    /// A restart follows before it ends.
    is_abandoned: bool,
    /// A turn has started or ended inside it, which only that restart makes good.
    is_crossed: bool,
}

impl Mender {
    fn owner(&self) -> Value {
        json!(self.turns.in_turn.then_some(self.turns.begun))
    }

    fn start_for(&self, named_by: &Object<'_>) -> Value {
        let mut start = json!({"compactionId": &*named_by.text("compactionId"), "turn": self.owner()});
        if let Some(command) = named_by.get("sourceCommandId") {
            start["sourceCommandId"] = command;
        }
        start
    }

    fn is_in_compaction(&self, named_by: &Object<'_>) -> bool {
        self.compaction
            .as_ref()
            .is_some_and(|open| !open.is_crossed && open.start == self.start_for(named_by))
    }

    pub(super) fn compaction_start(&mut self, data: &mut Object<'_>) -> Kept {
        self.close_compaction();
        match data.number("turn") {
            None => self.close_turn(),
            label => self.enter_turn(label),
        }
        data.set("turn", self.owner());
        let is_abandoned = self.hindsight.abandoned_compactions.contains(&self.at);
        self.compaction = Some(Compaction {
            start: self.start_for(data),
            has_summary: false,
            is_abandoned,
            is_crossed: false,
        });
        Some(())
    }

    pub(super) fn need_compaction(&mut self, named_by: &Object<'_>) {
        if !self.is_in_compaction(named_by) {
            self.close_compaction();
            let start = self.start_for(named_by);
            self.adjusted(Change::Boundary);
            self.add("compaction/start", &start, "");
            self.compaction =
                Some(Compaction { start, has_summary: false, is_abandoned: false, is_crossed: false });
        }
    }

    pub(super) fn compaction_summary(&mut self, data: &mut Object<'_>) -> Kept {
        self.need_compaction(data);
        let is_first = !self.compaction.as_ref()?.has_summary;
        self.unless_orphan(is_first.then_some(()))?;
        self.shadow(data)?;
        self.compaction.as_mut()?.has_summary = true;
        Some(())
    }

    pub(super) fn compaction_end(&mut self, data: &mut Object<'_>) -> Kept {
        self.unless_orphan(self.is_in_compaction(data).then_some(()))?;
        data.set("turn", self.owner());
        if !self.compaction.take()?.has_summary && !data.has("error") {
            self.adjusted(Change::Compaction);
            data.set("error", CUT_SHORT);
        }
        Some(())
    }

    /// A turn is about to start or end.
    pub(super) fn cross_compaction(&mut self) {
        match &mut self.compaction {
            Some(open) if open.is_abandoned => open.is_crossed = true,
            _ => self.close_compaction(),
        }
    }

    /// The restart that was to follow has been dropped, or could not be read.
    pub(super) fn close_crossed_compaction(&mut self) {
        if self.compaction.as_ref().is_some_and(|open| open.is_crossed) {
            self.close_compaction();
        }
    }

    pub(super) fn close_compaction(&mut self) {
        let Some(Compaction { start: mut end, has_summary, is_crossed, .. }) = self.compaction.take() else {
            return;
        };
        self.adjusted(if has_summary { Change::Boundary } else { Change::Compaction });
        if is_crossed || end["turn"] != self.owner() {
            // Once its turn is over, only a restart can end it.
            self.add("session/end-seed", "{}", "");
            return;
        }
        if !has_summary {
            end["error"] = CUT_SHORT.into();
        }
        self.add("compaction/end", end, "");
    }
}
