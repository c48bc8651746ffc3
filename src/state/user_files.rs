//! Text files that the user writes by hand, and that we edit for them.

use std::{fs, io, path::Path};

use super::files;
use crate::{Error, Result};

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
            Err(error!(NotUtf8, path = path.display()))
        }
        text => text.map(Some).map_err(Error::reading(path)),
    }
}

/// Replaces the file in one step. A link to it stays a link, and its permissions stay too.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let before = target.metadata();
    files::write(&target, bytes)?;
    before.map_or(Ok(()), |it| fs::set_permissions(&target, it.permissions()).map_err(Error::writing(path)))
}
