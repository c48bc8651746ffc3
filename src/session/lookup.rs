//! Finds sessions by their ids.

use std::{borrow::Borrow, collections::HashMap};

use super::{Kind, Session, Source, text};

pub fn find<'a, S: Borrow<Session>>(sessions: &'a [S], typed: &str) -> crate::Result<&'a S> {
    find_by(sessions, |session| &session.borrow().id, typed)
}

/// `typed` is a full id, or any part of one that no other id has.
pub fn find_by<'a, S>(sessions: &'a [S], id: impl Fn(&S) -> &str, typed: &str) -> crate::Result<&'a S> {
    let typed = typed.trim();
    if let Some(exact) = sessions.iter().find(|session| id(session) == typed) {
        return Ok(exact);
    }
    let matching: Vec<&S> = sessions.iter().filter(|session| is_part_of(id(session), typed)).collect();
    match matching.as_slice() {
        [] => Err(error!(NoSuchSession, id = typed)),
        [only] => Ok(only),
        several => {
            let ids: Vec<_> = several.iter().take(4).map(|session| id(session)).collect();
            Err(error!(AmbiguousId, id = typed, n = several.len(), ids = ids.join(", ")))
        }
    }
}

/// Whether `typed` could stand for this id. Case does not matter.
pub fn is_part_of(id: &str, typed: &str) -> bool {
    let typed = typed.trim().as_bytes();
    if typed.is_empty() {
        return false;
    }
    id.as_bytes().windows(typed.len()).any(|part| part.eq_ignore_ascii_case(typed))
}

/// The index of each sub-agent whose parent is there, with that of the parent.
pub fn subagents(sessions: &[impl Borrow<Session>]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    // Built only once a sub-agent needs it.
    let mut by_id = None;
    for (at, session) in sessions.iter().enumerate() {
        let session: &Session = session.borrow();
        if session.kind != Kind::Subagent {
            continue;
        }
        let Some(parent) = session.parent.as_deref() else { continue };
        let by_id = by_id.get_or_insert_with(|| index_by_id(sessions));
        if let Some(&parent_at) = by_id.get(parent) {
            pairs.push((at, parent_at));
        }
    }
    pairs
}

fn index_by_id(sessions: &[impl Borrow<Session>]) -> HashMap<&str, usize> {
    let mut by_id = HashMap::with_capacity(sessions.len());
    for (at, session) in sessions.iter().enumerate() {
        let session: &Session = session.borrow();
        by_id.insert(session.id.as_str(), at);
    }
    by_id
}

/// Enough of an id to type in a command.
pub fn short_id(id: &str, source: Source) -> String {
    let bare = id.strip_prefix("session-").unwrap_or(id);
    match uuid::Uuid::try_parse(bare) {
        Ok(_) if source.has_ids_that_start_with_the_time() => bare[bare.len() - 8..].to_owned(),
        Ok(_) => bare[..8].to_owned(),
        Err(_) => text::line(id),
    }
}
