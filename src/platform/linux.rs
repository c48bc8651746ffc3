//! Linux answers through `/proc`, which never touches what it reports.

use std::{
    collections::HashMap,
    fs,
    net::SocketAddr,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use procfs::{
    Current, FromRead, LockKind, LockType, Meminfo, Uptime,
    net::TcpState,
    process::{FDTarget, Process, Stat},
};

use super::Running;

/// The exclusive `flock`s held at one moment. Probing a lock could make DSH fail to take it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Locks {
    by_inode: HashMap<u64, Vec<(u64, u32)>>,
}

impl Locks {
    pub fn read() -> Self {
        let mut locks = Self::default();
        for lock in procfs::locks().unwrap_or_default() {
            if lock.lock_type == LockType::FLock && matches!(lock.kind, LockKind::Write) {
                let device = rustix::fs::makedev(lock.devmaj, lock.devmin);
                let pid = u32::try_from(lock.pid.unwrap_or(0)).unwrap_or(0);
                locks.by_inode.entry(lock.inode).or_default().push((device, pid));
            }
        }
        locks
    }

    /// Who holds the file with this inode number. `path` is asked for only if someone might.
    pub fn holder<P: AsRef<Path>>(&self, inode: u64, path: impl FnOnce() -> P) -> Option<u32> {
        let candidates = self.by_inode.get(&inode)?;
        let file = fs::metadata(path()).ok()?;
        for &(device, pid) in candidates {
            // Btrfs and overlays report another device to `stat` than to the lock table.
            if device == file.dev() || has_open(pid, &file) {
                return Some(pid);
            }
        }
        None
    }
}

fn has_open(pid: u32, file: &fs::Metadata) -> bool {
    for descriptor in entries(format!("/proc/{pid}/fd")) {
        let Ok(open) = fs::metadata(descriptor.path()) else { continue };
        if open.dev() == file.dev() && open.ino() == file.ino() {
            return true;
        }
    }
    false
}

fn entries(folder: String) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn pids() -> impl Iterator<Item = u32> {
    entries("/proc".to_owned()).filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// Our user's processes whose arguments pass a test.
pub fn processes(is_wanted: fn(&[&str]) -> bool) -> Vec<Running> {
    pids().filter_map(|pid| describe(pid, is_wanted)).collect()
}

/// Our user's processes that lead a session of their own, as each of DSH's shell commands does.
pub fn session_leaders() -> Vec<Running> {
    let mut leaders = Vec::new();
    for pid in pids() {
        if session_leader(pid) == Some(pid)
            && let Some(leader) = describe(pid, |_| true)
        {
            leaders.push(leader);
        }
    }
    leaders
}

/// The leader of the session that a process is in.
pub fn session_leader(pid: u32) -> Option<u32> {
    stat(pid)?.session.try_into().ok()
}

fn stat(pid: u32) -> Option<Stat> {
    Stat::from_file(format!("/proc/{pid}/stat")).ok()
}

fn describe(pid: u32, is_wanted: fn(&[&str]) -> bool) -> Option<Running> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    let line = String::from_utf8_lossy(&line);
    let arguments: Vec<&str> = line.split_terminator('\0').collect();
    if arguments.is_empty() || !is_wanted(&arguments) {
        return None;
    }
    let process = Process::new(pid.cast_signed()).ok()?;
    let stat = process.stat().ok()?;
    let started = stat.starttime as f64 / procfs::ticks_per_second() as f64;
    let uptime = Uptime::current().ok()?.uptime;
    let age = Duration::from_secs_f64((uptime - started).max(0.0));
    Some(Running {
        pid,
        parent: stat.ppid.cast_unsigned(),
        started_at: jiff::Timestamp::now().checked_sub(age).ok()?.as_millisecond(),
        arguments: arguments.into_iter().map(str::to_owned).collect(),
        directory: process.cwd().ok()?,
        variables: process.environ().ok()?,
    })
}

/// It has ended, and only waits for its parent to notice.
pub(super) fn is_zombie(pid: u32) -> bool {
    stat(pid).is_some_and(|stat| stat.state == 'Z' && stat.num_threads <= 1)
}

/// Whether a process has loaded a library whose path holds these words.
pub fn has_loaded(pid: u32, words: &str) -> bool {
    let Ok(maps) = fs::read(format!("/proc/{pid}/maps")) else { return false };
    memchr::memmem::find(&maps, words.as_bytes()).is_some()
}

/// The files that are open in processes whose name starts so, each with the process.
pub fn files_open_in(program: &str) -> Vec<(u32, PathBuf)> {
    let mut files = Vec::new();
    for pid in pids() {
        let Ok(name) = fs::read(format!("/proc/{pid}/comm")) else { continue };
        if !name.starts_with(program.as_bytes()) {
            continue;
        }
        for descriptor in entries(format!("/proc/{pid}/fd")) {
            if let Ok(path) = fs::read_link(descriptor.path()) {
                files.push((pid, path));
            }
        }
    }
    files
}

/// A path that exists for as long as a process does.
pub fn process_file(pid: u32) -> Option<PathBuf> {
    Some(format!("/proc/{pid}/exe").into())
}

/// Where a process listens for TCP, if the system lets us look.
pub fn listening_addresses(pid: u32) -> Option<Vec<SocketAddr>> {
    let process = Process::new(pid.try_into().ok()?).ok()?;
    let mut inodes = Vec::new();
    for descriptor in process.fd().ok()?.flatten() {
        if let FDTarget::Socket(inode) = descriptor.target {
            inodes.push(inode);
        }
    }
    let ipv4 = process.tcp().ok()?;
    let ipv6 = process.tcp6().unwrap_or_default();
    let mut addresses = Vec::new();
    for socket in ipv4.into_iter().chain(ipv6) {
        if socket.state == TcpState::Listen && inodes.contains(&socket.inode) {
            addresses.push(socket.local_address);
        }
    }
    Some(addresses)
}

/// Every process, with its parent.
pub(super) fn parents() -> Vec<(u32, u32)> {
    let Ok(processes) = procfs::process::all_processes() else { return Vec::new() };
    let mut parents = Vec::new();
    for process in processes.flatten() {
        if let Ok(stat) = process.stat() {
            parents.push((stat.pid.cast_unsigned(), stat.ppid.cast_unsigned()));
        }
    }
    parents
}

/// Bytes of memory that new work can have: the machine's, or less inside a limited cgroup.
pub fn available_memory() -> Option<u64> {
    let machine = Meminfo::current().ok()?.mem_available?;
    match cgroup_room() {
        Some(room) => Some(room.min(machine)),
        None => Some(machine),
    }
}

fn cgroup_room() -> Option<u64> {
    let groups = Process::myself().ok()?.cgroups().ok()?;
    let unified = groups.0.into_iter().find(|group| group.hierarchy == 0)?;
    let own = Path::new("/sys/fs/cgroup").join(unified.pathname.trim_start_matches('/'));
    own.ancestors().filter_map(room_in).min()
}

/// Bytes left below one cgroup's own limit, if it has one.
fn room_in(group: &Path) -> Option<u64> {
    let limit = fs::read_to_string(group.join("memory.max")).ok()?;
    let limit: u64 = limit.trim().parse().ok()?;
    // The page cache is given back on demand, so only anonymous memory counts as used.
    let stat = fs::read_to_string(group.join("memory.stat")).ok()?;
    let used: u64 = stat.lines().find_map(|line| line.strip_prefix("anon "))?.parse().ok()?;
    Some(limit.saturating_sub(used))
}
