//! Finds the session that a typed id names.

use std::borrow::Borrow;

use super::{Session, Source, text};

/// `typed` is a full id, or any part of one that no other id has.
pub fn find<'a, S: Borrow<Session>>(sessions: &'a [S], typed: &str) -> crate::Result<&'a S> {
    let id = |session: &'a S| session.borrow().id.as_str();
    let typed = typed.trim();
    if let Some(exact) = sessions.iter().find(|session| id(session) == typed) {
        return Ok(exact);
    }
    let part = typed.to_lowercase();
    let has_part = |session: &&'a S| !part.is_empty() && id(session).to_lowercase().contains(&part);
    match *sessions.iter().filter(has_part).collect::<Vec<_>>() {
        [] => Err(error!("no-such-session", id = typed)),
        [only] => Ok(only),
        ref several => {
            let ids: Vec<_> = several.iter().take(4).map(|session| id(session)).collect();
            Err(error!("ambiguous-id", id = typed, n = several.len(), ids = ids.join(", ")))
        }
    }
}

/// Enough of an id to type in a command.
pub fn short_id(id: &str, source: Source) -> String {
    let bare = id.strip_prefix("session-").unwrap_or(id);
    match uuid::Uuid::try_parse(bare) {
        // Codex ids start with a timestamp, so only their end tells them apart.
        Ok(_) if source == Source::Codex => bare[bare.len() - 8..].to_owned(),
        Ok(_) => bare[..8].to_owned(),
        Err(_) => text::line(id),
    }
}
