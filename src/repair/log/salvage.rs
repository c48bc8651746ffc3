//! Walks the lines of a log that can be trusted, and tells of the bytes that cannot.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    ops::{ControlFlow, Range},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use memchr::{memchr, memmem, memrchr};

use crate::{
    platform,
    store::{
        dsh::row::Row,
        frames::{self, Encoding, LONGEST_ROW, MAGIC, Piece, Reader},
        pass::{self, Stamp},
        transcript::Progress,
    },
};

/// A log as it was when first opened. Whatever is appended later is not read.
#[derive(Debug)]
pub struct LogBytes {
    pub path: PathBuf,
    pub stamp: Stamp,
    /// What the bytes are, whatever the name says.
    pub encoding: Encoding,
}

pub enum Salvaged<'a> {
    /// Newline-ended lines. `frame` is where they lie, if they are all of one sound frame.
    Lines {
        bytes: &'a [u8],
        frame: Option<Range<u64>>,
    },
    Broken(Range<u64>),
    /// The frame that starts here ends in the middle of a row.
    Split(u64),
}

/// One pass's share of the progress of a longer job.
#[derive(Clone, Copy)]
pub struct Meter<'a> {
    pub progress: &'a Progress,
    pub pass: u64,
    pub passes: u64,
}

impl Meter<'_> {
    pub fn next(self) -> Self {
        Self { pass: self.pass + 1, ..self }
    }
}

impl LogBytes {
    pub fn open(path: &Path, named: Encoding) -> io::Result<Self> {
        let (file, metadata) = platform::open_regular(path)?;
        let encoding = pass::sniff(&file, named)?;
        Ok(Self { path: path.to_owned(), stamp: Stamp::of(&metadata), encoding })
    }

    pub fn file(&self) -> io::Result<File> {
        Ok(platform::open_regular(&self.path)?.0)
    }

    /// Fails with `FileTooLarge` past the reader's limits, and with `Interrupted` when cancelled.
    pub fn walk(
        &self,
        meter: Meter<'_>,
        mut visit: impl FnMut(Salvaged<'_>) -> io::Result<ControlFlow<()>>,
    ) -> io::Result<()> {
        let file = self.file()?;
        let size = self.stamp.size;
        let mut reader = Reader::default();
        let mut pieces = reader.read(&file, self.encoding, 0..size);
        // The large frame that is being read, and whether it will pass its checksum.
        let mut large: Option<(u64, bool)> = None;
        let mut unfinished = Vec::new();
        macro_rules! tell {
            ($found:expr) => {
                if visit($found)?.is_break() {
                    return Ok(());
                }
            };
        }
        while let Some(piece) = pieces.next_piece()? {
            match piece {
                Piece::Rows { start, bytes: [], sealed_at: Some(end) } if !has_magic_at(&file, start)? => {
                    tell!(Salvaged::Broken(start..end));
                }
                Piece::Rows { start, mut bytes, sealed_at } => {
                    if sealed_at.is_none() && large.is_none_or(|(at, _)| at != start) {
                        large = Some((start, self.holds(&file, start)?));
                    }
                    if large == Some((start, false)) {
                        continue;
                    }
                    let whole = self.encoding == Encoding::Zstd && large != Some((start, true));
                    let mut frame = if whole { sealed_at.map(|end| start..end) } else { None };
                    if !unfinished.is_empty()
                        && let Some(end) = memchr(b'\n', bytes)
                    {
                        unfinished.extend(&bytes[..=end]);
                        tell!(Salvaged::Lines { bytes: &std::mem::take(&mut unfinished), frame: None });
                        bytes = &bytes[end + 1..];
                        frame = None;
                    }
                    let lines_end = match memrchr(b'\n', bytes) {
                        Some(at) => at + 1,
                        None => 0,
                    };
                    let (bytes, rest) = bytes.split_at(lines_end);
                    tell!(Salvaged::Lines { bytes, frame: if rest.is_empty() { frame } else { None } });
                    if !rest.is_empty() {
                        tell!(Salvaged::Split(start));
                        unfinished.extend(rest);
                    }
                    if unfinished.len() > LONGEST_ROW {
                        return Err(io::ErrorKind::FileTooLarge.into());
                    }
                }
                Piece::Broken(range) => {
                    // What follows the break cannot be the rest of a row that began before it.
                    unfinished.clear();
                    tell!(Salvaged::Broken(range));
                }
                Piece::TooLarge => return Err(io::ErrorKind::FileTooLarge.into()),
                Piece::Torn(_) => {}
            }
            meter.progress.reached(meter.pass * size + pieces.position(), meter.passes * size)?;
        }
        if !unfinished.is_empty() {
            unfinished.push(b'\n');
            tell!(Salvaged::Lines { bytes: &unfinished, frame: None });
        }
        Ok(())
    }

    /// Reads a frame ahead. The rows of a torn last frame count, as they do for DSH.
    fn holds(&self, file: &File, start: u64) -> io::Result<bool> {
        let mut reader = Reader::default();
        let mut pieces = reader.read(file, self.encoding, start..self.stamp.size);
        loop {
            match pieces.next_piece()? {
                Some(Piece::Rows { sealed_at: None, .. }) => {}
                Some(Piece::Broken(_)) => return Ok(false),
                Some(Piece::TooLarge) => return Err(io::ErrorKind::FileTooLarge.into()),
                _ => return Ok(true),
            }
        }
    }

    pub fn is_zeroed(&self, range: &Range<u64>) -> io::Result<bool> {
        let mut file = self.file()?;
        file.seek(SeekFrom::Start(range.start))?;
        for byte in BufReader::new(file.take(range.end - range.start)).bytes() {
            if !matches!(byte, Ok(0)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn first_line(&self) -> io::Result<Vec<u8>> {
        let mut first = Vec::new();
        self.walk(Meter { progress: &Progress::default(), pass: 0, passes: 1 }, |found| {
            if let Salvaged::Lines { bytes, .. } = found {
                first.extend(frames::lines(bytes).next().unwrap_or_default());
            }
            Ok(ControlFlow::Break(()))
        })?;
        Ok(first)
    }
}

/// zstd passes over skippable frames, which DSH refuses.
fn has_magic_at(file: &File, at: u64) -> io::Result<bool> {
    let mut start = [0; 4];
    file.read_at(&mut start, at)?;
    Ok(start == MAGIC)
}

/// The row of a line. Where a torn write or zeros ran into a whole row, that row.
pub fn row_in(line: &[u8]) -> Option<Row<'_>> {
    const MOST_TRIES: usize = 8;
    const LONGEST_ENVELOPE: usize = 120;
    if let Some(row) = Row::parse(line) {
        return Some(row);
    }
    let mut tries = 0;
    for at in memmem::find_iter(line, br#"{"type":""#) {
        let tail = &line[at..];
        let envelope = &tail[..tail.len().min(LONGEST_ENVELOPE)];
        if memmem::find(envelope, b"\",\"seq").is_none() {
            continue;
        }
        let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(tail).is_ok();
        if is_json && let Some(row) = Row::parse(tail) {
            return Some(row);
        }
        tries += 1;
        if tries == MOST_TRIES {
            break;
        }
    }
    None
}

/// The whole row at the end of a line that starts with a torn one.
pub fn row_behind(line: &[u8]) -> Option<Row<'_>> {
    row_in(line.get(1..)?)
}
