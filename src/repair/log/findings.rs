//! What is wrong with a log, and what mending it changes, counted by kind and put into words.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use crate::session::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FaultKind {
    Misplaced,
    Duplicate,
    WrongEncoding,
    WrongVersion,
    NoRows,
    NotCompressed,
    NoHeader,
    BadHeader,
    HeaderNotAlone,
    BadBytes,
    SplitRow,
    BadRow,
    Closers,
    Repeat,
    Branch,
    Gap,
    UnknownEvent,
    MissingId,
    BadCallId,
    Malformed,
    DanglingCall,
    Unpaired,
    HalfCharacter,
    /// The scan would still mark the mended log. The detail is what it says.
    Unknown,
}

impl FaultKind {
    /// It breaks only a rule of the DSH that we know, which the user's may not have.
    pub fn is_doubtful(self) -> bool {
        matches!(
            self,
            Self::BadHeader
                | Self::UnknownEvent
                | Self::MissingId
                | Self::Malformed
                | Self::Unpaired
                | Self::Unknown
        )
    }

    /// DSH's session service does not start, or lists nothing, while such a log is in its home.
    pub fn breaks_host(self) -> bool {
        matches!(self, Self::Misplaced | Self::Duplicate | Self::WrongEncoding | Self::WrongVersion)
    }
}

/// Every fault of one kind in one log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// Where the first one is: a byte offset or an event's seq, as its sentence says.
    pub at: u64,
    pub detail: String,
    pub times: u64,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&say!(format!("fault.{}", self.kind), at = self.at, detail = self.detail))?;
        if self.times > 1 { out.write_str(&say!("repair.times", n = self.times)) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Change {
    // What is lost.
    BrokenTail,
    UnreadableRow,
    OrphanRow,
    Compaction,
    Goal,
    Character,
    StrayMember,
    OtherCopy,
    NewerLog,
    Preset,
    Sandbox,
    PlanMode,
    // What is inferred.
    Header,
    GuessedPreset,
    Setting,
    Joined,
    Boundary,
    Interrupted,
    Prompt,
    Inbox,
    Call,
    UnknownOutcome,
    SystemPrompt,
    Span,
    Id,
    Field,
    Ignorable,
}

impl Change {
    fn is_loss(self) -> bool {
        match self {
            Self::BrokenTail
            | Self::UnreadableRow
            | Self::OrphanRow
            | Self::Compaction
            | Self::Goal
            | Self::Character
            | Self::StrayMember
            | Self::OtherCopy
            | Self::NewerLog
            | Self::Preset
            | Self::Sandbox
            | Self::PlanMode => true,
            Self::Header
            | Self::GuessedPreset
            | Self::Setting
            | Self::Joined
            | Self::Boundary
            | Self::Interrupted
            | Self::Prompt
            | Self::Inbox
            | Self::Call
            | Self::UnknownOutcome
            | Self::SystemPrompt
            | Self::Span
            | Self::Id
            | Self::Field
            | Self::Ignorable => false,
        }
    }
}

/// Events that are no longer on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hole {
    pub first: u64,
    pub last: u64,
    /// How many turns had begun before it.
    pub turn: u64,
}

const MOST_HOLES_NAMED: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Findings {
    faults: BTreeMap<FaultKind, Fault>,
    changes: BTreeMap<Change, u64>,
    holes: Vec<Hole>,
    further_lost_events: u64,
    /// The first shape that DSH's migration of an old format refuses, in words.
    pub unmigratable: Option<String>,
}

impl Findings {
    pub fn fault(&mut self, kind: FaultKind, at: u64, detail: &str) {
        let first = || Fault { kind, at, detail: text::brief(detail, 400), times: 0 };
        self.faults.entry(kind).or_insert_with(first).times += 1;
    }

    pub fn change(&mut self, change: Change, count: u64) {
        if count > 0 {
            *self.changes.entry(change).or_default() += count;
        }
    }

    pub fn hole(&mut self, hole: Hole) {
        if self.holes.len() < MOST_HOLES_NAMED {
            self.holes.push(hole);
        } else {
            self.further_lost_events = self.further_lost_events.saturating_add(hole.last - hole.first + 1);
        }
    }

    pub fn is_sound(&self) -> bool {
        self.faults.is_empty()
    }

    pub fn faults(&self) -> Vec<Fault> {
        self.faults.values().cloned().collect()
    }

    pub fn lost(&self) -> Vec<String> {
        let hole = |&Hole { first, last, turn }: &Hole| {
            let place = if turn == 0 { say!("lost.at-start") } else { say!("lost.in-turn", turn = turn) };
            count!("lost.events", last - first + 1, first = first, last = last, place = place)
        };
        let further = Some(self.further_lost_events).filter(|n| *n > 0).map(|n| say!("lost.further", n = n));
        self.holes.iter().map(hole).chain(further).chain(self.described(true)).collect()
    }

    pub fn inferred(&self) -> Vec<String> {
        self.described(false).collect()
    }

    fn described(&self, losses: bool) -> impl Iterator<Item = String> {
        let wanted = self.changes.iter().filter(move |(change, _)| change.is_loss() == losses);
        wanted.map(|(change, n)| say!(format!("change.{change}"), n = n))
    }
}
