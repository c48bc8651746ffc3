//! Reads sessions from disk. Looking never writes, except to our own cache.

pub mod cache;
pub mod codex;
pub mod dsh;
pub mod frames;
pub mod json;
mod packed;
mod parallel;
pub mod pass;
mod sources;
pub mod transcript;

use std::{
    io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use serde::Serialize;
pub use sources::{Homes, open_transcript, scanner};

use crate::{Error, session::Session};

/// Something in a home that is no session, and could not be read or should not be there.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    #[serde(flatten)]
    pub error: Error,
}

fn lossy_path<S: serde::Serializer>(path: &Path, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(&path.display())
}

impl Problem {
    /// What is absent, or vanished during the scan, is no problem.
    pub fn unless_absent(path: &Path, cause: io::Error) -> Option<Self> {
        let absent = matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory);
        (!absent).then(|| Self { path: path.to_owned(), error: Error::reading(path)(cause) })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Scan {
    pub sessions: Vec<Session>,
    pub problems: Vec<Problem>,
}

pub enum Rescan {
    All(Scan),
    /// Only the sessions that are new or may have changed. None has gone.
    Changed(Scan),
}

/// Told of each session as soon as it is read, and of how many there are. Called from any thread.
pub type OnProgress<'a> = &'a (dyn Fn(Session, usize) + Sync);

/// The paths whose changes matter to a source.
pub struct Watched {
    /// With all that is below them.
    pub folders: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
}

/// One source of sessions.
pub trait Scanner: Send {
    fn scan(&mut self, on_progress: Option<OnProgress<'_>>) -> Scan;

    /// Looks again after a scan, at the locks and at these paths, or with `None` at every path.
    fn rescan(&mut self, changed: Option<&[PathBuf]>) -> Rescan;

    fn watched(&self) -> Watched;

    /// Writes the cache.
    fn save(&mut self);
}

/// Maps in parallel, strictly from the front, so the newest logs are on screen first.
pub fn in_order_of_need<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let index = next.fetch_add(1, Relaxed);
        items.get(index).map(|item| (index, work(item)))
    };
    let per_thread = rayon::broadcast(|_| std::iter::from_fn(take).collect::<Vec<_>>());
    let mut results: Vec<_> = per_thread.into_iter().flatten().collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
