//! The one place that knows which sources there are.

use std::path::{Path, PathBuf};

use super::{
    Scanner,
    dsh::{DshScanner, transcript::DshTranscript},
    transcript::Transcript,
};
use crate::{
    Error, Result,
    session::{Session, Source},
};

/// Where to read.
#[derive(Clone, Debug)]
pub struct Homes {
    pub dsh: PathBuf,
    /// DSH's logs: `sessions` in its home, unless a profile moved them.
    pub sessions: PathBuf,
    pub codex: PathBuf,
}

impl Homes {
    pub fn root(&self, source: Source) -> &Path {
        match source {
            Source::Dsh => &self.sessions,
            Source::Codex => &self.codex,
        }
    }
}

/// `cache` is the folder for this source's cache, or `None` to read every log afresh.
pub fn scanner(source: Source, homes: &Homes, cache: Option<PathBuf>) -> Option<Box<dyn Scanner>> {
    match source {
        Source::Dsh => Some(Box::new(DshScanner::new(&homes.dsh, &homes.sessions, cache))),
        Source::Codex => None,
    }
}

pub fn open_transcript(session: &Session) -> Result<Box<dyn Transcript>> {
    Ok(Box::new(DshTranscript::open(&session.path).map_err(Error::reading(&session.path))?))
}
