//! Mending as a function of bytes, for fuzzers and property tests.

use std::{fs, io};

use super::{
    examine::examine,
    salvage::{LogBytes, Meter},
};
use crate::{
    repair::Fault,
    session::Format,
    store::{dsh::layout, frames::Encoding, transcript::Progress},
};

#[derive(Debug)]
pub enum Trial {
    Sound,
    /// Nothing can be made of it, for this reason.
    Refused(String),
    Mended {
        log: Vec<u8>,
        faults: Vec<Fault>,
        /// What a second examination finds, the scan's own checks included. Any is a bug.
        faults_left: Vec<Fault>,
    },
}

/// Mends `bytes` as the v4 log of the session `id` in `cwd`, in a temporary folder, and checks the result.
pub fn mend_bytes(bytes: &[u8], id: &str, cwd: &str) -> io::Result<Trial> {
    let home = tempfile::tempdir()?;
    let directory = layout::session_directory(home.path(), id, Some(cwd));
    let path = directory.join(layout::log_name(Format::NEWEST_KNOWN, Encoding::Zstd));
    fs::create_dir_all(directory)?;
    let meter = Meter { progress: &Progress::default(), pass: 0, passes: 1 };
    let examine = |bytes: &[u8]| {
        fs::write(&path, bytes)?;
        examine(home.path(), LogBytes::open(&path, Encoding::Zstd)?, Format::NEWEST_KNOWN, meter)
    };
    let examined = match examine(bytes) {
        Err(cause) if cause.kind() == io::ErrorKind::FileTooLarge => {
            return Ok(Trial::Refused(cause.to_string()));
        }
        examined => examined?,
    };
    Ok(match (examined.obstacle, examined.header.version) {
        (Some(obstacle), _) => Trial::Refused(say!(format!("reason.{obstacle}"))),
        (_, format) if format.is_too_new() => Trial::Refused(say!("reason.too-new", format = format)),
        _ if examined.findings.is_sound() => Trial::Sound,
        _ => {
            let mut log = Vec::new();
            examined.write(&mut log, Encoding::Zstd, false, meter)?;
            Trial::Mended {
                faults: examined.findings.faults(),
                faults_left: examine(&log)?.findings.faults(),
                log,
            }
        }
    })
}
