//! Reads every session of a DSH home, in parallel and through the cache.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rayon::prelude::*;
use serde::Deserialize;

use super::{
    fold::LogFold,
    layout::{self, LOCK_FILE, LogFile, usual_encoding},
};
use crate::{
    platform::Locks,
    session::{CURRENT_FORMAT, Damage, Session},
    store::{
        OnProgress, Problem, Scan, Scanner, Watched, cache::Cache, frames::Encoding, packed::Packed,
        pass::Pass,
    },
};

type Reading = io::Result<Arc<Pass<Packed<LogFold>>>>;

pub struct DshScanner {
    root: PathBuf,
    /// The one file that says which sessions are archived.
    workspace_file: PathBuf,
    cache: Cache<Packed<LogFold>>,
    /// By the session's directory.
    logs: HashMap<PathBuf, (LogFile, Reading)>,
    problems: Vec<Problem>,
}

/// What is laid over the folds afresh at each scan.
struct Marks {
    locks: Locks,
    archived: HashSet<String>,
    /// What the home's logs are meant to be, judged by most of them.
    encoding: Encoding,
}

impl DshScanner {
    pub fn new(home: &Path, root: &Path, cache_folder: Option<PathBuf>) -> Self {
        Self {
            root: root.to_owned(),
            workspace_file: home.join("storages/workspace.json"),
            cache: Cache::open(cache_folder),
            logs: HashMap::new(),
            problems: Vec::new(),
        }
    }

    /// One session as it is on disk this moment; `None` if its directory holds no log any more.
    pub fn read_one(&mut self, directory: &Path) -> Option<Session> {
        self.look_at(directory);
        let (log, reading) = self.logs.get(directory)?;
        Some(describe(log, reading, &self.marks(Locks::read(), log.encoding).0))
    }

    fn look_at(&mut self, directory: &Path) {
        match layout::log_in(directory) {
            Ok(Some(log)) => {
                let reading = self.cache.current(&log.path, &log.stamp, log.encoding);
                self.remember(log, reading);
            }
            _ => drop(self.logs.remove(directory)),
        }
    }

    fn remember(&mut self, log: LogFile, reading: Reading) {
        if let Ok(pass) = &reading {
            self.cache.keep(&log.path, pass);
        }
        if reading.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)
            && !log.path.is_symlink()
        {
            self.logs.remove(log.directory());
        } else {
            self.logs.insert(log.directory().to_owned(), (log, reading));
        }
    }

    fn marks(&self, locks: Locks, encoding: Encoding) -> (Marks, Option<Problem>) {
        let (archived, problem) = match read_archived(&self.workspace_file) {
            Ok(archived) => (archived, None),
            Err(cause) => (HashSet::new(), Problem::unless_absent(&self.workspace_file, cause)),
        };
        (Marks { locks, archived, encoding }, problem)
    }

    fn result(&self, locks: Locks) -> Scan {
        let (marks, problem) = self.marks(locks, usual_encoding(self.logs.values().map(|(log, _)| log)));
        let logs: Vec<_> = self.logs.values().collect();
        Scan {
            sessions: logs.par_iter().map(|(log, reading)| describe(log, reading, &marks)).collect(),
            problems: self.problems.iter().cloned().chain(problem).collect(),
        }
    }
}

impl Scanner for DshScanner {
    fn scan(&mut self, on_progress: Option<OnProgress<'_>>) -> Scan {
        self.logs.clear();
        // The kernel makes a reader of its lock table wait, so that happens beside the listing.
        let (locks, (mut logs, problems)) = std::thread::scope(|scope| {
            let locks = scope.spawn(Locks::read);
            let listing = layout::discover(&self.root);
            (locks.join().unwrap_or_default(), listing)
        });
        self.problems = problems;
        logs.sort_unstable_by_key(|log| std::cmp::Reverse(log.stamp.modified_at()));
        let early =
            on_progress.map(|report| (report, self.marks(locks.clone(), usual_encoding(logs.iter())).0));
        let readings = crate::store::in_order_of_need(&logs, |log| {
            let reading = self.cache.current(&log.path, &log.stamp, log.encoding);
            if let Some((report, marks)) = &early {
                report(describe(log, &reading, marks), logs.len());
            }
            reading
        });
        self.logs.reserve(logs.len());
        logs.into_iter().zip(readings).for_each(|(log, reading)| self.remember(log, reading));
        self.cache.keep_only(self.logs.values().filter(|it| it.1.is_ok()).map(|it| &*it.0.path));
        self.result(locks)
    }

    fn rescan(&mut self, changed: &[PathBuf]) -> Scan {
        let locks = Locks::read();
        let mut directories = HashSet::new();
        for path in changed.iter().filter_map(|path| path.strip_prefix(&self.root).ok()) {
            if path.iter().count() < 2 {
                return self.scan(None);
            }
            directories.insert(self.root.join(path.iter().take(2).collect::<PathBuf>()));
        }
        directories.iter().for_each(|directory| self.look_at(directory));
        self.result(locks)
    }

    fn watched(&self) -> Watched {
        Watched { folders: vec![self.root.clone()], files: vec![self.workspace_file.clone()] }
    }

    fn save(&mut self) {
        self.cache.save();
    }
}

fn describe(log: &LogFile, reading: &Reading, marks: &Marks) -> Session {
    let lock_file = || log.path.with_file_name(LOCK_FILE);
    let fold = reading.as_ref().map(|pass| pass.fold.unpack());
    let header = fold.as_ref().ok().and_then(|fold| fold.header.as_ref());
    let found = Session {
        id: if header.is_some() { String::new() } else { log.id() },
        path: log.path.clone(),
        format: log.format,
        bytes: log.stamp.size,
        last_active_at: Some(log.stamp.modified_at()).filter(|at| *at > 0),
        holder: log.lock_inode.and_then(|inode| marks.locks.holder(inode, lock_file)),
        ..Session::default()
    };
    let mut session = match &fold {
        Ok(fold) => fold.describe(found),
        Err(cause) => Session { damage: Some(Damage::Inaccessible(cause.to_string())), ..found },
    };
    let in_bytes = session.damage.take();
    session.damage = if log.format > CURRENT_FORMAT {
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
    session.archived = marks.archived.contains(&session.id);
    session
}

fn read_archived(file: &Path) -> io::Result<HashSet<String>> {
    #[derive(Deserialize)]
    struct Workspace {
        global: Option<Global>,
    }
    #[derive(Deserialize)]
    struct Global {
        #[serde(default, rename = "archivedSessionIds")]
        archived: HashSet<String>,
    }
    let workspace: Workspace = serde_json::from_slice(&fs::read(file)?)?;
    Ok(workspace.global.map(|global| global.archived).unwrap_or_default())
}
