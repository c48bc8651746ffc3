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

impl Known {
    /// Whether a fresh look has found the same log and the very same pass.
    fn is_same(&self, log: &LogFile, reading: &Reading) -> bool {
        if self.log != *log {
            return false;
        }
        match (&self.reading, reading) {
            (Ok(then), Ok(now)) => Arc::ptr_eq(then, now),
            _ => false,
        }
    }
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
        let holder = holder(log, reading, &holders);
        let (marks, _) = self.marks(log.encoding);
        Some(describe(log, reading, holder, &marks))
    }

    fn look_at(&mut self, directory: &Path, holders: &Holders) {
        let earlier = self.logs.remove(directory);
        if let Ok(Some(log)) = layout::log_in(directory) {
            let reading = self.read(&log, holders);
            self.remember(earlier, log, reading);
        } else if earlier.is_some() {
            self.told = None;
        }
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
        let mut early = None;
        if let Some(report) = on_progress {
            let (marks, _) = self.marks(usual_encoding(logs.iter()));
            early = Some((report, marks));
        }
        let readings = crate::store::in_order_of_need(&logs, |log| {
            let reading = self.read(log, &holders);
            if let Some((report, marks)) = &early {
                let holder = holder(log, &reading, &holders);
                report(describe(log, &reading, holder, marks), logs.len());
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
            self.remember(earlier, log, reading);
        }
        let readable = self.logs.values().filter(|known| known.reading.is_ok());
        self.cache.keep_only(readable.map(|known| known.log.path.as_path()));
        holders
    }

    fn read(&self, log: &LogFile, holders: &Holders) -> Reading {
        let has_writer = || holders.of(log, || Some(log.stamp.modified_at())).is_some();
        self.cache.current(&log.path, &log.stamp, log.encoding, has_writer)
    }

    /// Takes what a directory held before, and what it holds now.
    fn remember(&mut self, earlier: Option<Known>, log: LogFile, reading: Reading) {
        let is_gone = match &reading {
            Ok(_) => false,
            Err(cause) => cause.kind() == io::ErrorKind::NotFound && !log.path.is_symlink(),
        };
        if let Some(earlier) = &earlier
            && (is_gone || earlier.log.path != log.path)
        {
            self.told = None;
        }
        if is_gone {
            return;
        }
        if let Ok(pass) = &reading {
            self.cache.keep(&log.path, pass);
        }
        let known = match earlier {
            Some(earlier) if earlier.is_same(&log, &reading) => earlier,
            _ => Known { log, reading, holder: None, is_news: true },
        };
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
        let encoding = usual_encoding(self.logs.values().map(|known| &known.log));
        let (marks, problem) = self.marks(encoding);
        let gives_all = self.told.as_ref() != Some(&marks);
        let mut news: Vec<&Known> = Vec::new();
        self.holders_without_lock.clear();
        for known in self.logs.values_mut() {
            let holder = holder(&known.log, &known.reading, holders);
            let is_news = known.is_news || holder != known.holder;
            known.holder = holder;
            known.is_news = false;
            if known.log.lock_inode.is_none()
                && let Some(pid) = holder
            {
                self.holders_without_lock.insert(pid);
            }
            if is_news || gives_all {
                news.push(known);
            }
        }
        let scan = Scan {
            sessions: news.par_iter().map(|it| describe(&it.log, &it.reading, it.holder, &marks)).collect(),
            problems: self.problems.iter().cloned().chain(problem).collect(),
        };
        self.told = Some(marks);
        if gives_all { Rescan::All(scan) } else { Rescan::Changed(scan) }
    }

    /// The session directories that these paths lie in. `None` for a change above a session's
    /// directory, which may have brought or taken any number of them.
    fn directories_of(&self, changed: &[PathBuf]) -> Option<HashSet<PathBuf>> {
        let mut directories = HashSet::new();
        for path in changed {
            let Ok(below_root) = path.strip_prefix(&self.root) else { continue };
            let mut names = below_root.iter();
            let project = names.next()?;
            let session = names.next()?;
            directories.insert(self.root.join(project).join(session));
        }
        Some(directories)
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
        let holders = if let Some(changed) = changed
            && let Some(directories) = self.directories_of(changed)
        {
            let holders = Holders::new(&self.home, Locks::read());
            for directory in &directories {
                self.look_at(directory, &holders);
            }
            holders
        } else {
            self.look_at_all(None)
        };
        self.result(&holders)
    }

    fn watched(&self) -> Watched {
        let mut files = Vec::new();
        // With no lock to be released, only the process shows that it has died.
        for &pid in &self.holders_without_lock {
            files.extend(platform::process_file(pid));
        }
        files.push(workspaces::file(&self.home));
        Watched { folders: vec![self.root.clone()], files }
    }

    fn save(&mut self) {
        self.cache.save();
    }
}

fn holder(log: &LogFile, reading: &Reading, holders: &Holders) -> Option<u32> {
    holders.of(log, || {
        let pass = reading.as_ref().ok()?;
        let session = pass.fold.unpack().describe(Session::default());
        session.last_active_at
    })
}

fn describe(log: &LogFile, reading: &Reading, holder: Option<u32>, marks: &Marks) -> Session {
    let fold = reading.as_ref().map(|pass| pass.fold.unpack());
    let header = match &fold {
        Ok(fold) => fold.header.as_ref(),
        Err(_) => None,
    };
    let modified_at = log.stamp.modified_at();
    let found = Session {
        id: if header.is_some() { String::new() } else { log.id() },
        path: log.path.clone(),
        format: log.format,
        bytes: log.stamp.size,
        last_active_at: if modified_at > 0 { Some(modified_at) } else { None },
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
    } else if let Some(header) = header
        && !log.is_at_home(&header.id, header.cwd.as_deref())
    {
        Some(Damage::Misplaced)
    } else if let Ok(pass) = reading
        && pass.encoding != log.encoding
    {
        Some(Damage::NotCompressed)
    } else if let Some(header) = header
        && header.version != log.format
    {
        Some(Damage::NoHeader)
    } else {
        in_bytes
    };
    marks.workspaces.mark(&mut session);
    session
}
