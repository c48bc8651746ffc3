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

use super::{Snapshot, picture::Picture};
use crate::{
    platform::{self, Locks},
    session::{Session, Source},
    state::{Setup, checkups, pause},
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

/// Dropping it ends the thread.
pub struct Follower(Sender<Wake>);

impl Follower {
    pub fn start(setup: Setup, source: Source, report: impl Fn(Change) + Send + Sync + 'static) -> Self {
        let (wake, woken) = mpsc::channel();
        let sender = wake.clone();
        std::thread::spawn(move || {
            let scanner = store::scanner(source, &setup.homes, setup.cache_folder(source));
            follow(&setup, scanner, &sender, &woken, &report);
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

fn follow(
    setup: &Setup,
    mut scanner: Box<dyn Scanner>,
    wake: &Sender<Wake>,
    woken: &Receiver<Wake>,
    report: &(dyn Fn(Change) + Sync),
) {
    let mut picture = Picture::default();
    // Gives a file for each survivor, whose end nothing else would show.
    let mut publish = |rescan| -> Vec<PathBuf> {
        picture.take(rescan);
        let snapshot = picture.snapshot(setup);
        let survivors = snapshot.sessions.iter().flat_map(|session| &session.work.survivors);
        let files = survivors.filter_map(|survivor| platform::process_file(survivor.pid)).collect();
        report(Change::All(snapshot));
        files
    };
    let read = AtomicUsize::new(0);
    let is_early = || read.fetch_add(1, Relaxed) < EARLY_SESSIONS;
    let found = |session, total| report(Change::Found(is_early().then(|| Box::new(session)), total));
    let mut survivors = publish(Rescan::All(scanner.scan(Some(&found))));
    scanner.save();

    let folders = scanner.watched().folders;
    let stamps = |paths: &[PathBuf]| -> Vec<_> { paths.iter().map(|path| Stamp::at(path)).collect() };
    let inodes = || stamps(&folders).iter().map(|it| it.map(|stamp| stamp.inode)).collect::<Vec<_>>();
    let (mut watched, mut watcher, mut polled) = (None, None, None);
    let (mut due, mut changed) = (Instant::now(), BTreeSet::new());
    loop {
        // The folder may appear or be replaced. What changed before the watch began is scanned for.
        if watched.replace(inodes()) != watched {
            watcher = watch(&folders, wake);
            due = Instant::now();
        }
        let mut files = scanner.watched().files;
        // A pause record is always replaced whole, which changes its folder.
        files.extend([setup.journal().path, pause::folder(setup)]);
        files.extend(checkups::file(setup));
        files.extend(survivors.iter().cloned());
        let before = polled.replace((Locks::read(), stamps(&files)));
        if Instant::now() >= due {
            let began = Instant::now();
            survivors = publish(scanner.rescan(None));
            scanner.save();
            let rest = if watcher.is_some() { FULL_SCAN } else { TICK };
            due = Instant::now() + rest.max(began.elapsed() * if watcher.is_some() { 1000 } else { 10 });
            changed.clear();
        } else if !changed.is_empty() || before != polled {
            survivors = publish(scanner.rescan(Some(&Vec::from_iter(std::mem::take(&mut changed)))));
        }
        let mut until = Instant::now() + TICK;
        loop {
            match woken.recv_timeout(until.saturating_duration_since(Instant::now())) {
                Ok(Wake::Paths(paths)) => changed.extend(paths),
                Ok(Wake::Everything) => due = Instant::now(),
                Ok(Wake::Stop) | Err(RecvTimeoutError::Disconnected) => return scanner.save(),
                Err(RecvTimeoutError::Timeout) => break,
            }
            until = until.min(Instant::now() + GATHER);
            if Instant::now() >= until {
                break;
            }
        }
    }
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
