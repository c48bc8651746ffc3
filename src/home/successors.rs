//! Finds the sessions whose work another has carried on, by what the other's log says.

use std::{borrow::Borrow, collections::HashMap};

use super::slot::Slot;
use crate::session::{Kind, Session};

pub(super) fn link(sessions: &mut [impl Slot]) {
    let mut takers = HashMap::new();
    let mut forks = Vec::new();
    for session in sessions.iter().map(Borrow::<Session>::borrow) {
        if let Some(from) = &session.took_over {
            takers.insert(from.clone(), session.id.clone());
        }
        if session.source.is_served_by_host() && session.kind == Kind::Fork && session.turns > 0 {
            forks.push(Fork::of(session));
        }
    }
    if takers.is_empty() && forks.is_empty() {
        return;
    }
    for slot in sessions {
        let session: &Session = (*slot).borrow();
        let taker = takers.remove(&session.id);
        let mut fork = None;
        if session.is_revivable() {
            fork = forks.iter().find(|fork| fork.carries_on(session)).map(|fork| fork.id.clone());
        }
        if taker.is_some() && session.handed_to.is_none() {
            slot.edit().handed_to = taker;
        }
        if fork.is_some() {
            slot.edit().forked_to = fork;
        }
    }
}

/// A fork in which the user has worked.
struct Fork {
    id: String,
    parent: Option<String>,
    first_prompt: Option<u64>,
    created_at: Option<i64>,
}

impl Fork {
    fn of(session: &Session) -> Self {
        Self {
            id: session.id.clone(),
            parent: session.parent.clone(),
            first_prompt: session.first_prompt,
            created_at: session.created_at,
        }
    }

    /// A fork from before the session stalled is a branch beside it, and finishes none of its work.
    fn carries_on(&self, session: &Session) -> bool {
        let came_from_it = match &self.parent {
            Some(parent) => *parent == session.id,
            // A newer DSH does not name the parent.
            None => self.first_prompt.is_some() && self.first_prompt == session.first_prompt,
        };
        came_from_it
            && self.id != session.id
            && self.created_at >= session.stalled_at.or(session.last_active_at)
    }
}
