//! Follows renumbering, so that a row's references to earlier rows move with them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::repair::log::object::Object;

/// A seq, or a first and a last.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(untagged)]
enum Cited {
    One(u64),
    Run(u64, u64),
}

/// Stretches of old seqs in order, each with the new seq of its first.
#[derive(Default)]
pub struct Seqs(Vec<(Range<u64>, u64)>);

impl Seqs {
    pub fn record(&mut self, old: Range<u64>, new: u64) {
        match self.0.last_mut() {
            Some((last, start)) if last.end == old.start && *start + (last.end - last.start) == new => {
                last.end = old.end;
            }
            _ => self.0.push((old, new)),
        }
    }

    pub fn forget_from(&mut self, old: u64) {
        self.0.truncate(self.0.partition_point(|stretch| stretch.0.start < old));
        if let Some((last, _)) = self.0.last_mut() {
            last.end = last.end.min(old);
        }
    }

    pub fn get(&self, old: u64) -> Option<u64> {
        let run = self.surviving(Cited::One(old)).next()?;
        Some(run.start)
    }

    /// The new seq of this event, or else of the last surviving one before it.
    pub fn floor(&self, old: u64) -> Option<u64> {
        let begun = self.0.partition_point(|it| it.0.start <= old);
        let (stretch, new) = self.0[..begun].last()?;
        Some(new + old.min(stretch.end - 1) - stretch.start)
    }

    fn surviving(&self, cited: Cited) -> impl Iterator<Item = Range<u64>> {
        let (Cited::One(first @ last) | Cited::Run(first, last)) = cited;
        let stretches = self.0[self.0.partition_point(|it| it.0.end <= first)..].iter();
        stretches.take_while(move |it| it.0.start <= last && first <= last).map(move |(old, new)| {
            let start = new + first.max(old.start) - old.start;
            let end = new + last.min(old.end - 1) - old.start + 1;
            start..end
        })
    }

    /// The new seqs of the events that a member lists, less those that are gone.
    pub fn listed(&self, owner: &Object<'_>, key: &str) -> Vec<u64> {
        let cited: Vec<Cited> = owner.get(key).unwrap_or_default();
        // No sound list is longer than the log.
        let most = match self.floor(u64::MAX) {
            Some(last) => last as usize + 1,
            None => 0,
        };
        let mut listed = Vec::new();
        for item in cited {
            for seq in self.surviving(item).flatten() {
                if listed.len() == most {
                    return listed;
                }
                listed.push(seq);
            }
        }
        listed
    }

    /// Renumbers the sources of an appended row, in the spelling that they had.
    pub fn move_sources(&self, event: &mut Object<'_>) {
        const KEY: &str = "sourceEventSeqs";
        let cited: Option<Vec<Cited>> = event.get(KEY);
        let mut moved = Vec::new();
        for item in cited.iter().flatten() {
            for run in self.surviving(*item) {
                if run.end - run.start == 1 {
                    moved.push(Cited::One(run.start));
                } else {
                    moved.push(Cited::Run(run.start, run.end - 1));
                }
            }
        }
        if cited.as_ref() == Some(&moved) {
            return;
        }
        if moved.is_empty() {
            event.remove(KEY);
        } else {
            event.set(KEY, json!(moved));
        }
    }
}

/// Drops the first chunks of a packed row, which earlier rows already hold.
pub fn trim_chunks(event: &mut Object<'_>, count: u64) -> Option<()> {
    let mut time: i64 = event.get("time0")?;
    let data = event.child("data")?;
    let key = if data.has("texts") { "texts" } else { "args" };
    let delays: Vec<i64> = data.get("dt")?;
    let parts: Vec<Value> = data.get(key)?;
    let (passed, delays) = delays.split_at_checked(count as usize)?;
    data.set(key, parts.get(passed.len()..)?);
    data.set("dt", delays);
    for delay in passed {
        time = time.saturating_add(*delay);
    }
    event.set("time0", time);
    Some(())
}
