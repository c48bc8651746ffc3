//! Where Codex keeps its rollouts, and what their names say.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use jiff::civil::DateTime;
use walkdir::WalkDir;

use super::header::Base;
use crate::store::{Problem, frames::Encoding};

pub const FOLDERS: [&str; 2] = ["sessions", ARCHIVE];
const ARCHIVE: &str = "archived_sessions";
pub const INDEX: &str = "session_index.jsonl";
/// How many files one session's history may span. Each fork and each revert adds one.
pub const LONGEST_CHAIN: usize = 1000;

/// `rollout-<local time>-<thread id>[_<rollout id>].jsonl[.zst]`
#[derive(Clone, Debug)]
pub struct Rollout {
    pub path: PathBuf,
    pub encoding: Encoding,
    pub thread: String,
    /// What other files call this one. It is the thread's id, except in a revert.
    pub id: String,
}

const PREFIX: &str = "rollout-";
const TIME_LENGTH: usize = "2027-01-02T16-52-48".len();

impl Rollout {
    pub fn at(path: PathBuf) -> Option<Self> {
        let name = path.file_name()?.to_str()?.strip_prefix(PREFIX)?;
        let (name, encoding) = match name.strip_suffix(".zst") {
            Some(name) => (name, Encoding::Zstd),
            None => (name, Encoding::Plain),
        };
        let name = name.strip_suffix(".jsonl")?;
        let ids = name.get(TIME_LENGTH + 1..).filter(|ids| !ids.is_empty()).unwrap_or(name);
        let (thread, id) = ids.split_once('_').unwrap_or((ids, ids));
        Some(Self { encoding, thread: thread.to_owned(), id: id.to_owned(), path })
    }

    pub fn local_start(&self) -> Option<DateTime> {
        let time = self.path.file_name()?.to_str()?.get(PREFIX.len()..PREFIX.len() + TIME_LENGTH)?;
        DateTime::strptime("%Y-%m-%dT%H-%M-%S", time).ok()
    }

    pub fn is_archived(&self) -> bool {
        self.path.parent().is_some_and(|folder| folder.ends_with(ARCHIVE))
    }

    /// Of two files with one id the greater counts: while Codex packs a file, the plain one does.
    pub fn precedence(&self) -> impl Ord {
        (self.encoding == Encoding::Plain, !self.is_archived(), &self.path)
    }

    /// Of a thread's files the greatest is its present. Rollout ids grow with time.
    pub fn recency(&self) -> impl Ord {
        (self.id != self.thread, &self.id)
    }

    pub fn home(&self) -> Option<&Path> {
        self.path.ancestors().find(|folder| FOLDERS.iter().any(|name| folder.ends_with(name)))?.parent()
    }
}

pub fn discover(home: &Path) -> (Vec<Rollout>, Vec<Problem>) {
    let mut rollouts = Vec::new();
    let mut problems = Vec::new();
    let mut folders: Vec<_> = FOLDERS.iter().map(|name| (home.join(name), 4)).collect();
    while let Some((folder, depth)) = folders.pop() {
        for entry in WalkDir::new(&folder).min_depth(1).max_depth(depth) {
            match entry {
                // A month may have been moved to another disk.
                Ok(entry) if entry.path_is_symlink() && entry.depth() < depth && entry.path().is_dir() => {
                    folders.push((entry.path().to_owned(), depth - entry.depth()));
                }
                Ok(entry) => rollouts.extend(Rollout::at(entry.into_path())),
                Err(cause) => {
                    let path = cause.path().unwrap_or(&folder).to_owned();
                    problems.extend(cause.into_io_error().and_then(|it| Problem::unless_absent(&path, it)));
                }
            }
        }
    }
    (rollouts, problems)
}

/// The files that a history lies in, newest first, each with the ordinal at which its part ends.
pub struct Chain<T> {
    pub links: Vec<(T, u64)>,
    /// False if a file is missing, names itself as its own past, or is past the limit.
    pub is_whole: bool,
}

impl<T> Chain<T> {
    /// `open` gives the file with an id, and that file's own base.
    pub fn behind(
        id: &str,
        mut base: Option<Base>,
        mut open: impl FnMut(&str) -> Option<(T, Option<Base>)>,
    ) -> Self {
        let mut links = Vec::new();
        let mut seen = HashSet::new();
        let mut end = u64::MAX;
        while let Some(next) = base {
            let is_new =
                next.rollout != id && links.len() + 1 < LONGEST_CHAIN && !seen.contains(&next.rollout);
            let Some((file, further)) = is_new.then(|| open(&next.rollout)).flatten() else {
                return Self { links, is_whole: false };
            };
            end = end.min(next.end);
            links.push((file, end));
            seen.insert(next.rollout);
            base = further;
        }
        Self { links, is_whole: true }
    }
}
