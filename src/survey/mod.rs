//! Sessions as they stand now: the scan, with our own records and the file system laid over it.

mod follow;
mod overlay;
mod picture;
mod successors;
pub mod survivors;

pub use follow::{Change, Follower};
pub use overlay::overlay;
pub use picture::Snapshot;
use rayon::prelude::*;

use crate::{
    Code,
    session::{self, Fit, NameIndex, Query, Readiness, Session, Source},
    state::Setup,
    store::{
        self, Scan,
        dsh::layout::{self, LogFile},
        transcript::Progress,
    },
};

/// Every session of these sources, in no order.
pub fn take(setup: &Setup, sources: &[Source]) -> Scan {
    let mut all = Scan::default();
    for &source in sources {
        let mut scanner = store::scanner(source, &setup.homes, setup.cache_folder(source));
        let mut scan = scanner.scan(None);
        scanner.save();
        // Freeing a large cache takes as long as printing it, and nobody need wait for that.
        std::thread::spawn(move || drop(scanner));
        if scan.sessions.len() > all.sessions.len() {
            std::mem::swap(&mut all, &mut scan);
        }
        all.problems.append(&mut scan.problems);
        all.sessions.append(&mut scan.sessions);
    }
    all.problems.extend(overlay(setup, &mut all.sessions));
    all
}

/// [`take`] for DSH, off the async threads.
pub async fn dsh_sessions(setup: &Setup) -> Vec<Session> {
    let setup = setup.clone();
    crate::off_thread(move || take(&setup, &[Source::Dsh]).sessions).await
}

/// The session that a typed id names, in DSH or else in Codex.
pub fn find(setup: &Setup, typed: &str) -> crate::Result<Session> {
    let look = |source| session::find(&take(setup, &[source]).sessions, typed).cloned();
    look(Source::Dsh)
        .or_else(|error| if error.is(Code::NoSuchSession) { look(Source::Codex) } else { Err(error) })
}

/// The DSH session's id that a typed one names. No log is read, so a pause need not wait for a scan.
pub fn full_id(setup: &Setup, typed: &str) -> crate::Result<String> {
    let logs = layout::discover_ids(&setup.homes.sessions, |id| session::is_part_of(id, typed));
    let ids: Vec<_> = logs.iter().map(LogFile::id).collect();
    session::find_by(&ids, |id| id, typed).cloned()
}

/// The sessions that a query finds, which for `text:` means reading their logs.
pub fn matching<'a>(sessions: &'a [Session], query: &Query, readiness: &Readiness) -> Vec<&'a Session> {
    let mut found: Vec<&Session> = sessions.iter().collect();
    if !query.is_empty() {
        let index = NameIndex::of(sessions);
        let mut names = index.iter();
        found.retain(|session| {
            names.next().is_some_and(|names| query.fit(session, names, readiness) != Fit::No)
        });
    }
    if !query.phrases.is_empty() {
        let mut mentioned = mentions(&found, &query.phrases, &Progress::default()).into_iter();
        found.retain(|_| mentioned.next().unwrap_or(false));
    }
    found
}

/// For each session, whether its messages hold every phrase. One that cannot be read does not.
pub fn mentions<S>(sessions: &[S], phrases: &[String], progress: &Progress) -> Vec<bool>
where
    S: std::borrow::Borrow<Session> + Sync,
{
    let search = |session: &S| {
        progress.reached(0, 1).ok()?;
        store::open_transcript(session.borrow()).ok()?.mentions(phrases, progress).ok()
    };
    sessions.par_iter().map(|session| search(session).unwrap_or(false)).collect()
}

/// What to tell someone whose home holds no session: where we looked, and what to do.
pub fn nothing_found(setup: &Setup, source: Source) -> String {
    let path = session::text::line(&setup.homes.root(source).to_string_lossy());
    match source {
        Source::Dsh if setup.homes.dsh.is_dir() => say!("empty.dsh", path = path),
        Source::Dsh => say!("empty.no-dsh-home", path = path),
        Source::Codex => say!("empty.codex", path = path),
    }
}
