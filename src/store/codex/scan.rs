//! Reads every session of a Codex home, in parallel and through the cache.

use std::{
    cmp::Reverse,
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
        let holder = self.holders.get(&rollout.thread).copied();
        let mut session = describe(rollout, reading, holder, fold_of);
        if let Some(name) = self.names.get(&session.id) {
            let name = text::brief(name, 200);
            if !name.is_empty() {
                session.title = Some(name);
            }
        }
        session
    }
}

impl CodexScanner {
    pub fn new(home: &Path, cache_folder: Option<PathBuf>) -> Self {
        Self {
            home: home.to_owned(),
            cache: Cache::open(cache_folder),
            rollouts: Vec::new(),
            problems: Vec::new(),
            holders: Vec::new(),
        }
    }

    fn read(&self, rollout: &Rollout) -> Reading {
        let stamp = Stamp::of(&fs::metadata(&rollout.path)?);
        let has_writer = || holders::read(&self.home).contains_key(&rollout.thread);
        self.cache.current(&rollout.path, &stamp, rollout.encoding, has_writer)
    }

    fn remember(&mut self, rollout: Rollout, mut reading: Reading) {
        match &mut reading {
            Ok(pass) => {
                self.cache.keep(&rollout.path, pass);
                if let Some(longer) = with_unended_row(&rollout.path, pass) {
                    *pass = longer;
                }
            }
            Err(cause) => {
                if cause.kind() == io::ErrorKind::NotFound && !rollout.path.is_symlink() {
                    return;
                }
            }
        }
        self.rollouts.push((rollout, reading));
    }

    fn result(&mut self, marks: Marks) -> Scan {
        self.holders = marks.holders.values().map(|holder| holder.pid).collect();
        self.holders.sort_unstable();
        let mut by_id: HashMap<&str, &(Rollout, Reading)> = HashMap::with_capacity(self.rollouts.len());
        let mut by_thread = by_id.clone();
        for file in &self.rollouts {
            let (rollout, _) = file;
            let kept = by_id.entry(&rollout.id).or_insert(file);
            if rollout.precedence() >= kept.0.precedence() {
                *kept = file;
            }
        }
        for &file in by_id.values() {
            let (rollout, _) = file;
            let kept = by_thread.entry(&rollout.thread).or_insert(file);
            if rollout.recency() >= kept.0.recency() {
                *kept = file;
            }
        }
        let fold_of = |id: &str| {
            let (_, reading) = by_id.get(id)?;
            let pass = reading.as_ref().ok()?;
            Some(&pass.fold)
        };
        let newest: Vec<_> = by_thread.into_values().collect();
        let sessions =
            newest.par_iter().map(|(rollout, reading)| marks.session(rollout, reading, fold_of)).collect();
        Scan { sessions, problems: self.problems.iter().cloned().chain(marks.problem).collect() }
    }
}

impl Scanner for CodexScanner {
    fn scan(&mut self, on_progress: Option<OnProgress<'_>>) -> Scan {
        let (marks, (mut rollouts, problems)) =
            rayon::join(|| Marks::read(&self.home), || layout::discover(&self.home));
        self.problems = problems;
        rollouts.sort_by_cached_key(|rollout| Reverse(rollout.path.file_name().map(ToOwned::to_owned)));
        let readings = store::in_order_of_need(&rollouts, |rollout| {
            let reading = self.read(rollout);
            // A history that spans files can be told only when all are read.
            if let Some(report) = on_progress
                && stands_alone(&reading)
            {
                report(marks.session(rollout, &reading, |_| None), rollouts.len());
            }
            reading
        });
        self.rollouts.clear();
        for (rollout, reading) in rollouts.into_iter().zip(readings) {
            self.remember(rollout, reading);
        }
        let readable = self.rollouts.iter().filter(|(_, reading)| reading.is_ok());
        self.cache.keep_only(readable.map(|(rollout, _)| rollout.path.as_path()));
        self.result(marks)
    }

    fn rescan(&mut self, changed: Option<&[PathBuf]>) -> Rescan {
        let Some(changed) = changed else { return Rescan::All(self.scan(None)) };
        for path in changed {
            match Rollout::at(path.clone()) {
                Some(rollout) => {
                    self.rollouts.retain(|(known, _)| known.path.as_os_str() != path.as_os_str());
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
        let mut files = Vec::new();
        // An older Codex holds no lock whose release would show that it has died.
        for &pid in &self.holders {
            files.extend(platform::process_file(pid));
        }
        files.push(self.home.join(layout::INDEX));
        let folders = layout::FOLDERS.iter().map(|name| self.home.join(name)).collect();
        Watched { folders, files }
    }

    fn save(&mut self) {
        self.cache.save();
    }
}

/// Whether a rollout's whole history lies in its own file.
fn stands_alone(reading: &Reading) -> bool {
    let Ok(pass) = reading else { return false };
    let Some(header) = &pass.fold.header else { return false };
    header.base.is_none()
}

/// For show only: the pass that is kept must go on from the last line break.
fn with_unended_row(path: &Path, pass: &Pass<RolloutFold>) -> Option<Arc<Pass<RolloutFold>>> {
    let rest = pass.fold.bytes..pass.stamp.size;
    if rest.is_empty() || pass.encoding != Encoding::Plain {
        return None;
    }
    let (file, _) = platform::open_regular(path).ok()?;
    let line = row::unended(&file, rest)?;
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
    let (file, _) = platform::open_regular(index)?;
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        if let Some(named) = json::leading::<Named>(row::trim(&line)) {
            names.insert(named.id, named.thread_name);
        }
    }
    Ok(names)
}
