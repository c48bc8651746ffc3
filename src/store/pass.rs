//! One streaming pass over a log, which can stop at the end and go on when the log has grown.

use std::{
    fs::{File, Metadata},
    io,
    os::unix::fs::{FileExt, MetadataExt},
    path::Path,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::Xxh3;

use super::frames::{Encoding, MAGIC, Piece, Reader};
use crate::{
    platform,
    session::{Damage, Millis, time},
};

/// A fingerprint hashes this many windows of this size.
const WINDOWS: u64 = 256;
const WINDOW: u64 = 16 << 10;

/// What a source keeps of the rows it has seen. It holds only what the log says.
pub trait Fold: Clone + Default + Serialize + DeserializeOwned + Send + Sync {
    /// Takes the next rows. `sealed` marks the end of a frame.
    fn rows(&mut self, bytes: &[u8], encoding: Encoding, sealed: bool);
    fn damage(&mut self, damage: Damage);
    /// Called before the fold is looked at or saved, for work put off in case it became moot.
    fn settle(&mut self) {}
}

/// Tells one state of a file from every other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self {
            inode: file.ino(),
            size: file.size(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }

    /// `None` if nothing can be seen there.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|file| Self::of(&file))
    }

    pub fn modified_at(&self) -> Millis {
        millis(self.modified)
    }

    /// Whether the file was written so lately that more is likely to follow.
    pub fn is_recent(&self) -> bool {
        time::now() - self.modified_at() < time::MINUTE
    }

    /// File times tick coarsely, so a second write within the same tick would not show.
    fn is_settled(&self) -> bool {
        let tick = if self.changed.1 == 0 { 2 * time::SECOND } else { 20 };
        (time::now() - millis(self.changed)).abs() > tick
    }
}

fn millis((seconds, nanos): (i64, i64)) -> Millis {
    seconds.saturating_mul(1000).saturating_add(nanos / 1_000_000)
}

/// A fold, with all that is needed to trust it later or to carry it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pass<F> {
    pub fold: F,
    pub stamp: Stamp,
    /// What the bytes are, whatever the name says.
    pub encoding: Encoding,
    /// It went on from an earlier pass whose bytes were compared only in part.
    pub was_sampled: bool,
    settled: bool,
    /// The end of the last sound frame; `None` if the next pass must start over.
    resume_at: Option<u64>,
    /// The fold as it stood there, if a torn tail has added rows since.
    before_tail: Option<Box<F>>,
    fingerprint: u64,
}

impl<F: Fold> Pass<F> {
    pub fn is_current(&self, stamp: &Stamp) -> bool {
        self.settled && self.stamp == *stamp
    }

    /// Whether going on from this pass would compare every byte that it has read.
    pub fn is_checked_whole(&self) -> bool {
        self.resume_at.is_none_or(|at| at <= WINDOWS * WINDOW)
    }

    /// Reads a log, or only what was appended since `earlier`.
    pub fn read(path: &Path, named: Encoding, earlier: Option<&Self>) -> io::Result<Self> {
        let (file, metadata) = platform::open_regular(path)?;
        let stamp = Stamp::of(&metadata);
        let settled = stamp.is_settled();
        let resumed = match earlier {
            Some(earlier) => earlier.resume(&file, &stamp)?,
            None => None,
        };
        let was_sampled = resumed.is_some() && earlier.is_some_and(|it| !it.is_checked_whole());
        let (mut fold, encoding, mut start) = match resumed {
            Some(resumed) => resumed,
            None => (F::default(), sniff(&file, named)?, 0),
        };
        if encoding == Encoding::Zstd {
            start = super::parallel::fold_frames(&file, start..stamp.size, &mut |rows| {
                fold.rows(rows, encoding, true)
            })?;
        }
        let mut pass = Self {
            fold,
            stamp,
            encoding,
            was_sampled,
            settled,
            resume_at: Some(start),
            before_tail: None,
            fingerprint: 0,
        };
        pass.advance(&file, start)?;
        pass.fold.settle();
        if let Some(fold) = &mut pass.before_tail {
            fold.settle();
        }
        pass.fingerprint = fingerprint(&file, pass.resume_at.unwrap_or(0))?;
        Ok(pass)
    }

    fn resume(&self, file: &File, now: &Stamp) -> io::Result<Option<(F, Encoding, u64)>> {
        let grew = now.inode == self.stamp.inode && now.size > self.stamp.size;
        let unchanged = *now == self.stamp;
        match self.resume_at {
            Some(at @ 1..) if (grew || unchanged) && fingerprint(file, at)? == self.fingerprint => {
                let fold = self.before_tail.as_deref().unwrap_or(&self.fold);
                Ok(Some((fold.clone(), self.encoding, at)))
            }
            _ => Ok(None),
        }
    }

    fn advance(&mut self, file: &File, start: u64) -> io::Result<()> {
        let mut reader = Reader::default();
        let mut pieces = reader.read(file, self.encoding, start..self.stamp.size);
        while let Some(piece) = pieces.next_piece()? {
            match piece {
                Piece::Rows { bytes, sealed_at, .. } => {
                    if sealed_at.is_some() {
                        self.before_tail = None;
                        self.resume_at = self.resume_at.and(sealed_at);
                    } else if self.before_tail.is_none() {
                        self.before_tail = Some(Box::new(self.fold.clone()));
                    }
                    self.fold.rows(bytes, self.encoding, sealed_at.is_some());
                }
                Piece::Broken(range) => {
                    if let Some(trusted) = self.before_tail.take() {
                        self.fold = *trusted;
                    }
                    self.fold.damage(Damage::BadBytes { at: range.start });
                    // Bytes yet to come could complete a frame that starts in this range.
                    self.resume_at = None;
                }
                Piece::TooLarge => {
                    self.fold.damage(Damage::TooLarge);
                    self.resume_at = None;
                }
                Piece::Torn(_) => {}
            }
        }
        Ok(())
    }
}

/// The encoding that a file's first bytes show, else the one that its name claims.
pub fn sniff(file: &File, named: Encoding) -> io::Result<Encoding> {
    let mut start = [0; 4];
    file.read_at(&mut start, 0)?;
    Ok(match start {
        MAGIC => Encoding::Zstd,
        [b'{', b'"', ..] => Encoding::Plain,
        _ => named,
    })
}

/// Hashes the first `length` bytes: all of a log up to 4 MB, and evenly spread windows of a larger one,
/// from its first bytes to its last. Hashing it all would cost what resuming is meant to save.
fn fingerprint(file: &File, length: u64) -> io::Result<u64> {
    let mut hash = Xxh3::new();
    let mut window = [0; WINDOW as usize];
    let count = length.div_ceil(WINDOW).min(WINDOWS);
    for index in 0..count {
        let at = length.saturating_sub(WINDOW) * index / (count - 1).max(1);
        let read = file.read_at(&mut window[..length.min(WINDOW) as usize], at)?;
        hash.update(&window[..read]);
    }
    Ok(hash.digest())
}
