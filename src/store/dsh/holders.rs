//! Which process has which session loaded, at one moment.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::{
    layout::{LOCK_FILE, LogFile},
    processes,
};
use crate::{platform::Locks, session::Millis};

/// DSH takes longer than this to start, so a log written sooner after that is its forerunner's.
const BOOT: Millis = 300;

pub struct Holders {
    home: PathBuf,
    locks: Locks,
    /// Each DSH on the home and when it started. Only a home with old logs needs to know.
    processes: OnceLock<Vec<(Millis, u32)>>,
}

impl Holders {
    pub fn new(home: &Path, locks: Locks) -> Self {
        Self { home: home.to_owned(), locks, processes: OnceLock::new() }
    }

    /// A copy or a repair changes the file's time too, so `last_row_at` is asked before that is believed.
    pub fn of(&self, log: &LogFile, last_row_at: impl FnOnce() -> Option<Millis>) -> Option<u32> {
        match log.lock_inode {
            Some(inode) => self.locks.holder(inode, || log.path.with_file_name(LOCK_FILE)),
            None if !log.format.has_writer_lock() => self
                .up_since_before(log.stamp.modified_at())
                .and_then(|_| self.up_since_before(last_row_at()?)),
            None => None,
        }
    }

    /// The DSH that writes format v0 takes no lock. It never unloads a session either, so it
    /// holds whatever has been written since it started.
    fn up_since_before(&self, written_at: Millis) -> Option<u32> {
        let processes = self.processes.get_or_init(|| {
            let found = processes::running_on(&self.home).into_iter();
            found.map(|it| (it.started_at, it.pid)).collect()
        });
        processes.iter().filter(|(started_at, _)| started_at + BOOT < written_at).max().map(|it| it.1)
    }
}
