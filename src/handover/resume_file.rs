//! Saves a brief in the project, where it replaces nothing but an untouched brief of ours.

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use xxhash_rust::xxh3::xxh3_64;

use super::{Brief, start::directory};
use crate::{Error, Result, platform, session::Session, state::files};

const NAME: &str = "RESUME.md";
const SEAL_OPENING: &str = "<!-- dsh-revive brief, format 1, checksum ";
/// No brief is larger, so a larger file is not ours.
const LARGEST: u64 = 32 << 20;

pub fn write_resume_file(session: &Session, brief: &Brief) -> Result<PathBuf> {
    let directory = Path::new(directory(session)?);
    let path = directory.join(NAME);
    let sealed = format!("{}\n{}\n", brief.text, seal(&brief.text));
    let create = || {
        let mut file = tempfile::NamedTempFile::new_in(directory)?;
        file.write_all(sealed.as_bytes())?;
        file.persist_noclobber(&path).map(drop).map_err(io::Error::from)
    };
    match create() {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
            check_is_ours(&path)?;
            files::write(&path, sealed.as_bytes())?;
        }
        created => created.map_err(Error::writing(&path))?,
    }
    Ok(path)
}

/// Line endings and blank space at either end are an editor's or git's doing, and no edit.
fn seal(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
    format!("{SEAL_OPENING}{:016x} -->", xxh3_64(text.as_bytes()))
}

fn check_is_ours(path: &Path) -> Result<()> {
    let mut text = String::new();
    let read =
        platform::open_regular(path).and_then(|(file, _)| file.take(LARGEST).read_to_string(&mut text));
    if read.is_err() || path.is_symlink() {
        return Err(error!(ResumeForeign, path = path.display()));
    }
    match text.rfind(SEAL_OPENING) {
        Some(at) if text[at..].trim_end() == seal(&text[..at]) => Ok(()),
        Some(_) => Err(error!(ResumeEdited, path = path.display())),
        None => Err(error!(ResumeForeign, path = path.display())),
    }
}
