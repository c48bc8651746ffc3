//! Reads every session of a DSH home, in parallel and through the cache.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rayon::prelude::*;

use super::{
    fold::LogFold,
    holders::Holders,
    layout::{self, LogFile, usual_encoding},
    workspaces::{self, Workspaces},
};
use crate::{
    platform::{self, Locks},
    session::{Damage, Session},
    store::{
        OnProgress, Problem, Rescan, Scan, Scanner, Watched, cache::Cache, frames::Encoding, packed::Packed,
        pass::Pass,
    },
};

type Reading = io::Result<Arc<Pass<Packed<LogFold>>>>;

pub struct DshScanner {
    home: PathBuf,
    root: PathBuf,
    cache: Cache<Packed<LogFold>>,
    /// By the session's directory.
    logs: HashMap<PathBuf, Known>,
    problems: Vec<Problem>,
    /// As of the last result. `None` if a log has gone since, so that the next must give them all.
    told: Option<Marks>,
    /// As of the last result too, since `watched` is asked twice a second even when nothing happens.
    holders_without_lock: BTreeSet<u32>,
}

struct Known {
    log: LogFile,
    reading: Reading,
    holder: Option<u32>,
    /// No result has given it as it is now.
    is_news: bool,
}

/// What is laid over the folds afresh at each scan.
#[derive(PartialEq)]
struct Marks {
    workspaces: Workspaces,
    /// What the home's logs are meant to be, judged by most of them.
    encoding: Encoding,
}

impl DshScanner {
    pub fn new(home: &Path, root: &Path, cache_folder: Option<PathBuf>) -> Self {
        Self {
            home: home.to_owned(),
            root: root.to_owned(),
            cache: Cache::open(cache_folder),
            logs: HashMap::new(),
            problems: Vec::new(),
            told: None,
            holders_without_lock: BTreeSet::new(),
        }
    }

    /// One session as it is on disk this moment; `None` if its directory holds no log any more.
    pub fn read_one(&mut self, directory: &Path) -> Option<Session> {
        let holders = Holders::new(&self.home, Locks::read());
        self.look_at(directory, &holders);
        let Known { log, reading, .. } = self.logs.get(directory)?;
        Some(describe(log, reading, holder(log, reading, &holders), &self.marks(log.encoding).0))
    }

    fn look_at(&mut self, directory: &Path, holders: &Holders) {
        let earlier = self.logs.remove(directory);
        let found = layout::log_in(directory).ok().flatten().map(|log| {
            let reading = self.read(&log, holders);
            (log, reading)
        });
        self.remember(earlier, found);
    }

    fn look_at_all(&mut self, on_progress: Option<OnProgress<'_>>) -> Holders {
        // The kernel makes a reader of its lock table wait, so that happens beside the listing.
        let (locks, (mut logs, problems)) = std::thread::scope(|scope| {
            let locks = scope.spawn(Locks::read);
            let listing = layout::discover(&self.root);
            (locks.join().unwrap_or_default(), listing)
        });
        let holders = Holders::new(&self.home, locks);
        self.problems = problems;
        logs.sort_unstable_by_key(|log| std::cmp::Reverse(log.stamp.modified_at()));
        let early = on_progress.map(|report| (report, self.marks(usual_encoding(logs.iter())).0));
        let readings = crate::store::in_order_of_need(&logs, |log| {
            let reading = self.read(log, &holders);
            if let Some((report, marks)) = &early {
                report(describe(log, &reading, holder(log, &reading, &holders), marks), logs.len());
            }
            reading
        });
        if !self.logs.is_empty() {
            let listed: HashSet<_> = logs.iter().map(LogFile::directory).collect();
            let gone = self.logs.extract_if(|directory, _| !listed.contains(&**directory)).count();
            if gone > 0 {
                self.told = None;
            }
        }
        self.logs.reserve(logs.len() - self.logs.len());
        for (log, reading) in logs.into_iter().zip(readings) {
            let earlier = self.logs.remove(log.directory());
            self.remember(earlier, Some((log, reading)));
        }
        self.cache.keep_only(self.logs.values().filter(|it| it.reading.is_ok()).map(|it| &*it.log.path));
        holders
    }

    fn read(&self, log: &LogFile, holders: &Holders) -> Reading {
        let has_writer = || holders.of(log, || Some(log.stamp.modified_at())).is_some();
        self.cache.current(&log.path, &log.stamp, log.encoding, has_writer)
    }

    /// Takes what a directory held before, and what it holds now.
    fn remember(&mut self, earlier: Option<Known>, found: Option<(LogFile, Reading)>) {
        let found = found.filter(|(log, reading)| {
            !reading.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)
                || log.path.is_symlink()
        });
        if earlier.as_ref().is_some_and(|it| found.as_ref().is_none_or(|(log, _)| log.path != it.log.path)) {
            self.told = None;
        }
        let Some((log, reading)) = found else { return };
        if let Ok(pass) = &reading {
            self.cache.keep(&log.path, pass);
        }
        let is_same = |it: &Known| {
            it.log == log && matches!((&it.reading, &reading), (Ok(then), Ok(now)) if Arc::ptr_eq(then, now))
        };
        let known = earlier.filter(is_same).unwrap_or(Known { log, reading, holder: None, is_news: true });
        self.logs.insert(known.log.directory().to_owned(), known);
    }

    fn marks(&self, encoding: Encoding) -> (Marks, Option<Problem>) {
        let (workspaces, problem) = match Workspaces::read(&self.home) {
            Ok(workspaces) => (workspaces, None),
            Err(cause) => {
                (Workspaces::default(), Problem::unless_absent(&workspaces::file(&self.home), cause))
            }
        };
        (Marks { workspaces, encoding }, problem)
    }

    fn result(&mut self, holders: &Holders) -> Rescan {
        let (marks, problem) = self.marks(usual_encoding(self.logs.values().map(|it| &it.log)));
        let gives_all = self.told.as_ref() != Some(&marks);
        let news = self.logs.values_mut().filter_map(|known| {
            let held_by = std::mem::replace(&mut known.holder, holder(&known.log, &known.reading, holders));
            (std::mem::take(&mut known.is_news) || gives_all || held_by != known.holder).then_some(&*known)
        });
        let news: Vec<_> = news.collect();
        let scan = Scan {
            sessions: news.par_iter().map(|it| describe(&it.log, &it.reading, it.holder, &marks)).collect(),
            problems: self.problems.iter().cloned().chain(problem).collect(),
        };
        let unlocked = self.logs.values().filter(|it| it.log.lock_inode.is_none());
        self.holders_without_lock = unlocked.filter_map(|it| it.holder).collect();
        self.told = Some(marks);
        if gives_all { Rescan::All(scan) } else { Rescan::Changed(scan) }
    }
}

impl Scanner for DshScanner {
    fn scan(&mut self, on_progress: Option<OnProgress<'_>>) -> Scan {
        self.told = None;
        let holders = self.look_at_all(on_progress);
        let (Rescan::All(scan) | Rescan::Changed(scan)) = self.result(&holders);
        scan
    }

    fn rescan(&mut self, changed: Option<&[PathBuf]>) -> Rescan {
        // A change above a session's directory may have brought or taken any number of them.
        let directory_of = |path: &Path| {
            let mut names = path.iter();
            Some(self.root.join(names.next()?).join(names.next()?))
        };
        let directories = changed.and_then(|paths| {
            let below_root = paths.iter().filter_map(|path| path.strip_prefix(&self.root).ok());
            below_root.map(directory_of).collect::<Option<HashSet<_>>>()
        });
        let holders = match directories {
            Some(directories) => {
                let holders = Holders::new(&self.home, Locks::read());
                for directory in &directories {
                    self.look_at(directory, &holders);
                }
                holders
            }
            None => self.look_at_all(None),
        };
        self.result(&holders)
    }

    fn watched(&self) -> Watched {
        // With no lock to be released, only the process shows that it has died.
        let processes = self.holders_without_lock.iter().filter_map(|pid| platform::process_file(*pid));
        Watched {
            folders: vec![self.root.clone()],
            files: processes.chain([workspaces::file(&self.home)]).collect(),
        }
    }

    fn save(&mut self) {
        self.cache.save();
    }
}

fn holder(log: &LogFile, reading: &Reading, holders: &Holders) -> Option<u32> {
    holders.of(log, || reading.as_ref().ok()?.fold.unpack().describe(Session::default()).last_active_at)
}

fn describe(log: &LogFile, reading: &Reading, holder: Option<u32>, marks: &Marks) -> Session {
    let fold = reading.as_ref().map(|pass| pass.fold.unpack());
    let header = fold.as_ref().ok().and_then(|fold| fold.header.as_ref());
    let found = Session {
        id: if header.is_some() { String::new() } else { log.id() },
        path: log.path.clone(),
        format: log.format,
        bytes: log.stamp.size,
        last_active_at: Some(log.stamp.modified_at()).filter(|at| *at > 0),
        holder,
        ..Session::default()
    };
    let mut session = match &fold {
        Ok(fold) => fold.describe(found),
        Err(cause) => Session { damage: Some(Damage::Inaccessible(cause.to_string())), ..found },
    };
    let in_bytes = session.damage.take();
    session.damage = if log.format.is_too_new() {
        Some(Damage::TooNew(log.format))
    } else if in_bytes.as_ref().is_some_and(Damage::hides_everything) {
        in_bytes
    } else if log.has_twin || log.encoding != marks.encoding {
        Some(Damage::WrongEncoding)
    } else if header.is_some_and(|header| !log.is_at_home(&header.id, header.cwd.as_deref())) {
        Some(Damage::Misplaced)
    } else if reading.as_ref().is_ok_and(|pass| pass.encoding != log.encoding) {
        Some(Damage::NotCompressed)
    } else if header.is_some_and(|header| header.version != log.format) {
        Some(Damage::NoHeader)
    } else {
        in_bytes
    };
    marks.workspaces.mark(&mut session);
    session
}
