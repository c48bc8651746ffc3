//! Copies of the files that a repair or an undo replaces, kept outside DSH's home.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::swap::Draft;
use crate::{
    Error, Result,
    session::{Millis, Session, time},
    state::{Setup, files, journal::Action},
    store::dsh::layout,
};

const FORMAT: u32 = 1;
const MANIFEST: &str = "manifest.json";

/// Written last, so a folder without one is a backup that never finished. Paths are under `sessions/`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub session: String,
    pub at: Millis,
    pub action: Action,
    /// Where each copy came from.
    pub files: Vec<PathBuf>,
    /// The log that the repair left, and whether it wrote it.
    pub log: PathBuf,
    pub rewritten: bool,
    /// Where that log's directory was before.
    pub moved_from: Option<PathBuf>,
    /// What that log held then.
    pub turns: u64,
    pub prompts: u64,
    pub undone: bool,
}

#[derive(Clone, Debug)]
pub struct Backup {
    pub folder: PathBuf,
    pub manifest: Manifest,
}

/// Prompts that the model has seen, and those that wait.
pub fn prompts(session: &Session) -> u64 {
    session.user_messages + (session.work.waiting.len() + session.work.unseen.len()) as u64
}

pub fn relative(setup: &Setup, path: &Path) -> PathBuf {
    path.strip_prefix(&setup.homes.sessions).unwrap_or(path).to_owned()
}

fn folder_of(setup: &Setup, id: &str) -> PathBuf {
    setup.state_file("backups").join(layout::encode_segment(id))
}

impl Manifest {
    pub fn new(setup: &Setup, action: Action, left: &Session, originals: &[PathBuf]) -> Self {
        Self {
            format: FORMAT,
            session: left.id.clone(),
            at: time::now(),
            action,
            files: originals.iter().map(|path| relative(setup, path)).collect(),
            log: relative(setup, &left.path),
            rewritten: true,
            moved_from: None,
            turns: left.turns,
            prompts: prompts(left),
            undone: false,
        }
    }
}

impl Backup {
    pub fn make(setup: &Setup, manifest: Manifest) -> Result<Self> {
        let name = format!("{}-{}", manifest.at, manifest.action);
        let backup = Self { folder: folder_of(setup, &manifest.session).join(name), manifest };
        let fill = || {
            for (copy, original) in backup.copies(setup) {
                Draft::copy(&original, &copy)?.commit()?;
            }
            backup.save()?;
            // The folders on the way to it may be new as well.
            let mut parents = backup.folder.ancestors().take_while(|it| it.starts_with(&setup.dirs.state));
            parents.try_for_each(|it| fs::File::open(it)?.sync_all()).map_err(Error::writing(&backup.folder))
        };
        fill().inspect_err(|_| drop(fs::remove_dir_all(&backup.folder)))?;
        Ok(backup)
    }

    pub fn save(&self) -> Result<()> {
        files::write_json(&self.folder.join(MANIFEST), &self.manifest)
    }

    /// Each copy, and where it came from.
    pub fn copies(&self, setup: &Setup) -> Vec<(PathBuf, PathBuf)> {
        let pair = |(index, path): (usize, &PathBuf)| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            (self.folder.join(format!("{index}-{name}")), setup.homes.sessions.join(path))
        };
        self.manifest.files.iter().enumerate().map(pair).collect()
    }

    /// The session's last repair that has not been undone.
    pub fn latest(setup: &Setup, id: &str) -> Option<Self> {
        let read =
            |folder: PathBuf| Some(Self { manifest: files::read_json(&folder.join(MANIFEST))?, folder });
        let all = fs::read_dir(folder_of(setup, id)).ok()?.flatten().filter_map(|entry| read(entry.path()));
        let standing = all.filter(|it| it.manifest.action == Action::Repair && !it.manifest.undone);
        standing.max_by_key(|it| it.manifest.at)
    }
}
