//! Reads every session of a Codex home, in parallel and through the cache.

use std::{
    collections::HashMap,
    fs,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    sync::Arc,
};

use rayon::prelude::*;
use serde::Deserialize;

use super::{
    describe::{Reading, describe},
    fold::RolloutFold,
    header::Header,
    holders::{self, Holder},
    layout::{self, Rollout},
    row,
};
use crate::{
    platform,
    session::{Session, text},
    store::{
        self, OnProgress, Problem, Rescan, Scan, Scanner, Watched,
        cache::Cache,
        frames::Encoding,
        json,
        pass::{Fold, Pass, Stamp},
    },
};

pub struct CodexScanner {
    home: PathBuf,
    cache: Cache<RolloutFold>,
    rollouts: Vec<(Rollout, Reading)>,
    problems: Vec<Problem>,
    /// As of the last scan.
    holders: Vec<u32>,
}

/// What is laid over the folds afresh at each scan, by thread id.
struct Marks {
    holders: HashMap<String, Holder>,
    names: HashMap<String, String>,
    problem: Option<Problem>,
}

impl Marks {
    fn read(home: &Path) -> Self {
        let index = home.join(layout::INDEX);
        let (names, problem) = match read_names(&index) {
            Ok(names) => (names, None),
            Err(cause) => (HashMap::new(), Problem::unless_absent(&index, cause)),
        };
        Self { holders: holders::read(home), names, problem }
    }

    fn session<'a>(
        &self,
        rollout: &Rollout,
        reading: &'a Reading,
        fold_of: impl Fn(&str) -> Option<&'a RolloutFold>,
    ) -> Session {
        let mut session = describe(rollout, reading, self.holders.get(&rollout.thread).copied(), fold_of);
        let name = self.names.get(&session.id).map(|name| text::brief(name, 200));
        session.title = name.filter(|name| !name.is_empty()).or(session.title);
        session
    }
}

impl CodexScanner {
    pub fn new(home: &Path, cache_folder: Option<PathBuf>) -> Self {
        let (rollouts, problems, holders) = Default::default();
        Self { home: home.to_owned(), cache: Cache::open(cache_folder), rollouts, problems, holders }
    }

    fn read(&self, rollout: &Rollout) -> Reading {
        let stamp = Stamp::of(&fs::metadata(&rollout.path)?);
        let has_writer = || holders::read(&self.home).contains_key(&rollout.thread);
        self.cache.current(&rollout.path, &stamp, rollout.encoding, has_writer)
    }

    fn remember(&mut self, rollout: Rollout, reading: Reading) {
        match &reading {
            Ok(pass) => self.cache.keep(&rollout.path, pass),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && !rollout.path.is_symlink() => return,
            Err(_) => {}
        }
        let reading = reading.map(|pass| with_unended_row(&rollout.path, &pass).unwrap_or(pass));
        self.rollouts.push((rollout, reading));
    }

    fn result(&mut self, marks: Marks) -> Scan {
        self.holders = marks.holders.values().map(|holder| holder.pid).collect();
        self.holders.sort_unstable();
        let mut by_id: HashMap<&str, &(Rollout, Reading)> = HashMap::with_capacity(self.rollouts.len());
        let mut by_thread = by_id.clone();
        for file in &self.rollouts {
            let kept = by_id.entry(&file.0.id).or_insert(file);
            *kept = std::cmp::max_by_key(*kept, file, |file| file.0.precedence());
        }
        for &file in by_id.values() {
            let kept = by_thread.entry(&file.0.thread).or_insert(file);
            *kept = std::cmp::max_by_key(*kept, file, |file| file.0.recency());
        }
        let fold_of = |id: &str| Some(&by_id.get(id)?.1.as_ref().ok()?.fold);
        let newest: Vec<_> = by_thread.into_values().collect();
        Scan {
            sessions: newest.par_iter().map(|file| marks.session(&file.0, &file.1, fold_of)).collect(),
            problems: self.problems.iter().cloned().chain(marks.problem).collect(),
        }
    }
}

impl Scanner for CodexScanner {
    fn scan(&mut self, on_progress: Option<OnProgress<'_>>) -> Scan {
        let (marks, (mut rollouts, problems)) =
            rayon::join(|| Marks::read(&self.home), || layout::discover(&self.home));
        self.problems = problems;
        rollouts
            .sort_by_cached_key(|rollout| std::cmp::Reverse(rollout.path.file_name().map(ToOwned::to_owned)));
        let readings = store::in_order_of_need(&rollouts, |rollout| {
            let reading = self.read(rollout);
            // A history that spans files can be told only when all are read.
            let stands_alone = |header: &Header| header.base.is_none();
            if let Some(report) = on_progress
                && reading.as_ref().is_ok_and(|pass| pass.fold.header.as_ref().is_some_and(stands_alone))
            {
                report(marks.session(rollout, &reading, |_| None), rollouts.len());
            }
            reading
        });
        self.rollouts.clear();
        for (rollout, reading) in rollouts.into_iter().zip(readings) {
            self.remember(rollout, reading);
        }
        self.cache.keep_only(self.rollouts.iter().filter(|it| it.1.is_ok()).map(|it| &*it.0.path));
        self.result(marks)
    }

    fn rescan(&mut self, changed: Option<&[PathBuf]>) -> Rescan {
        let Some(changed) = changed else { return Rescan::All(self.scan(None)) };
        for path in changed {
            match Rollout::at(path.clone()) {
                Some(rollout) => {
                    self.rollouts.retain(|known| known.0.path.as_os_str() != path.as_os_str());
                    let reading = self.read(&rollout);
                    self.remember(rollout, reading);
                }
                // A folder came or went, with whatever was in it.
                None if !path.is_file() => return self.rescan(None),
                None => {}
            }
        }
        // A fork changes with the rollouts that it builds on, so all are described again.
        Rescan::All(self.result(Marks::read(&self.home)))
    }

    fn watched(&self) -> Watched {
        // An older Codex holds no lock whose release would show that it has died.
        let processes = self.holders.iter().filter_map(|pid| platform::process_file(*pid));
        Watched {
            folders: layout::FOLDERS.iter().map(|name| self.home.join(name)).collect(),
            files: processes.chain([self.home.join(layout::INDEX)]).collect(),
        }
    }

    fn save(&mut self) {
        self.cache.save();
    }
}

/// For show only: the pass that is kept must go on from the last line break.
fn with_unended_row(path: &Path, pass: &Pass<RolloutFold>) -> Option<Arc<Pass<RolloutFold>>> {
    let rest = Some(pass.fold.bytes..pass.stamp.size)
        .filter(|it| !it.is_empty() && pass.encoding == Encoding::Plain)?;
    let line = row::unended(&platform::open_regular(path).ok()?.0, rest)?;
    let mut pass = pass.clone();
    pass.fold.rows(&line, Encoding::Plain, true);
    pass.fold.settle();
    Some(Arc::new(pass))
}

/// A thread's last name wins.
fn read_names(index: &Path) -> io::Result<HashMap<String, String>> {
    #[derive(Deserialize)]
    struct Named {
        id: String,
        thread_name: String,
    }
    let mut names = HashMap::new();
    for line in BufReader::new(platform::open_regular(index)?.0).split(b'\n') {
        let named = json::leading::<Named>(row::trim(&line?));
        names.extend(named.map(|named| (named.id, named.thread_name)));
    }
    Ok(names)
}
