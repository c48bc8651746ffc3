//! macOS and the BSDs, which have no `/proc`.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::Command,
};

use rustix::process::{FlockType, fcntl_getlk};

/// There is no table to read, so each lock is asked about when wanted.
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

    /// Unlike on Linux, `F_GETLK` sees an `flock` here, though not whose it is. It takes no lock.
    pub fn holder<P: AsRef<Path>>(&self, _inode: u64, path: impl FnOnce() -> P) -> Option<u32> {
        fcntl_getlk(File::open(path()).ok()?, &FlockType::ReadLock.into()).ok()?.map(|_| 0)
    }
}

fn output_of(program: &str, args: &[&str]) -> String {
    let output = Command::new(program).args(args).output().map(|it| it.stdout).unwrap_or_default();
    String::from_utf8_lossy(&output).into_owned()
}

/// The files that are open in processes whose name starts so, each with the process.
pub fn files_open_in(program: &str) -> Vec<(u32, PathBuf)> {
    let mut pid = 0;
    let mut files = Vec::new();
    for line in output_of("lsof", &["-nP", "-Fpn", "-c", program]).lines() {
        match line.split_at_checked(1) {
            Some(("p", number)) => pid = number.parse().unwrap_or(0),
            Some(("n", path)) => files.push((pid, path.into())),
            _ => {}
        }
    }
    files
}

pub fn processes(_is_wanted: fn(&[&str]) -> bool) -> Vec<super::Running> {
    Vec::new()
}

pub fn process_file(_pid: u32) -> Option<PathBuf> {
    None
}

pub fn session_leaders() -> Vec<super::Running> {
    Vec::new()
}

pub fn session_leader(_pid: u32) -> Option<u32> {
    None
}

pub(super) fn is_zombie(_pid: u32) -> bool {
    false
}

pub fn has_loaded(_pid: u32, _words: &str) -> bool {
    false
}

pub fn listening_addresses(_pid: u32) -> Option<Vec<std::net::SocketAddr>> {
    None
}

/// Every process, with its parent.
pub(super) fn parents() -> Vec<(u32, u32)> {
    let pair = |line: &str| {
        let (process, parent) = line.trim().split_once(' ')?;
        Some((process.parse().ok()?, parent.trim().parse().ok()?))
    };
    output_of("/bin/ps", &["-A", "-o", "pid=", "-o", "ppid="]).lines().filter_map(pair).collect()
}

pub fn available_memory() -> Option<u64> {
    None
}
