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
        self.surviving(Cited::One(old)).next().map(|run| run.start)
    }

    /// The new seq of this event, or else of the last surviving one before it.
    pub fn floor(&self, old: u64) -> Option<u64> {
        let (stretch, new) = self.0[..self.0.partition_point(|it| it.0.start <= old)].last()?;
        Some(new + old.min(stretch.end - 1) - stretch.start)
    }

    fn surviving(&self, cited: Cited) -> impl Iterator<Item = Range<u64>> {
        let (Cited::One(first @ last) | Cited::Run(first, last)) = cited;
        let stretches = self.0[self.0.partition_point(|it| it.0.end <= first)..].iter();
        stretches.take_while(move |it| it.0.start <= last && first <= last).map(move |(old, new)| {
            new + first.max(old.start) - old.start..new + last.min(old.end - 1) - old.start + 1
        })
    }

    /// The new seqs of the events that a member lists, less those that are gone.
    pub fn listed(&self, owner: &Object<'_>, key: &str) -> Vec<u64> {
        let cited: Vec<Cited> = owner.get(key).unwrap_or_default();
        // No sound list is longer than the log.
        let most = self.floor(u64::MAX).map_or(0, |last| last as usize + 1);
        cited.into_iter().flat_map(|it| self.surviving(it)).flatten().take(most).collect()
    }

    /// Renumbers the sources of an appended row, in the spelling that they had.
    pub fn move_sources(&self, event: &mut Object<'_>) {
        const KEY: &str = "sourceEventSeqs";
        let cited: Option<Vec<Cited>> = event.get(KEY);
        let spell = |run: Range<u64>| match run.end - run.start {
            1 => Cited::One(run.start),
            _ => Cited::Run(run.start, run.end - 1),
        };
        let moved: Vec<_> = cited.iter().flatten().flat_map(|it| self.surviving(*it)).map(spell).collect();
        if cited.as_ref() == Some(&moved) {
        } else if moved.is_empty() {
            event.remove(KEY);
        } else {
            event.set(KEY, json!(moved));
        }
    }
}

/// Drops the first chunks of a packed row, which earlier rows already hold.
pub fn trim_chunks(event: &mut Object<'_>, count: u64) -> Option<()> {
    let time: i64 = event.get("time0")?;
    let data = event.child("data")?;
    let key = if data.has("texts") { "texts" } else { "args" };
    let (delays, parts): (Vec<i64>, Vec<Value>) = (data.get("dt")?, data.get(key)?);
    let (passed, delays) = delays.split_at_checked(count as usize)?;
    data.set(key, parts.get(passed.len()..)?);
    data.set("dt", delays);
    event.set("time0", passed.iter().fold(time, |time, delay| time.saturating_add(*delay)));
    Some(())
}
