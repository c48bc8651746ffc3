//! Follows a source on disk from a thread of its own, and reports each change within a second.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    time::{Duration, Instant},
};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Home, Snapshot, snapshot::KeptSessions};
use crate::{
    platform::{self, Locks},
    session::{Session, Source},
    state::{checkups, pause},
    store::{self, Rescan, Scanner, pass::Stamp},
};

/// A process that dies writes nothing, so the lock table is compared this often.
const TICK: Duration = Duration::from_millis(500);
/// A busy host writes all the time. Its changes are taken together.
const GATHER: Duration = Duration::from_millis(150);
/// Network mounts can be silent, so everything is listed again now and then.
const FULL_SCAN: Duration = Duration::from_secs(30);
/// More than this would only slow the scan, and nobody scrolls that far before it ends.
const EARLY_SESSIONS: usize = 500;

pub enum Change {
    /// During the first scan: one more is read, of this many. The newest come along, without their overlay.
    Found(Option<Box<Session>>, usize),
    /// Every session as it stands.
    All(Snapshot),
}

enum Wake {
    Paths(Vec<PathBuf>),
    Everything,
    Stop,
}

/// The thread that follows one source. Dropping it ends the thread.
pub struct Follower(Sender<Wake>);

impl Follower {
    pub fn start(home: Home, source: Source, report: impl Fn(Change) + Send + Sync + 'static) -> Self {
        let (wake, woken) = mpsc::channel();
        let sender = wake.clone();
        std::thread::spawn(move || {
            // A rescan gives what is new since the last, so a follower cannot share its scanner.
            let scanner = store::scanner(source, &home.setup.homes, home.setup.cache_folder(source));
            let sessions = KeptSessions::default();
            let mut thread =
                Thread { home, source, scanner, sessions, survivors: Vec::new(), report: &report };
            thread.first_scan();
            thread.follow(&sender, &woken);
            thread.scanner.save();
        });
        Self(wake)
    }

    pub fn rescan(&self) {
        let _ = self.0.send(Wake::Everything);
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.0.send(Wake::Stop);
    }
}

struct Thread<'a> {
    home: Home,
    source: Source,
    scanner: Box<dyn Scanner>,
    sessions: KeptSessions,
    /// A file for each survivor, whose end nothing else would show.
    survivors: Vec<PathBuf>,
    report: &'a (dyn Fn(Change) + Sync),
}

impl Thread<'_> {
    fn first_scan(&mut self) {
        let read = AtomicUsize::new(0);
        let report = self.report;
        let found = |session, total| {
            let is_early = read.fetch_add(1, Relaxed) < EARLY_SESSIONS;
            report(Change::Found(is_early.then(|| Box::new(session)), total));
        };
        let scan = self.scanner.scan(Some(&found));
        self.publish(Rescan::All(scan));
        self.scanner.save();
    }

    fn follow(&mut self, wake: &Sender<Wake>, woken: &Receiver<Wake>) {
        let folders = self.scanner.watched().folders;
        let mut watched_inodes = None;
        let mut watcher = None;
        let mut last_poll = None;
        let mut full_scan_at = Instant::now();
        let mut changed = BTreeSet::new();
        loop {
            // The folder may appear or be replaced. What changed before the watch began is scanned for.
            let inodes = Some(inodes(&folders));
            if inodes != watched_inodes {
                watched_inodes = inodes;
                watcher = watch(&folders, wake);
                full_scan_at = Instant::now();
            }
            // The poll comes before the scan, so that a change during the scan shows in the next poll.
            let poll = Some(self.poll());
            let paths = Vec::from_iter(std::mem::take(&mut changed));
            if Instant::now() >= full_scan_at {
                let rest = self.full_scan(watcher.is_some());
                full_scan_at = Instant::now() + rest;
            } else if !paths.is_empty() || poll != last_poll {
                let rescan = self.scanner.rescan(Some(&paths));
                self.publish(rescan);
            }
            last_poll = poll;

            let mut until = Instant::now() + TICK;
            while Instant::now() < until {
                match woken.recv_timeout(until.saturating_duration_since(Instant::now())) {
                    Ok(Wake::Paths(paths)) => changed.extend(paths),
                    Ok(Wake::Everything) => full_scan_at = Instant::now(),
                    Ok(Wake::Stop) | Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => break,
                }
                until = until.min(Instant::now() + GATHER);
            }
        }
    }

    /// Gives how long to rest before the next: scans take a thousandth of the time, or unwatched a tenth.
    fn full_scan(&mut self, is_watched: bool) -> Duration {
        let began = Instant::now();
        let rescan = self.scanner.rescan(None);
        self.publish(rescan);
        self.scanner.save();
        if is_watched { FULL_SCAN.max(began.elapsed() * 1000) } else { TICK.max(began.elapsed() * 10) }
    }

    /// All that can change with no event in the watched folders.
    fn poll(&self) -> (Locks, Vec<Option<Stamp>>) {
        let setup = &self.home.setup;
        let mut files = self.scanner.watched().files;
        // A pause record is always replaced whole, which changes its folder.
        files.extend([setup.journal().path, pause::folder(setup)]);
        files.extend(checkups::file(setup));
        files.extend(self.survivors.iter().cloned());
        (Locks::read(), files.iter().map(|path| Stamp::at(path)).collect())
    }

    fn publish(&mut self, rescan: Rescan) {
        self.sessions.take(rescan);
        let snapshot = self.sessions.snapshot(&self.home);
        let survivors = snapshot.sessions.iter().flat_map(|session| &session.work.survivors);
        self.survivors = survivors.filter_map(|survivor| platform::process_file(survivor.pid)).collect();
        if self.source.is_served_by_host() {
            self.home.remember_holders(&snapshot.sessions);
        }
        (self.report)(Change::All(snapshot));
    }
}

fn inodes(folders: &[PathBuf]) -> Vec<Option<u64>> {
    folders.iter().map(|folder| Some(Stamp::at(folder)?.inode)).collect()
}

/// `None` if the system cannot watch them all, as when it runs out of watches.
fn watch(folders: &[PathBuf], wake: &Sender<Wake>) -> Option<RecommendedWatcher> {
    let wake = wake.clone();
    let on_event = move |event: notify::Result<notify::Event>| {
        let _ = wake.send(match event {
            Ok(event) if !event.need_rescan() => Wake::Paths(event.paths),
            _ => Wake::Everything,
        });
    };
    let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(on_event, config).ok()?;
    for folder in folders.iter().filter(|folder| folder.exists()) {
        watcher.watch(folder, RecursiveMode::Recursive).ok()?;
    }
    Some(watcher)
}
