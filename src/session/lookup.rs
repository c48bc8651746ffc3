//! Finds sessions by their ids.

use std::{borrow::Borrow, cell::LazyCell, collections::HashMap};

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
    match *sessions.iter().filter(|session| is_part_of(id(session), typed)).collect::<Vec<_>>() {
        [] => Err(error!(NoSuchSession, id = typed)),
        [only] => Ok(only),
        ref several => {
            let ids: Vec<_> = several.iter().take(4).map(|session| id(session)).collect();
            Err(error!(AmbiguousId, id = typed, n = several.len(), ids = ids.join(", ")))
        }
    }
}

/// Whether `typed` could stand for this id. Case does not matter.
pub fn is_part_of(id: &str, typed: &str) -> bool {
    let typed = typed.trim().as_bytes();
    !typed.is_empty() && id.as_bytes().windows(typed.len()).any(|part| part.eq_ignore_ascii_case(typed))
}

/// The index of each sub-agent whose parent is there, with that of the parent.
pub fn subagents(sessions: &[impl Borrow<Session>]) -> Vec<(usize, usize)> {
    let all = || sessions.iter().map(Borrow::borrow).enumerate();
    let by_id = LazyCell::new(|| all().map(|(at, it)| (&*it.id, at)).collect::<HashMap<_, _>>());
    let children = all().filter(|(_, session)| session.kind == Kind::Subagent);
    children.filter_map(|(at, child)| Some((at, *by_id.get(child.parent.as_deref()?)?))).collect()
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
