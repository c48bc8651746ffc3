//! Starting and signalling processes, and opening files that may be anything.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::{File, OpenOptions},
    io,
    net::SocketAddr,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};
pub use rustix::process::Signal;
use rustix::{fs::OFlags, process::Pid};

pub struct Running {
    pub pid: u32,
    pub parent: u32,
    /// In milliseconds since the Unix epoch.
    pub started_at: i64,
    pub arguments: Vec<String>,
    pub directory: PathBuf,
    pub variables: HashMap<OsString, OsString>,
}

/// Starts a program in a session of its own, so that it outlives us and our terminal.
pub fn spawn_detached(command: Command) -> io::Result<Box<dyn ChildWrapper>> {
    CommandWrap::from(command).wrap(ProcessSession).spawn()
}

fn pid(number: u32) -> Option<Pid> {
    Pid::from_raw(number.try_into().ok()?)
}

pub fn signal(process: u32, signal: Signal) -> bool {
    pid(process).is_some_and(|pid| rustix::process::kill_process(pid, signal).is_ok())
}

pub fn signal_group(leader: u32, signal: Signal) -> bool {
    pid(leader).is_some_and(|pid| rustix::process::kill_process_group(pid, signal).is_ok())
}

pub fn is_alive(process: u32) -> bool {
    pid(process).is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
        && !super::is_zombie(process)
}

/// The TCP ports that a process listens on, if the system lets us look.
pub fn listening_ports(process: u32) -> Option<Vec<u16>> {
    Some(super::listening_addresses(process)?.iter().map(SocketAddr::port).collect())
}

/// Waits for these processes to end. False if one is still there when patience runs out.
pub fn await_end(processes: &[u32], patience: Duration) -> bool {
    let deadline = Instant::now() + patience;
    while processes.iter().any(|process| is_alive(*process)) {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}

/// A process and all that descend from it.
pub fn family(process: u32) -> Vec<u32> {
    let parents = super::parents();
    let mut family = vec![process];
    let mut next = 0;
    while let Some(&parent) = family.get(next) {
        family.extend(parents.iter().filter(|pair| pair.1 == parent).map(|pair| pair.0));
        next += 1;
    }
    family
}

/// Opens a regular file to read. A FIFO or a device is refused, not waited on.
pub fn open_regular(path: &Path) -> io::Result<(File, std::fs::Metadata)> {
    let no_wait = OFlags::NONBLOCK.bits().cast_signed();
    let file = OpenOptions::new().read(true).custom_flags(no_wait).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok((file, metadata))
}

/// Ctrl-C, a polite kill, and a terminal that closed.
pub struct EndSignals([tokio::signal::unix::Signal; 3]);

impl EndSignals {
    pub fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}
