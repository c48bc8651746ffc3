//! The first fault that a scan's one pass met in a log. `doctor` finds them all.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Damage {
    /// The system refused to read the file.
    Inaccessible(String),
    NoRows,
    /// Not a fault of the log, but nothing in it can be trusted to mean what it used to.
    TooNew(super::Format),
    /// Past a stated limit on the size of a row or of the decoded log.
    TooLarge,
    BadBytes {
        at: u64,
    },
    BadRow {
        after: u64,
    },
    NoHeader,
    HeaderNotAlone,
    NotCompressed,
    /// A plain log where DSH expects zstd, or the reverse. This stops the whole host.
    WrongEncoding,
    /// Not in the directory that its header names. This stops the whole host.
    Misplaced,
    SeqGap {
        expected: u64,
        found: u64,
    },
    /// A fault that only `doctor` could find, by the parts of its sentence.
    Diagnosed {
        kind: String,
        at: u64,
        detail: String,
        is_doubtful: bool,
    },
    /// The earlier file of a Codex fork or revert is missing, or the chain of them has no end.
    HistoryLost,
    /// Turns, steps, calls or inbox changes do not pair up.
    Unpaired {
        seq: u64,
    },
    MissingId {
        seq: u64,
    },
    HalfCharacter {
        seq: u64,
    },
}

impl Damage {
    pub fn hides_everything(&self) -> bool {
        matches!(self, Self::Inaccessible(_) | Self::NoRows | Self::TooNew(_) | Self::TooLarge)
    }

    pub fn breaks_host(&self) -> bool {
        matches!(self, Self::WrongEncoding | Self::Misplaced)
    }

    /// It breaks only a rule of the DSH that we know, which a newer one may have changed.
    pub fn is_doubtful(&self) -> bool {
        matches!(
            self,
            Self::Unpaired { .. } | Self::MissingId { .. } | Self::Diagnosed { is_doubtful: true, .. }
        )
    }

    /// False where the log may be sound, and only out of our reach.
    pub fn is_fault(&self) -> bool {
        !matches!(self, Self::Inaccessible(_) | Self::TooNew(_) | Self::TooLarge)
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&match self {
            Self::Inaccessible(cause) => say!("damage.inaccessible", cause = cause),
            Self::NoRows => say!("damage.no-rows"),
            Self::TooNew(format) => say!("damage.too-new", format = format),
            Self::TooLarge => say!("damage.too-large"),
            Self::BadBytes { at } => say!("damage.bad-bytes", at = at),
            Self::BadRow { after } => say!("damage.bad-row", after = after),
            Self::NoHeader => say!("damage.no-header"),
            Self::HeaderNotAlone => say!("damage.header-not-alone"),
            Self::NotCompressed => say!("damage.not-compressed"),
            Self::WrongEncoding => say!("damage.wrong-encoding"),
            Self::Misplaced => say!("damage.misplaced"),
            Self::SeqGap { expected, found } => {
                say!("damage.seq-gap", expected = expected, found = found)
            }
            Self::HistoryLost => say!("damage.history-lost"),
            Self::Diagnosed { kind, at, detail, .. } => {
                let sentence = say!(format!("fault.{kind}"), at = at, detail = detail);
                say!("damage.diagnosed", fault = sentence.trim_end_matches(['.', '。']))
            }
            Self::Unpaired { seq } => say!("damage.unpaired", seq = seq),
            Self::MissingId { seq } => say!("damage.missing-id", seq = seq),
            Self::HalfCharacter { seq } => say!("damage.half-character", seq = seq),
        })
    }
}
