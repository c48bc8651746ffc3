//! Where a rollout's prompts lie and how its turns ended, so that it can be judged at any cut:
//! an undo, a revert or a fork. Positions are ordinals, or row numbers in a file that has none.

use serde::{Deserialize, Serialize};

use crate::session::Ending;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    prompts: Vec<u64>,
    /// Messages from other agents, which an undo counts as it does prompts.
    reports: Vec<u64>,
    /// By where the turn began. A turn that ended like the one before it has no entry.
    endings: Vec<(u64, Ending)>,
}

impl History {
    pub fn prompted(&mut self, at: u64) {
        self.prompts.push(at);
    }

    pub fn reported(&mut self, at: u64) {
        self.reports.push(at);
    }

    /// The last turn may be told of again.
    pub fn ended(&mut self, began: u64, ending: Ending) {
        self.endings.pop_if(|last| last.0 == began);
        if *self.last_ending() != ending {
            self.endings.push((began, ending));
        }
    }

    pub fn undo(&mut self, count: usize) {
        let newest = std::iter::from_fn(|| {
            if self.prompts.last() > self.reports.last() { self.prompts.pop() } else { self.reports.pop() }
        });
        if let Some(cut) = newest.take(count).last() {
            self.endings.truncate(self.endings_below(cut).len());
        }
    }

    pub fn prompts_below(&self, cut: u64) -> usize {
        self.prompts.partition_point(|prompt| *prompt < cut)
    }

    pub fn ending_below(&self, cut: u64) -> &Ending {
        self.endings_below(cut).last().map_or(&Ending::None, |(_, ending)| ending)
    }

    pub fn last_ending(&self) -> &Ending {
        self.ending_below(u64::MAX)
    }

    fn endings_below(&self, cut: u64) -> &[(u64, Ending)] {
        &self.endings[..self.endings.partition_point(|(began, _)| *began < cut)]
    }
}
