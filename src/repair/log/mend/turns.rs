//! Turns and steps count up and nest. A row that names another turn or step proves a lost boundary.

use serde_json::json;

use super::{Kept, Mender};
use crate::repair::log::{
    findings::{Change, FaultKind},
    object::Object,
};

/// A label is the number that the rows use, which renumbering may leave behind.
#[derive(Default)]
pub struct Turns {
    pub begun: u64,
    /// Steps begun in the latest turn.
    pub steps: u64,
    pub in_turn: bool,
    pub in_step: bool,
    /// Of the latest turn and step; `None` until a row has named it.
    turn_label: Option<u64>,
    step_label: Option<u64>,
    /// The open turn has taken its prompt from the queue.
    pub has_claimed: bool,
    /// The rows in which it did so may be among the lost.
    claim_in_doubt: bool,
}

impl Turns {
    pub fn doubt(&mut self) {
        self.claim_in_doubt |= self.steps == 0;
    }

    pub fn forget_labels(&mut self) {
        self.turn_label = None;
        self.step_label = None;
    }

    fn is_in_turn(&self, label: Option<u64>) -> bool {
        self.in_turn && agree(self.turn_label, label)
    }

    pub fn is_in_step(&self, data: &Object<'_>) -> bool {
        self.in_step && self.is_in_turn(data.number("turn")) && agree(self.step_label, data.number("step"))
    }

    /// Whether the row names the latest step, open or not, of the open turn.
    pub fn is_latest_step(&self, data: &Object<'_>) -> bool {
        self.in_turn
            && self.turn_label == data.number("turn")
            && self.step_label.unwrap_or(0) == data.number("step").unwrap_or(0)
    }

    fn open_turn(&mut self, label: Option<u64>, claim_in_doubt: bool) {
        *self = Self {
            begun: self.begun + 1,
            in_turn: true,
            turn_label: label,
            claim_in_doubt,
            ..Self::default()
        };
    }

    fn open_step(&mut self, label: Option<u64>) {
        self.steps += 1;
        self.in_step = true;
        self.step_label = label;
    }
}

fn agree(a: Option<u64>, b: Option<u64>) -> bool {
    a.is_none() || b.is_none() || a == b
}

impl Mender {
    pub(super) fn turn_start(&mut self, data: &mut Object<'_>) -> Kept {
        let label = data.number("turn");
        // The oldest DSH began the next turn without ending one that a crash had cut off.
        if !self.header.version.ends_every_turn()
            && self.turns.in_turn
            && !self.turns.in_step
            && !self.aftermath
        {
            self.turns.in_turn = false;
        }
        self.make_way_for_turn(label);
        self.turns.open_turn(label, false);
        self.aftermath = false;
        data.set("turn", self.turns.begun);
        Some(())
    }

    pub(super) fn turn_end(&mut self, data: &mut Object<'_>) -> Kept {
        let label = data.number("turn");
        if !self.turns.in_turn && agree(self.turns.turn_label, label) {
            self.mended(FaultKind::Unpaired, Change::OrphanRow);
            return None;
        }
        self.enter_turn(label);
        if data.child("reason").is_some_and(|reason| &*reason.text("kind") == "interrupted") {
            self.keeping_unseen(Self::leave_turn);
        } else {
            self.leave_turn();
        }
        data.set("turn", self.turns.begun);
        Some(())
    }

    pub(super) fn step_start(&mut self, data: &mut Object<'_>) -> Kept {
        self.enter_turn(data.number("turn"));
        self.close_step();
        self.claim_lost_prompts();
        self.turns.open_step(data.number("step"));
        self.place(data);
        Some(())
    }

    pub(super) fn step_end(&mut self, data: &mut Object<'_>) -> Kept {
        if !self.turns.is_in_step(data) {
            self.mended(FaultKind::Unpaired, Change::OrphanRow);
            return None;
        }
        self.leave_step();
        self.place(data);
        Some(())
    }

    /// A row of the model's answer, which shows that it was given the step's prompts.
    pub(super) fn attempt(&mut self, data: &mut Object<'_>) -> Kept {
        self.enter_step(data);
        self.restore_prompts();
        Some(())
    }

    /// Opens the step that a row names, if it is not open, and renumbers the row.
    pub(super) fn enter_step(&mut self, data: &mut Object<'_>) {
        if !self.turns.is_in_step(data) {
            self.enter_turn(data.number("turn"));
            self.close_step();
            self.need_step();
        }
        self.turns.turn_label = self.turns.turn_label.or(data.number("turn"));
        self.turns.step_label = self.turns.step_label.or(data.number("step"));
        self.place(data);
    }

    pub(super) fn place(&self, data: &mut Object<'_>) {
        data.set("turn", self.turns.begun);
        data.set("step", self.turns.steps);
    }

    pub(super) fn enter_turn(&mut self, label: Option<u64>) {
        if !self.turns.is_in_turn(label) {
            self.make_way_for_turn(label);
            self.add_turn(label);
        }
        self.turns.turn_label = self.turns.turn_label.or(label);
    }

    pub(super) fn need_step(&mut self) {
        if !self.turns.in_step {
            self.enter_turn(None);
            self.claim_lost_prompts();
            self.turns.open_step(None);
            self.mended(FaultKind::Unpaired, Change::Boundary);
            self.add("step/start", self.here(), "");
        }
    }

    fn add_turn(&mut self, label: Option<u64>) {
        self.turns.open_turn(label, true);
        self.mended(FaultKind::Unpaired, Change::Boundary);
        self.add("turn/start", json!({"turn": self.turns.begun}), "");
    }

    /// Turns that were lost whole took queued prompts, whose text survives in the queue.
    fn make_way_for_turn(&mut self, label: Option<u64>) {
        let last = self.turns.turn_label.or((self.turns.begun == 0).then_some(0));
        self.restore_prompts();
        self.close_turn();
        self.cross_compaction();
        let lost = label.zip(last).map_or(0, |(label, last)| label.saturating_sub(last).saturating_sub(1));
        for _ in 0..lost.min(self.inbox.queued_before_hole()) {
            self.add_turn(None);
            self.close_turn();
        }
    }

    fn claim_lost_prompts(&mut self) {
        let from_queue = std::mem::take(&mut self.turns.claim_in_doubt) && !self.turns.has_claimed;
        self.claim_doubted(from_queue);
    }

    fn leave_step(&mut self) {
        self.restore_prompts();
        self.close_calls();
        self.turns.in_step = false;
    }

    fn close_step(&mut self) {
        if self.turns.in_step {
            self.leave_step();
            self.mended(FaultKind::Unpaired, Change::Boundary);
            self.add("step/end", self.here(), "");
        }
    }

    fn leave_turn(&mut self) {
        if self.turns.claim_in_doubt {
            self.claim_lost_prompts();
        }
        self.restore_prompts();
        self.close_step();
        self.cross_compaction();
        self.turns.in_turn = false;
    }

    /// How the turn really ended is unknown, so it never reads as completed.
    pub(super) fn close_turn(&mut self) {
        if self.turns.in_turn {
            self.leave_turn();
            self.mended(FaultKind::Unpaired, Change::Interrupted);
            self.add("turn/end", json!({"turn": self.turns.begun, "reason": {"kind": "interrupted"}}), "");
        }
    }
}
