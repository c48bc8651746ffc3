//! Writing files that are private to the user and never half there.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, Result};

pub fn create_parent(file: &Path) -> io::Result<&Path> {
    let parent = file.parent().unwrap_or(Path::new("."));
    DirBuilder::new().recursive(true).mode(0o700).create(parent)?;
    Ok(parent)
}

/// Replaces a file in one step, owner-only and synced.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = || {
        let parent = create_parent(path)?;
        let mut file = tempfile::NamedTempFile::new_in(parent)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(parent)?.sync_all()
    };
    replace().map_err(Error::writing(path))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, &serde_json::to_vec(value).map_err(|cause| Error::writing(path)(cause.into()))?)
}

/// For records that we can do without: one that is missing or spoilt is `None`.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(Error::writing(path)(cause)),
        _ => Ok(()),
    }
}
