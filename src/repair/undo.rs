//! Puts back the files that a session's last repair replaced.

use std::path::PathBuf;

use super::{
    backup::{self, Backup, Manifest},
    header,
    swap::{self, Draft, Lock, directory_of},
};
use crate::{
    Result,
    session::{Millis, Session},
    state::{
        Setup, files,
        journal::{Action, Record, Stage},
    },
    store::{
        dsh::{fold::LogFold, layout},
        pass::Pass,
    },
};

#[derive(Clone, Debug)]
pub struct Undo {
    pub id: String,
    pub repaired_at: Millis,
    /// Turns, or prompts that wait for one, which the log has gained since. Ask before discarding them.
    pub turns_since: u64,
    backup: Backup,
}

impl Undo {
    pub fn plan(setup: &Setup, id: &str) -> Result<Self> {
        let backup = Backup::latest(setup, id).ok_or_else(|| error!("nothing-to-undo", id = id))?;
        let (then, now) = (&backup.manifest, current(setup, &backup.manifest));
        let gained =
            now.turns.saturating_sub(then.turns).max(backup::prompts(&now).saturating_sub(then.prompts));
        let turns_since = if then.rewritten || then.moved_from.is_some() { gained } else { 0 };
        Ok(Self { id: id.to_owned(), repaired_at: then.at, turns_since, backup })
    }

    /// Gives the folder that keeps the log as it was before the undo.
    pub fn run(mut self, setup: &Setup) -> Result<PathBuf> {
        let (root, manifest) = (&setup.homes.sessions, self.backup.manifest.clone());
        let (mut log, copies) = (root.join(&manifest.log), self.backup.copies(setup));
        let touched: Vec<_> = copies.iter().map(|copy| copy.1.clone()).chain([log.clone()]).collect();
        let mut locks = Lock::take_all(touched.iter())?;
        if Self::plan(setup, &self.id)?.turns_since > self.turns_since {
            return Err(error!("log-changed"));
        }
        let present: std::collections::BTreeSet<_> = touched.into_iter().filter(|it| it.exists()).collect();
        let before = Manifest::new(setup, Action::Undo, &current(setup, &manifest), &Vec::from_iter(present));
        let kept = Backup::make(setup, before)?.folder;
        let record = |stage, detail: &str| {
            let link = Some(kept.to_string_lossy().into_owned());
            setup.journal().append(&Record { link, ..Record::new(&self.id, Action::Undo, stage, detail) })
        };
        record(Stage::Intent, "")?;
        let mut restore = || {
            files::remove(&header::projection_cache(&setup.homes.dsh, &self.id))?;
            if let Some(from) = manifest.moved_from.as_ref().filter(|_| log.exists()) {
                swap::move_directory(directory_of(&log), &root.join(from), &mut locks)?;
                log = root.join(from).join(log.file_name().unwrap_or_default());
            }
            copies.iter().try_for_each(|(copy, original)| Draft::copy(copy, original)?.commit())?;
            if manifest.rewritten && log.exists() && copies.iter().all(|copy| copy.1 != log) {
                swap::remove(&log)?;
            }
            self.backup.manifest.undone = true;
            self.backup.save()
        };
        match restore() {
            Ok(()) => record(Stage::Ended, "").map(|()| kept.clone()),
            Err(why) => record(Stage::Failed, &why.message).and(Err(why)),
        }
    }
}

/// The repaired log as it is now.
fn current(setup: &Setup, manifest: &Manifest) -> Session {
    let found = Session {
        id: manifest.session.clone(),
        path: setup.homes.sessions.join(&manifest.log),
        ..Session::default()
    };
    let named = manifest.log.file_name().and_then(|name| layout::parse_log_name(name.to_str()?));
    let pass = named.and_then(|(_, encoding)| Pass::<LogFold>::read(&found.path, encoding, None).ok());
    pass.map_or(found.clone(), |pass| pass.fold.describe(found))
}
