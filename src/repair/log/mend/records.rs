//! Bookkeeping that the model never sees: requests, retries, titles, commands and receipts. Such a
//! row is left out if what it refers to is gone.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64;

use super::{Kept, Mender};
use crate::repair::log::object::Object;

#[derive(Default)]
pub struct Records {
    /// The provider and model of the last request.
    pub model: Option<[String; 2]>,
    pub request_headers: Vec<u64>,
    pub human_messages: Vec<u64>,
    // The rest are keyed by hashes, to stay small.
    /// The id and the last attempt of each chain of retries.
    retry_chains: HashMap<u64, (u64, u64)>,
    retry_ids: HashSet<u64>,
    /// The turn and step of each retry that has not started.
    scheduled: HashMap<(u64, u64), (u64, u64)>,
    commands: HashSet<u64>,
    /// Whether each call made by a program has returned.
    dispatches: HashMap<u64, bool>,
    children: HashSet<u64>,
}

impl Records {
    pub fn begin_own(&mut self) {
        self.children.clear();
    }
}

fn hash(data: &Object<'_>, key: &str) -> u64 {
    xxh3_64(data.raw(key).unwrap_or_default().as_bytes())
}

impl Mender {
    fn only_if(&mut self, sound: bool) -> Kept {
        self.unless_orphan(sound.then_some(()))
    }

    pub(super) fn request(&mut self, data: &mut Object<'_>) -> Kept {
        self.enter_turn(None);
        if let Some(config) = data.child("header").and_then(|header| header.child("config")) {
            let provider = config.text("provider").into_string();
            let model = config.text("model").into_string();
            self.records.model = Some([provider, model]);
            self.records.request_headers.push(self.next);
        }
        Some(())
    }

    pub(super) fn end_seed(&mut self, data: &mut Object<'_>) -> Kept {
        self.compaction = None;
        if data.get("inherited") == Some(true) {
            self.records.begin_own();
            self.hindsight.seed_marker_after = None;
        }
        Some(())
    }

    pub(super) fn retry(&mut self, data: &mut Object<'_>) -> Kept {
        let id = hash(data, "retryId");
        let attempt = data.number("retry").unwrap_or(0);
        let place = (self.turns.begun, self.turns.steps);
        let policy = [data.raw("provider"), data.raw("policyKey")];
        let chain = xxh3_64(format!("{place:?}{policy:?}").as_bytes());
        let records = &self.records;
        let follows = match records.retry_chains.get(&chain) {
            Some(&(chain_id, last)) => chain_id == id && attempt == last + 1,
            None => attempt == 1 && !records.retry_ids.contains(&id),
        };
        let is_requested = records.model.as_ref().is_some_and(|model| model[0] == *data.text("provider"));
        self.only_if(follows && is_requested && self.turns.is_latest_step(data))?;
        self.records.retry_chains.insert(chain, (id, attempt));
        self.records.retry_ids.insert(id);
        self.records.scheduled.insert((id, attempt), place);
        self.place(data);
        Some(())
    }

    pub(super) fn retry_started(&mut self, data: &mut Object<'_>) -> Kept {
        let id = hash(data, "retryId");
        let attempt = data.number("retry").unwrap_or(0);
        let scheduled = self.records.scheduled.remove(&(id, attempt));
        let (turn, step) = self.unless_orphan(scheduled)?;
        data.set("turn", turn);
        data.set("step", step);
        Some(())
    }

    fn cited_prompts(&self, data: &Object<'_>) -> Vec<u64> {
        let mut cited = self.seqs.listed(data, "messageSeqs");
        cited.retain(|seq| self.records.human_messages.binary_search(seq).is_ok());
        cited
    }

    /// A title that was made from a prompt must cite one.
    pub(super) fn title(&mut self, data: &mut Object<'_>) -> Kept {
        let is_users_own = data.child("source").is_some_and(|source| &*source.text("kind") == "user");
        let mut cited = if is_users_own { Vec::new() } else { self.cited_prompts(data) };
        if cited.is_empty() && !is_users_own {
            if self.turns.in_turn {
                self.restore_prompts();
            }
            cited.push(self.unless_orphan(self.records.human_messages.first().copied())?);
        }
        data.set("messageSeqs", cited);
        Some(())
    }

    pub(super) fn title_request(&mut self, data: &mut Object<'_>) -> Kept {
        let cited = self.cited_prompts(data);
        let is_whole = !cited.is_empty()
            && data.get("messageSeqs").is_some_and(|all: Vec<u64>| all.len() == cited.len());
        self.only_if(is_whole)?;
        data.set("messageSeqs", cited);
        Some(())
    }

    pub(super) fn command_run(&mut self, data: &mut Object<'_>) -> Kept {
        let is_new = self.records.commands.insert(hash(data, "commandId"));
        self.only_if(is_new)
    }

    pub(super) fn command_done(&mut self, data: &mut Object<'_>) -> Kept {
        self.only_if(self.records.commands.contains(&hash(data, "commandId")))?;
        match data.number("sourceEventSeq").and_then(|seq| self.seqs.get(seq)) {
            Some(seq) => data.set("sourceEventSeq", seq),
            None => data.remove("sourceEventSeq"),
        };
        Some(())
    }

    pub(super) fn dispatch_start(&mut self, data: &mut Object<'_>) -> Kept {
        let id = hash(data, "subCallId");
        let parent = hash(data, "parentCallId");
        let root = hash(data, "rootCallId");
        let known = &self.records.dispatches;
        self.only_if(!known.contains_key(&id) && (parent == root || known.contains_key(&parent)))?;
        self.enter_turn(None);
        self.records.dispatches.insert(id, false);
        Some(())
    }

    pub(super) fn dispatch_end(&mut self, data: &mut Object<'_>) -> Kept {
        let id = hash(data, "subCallId");
        self.only_if(self.turns.in_turn && self.records.dispatches.get(&id) == Some(&false))?;
        self.records.dispatches.insert(id, true);
        Some(())
    }

    pub(super) fn catalog(&mut self, data: &mut Object<'_>) -> Kept {
        let is_new = self.records.children.insert(hash(data, "childId"));
        self.only_if(is_new)
    }

    pub(super) fn delivery(&mut self, data: &mut Object<'_>) -> Kept {
        if data.number("sessionFormatVersion").unwrap_or(0) != u64::from(self.header.version.0) {
            return Some(());
        }
        let is_own = *data.text("sessionId") == self.header.id;
        // A fork of a fork has several markers, so only in a whole log can one trust another to follow.
        let is_fork = self.header.parent_session.is_some() || self.header.is_seeded == Some(true);
        let may_be_inherited = is_fork && (!self.has_holes || self.hindsight.seed_marker_after.is_some());
        let through = data.number("throughSeq").and_then(|seq| self.seqs.floor(seq));
        let through = self.unless_orphan(if is_own || may_be_inherited { through } else { None })?;
        data.set("throughSeq", through);
        Some(())
    }
}
