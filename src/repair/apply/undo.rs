//! Puts back the files that a session's last repair replaced.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use super::{
    backup::{self, Backup, Manifest},
    swap::{self, Draft, Lock, directory_of},
};
use crate::{
    Result,
    repair::log::header,
    session::{Millis, Session},
    state::{
        Setup, files,
        journal::{Action, Record, Stage},
    },
    store::{
        dsh::{fold::LogFold, layout},
        pass::{Pass, Stamp},
    },
};

#[derive(Clone, Debug)]
pub struct Undo {
    pub id: String,
    pub repaired_at: Millis,
    /// Turns, or prompts that wait for one, which the files that it replaces have gained since. Ask before discarding them.
    pub turns_since: u64,
    backup: Backup,
    /// Every file that it replaces or removes, as it was when this was planned.
    touched: BTreeMap<PathBuf, Option<Stamp>>,
}

impl Undo {
    pub fn plan(setup: &Setup, id: &str) -> Result<Self> {
        let Some(backup) = Backup::latest(setup, id) else {
            return Err(error!(NothingToUndo, id = id));
        };
        let then = &backup.manifest;
        let log = setup.homes.sessions.join(&then.log);
        let mut touched = BTreeMap::new();
        let mut turns_since = 0;
        for (copy, original) in backup.copies(setup) {
            let stamp = Stamp::at(&original);
            // The repair left nothing here, so a file is new work, or a migration of the log with more.
            if original != log && stamp.is_some() && !is_same_file(&copy, &original) {
                turns_since = turns_since.max(gained(then, &read(id, &original)).max(1));
            }
            touched.insert(original, stamp);
        }
        let stamp = Stamp::at(&log);
        if then.rewritten || then.moved_from.is_some() {
            turns_since = turns_since.max(gained(then, &read(id, &log)));
        }
        touched.insert(log, stamp);
        Ok(Self { id: id.to_owned(), repaired_at: then.at, turns_since, backup, touched })
    }

    fn check_unchanged(&self) -> Result<()> {
        for (path, then) in &self.touched {
            if Stamp::at(path) != *then {
                return Err(error!(LogChanged));
            }
        }
        Ok(())
    }

    /// Gives the folder that keeps the log as it was before the undo.
    pub fn run(mut self, setup: &Setup) -> Result<PathBuf> {
        let log = setup.homes.sessions.join(&self.backup.manifest.log);
        let copies = self.backup.copies(setup);
        if self.touched.keys().any(|path| swap::has_writer_without_lock(&setup.homes, path)) {
            return Err(error!(RepairLoaded));
        }
        let mut locks = Lock::take_all(self.touched.keys())?;
        self.check_unchanged()?;
        let present: Vec<_> = self.touched.keys().filter(|path| path.exists()).cloned().collect();
        let before = Manifest::new(setup, Action::Undo, &read(&self.id, &log), &present);
        let kept = Backup::make(setup, before)?.folder;
        self.record(setup, &kept, Stage::Intent, "")?;
        if let Err(why) = self.restore(setup, log, &copies, &mut locks) {
            self.record(setup, &kept, Stage::Failed, &why.message)?;
            return Err(why);
        }
        self.record(setup, &kept, Stage::Ended, "")?;
        Ok(kept)
    }

    fn record(&self, setup: &Setup, kept: &Path, stage: Stage, detail: &str) -> Result<()> {
        let link = Some(kept.to_string_lossy().into_owned());
        setup.journal().append(&Record { link, ..Record::new(&self.id, Action::Undo, stage, detail) })
    }

    fn restore(
        &mut self,
        setup: &Setup,
        mut log: PathBuf,
        copies: &[(PathBuf, PathBuf)],
        locks: &mut [Lock],
    ) -> Result<()> {
        // Only the files themselves show a writer that we could not see.
        self.check_unchanged()?;
        files::remove(&header::projection_cache(&setup.homes.dsh, &self.id))?;
        let manifest = &mut self.backup.manifest;
        if let Some(from) = &manifest.moved_from
            && log.exists()
        {
            let old_directory = setup.homes.sessions.join(from);
            swap::move_directory(directory_of(&log), &old_directory, locks)?;
            log = old_directory.join(log.file_name().unwrap_or_default());
        }
        for (copy, original) in copies {
            Draft::copy(copy, original)?.commit()?;
        }
        if manifest.rewritten && log.exists() && copies.iter().all(|(_, original)| *original != log) {
            swap::remove(&log)?;
        }
        manifest.undone = true;
        self.backup.save()
    }
}

fn gained(then: &Manifest, now: &Session) -> u64 {
    let turns = now.turns.saturating_sub(then.turns);
    let prompts = backup::prompts(now).saturating_sub(then.prompts);
    turns.max(prompts)
}

fn size(path: &Path) -> Option<u64> {
    Some(Stamp::at(path)?.size)
}

/// A repair that was killed halfway leaves originals in their places.
fn is_same_file(copy: &Path, original: &Path) -> bool {
    size(copy) == size(original) && std::fs::read(copy).ok() == std::fs::read(original).ok()
}

/// A log as it is now.
fn read(id: &str, log: &Path) -> Session {
    let found = Session { id: id.to_owned(), path: log.to_owned(), ..Session::default() };
    let Some(name) = log.file_name().and_then(OsStr::to_str) else { return found };
    let Some((_, encoding)) = layout::parse_log_name(name) else { return found };
    match Pass::<LogFold>::read(log, encoding, None) {
        Ok(pass) => pass.fold.describe(found),
        Err(_) => found,
    }
}
