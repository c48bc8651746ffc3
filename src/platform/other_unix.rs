//! Systems without `/proc`, such as macOS. Untested.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
    process::Command,
};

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
    /// Whether asking about a lock leaves it alone.
    pub const ONLY_LOOKS: bool = false;

    pub fn read() -> Self {
        Self
    }

    pub fn holder<P: AsRef<Path>>(&self, _inode: u64, path: impl FnOnce() -> P) -> Option<u32> {
        let probe = File::open(path()).ok()?.try_lock_shared();
        matches!(probe, Err(TryLockError::WouldBlock)).then_some(0)
    }
}

/// The files that are open in processes whose name starts so, each with the process.
pub fn files_open_in(program: &str) -> Vec<(u32, PathBuf)> {
    let Ok(listed) = Command::new("lsof").args(["-nP", "-Fpn", "-c", program]).output() else {
        return Vec::new();
    };
    let (mut pid, mut files) = (0, Vec::new());
    for line in String::from_utf8_lossy(&listed.stdout).lines() {
        match line.split_at_checked(1) {
            Some(("p", number)) => pid = number.parse().unwrap_or(0),
            Some(("n", path)) => files.push((pid, path.into())),
            _ => {}
        }
    }
    files
}

pub fn process_file(_pid: u32) -> Option<PathBuf> {
    None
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
