//! Sorts a log's rows by the writer that made them, where seqs show that there were several.
//!
//! A DSH that opens a session which another is still running closes its turn, and the live writer
//! then reuses those seqs: the closers go. Where both wrote real work, each is a branch, and the
//! branches are kept one after the other.

use std::{collections::HashSet, ops::Range};

use memchr::memmem;
use xxhash_rust::xxh3::xxh3_64;

use super::findings::{Change, FaultKind, Findings};
use crate::store::dsh::{
    data::Facts,
    row::{Row, Type},
};

const MOST_BRANCHES: usize = 10_000;
/// Branches that interleave cost a pass over the file each.
const MOST_PASSES: usize = 16;

/// Neighbouring lines of one branch, by their numbers in the file.
#[derive(Clone, Debug)]
pub struct Run {
    pub lines: Range<u64>,
    pub branch: usize,
}

#[derive(Debug, Default)]
struct Branch {
    first_seq: u64,
    next_seq: u64,
    rows: u64,
    has_work: bool,
}

#[derive(Debug)]
pub struct Lineage {
    runs: Vec<Run>,
    branches: Vec<Branch>,
    current: usize,
    /// The seq and line of each closer that the current branch ends in.
    closers: Vec<(u64, u64)>,
    /// The seq from which the current branch holds only stream chunks.
    chunks_from: Option<u64>,
    /// A hash of every distinct row.
    pub seen: HashSet<u64>,
}

impl Default for Lineage {
    fn default() -> Self {
        let branches = vec![Branch { has_work: true, ..Branch::default() }];
        Self {
            runs: Vec::new(),
            branches,
            current: 0,
            closers: Vec::new(),
            chunks_from: None,
            seen: HashSet::new(),
        }
    }
}

impl Lineage {
    pub fn see(&mut self, line: u64, row: &Row<'_>, findings: &mut Findings) {
        let is_new = self.seen.insert(xxh3_64(row.line));
        let cursor = self.branches[self.current].next_seq;
        let end = row.seq.saturating_add(row.events());
        let is_chunk = row.r#type == Type::PackedChunks || row.name == b"assistant/chunk";
        let overlaps = is_chunk && self.chunks_from.is_some_and(|from| (from..cursor).contains(&row.seq));
        if overlaps || (row.seq != cursor && !is_new) {
            findings.fault(FaultKind::Repeat, row.seq, "");
            if !overlaps || end <= cursor {
                return;
            }
        } else if row.seq != cursor || !self.branches[self.current].has_work {
            self.choose_branch(row.seq, findings);
        }
        let branch = &mut self.branches[self.current];
        if branch.rows == 0 {
            branch.first_seq = row.seq;
        }
        branch.next_seq = end;
        branch.rows += 1;
        if is_closer(row) {
            self.closers.push((row.seq, line));
        } else {
            branch.has_work = true;
            self.closers.clear();
        }
        self.chunks_from = if is_chunk { self.chunks_from.or(Some(row.seq)) } else { None };
        match self.runs.last_mut() {
            Some(run) if run.branch == self.current && run.lines.end == line => run.lines.end += 1,
            _ => self.runs.push(Run { lines: line..line + 1, branch: self.current }),
        }
    }

    fn last_branch_ending_at(&self, seq: u64, has_work: bool) -> Option<usize> {
        self.branches.iter().rposition(|branch| branch.next_seq == seq && branch.has_work == has_work)
    }

    /// Drops the current branch's closers from the one at `first` on.
    fn drop_closers(&mut self, first: usize) {
        let (_, from) = self.closers[first];
        let count = self.closers.len() - first;
        self.runs.truncate(self.runs.partition_point(|run| run.lines.start < from));
        if let Some(run) = self.runs.last_mut() {
            run.lines.end = run.lines.end.min(from);
        }
        self.closers.truncate(first);
        self.branches[self.current].rows -= count as u64;
    }

    fn choose_branch(&mut self, seq: u64, findings: &mut Findings) {
        if self.branches.len() > MOST_BRANCHES {
            return;
        }
        let cursor = self.branches[self.current].next_seq;
        let chosen = if let Some(branch) = self.last_branch_ending_at(seq, true) {
            branch
        } else if let Some(first) = self.closers.iter().position(|closer| closer.0 == seq) {
            findings.fault(FaultKind::Closers, seq, "");
            self.drop_closers(first);
            // The DSH that wrote them may yet go on from where they end.
            self.branches.push(Branch { next_seq: cursor, ..Branch::default() });
            return;
        } else if seq >= cursor {
            return;
        } else if let Some(branch) = self.last_branch_ending_at(seq, false) {
            branch
        } else {
            self.branches.push(Branch::default());
            self.branches.len() - 1
        };
        self.current = chosen;
        self.chunks_from = None;
        self.closers.clear();
    }

    /// The runs to keep, in the order to keep them. `None` if the writers are past untangling.
    pub fn schedule(&self, findings: &mut Findings) -> Option<Vec<Run>> {
        for branch in self.branches[1..].iter().filter(|branch| branch.rows > 0) {
            let kind = if branch.has_work { FaultKind::Branch } else { FaultKind::Closers };
            findings.fault(kind, branch.first_seq, "");
            findings.change(Change::Joined, if branch.has_work { branch.rows } else { 0 });
        }
        let mut runs: Vec<_> =
            self.runs.iter().filter(|run| self.branches[run.branch].has_work).cloned().collect();
        runs.sort_by_key(|run| run.branch);
        if passes(&runs).count() > MOST_PASSES || self.branches.len() > MOST_BRANCHES {
            return None;
        }
        Some(runs)
    }
}

/// The stretches of a schedule that can each be read front to back.
pub fn passes(runs: &[Run]) -> impl Iterator<Item = &[Run]> {
    runs.chunk_by(|a, b| a.lines.end <= b.lines.start)
}

/// Whether DSH could have written the row merely by opening the session.
fn is_closer(row: &Row<'_>) -> bool {
    let opens_with = |words: &[u8]| memmem::find(&row.data[..row.data.len().min(400)], words).is_some();
    match row.r#type {
        Type::StepEnd => true,
        Type::TurnEnd => opens_with(br#""kind":"interrupted""#),
        Type::ToolResult => opens_with(br#""id":"interrupted-tool-result-"#),
        Type::EndSeed => row.parse_data().is_some_and(|facts: Facts| !facts.inherited),
        _ => false,
    }
}
