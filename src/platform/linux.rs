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
                let pid = lock.pid.and_then(|pid| pid.try_into().ok()).unwrap_or(0);
                locks.by_inode.entry(lock.inode).or_default().push((device, pid));
            }
        }
        locks
    }

    /// Who holds the file with this inode number. `path` is asked for only if someone might.
    pub fn holder<P: AsRef<Path>>(&self, inode: u64, path: impl FnOnce() -> P) -> Option<u32> {
        let candidates = self.by_inode.get(&inode)?;
        let file = fs::metadata(path()).ok()?;
        // Btrfs and overlays report another device to `stat` than to the lock table.
        let holds = |&&(device, pid): &&(u64, u32)| device == file.dev() || has_open(pid, &file);
        candidates.iter().find(holds).map(|&(_, pid)| pid)
    }
}

fn has_open(pid: u32, file: &fs::Metadata) -> bool {
    entries(format!("/proc/{pid}/fd"))
        .filter_map(|descriptor| fs::metadata(descriptor.path()).ok())
        .any(|open| (open.dev(), open.ino()) == (file.dev(), file.ino()))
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
    pids()
        .filter(|pid| session_leader(*pid) == Some(*pid))
        .filter_map(|pid| describe(pid, |_| true))
        .collect()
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
    let age = Duration::from_secs_f64((Uptime::current().ok()?.uptime - started).max(0.0));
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
    fs::read(format!("/proc/{pid}/maps"))
        .is_ok_and(|maps| memchr::memmem::find(&maps, words.as_bytes()).is_some())
}

/// The files that are open in processes whose name starts so, each with the process.
pub fn files_open_in(program: &str) -> Vec<(u32, PathBuf)> {
    let is_program = |pid: &u32| {
        fs::read(format!("/proc/{pid}/comm")).is_ok_and(|name| name.starts_with(program.as_bytes()))
    };
    let open_in = |pid: u32| {
        entries(format!("/proc/{pid}/fd")).filter_map(move |fd| Some((pid, fs::read_link(fd.path()).ok()?)))
    };
    pids().filter(is_program).flat_map(open_in).collect()
}

/// A path that exists for as long as a process does.
pub fn process_file(pid: u32) -> Option<PathBuf> {
    Some(format!("/proc/{pid}/exe").into())
}

/// Where a process listens for TCP, if the system lets us look.
pub fn listening_addresses(pid: u32) -> Option<Vec<SocketAddr>> {
    let process = Process::new(pid.try_into().ok()?).ok()?;
    let sockets: Vec<u64> = (process.fd().ok()?.flatten())
        .filter_map(|fd| if let FDTarget::Socket(inode) = fd.target { Some(inode) } else { None })
        .collect();
    let table = process.tcp().ok()?.into_iter().chain(process.tcp6().unwrap_or_default());
    let listening = table.filter(|it| it.state == TcpState::Listen && sockets.contains(&it.inode));
    Some(listening.map(|socket| socket.local_address).collect())
}

/// Every process, with its parent.
pub(super) fn parents() -> Vec<(u32, u32)> {
    let processes = procfs::process::all_processes().into_iter().flatten().flatten();
    (processes.filter_map(|process| process.stat().ok()))
        .map(|stat| (stat.pid.cast_unsigned(), stat.ppid.cast_unsigned()))
        .collect()
}

/// Bytes of memory that new work can have: the machine's, or less inside a limited cgroup.
pub fn available_memory() -> Option<u64> {
    let machine = Meminfo::current().ok()?.mem_available?;
    Some(cgroup_room().map_or(machine, |room| room.min(machine)))
}

fn cgroup_room() -> Option<u64> {
    let groups = Process::myself().ok()?.cgroups().ok()?;
    let unified = groups.0.into_iter().find(|group| group.hierarchy == 0)?;
    let own = Path::new("/sys/fs/cgroup").join(unified.pathname.trim_start_matches('/'));
    let room = |group: &Path| {
        let read = |name| fs::read_to_string(group.join(name)).ok();
        let limit: u64 = read("memory.max")?.trim().parse().ok()?;
        // The page cache is given back on demand, so only anonymous memory counts as used.
        let stat = read("memory.stat")?;
        let used: u64 = stat.lines().find_map(|line| line.strip_prefix("anon "))?.parse().ok()?;
        Some(limit.saturating_sub(used))
    };
    own.ancestors().filter_map(room).min()
}
