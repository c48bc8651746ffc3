//! Takes surviving rows in order, and gives rows that DSH's own rules accept.
//!
//! Checking and mending are one piece of code: a log is sound if this changes nothing in it. The
//! rules are those of DSH 0.2.1, in `dsh-session` and `dsh-session-format-v3-to-v4`.

mod calls;
mod compaction;
mod goals;
mod inbox;
mod migration;
mod records;
mod seqs;
mod settings;
mod shape;
mod surface;
mod turns;

use std::{collections::HashSet, fmt::Write, ops::Range};

use serde_json::{Value, json};

pub use self::settings::Summary;
use super::{
    findings::{Change, FaultKind, Findings, Hole},
    object::Object,
    salvage,
};
use crate::{
    session::Millis,
    store::dsh::row::{Header, Row, Type},
};

/// What only a reader of the whole log can know.
#[derive(Clone, Debug, Default)]
pub struct Hindsight {
    /// The seqs of compactions that a restart abandoned, which turns may cross.
    pub abandoned_compactions: HashSet<u64>,
    /// For a fork whose marker has yet to come: the seq after which a hole may stand for it.
    pub seed_marker_after: Option<u64>,
    /// The last bytes of the file are broken, so rows may be missing there.
    pub ends_broken: bool,
    /// Those bytes once held rows. Zeros are a write that never reached the disk, as in any crash.
    pub lost_saved_rows: bool,
    pub summary: Option<Summary>,
}

/// The type of the row that says how far DSH has uploaded the log.
pub const DELIVERY: &str = "session-log-deepseek/delivery-accepted";

/// Replays a log's surviving rows under DSH's rules. It keeps, edits or drops each, and adds what is missing.
pub struct Mender {
    /// The rows given since the caller last cleared it.
    pub out: String,
    pub findings: Findings,
    header: Header,
    hindsight: Hindsight,
    /// The seq that the next row given will have.
    next: u64,
    /// The seq that the next row taken should have.
    expected: u64,
    /// The seq of the row in hand, and the time of the last one given.
    at: u64,
    time: Millis,
    /// Rows were lost or a branch began, and no turn has started soundly since.
    aftermath: bool,
    /// That has happened at some point.
    has_holes: bool,
    seqs: seqs::Seqs,
    turns: turns::Turns,
    calls: calls::Calls,
    inbox: inbox::Inbox,
    goals: goals::Goals,
    surface: surface::Surface,
    compaction: Option<compaction::Compaction>,
    records: records::Records,
    settings: settings::Trail,
}

/// `None` leaves the row out.
type Kept = Option<()>;

impl Mender {
    pub fn new(header: Header, hindsight: Hindsight, findings: Findings) -> Self {
        Self {
            out: String::new(),
            findings,
            time: header.created_at.unwrap_or(0),
            records: Default::default(),
            header,
            hindsight,
            next: 0,
            expected: 0,
            at: 0,
            aftermath: false,
            has_holes: false,
            seqs: Default::default(),
            turns: Default::default(),
            calls: Default::default(),
            inbox: Default::default(),
            goals: Default::default(),
            surface: Default::default(),
            compaction: None,
            settings: Default::default(),
        }
    }

    pub fn take(&mut self, line: &[u8]) {
        let (text, halves) = shape::whole_characters(line);
        let Some((row, mut event)) = Row::parse(text.as_bytes()).zip(Object::parse(&text)) else {
            self.findings.fault(FaultKind::BadRow, self.expected, "");
            self.findings.change(Change::UnreadableRow, 1);
            return salvage::row_behind(line).into_iter().for_each(|row| self.take(row.line));
        };
        self.at = row.seq;
        if halves > 0 {
            self.findings.fault(FaultKind::HalfCharacter, row.seq, "");
            self.findings.change(Change::Character, halves);
        }
        let end = row.seq.saturating_add(row.events());
        self.follow_settings(&row, row.seq > self.expected);
        if row.seq > self.expected {
            self.findings.fault(FaultKind::Gap, self.expected, "");
            self.findings.hole(Hole { first: self.expected, last: row.seq - 1, turn: self.turns.begun });

            self.after_hole();
        } else if row.seq < self.expected && seqs::trim_chunks(&mut event, self.expected - row.seq).is_none()
        {
            return self.findings.fault(FaultKind::Repeat, row.seq, "");
        }
        let first = row.seq.max(std::mem::replace(&mut self.expected, end));
        let name = row.name();
        if self.shape(&row, &mut event).is_none() {
            self.findings.fault(FaultKind::Malformed, row.seq, &name);
            self.findings.change(Change::UnreadableRow, 1);
            return self.after_hole();
        }
        let claim = self.surface.claim.take();
        let before = self.next;
        if self.relate(&name, row.r#type, &mut event, claim.clone()).is_some() {
            self.give(&mut event, &text, first..end.max(first + 1));
            self.time = row.time;
        } else if self.next == before {
            self.surface.claim = claim;
        }
    }

    fn relate(
        &mut self,
        name: &str,
        r#type: Type,
        event: &mut Object<'_>,
        claim: Option<Range<usize>>,
    ) -> Kept {
        match r#type {
            Type::Unknown => return Some(()),
            Type::UserMessage => return self.user_message(event, claim),
            Type::AssistantMessage => return self.reply(event),
            Type::ToolResult => return self.result(event),
            _ if matches!(name, "system/message" | "developer/message") => return self.notice(name, event),
            _ => {}
        }
        let Some(data) = event.child("data") else { return Some(()) };
        match name {
            "turn/start" => self.turn_start(data),
            "turn/end" => self.turn_end(data),
            "step/start" => self.step_start(data),
            "step/end" => self.step_end(data),
            "assistant/attempt" | "assistant/chunk" => self.attempt(data),
            _ if r#type == Type::PackedChunks => self.attempt(data),
            "tool/call" => self.call(data),
            "agent/inbox/spliced" => self.splice(data),
            "request/header" | "request/context" => self.request(data),
            "compaction/start" => self.compaction_start(data),
            "compaction/summary" => self.compaction_summary(data),
            "compaction/end" => self.compaction_end(data),
            "compaction/prune" => self.shadow(data),
            "image/offload" => self.offload(data),
            "session/end-seed" => self.end_seed(data),
            "goal/change" => self.goal_change(data),
            "llm/retry" => self.retry(data),
            "llm/retry-started" => self.retry_started(data),
            "session/title" => self.title(data),
            "session/title-llm-request" => self.title_request(data),
            "command/run" => self.command_run(data),
            "command/done" => self.command_done(data),
            "tool/ptc-dispatch-start" | "tool/code-dispatch-start" => self.dispatch_start(data),
            "tool/ptc-dispatch" | "tool/code-dispatch" => self.dispatch_end(data),
            "subagent/catalog" => self.catalog(data),
            DELIVERY => self.delivery(data),
            _ => Some(()),
        }
    }

    fn give(&mut self, event: &mut Object<'_>, line: &str, seqs: Range<u64>) {
        event.set(if event.has("seq0") { "seq0" } else { "seq" }, self.next);
        if event.is_edited() {
            self.blame();
            event.write(&mut self.out);
        } else {
            self.out.push_str(line);
        }
        self.out.push('\n');
        self.seqs.record(seqs.clone(), self.next);
        self.next += seqs.end - seqs.start;
    }

    /// Gives a row of our own, and its seq. `rest` is further members, each led by a comma.
    fn add(&mut self, name: &str, data: impl std::fmt::Display, rest: &str) -> u64 {
        let seq = self.next;
        let time = self.time;
        let _ = writeln!(self.out, r#"{{"type":"{name}","seq":{seq},"time":{time},"data":{data}{rest}}}"#);
        self.next += 1;
        seq
    }

    /// An id for something that lacks one. The same log always gets the same.
    fn new_id(&self, prefix: &str) -> String {
        format!("{prefix}_repaired_{:x}_{}", self.time, self.next)
    }

    /// Nothing changes without a fault to explain it.
    fn blame(&mut self) {
        if self.findings.is_sound() {
            self.findings.fault(FaultKind::Unpaired, self.at, "");
        }
    }

    /// A change that is a fault of its own, unless lost rows nearby explain it.
    fn mended(&mut self, kind: FaultKind, change: Change) {
        if !self.aftermath {
            self.findings.fault(kind, self.at, "");
        }
        self.findings.change(change, 1);
    }

    /// A change that an earlier fault, however far back, can explain.
    fn adjusted(&mut self, change: Change) {
        self.blame();
        self.findings.change(change, 1);
    }

    /// Leaves out a row of bookkeeping if what it refers to is gone.
    fn unless_orphan<T>(&mut self, sound: Option<T>) -> Option<T> {
        if sound.is_none() {
            self.adjusted(Change::OrphanRow);
        }
        sound
    }

    fn after_hole(&mut self) {
        self.aftermath = true;
        self.has_holes = true;
        self.inbox.doubt();
        self.turns.doubt();
        if self.hindsight.seed_marker_after.is_some_and(|after| self.at > after) {
            self.restore_seed_marker();
        }
    }

    fn restore_seed_marker(&mut self) {
        if self.hindsight.seed_marker_after.take().is_some() {
            self.mended(FaultKind::Unpaired, Change::Boundary);
            self.add("session/end-seed", json!({"inherited": true}), "");
            self.compaction = None;
            self.records.begin_own();
        }
    }

    /// The rows from here on are another writer's, who knew only the events before `seq`.
    pub fn begin_branch(&mut self, seq: u64) {
        self.aftermath = true;
        self.has_holes = true;
        self.inbox.end_branch();
        self.restore_prompts();
        self.close_turn();
        self.close_compaction();
        self.turns.forget_labels();
        self.surface.unknown_to_writer =
            self.seqs.floor(seq.saturating_sub(1)).map_or(0, |it| it + 1)..self.next;
        self.seqs.forget_from(seq);
        self.expected = seq;
    }

    pub fn finish(&mut self) {
        if self.hindsight.ends_broken {
            self.aftermath = true;
            self.start_calls();
        }
        self.release_held_calls(false);
        self.restore_seed_marker();
        self.close_crossed_compaction();
        self.restore_settings();
    }

    /// Where a v0 fork's own events start, after renumbering.
    pub fn seed_length(&self) -> Option<u64> {
        let last = self.header.seed_length?.checked_sub(1)?;
        Some(self.seqs.floor(last).map_or(0, |seq| seq + 1))
    }

    /// The turn and step that are open, as a row's data.
    fn here(&self) -> Value {
        json!({"turn": self.turns.begun, "step": self.turns.steps})
    }
}
