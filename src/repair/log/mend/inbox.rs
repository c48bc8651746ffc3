//! Replays the inbox. It holds a second copy of every prompt, and DSH refuses a removal that has
//! no insert. A prompt whose removal is lost would run again.

use serde_json::json;

use super::{
    Kept, Mender,
    surface::{APPEND, Role},
};
use crate::repair::log::{
    findings::{Change, FaultKind},
    object::Object,
};

const TARGETS: [&str; 2] = ["next-turn", "next-step"];
const QUEUE: usize = 0;
const STEERING: usize = 1;
/// No real inbox is this long, so a splice that reaches further is nonsense.
const LONGEST: usize = 10_000;

#[derive(Default)]
pub struct Inbox {
    /// `None` keeps the place of a message whose insert is lost.
    lists: [Vec<Option<Message>>; 2],
    /// Taken for a step, and not yet logged.
    taken: Vec<Message>,
}

struct Message {
    id: String,
    json: String,

    /// Rows have been lost since it was inserted.
    doubted: bool,
}

impl Inbox {
    pub fn doubt(&mut self) {
        for it in self.lists.iter_mut().flatten().flatten().chain(&mut self.taken) {
            it.doubted = true;
        }
    }

    /// Its writer's rows end here, so a prompt that it had just taken would be seen by nobody.
    pub fn end_branch(&mut self) {
        for it in &mut self.taken {
            it.doubted = true;
        }
    }

    pub fn queued_before_hole(&self) -> u64 {
        self.lists[QUEUE].iter().flatten().take_while(|message| message.doubted).count() as u64
    }

    fn take_doubted(&mut self) -> Vec<Message> {
        self.taken.drain(..).filter(|it| it.doubted && !it.id.is_empty()).collect()
    }

    /// The list and the place of a waiting message.
    fn find(&self, id: &str) -> Option<(usize, usize)> {
        for list in [QUEUE, STEERING] {
            for (at, slot) in self.lists[list].iter().enumerate() {
                if let Some(message) = slot
                    && message.id == id
                {
                    return Some((list, at));
                }
            }
        }
        None
    }
}

fn is_doubted(slot: &Option<Message>) -> bool {
    slot.as_ref().is_some_and(|message| message.doubted)
}

fn known(messages: &[Option<Message>]) -> usize {
    messages.iter().flatten().count()
}

impl Mender {
    pub(super) fn splice(&mut self, data: &mut Object<'_>) -> Kept {
        let target = TARGETS.iter().position(|it| **it == *data.text("target"));
        let start = data.get::<usize>("start");
        let count = data.get::<usize>("removedCount").unwrap_or(0);
        let fits = match start {
            Some(start) => start.saturating_add(count) <= LONGEST && data.is_list("inserted"),
            None => false,
        };
        let place = if fits { target.zip(start) } else { None };
        let (target, start) = self.unless_orphan(place)?;
        let list = &mut self.inbox.lists[target];
        if list.len() < start + count {
            list.resize_with(start + count, || None);
        }
        let known_start = known(&list[..start]);
        let removed: Vec<_> = list.drain(start..start + count).flatten().collect();
        let mut changed = data.set("start", known_start);
        if removed.len() != count {
            changed |= data.set("removedCount", removed.len());
        }
        let is_empty = removed.is_empty();
        if count > 0 && &*data.text("outcome") != "canceled" {
            self.turns.has_claimed |= target == QUEUE;
            self.inbox.taken.extend(removed);
        }
        let mut at = start;
        let inserted = data.retain_in("inserted", |message| {
            let id = message.text("id").into_string();
            if self.inbox.find(&id).is_some() {
                changed = true;
                return false;
            }
            let message = Message { id, json: message.json(), doubted: false };
            self.inbox.lists[target].insert(at, Some(message));
            at += 1;
            true
        });
        if changed {
            self.adjusted(Change::Inbox);
        }
        let is_emptied = changed && is_empty && inserted == 0;
        if is_emptied { None } else { Some(()) }
    }

    /// A step begins: it took what waited for it, even if the rows that say so are lost.
    pub(super) fn claim_doubted(&mut self, from_queue: bool) {
        while let Some(at) = self.inbox.lists[STEERING].iter().position(is_doubted) {
            self.add_removal(STEERING, at);
        }
        if from_queue && self.inbox.lists[QUEUE].first().is_some_and(is_doubted) {
            self.add_removal(QUEUE, 0);
        }
    }

    fn add_removal(&mut self, target: usize, at: usize) {
        let list = &mut self.inbox.lists[target];
        let start = known(&list[..at]);
        self.inbox.taken.extend(list.remove(at));
        self.turns.has_claimed |= target == QUEUE;
        self.adjusted(Change::Inbox);
        let data = json!({"target": TARGETS[target], "start": start, "removedCount": 1, "inserted": []});
        self.add("agent/inbox/spliced", data, "");
    }

    pub(super) fn prompt_logged(&mut self, id: &str) {
        if let Some((list, at)) = self.inbox.find(id)
            && is_doubted(&self.inbox.lists[list][at])
        {
            self.add_removal(list, at);
        }
        self.inbox.taken.retain(|message| message.id != id);
    }

    /// Logs again the prompts that were taken just before rows were lost, and forgets the others.
    pub(super) fn restore_prompts(&mut self) {
        let mut lost = self.inbox.take_doubted();
        if !lost.is_empty() {
            self.need_step();
            self.need_system_head();
            lost.extend(self.inbox.take_doubted());
        }
        for message in lost {
            let mut copy = Object::parse(&message.json).unwrap_or_default();
            if !self.header.version.has_typed_messages()
                || self.message_shape("user/message", "user", &mut copy).is_some()
            {
                let is_human = copy.child("source").is_some_and(|source| self.note_source(source));
                self.mended(FaultKind::Unpaired, Change::Prompt);
                let seq = self.add("user/message", copy.json(), APPEND);
                self.push_node(seq, Role::User);
                if is_human {
                    self.records.human_messages.push(seq);
                }
            }
        }
    }

    /// Runs `close`, and keeps in mind the prompts that the turn took but never logged. If its end is
    /// a second DSH's, the live writer logged them, perhaps in rows that turn out to be lost.
    pub(super) fn keeping_unseen(&mut self, close: impl FnOnce(&mut Self)) {
        let unseen: Vec<_> = self.inbox.taken.extract_if(.., |message| !message.doubted).collect();
        close(self);
        self.inbox.taken.extend(unseen);
    }
}
