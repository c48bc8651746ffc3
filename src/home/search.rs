//! Finds sessions by a query, and by the words in their logs.

use std::borrow::Borrow;

use rayon::prelude::*;

use crate::{
    session::{Fit, NameIndex, Query, Readiness, Session},
    store::{self, transcript::Progress},
};

/// The sessions that a query finds, which for `text:` means reading their logs.
pub fn matching<'a>(sessions: &'a [Session], query: &Query, readiness: &Readiness) -> Vec<&'a Session> {
    let mut found = Vec::new();
    if query.is_empty() {
        found.extend(sessions);
    } else {
        for (session, names) in sessions.iter().zip(NameIndex::of(sessions).iter()) {
            if query.fit(session, names, readiness) != Fit::No {
                found.push(session);
            }
        }
    }
    if query.phrases.is_empty() {
        return found;
    }
    let mentioned = mentions(&found, &query.phrases, &Progress::default());
    found.into_iter().zip(mentioned).filter_map(|(session, is_hit)| is_hit.then_some(session)).collect()
}

/// For each session, whether its messages hold every phrase. One that cannot be read does not.
pub fn mentions<S>(sessions: &[S], phrases: &[String], progress: &Progress) -> Vec<bool>
where
    S: Borrow<Session> + Sync,
{
    let search = |session: &S| {
        progress.reached(0, 1).ok()?;
        store::open_transcript(session.borrow()).ok()?.mentions(phrases, progress).ok()
    };
    sessions.par_iter().map(|session| search(session).unwrap_or(false)).collect()
}
