//! The one place that knows which sources there are.

use std::path::{Path, PathBuf};

use super::{
    Scanner,
    codex::{CodexScanner, CodexTranscript},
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
pub fn scanner(source: Source, homes: &Homes, cache: Option<PathBuf>) -> Box<dyn Scanner> {
    match source {
        Source::Dsh => Box::new(DshScanner::new(&homes.dsh, &homes.sessions, cache)),
        Source::Codex => Box::new(CodexScanner::new(&homes.codex, cache)),
    }
}

pub fn open_transcript(session: &Session) -> Result<Box<dyn Transcript>> {
    let path = &session.path;
    let unreadable = Error::reading(&session.path);
    Ok(match session.source {
        Source::Dsh => {
            let mut transcript = DshTranscript::open(path).map_err(unreadable)?;
            transcript.undelivered.clone_from(&session.work.undelivered);
            Box::new(transcript)
        }
        Source::Codex => Box::new(CodexTranscript::open(path).map_err(unreadable)?),
    })
}
