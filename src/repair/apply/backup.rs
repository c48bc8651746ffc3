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
        if let Err(why) = backup.fill(setup) {
            let _ = fs::remove_dir_all(&backup.folder);
            return Err(why);
        }
        Ok(backup)
    }

    fn fill(&self, setup: &Setup) -> Result<()> {
        for (copy, original) in self.copies(setup) {
            Draft::copy(&original, &copy)?.commit()?;
        }
        self.save()?;
        // The folders on the way to it may be new as well.
        for folder in self.folder.ancestors() {
            if !folder.starts_with(&setup.dirs.state) {
                break;
            }
            let folder = fs::File::open(folder).map_err(Error::writing(&self.folder))?;
            folder.sync_all().map_err(Error::writing(&self.folder))?;
        }
        Ok(())
    }

    pub fn save(&self) -> Result<()> {
        files::write_json(&self.folder.join(MANIFEST), &self.manifest)
    }

    /// Each copy, and where it came from.
    pub fn copies(&self, setup: &Setup) -> Vec<(PathBuf, PathBuf)> {
        let mut copies = Vec::new();
        for (index, path) in self.manifest.files.iter().enumerate() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let copy = self.folder.join(format!("{index}-{name}"));
            copies.push((copy, setup.homes.sessions.join(path)));
        }
        copies
    }

    /// The session's last repair that has not been undone.
    pub fn latest(setup: &Setup, id: &str) -> Option<Self> {
        let mut standing = Vec::new();
        for entry in fs::read_dir(folder_of(setup, id)).ok()?.flatten() {
            let folder = entry.path();
            let Some(manifest): Option<Manifest> = files::read_json(&folder.join(MANIFEST)) else {
                continue;
            };
            if manifest.action == Action::Repair && !manifest.undone {
                standing.push(Self { folder, manifest });
            }
        }
        standing.into_iter().max_by_key(|it| it.manifest.at)
    }
}
