//! Changes files in a session's directory so that a kill at any moment leaves the old or the new.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs::{self, File, TryLockError},
    io::{self, BufWriter},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use crate::{
    Error, Result,
    state::files,
    store::{
        Homes,
        dsh::{
            DshScanner,
            layout::{self, LOCK_FILE},
        },
    },
};

/// DSH ignores this name. It is fixed, so the next repair reuses what a killed one left.
const DRAFT: &str = "session.repair.tmp";

pub fn directory_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn sync_directory_of(path: &Path) -> io::Result<()> {
    File::open(directory_of(path))?.sync_all()
}

/// The DSH that writes format v0 takes no lock, and so would not keep us from taking it.
/// Ask before taking it, since a lock file hides that writer.
pub fn has_writer_without_lock(homes: &Homes, log: &Path) -> bool {
    let Some(name) = log.file_name().and_then(OsStr::to_str) else { return false };
    let Some((format, _)) = layout::parse_log_name(name) else { return false };
    if format.has_writer_lock() {
        return false;
    }
    let session = DshScanner::new(&homes.dsh, &homes.sessions, None).read_one(directory_of(log));
    session.is_some_and(|session| session.is_live())
}

fn inode(metadata: io::Result<fs::Metadata>) -> Option<u64> {
    Some(metadata.ok()?.ino())
}

/// DSH's own write lock on a session.
pub struct Lock {
    path: PathBuf,
    was_absent: bool,
    _file: File,
}

impl Lock {
    pub fn take(directory: &Path) -> Result<Self> {
        let path = directory.join(LOCK_FILE);
        let was_absent = !path.exists();
        let file = File::options().create(true).append(true).mode(0o600).open(&path);
        let file = file.map_err(Error::writing(&path))?;
        match file.try_lock() {
            // Its last holder may have removed the file between our opening and locking it.
            Ok(()) if inode(file.metadata()) == inode(fs::metadata(&path)) => {
                Ok(Self { path, was_absent, _file: file })
            }
            Ok(()) | Err(TryLockError::WouldBlock) => Err(error!(RepairLoaded)),
            Err(TryLockError::Error(cause)) => Err(Error::writing(&path)(cause)),
        }
    }

    /// Locks each directory that holds one of these files.
    pub fn take_all<'a>(files: impl Iterator<Item = &'a PathBuf>) -> Result<Vec<Self>> {
        let directories: BTreeSet<_> = files.map(|file| directory_of(file)).collect();
        let mut locks = Vec::new();
        for directory in directories {
            if directory.is_dir() {
                locks.push(Self::take(directory)?);
            }
        }
        Ok(locks)
    }
}

impl Drop for Lock {
    /// DSH makes sure that the file it locked is still there, so removing ours is safe.
    fn drop(&mut self) {
        if self.was_absent {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Moves a locked session, with whatever else its directory holds.
pub fn move_directory(from: &Path, to: &Path, locks: &mut [Lock]) -> Result<()> {
    rename_directory(from, to).map_err(Error::writing(to))?;
    for lock in locks {
        if directory_of(&lock.path) == from {
            lock.path = to.join(LOCK_FILE);
        }
    }
    Ok(())
}

fn rename_directory(from: &Path, to: &Path) -> io::Result<()> {
    files::create_parent(to)?;
    remove_if_unused(to);
    fs::rename(from, to)?;
    sync_directory_of(to).and(sync_directory_of(from))
}

/// Removes a directory that holds nothing but a lock file.
pub fn remove_if_unused(directory: &Path) {
    let Ok(entries) = fs::read_dir(directory) else { return };
    for entry in entries {
        let Ok(entry) = entry else { return };
        if entry.file_name() != LOCK_FILE {
            return;
        }
    }
    let _ = fs::remove_file(directory.join(LOCK_FILE));
    let _ = fs::remove_dir(directory);
}

pub fn remove(file: &Path) -> Result<()> {
    files::remove(file)?;
    sync_directory_of(file).map_err(Error::writing(file))
}

/// A synced file beside the one that it is to replace. It is removed unless it takes that place.
pub struct Draft {
    pub path: PathBuf,
    target: PathBuf,
}

impl Draft {
    pub fn write(
        target: &Path,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> io::Result<Self> {
        let draft = Self { path: target.with_file_name(DRAFT), target: target.to_owned() };
        let owner = fs::metadata(files::create_parent(target)?)?;
        let _ = fs::remove_file(&draft.path);
        let file = File::options().write(true).create_new(true).mode(0o600).open(&draft.path)?;
        // Under sudo, DSH's user must still be able to open it.
        let _ = std::os::unix::fs::fchown(&file, Some(owner.uid()), Some(owner.gid()));
        let mut out = BufWriter::with_capacity(1 << 20, file);
        fill(&mut out)?;
        out.into_inner()?.sync_all()?;
        Ok(draft)
    }

    pub fn copy(from: &Path, target: &Path) -> Result<Self> {
        let mut original = File::open(from).map_err(Error::reading(from))?;
        Self::write(target, |out| io::copy(&mut original, out).map(drop)).map_err(Error::writing(target))
    }

    pub fn commit(self) -> Result<()> {
        fs::rename(&self.path, &self.target).map_err(Error::writing(&self.target))?;
        sync_directory_of(&self.target).map_err(Error::writing(&self.target))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
