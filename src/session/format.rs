//! The generations of DSH's log format, and what differs between them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The number in a log's name and header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Format(pub u32);

impl Format {
    /// The newest whose rows we understand.
    pub const NEWEST_KNOWN: Self = Self(4);
    /// What the DSH that we support writes.
    pub const WRITTEN_BY_DSH: Self = Self(4);

    /// Nothing in it can be trusted to mean what it used to.
    pub fn is_too_new(self) -> bool {
        self > Self::NEWEST_KNOWN
    }

    /// DSH rewrites it, and numbers its events afresh, before it resumes the session.
    pub fn needs_migration(self) -> bool {
        self < Self::WRITTEN_BY_DSH
    }

    /// The DSH that writes it holds `session.lock` meanwhile.
    pub fn has_writer_lock(self) -> bool {
        self.0 >= 1
    }

    /// A row marks where a fork's own events start. Before, the header counted the inherited ones.
    pub fn has_seed_marker(self) -> bool {
        self.0 >= 2
    }

    /// A reply carries the stream that it was made from.
    pub fn has_stream_in_reply(self) -> bool {
        self.0 >= 2
    }

    /// A turn that a crash cut off is ended before the next begins.
    pub fn ends_every_turn(self) -> bool {
        self.0 >= 2
    }

    /// The system prompt is a message. Before, it was a part of each request.
    pub fn has_system_message(self) -> bool {
        self.0 >= 3
    }

    /// A replacement names its span by `startSeq` and `endSeq`.
    pub fn has_seq_spans(self) -> bool {
        self.0 >= 3
    }

    /// DSH passes over an event that it does not know if the row is marked `ignorable`.
    pub fn has_ignorable_events(self) -> bool {
        self.0 >= 3
    }

    /// Each message has an id, a role and a source that names its maker. A tool's result has a role of its own.
    pub fn has_typed_messages(self) -> bool {
        self.0 >= 4
    }

    /// DSH refuses a log whose turns, steps and calls do not pair up, or that has an event it does not know.
    pub fn is_checked_on_load(self) -> bool {
        self.0 >= 4
    }

    /// A session can leave the directory where it started.
    pub fn has_directory_changes(self) -> bool {
        self.0 >= 4
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}
