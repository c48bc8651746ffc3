//! The surface is the list of messages that the model sees. A row is appended to it, or replaces
//! a span of it that must be there.

use std::{collections::HashSet, ops::Range};

use serde_json::json;

use super::{Kept, Mender};
use crate::repair::log::{
    findings::{Change, FaultKind},
    object::Object,
};

pub const APPEND: &str = r#","surfaceOp":"append""#;
const SOURCES: &str = "sourceEventSeqs";

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    System,
    User,
    Reply,
    /// A rewrite must repeat a result's ids, so it cannot follow one whose ids we changed.
    Result {
        is_as_written: bool,
    },
}

#[derive(Clone, Copy)]
struct Node {
    seq: u64,
    role: Role,
    turn: u32,
    step: u32,
}

#[derive(Default)]
pub struct Surface {
    nodes: Vec<Node>,
    /// The span that the last row priced, which a replacement right after it must match.
    pub claim: Option<Range<usize>>,
    /// Another branch's rows, which this branch's summaries do not cover.
    pub unknown_to_writer: Range<u64>,
}

impl Surface {
    fn position(&self, seq: u64) -> Option<usize> {
        self.nodes.iter().rposition(|node| node.seq == seq)
    }

    fn has_head(&self) -> bool {
        self.nodes.first().is_some_and(|node| node.role == Role::System)
    }

    fn seqs(&self, span: Range<usize>) -> Vec<u64> {
        self.nodes[span].iter().map(|node| node.seq).collect()
    }

    /// The span between two nodes, if `listed` has all of it.
    fn exact(&self, ends: [Option<u64>; 2], listed: &HashSet<u64>) -> Option<Range<usize>> {
        let [first, last] = ends;
        let start = self.position(first?)?;
        let end = self.position(last?)? + 1;
        let nodes = self.nodes.get(start..end)?;
        if nodes.is_empty() || nodes.iter().any(|node| !listed.contains(&node.seq)) {
            return None;
        }
        Some(start..end)
    }

    fn is_result(&self, at: usize) -> bool {
        matches!(self.nodes.get(at), Some(Node { role: Role::Result { .. }, .. }))
    }

    /// Whether a span leaves the system message at the head alone.
    fn spares_head(&self, span: &Range<usize>) -> bool {
        span.start > 0 || !self.has_head()
    }

    /// Whether a row of this role may replace a span. Only a system message may replace the head.
    fn may_replace(&self, span: &Range<usize>, role: Role) -> bool {
        self.spares_head(span) || (role == Role::System && span.len() == 1)
    }

    /// The span over what survives of `listed`, cut so that no call is parted from its result.
    fn nearest(&self, listed: &HashSet<u64>) -> Option<Range<usize>> {
        let is_listed = |node: &Node| listed.contains(&node.seq);
        let mut end = self.nodes.iter().rposition(is_listed)? + 1;
        let foreign = self.nodes[..end].iter().rposition(|it| self.unknown_to_writer.contains(&it.seq));
        let floor = match foreign {
            Some(at) => at + 1,
            None => usize::from(self.has_head()),
        };
        let mut start = floor + self.nodes.get(floor..end)?.iter().position(is_listed)?;
        while start > floor && self.is_result(start) {
            start -= 1;
        }
        while self.is_result(end) {
            end += 1;
        }
        Some(start..end)
    }
}

pub fn is_appended(event: &Object<'_>) -> bool {
    event.raw("surfaceOp") == Some(r#""append""#)
}

impl Mender {
    fn node(&self, seq: u64, role: Role) -> Node {
        Node { seq, role, turn: self.turns.begun as u32, step: self.turns.steps as u32 }
    }

    pub(super) fn push_node(&mut self, seq: u64, role: Role) {
        self.surface.nodes.push(self.node(seq, role));
    }

    /// DSH refuses every later system prompt unless the first message is one. It fills an empty one in.
    pub(super) fn need_system_head(&mut self) {
        if self.surface.nodes.is_empty() && self.has_holes && self.header.version.has_system_message() {
            self.need_step();
            let source = if self.header.version.has_typed_messages() {
                json!({"kind": "system-prompt"})
            } else {
                json!({"kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt"})
            };
            let mut data = self.here();
            data["message"] =
                json!({"id": self.new_id("system"), "role": "system", "source": source, "content": []});
            self.mended(FaultKind::Unpaired, Change::SystemPrompt);
            let seq = self.add("system/message", data, APPEND);
            self.push_node(seq, Role::System);
        }
    }

    pub(super) fn user_message(&mut self, event: &mut Object<'_>, claim: Option<Range<usize>>) -> Kept {
        let replaces = !is_appended(event);
        let message = event.child("data")?;
        self.need_system_head();
        self.prompt_logged(&message.text("id"));
        let mut is_human = false;
        if let Some(source) = message.child("source") {
            is_human = self.note_source(source);
            if replaces && source.has("compactionId") {
                self.need_compaction(source);
            }
        }
        if is_human {
            self.records.human_messages.push(self.next);
        }
        self.surface_row(event, Role::User, claim)
    }

    /// Whether a person wrote the message that is about to be logged.
    pub(super) fn note_source(&mut self, source: &mut Object<'_>) -> bool {
        if &*source.text("kind") == "goal" {
            self.goal_round(source);
        }
        &*source.text("kind") == "user"
    }

    /// A system or developer message.
    pub(super) fn notice(&mut self, name: &str, event: &mut Object<'_>) -> Kept {
        let data = event.child("data")?;
        if let Some(cited) = data.number("headerSeq") {
            let header =
                self.seqs.get(cited).filter(|seq| self.records.request_headers.binary_search(seq).is_ok());
            data.set("headerSeq", self.unless_orphan(header)?);
        }
        let is_system = name == "system/message";
        if is_system && !self.surface.nodes.is_empty() && !self.surface.has_head() {
            return self.unless_orphan(None);
        }
        self.enter_step(data);
        if !is_system {
            self.need_system_head();
        }
        self.surface_row(event, if is_system { Role::System } else { Role::User }, None)
    }

    fn range_keys(&self) -> [&'static str; 2] {
        if self.header.version.has_seq_spans() { ["startSeq", "endSeq"] } else { ["start", "end"] }
    }

    /// What a replacement names, and the span that this is if it is whole.
    fn replaced(&self, event: &mut Object<'_>) -> (Vec<u64>, Option<Range<usize>>) {
        let sources = self.seqs.listed(event, SOURCES);
        let ends = self.range_keys().map(|key| self.seqs.get(event.child("surfaceOp")?.number(key)?));
        let span = self.surface.exact(ends, &sources.iter().copied().collect());
        (sources, span)
    }

    pub(super) fn surface_row(
        &mut self,
        event: &mut Object<'_>,
        role: Role,
        claim: Option<Range<usize>>,
    ) -> Kept {
        if !is_appended(event) {
            let (sources, exact) = self.replaced(event);
            let span = match exact {
                Some(span)
                    if self.surface.may_replace(&span, role)
                        && claim.as_ref().is_none_or(|it| *it == span) =>
                {
                    Some(span)
                }
                _ => {
                    self.adjusted(Change::Span);
                    self.fallback_span(role, claim, &sources)
                }
            };
            if let Some(span) = span {
                return self.replace(event, self.node(self.next, role), span, sources);
            }
            // Nothing that it stood for is left, which makes its own text worth more.
            event.set("surfaceOp", "append");
        }
        self.seqs.move_sources(event);
        self.push_node(self.next, role);
        Some(())
    }

    /// What a replacement stands for when the span that it names will not do.
    fn fallback_span(
        &self,
        role: Role,
        claim: Option<Range<usize>>,
        sources: &[u64],
    ) -> Option<Range<usize>> {
        if claim.is_some() {
            return claim;
        }
        match role {
            Role::System if self.surface.has_head() => Some(0..1),
            Role::System => None,
            _ => self.surface.nearest(&sources.iter().copied().collect()),
        }
    }

    fn replace(
        &mut self,
        event: &mut Object<'_>,
        node: Node,
        span: Range<usize>,
        mut sources: Vec<u64>,
    ) -> Kept {
        let shadowed = self.surface.seqs(span.clone());
        let [start, end] = self.range_keys();
        let operation = event.child("surfaceOp")?;
        operation.set(start, *shadowed.first()?);
        operation.set(end, *shadowed.last()?);
        let listed: HashSet<_> = sources.iter().copied().collect();
        let count = sources.len();
        sources.extend(shadowed.into_iter().filter(|seq| !listed.contains(seq)));
        if sources.len() == count {
            self.seqs.move_sources(event);
        } else {
            event.set(SOURCES, sources);
        }
        self.surface.nodes.splice(span, [node]);
        Some(())
    }

    /// A pruned result repeats all of the original but its content.
    pub(super) fn rewritten_result(&mut self, event: &mut Object<'_>) -> Kept {
        let (sources, span) = self.replaced(event);
        let span = span?;
        if span.len() != 1 {
            return None;
        }
        let original = self.surface.nodes[span.start];
        if original.role != (Role::Result { is_as_written: true }) {
            return None;
        }
        self.enter_turn(None);
        let data = event.child("data")?;
        data.set("turn", original.turn);
        data.set("step", original.step);
        self.replace(event, Node { seq: self.next, ..original }, span, sources)
    }

    /// A summary or a prune names exactly the span that the next row replaces.
    pub(super) fn shadow(&mut self, data: &mut Object<'_>) -> Kept {
        let listed = self.seqs.listed(data, "shadowedSeqs").into_iter().collect();
        let ends = ["start", "end"].map(|key| self.seqs.get(data.child("shadowedRange")?.number(key)?));
        let span = match self.surface.exact(ends, &listed) {
            _ if data.child("shadowedRange").is_none() => None,
            Some(span) if self.surface.spares_head(&span) => Some(span),
            _ if data.has("summary") => self.surface.nearest(&listed),
            _ => None,
        };
        let span = self.unless_orphan(span)?;
        let shadowed = self.surface.seqs(span.clone());
        let range = data.child("shadowedRange")?;
        range.set("start", *shadowed.first()?);
        range.set("end", *shadowed.last()?);
        data.set("shadowedSeqs", shadowed);
        self.surface.claim = Some(span);
        Some(())
    }

    pub(super) fn offload(&mut self, data: &mut Object<'_>) -> Kept {
        let left = data.retain_in("targets", |target| {
            let Some(cited) = target.number("seq") else { return false };
            let Some(seq) = self.seqs.get(cited) else { return false };
            if self.surface.position(seq).is_none() {
                return false;
            }
            target.set("seq", seq);
            true
        });
        self.unless_orphan((left > 0).then_some(()))
    }
}
