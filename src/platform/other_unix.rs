//! Systems without `/proc`, such as macOS. Untested.

use std::{fs::File, fs::TryLockError, path::Path};

/// With no table to read, each lock is probed for an instant when asked about.
#[derive(Clone, Debug, Default)]
pub struct Locks;

/// Nothing was read, so two readings are never known to agree.
impl PartialEq for Locks {
    fn eq(&self, _: &Self) -> bool {
        false
    }
}

impl Locks {
    pub fn read() -> Self {
        Self
    }

    pub fn holder<P: AsRef<Path>>(&self, _inode: u64, path: impl FnOnce() -> P) -> Option<u32> {
        let probe = File::open(path()).ok()?.try_lock_shared();
        matches!(probe, Err(TryLockError::WouldBlock)).then_some(0)
    }
}

pub fn listening_ports(_pid: u32) -> Option<Vec<u16>> {
    None
}

pub fn family(pid: u32) -> Vec<u32> {
    vec![pid]
}

pub fn available_memory() -> Option<u64> {
    None
}
