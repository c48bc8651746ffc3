//! What `doctor` has learnt about logs that a scan cannot see. It is kept with the cache.

use std::{collections::HashMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Setup, files};
use crate::{
    session::{Damage, Session, Source},
    store::pass::Stamp,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Checkup {
    /// The log had this fault when it had this stamp.
    Faulty(Damage, Stamp),
    /// DSH opens the log in spite of this, so it is no fault.
    Opens(Damage),
}

/// By the path of the log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkups(HashMap<PathBuf, Checkup>);

pub fn file(setup: &Setup) -> Option<PathBuf> {
    Some(setup.cache_folder(Source::Dsh)?.join("checkups.json"))
}

impl Checkups {
    pub fn read(setup: &Setup) -> Self {
        file(setup).and_then(|file| files::read_json(&file)).unwrap_or_default()
    }

    /// Replaces what is known of these logs. `None` means that the doctor has no fault to add.
    pub fn update(setup: &Setup, news: Vec<(PathBuf, Option<Checkup>)>) {
        let Some(file) = file(setup) else { return };
        let before = Self::read(setup);
        let mut after = before.clone();
        for (log, checkup) in news {
            if let Some(checkup) = checkup {
                after.0.insert(log, checkup);
            } else if let Some(Checkup::Faulty(..)) = after.0.get(&log) {
                after.0.remove(&log);
            }
        }
        after.0.retain(|log, _| log.exists());
        if after != before
            && let Err(error) = files::write_json(&file, &after)
        {
            tracing::debug!(%error, "the doctor's findings were not saved");
        }
    }

    /// The session's damage as the doctor has it, where that differs from the scan's.
    pub fn correction(&self, session: &Session) -> Option<Option<Damage>> {
        if self.0.is_empty() {
            return None;
        }
        match (self.0.get(&session.path)?, &session.damage) {
            (Checkup::Faulty(fault, stamp), None) if Stamp::at(&session.path) == Some(*stamp) => {
                Some(Some(fault.clone()))
            }
            (Checkup::Opens(harmless), Some(found)) if harmless == found => Some(None),
            _ => None,
        }
    }
}
