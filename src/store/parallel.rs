//! Decodes a large log's small frames on every core, while one thread folds them in order.
//!
//! It stops at the first frame that is large, torn or broken, and leaves that to the plain reader.

use std::{fs::File, io, io::Cursor, ops::Range, os::unix::fs::FileExt};

use rayon::prelude::*;
use zstd::zstd_safe::{self, DCtx};

/// Smaller logs are read a file to a thread, which is faster still when there are many.
const WORTH_IT: u64 = 16 << 20;
const SHARE: usize = 64 << 10;
const SHARES: usize = 16;
/// Reserved, and touched only as far as it is used.
const DECODED_SHARE: usize = 1 << 20;

/// A run of frames that one thread decodes.
struct Share {
    decoder: DCtx<'static>,
    frames: Vec<Range<usize>>,
    rows: Vec<u8>,
    /// Where each frame that was decoded ends in `rows`.
    ends: Vec<usize>,
}

impl Share {
    fn new() -> Self {
        Self {
            decoder: DCtx::create(),
            frames: Vec::new(),
            rows: Vec::with_capacity(DECODED_SHARE),
            ends: Vec::new(),
        }
    }

    /// Decodes its frames, up to the first that is broken or does not fit.
    fn decode(&mut self, input: &[u8]) {
        self.rows.clear();
        self.ends.clear();
        for frame in &self.frames {
            let filled = self.rows.len() as u64;
            let mut room = Cursor::new(&mut self.rows);
            room.set_position(filled);
            if self.decoder.decompress(&mut room, &input[frame.clone()]).is_err() {
                break;
            }
            self.ends.push(self.rows.len());
        }
    }

    fn stopped_early(&self) -> bool {
        self.ends.len() < self.frames.len()
    }
}

struct Round {
    at: u64,
    input: Vec<u8>,
    shares: Vec<Share>,
}

impl Round {
    fn new() -> Self {
        let shares = (0..SHARES).map(|_| Share::new()).collect();
        Self { at: 0, input: vec![0; SHARE * SHARES], shares }
    }

    fn decode(&mut self, file: &File, range: Range<u64>) -> io::Result<()> {
        let wanted = (range.end - range.start).min(self.input.len() as u64) as usize;
        let read = file.read_at(&mut self.input[..wanted], range.start)?;
        let input = &self.input[..read];
        let mut start = 0;
        self.at = range.start;
        for share in &mut self.shares {
            share.frames.clear();
        }
        while let Ok(length) = zstd_safe::find_frame_compressed_size(&input[start..]) {
            self.shares[start / SHARE].frames.push(start..start + length);
            start += length;
        }
        self.shares.par_iter_mut().with_max_len(1).for_each(|share| share.decode(input));
        Ok(())
    }

    /// The rows of each frame up to the first that was not decoded, and where in the file they end.
    fn frames(&self) -> (Vec<&[u8]>, u64) {
        let mut rows = Vec::new();
        let mut end = self.at;
        for share in &self.shares {
            let mut rows_start = 0;
            for (frame, &rows_end) in share.frames.iter().zip(&share.ends) {
                rows.push(&share.rows[rows_start..rows_end]);
                rows_start = rows_end;
                end = self.at + frame.end as u64;
            }
            if share.stopped_early() {
                break;
            }
        }
        (rows, end)
    }
}

/// Gives each sound frame's rows to `fold`, in order, and returns where it stopped.
pub fn fold_frames(file: &File, range: Range<u64>, fold: &mut (impl FnMut(&[u8]) + Send)) -> io::Result<u64> {
    if range.end.saturating_sub(range.start) < WORTH_IT {
        return Ok(range.start);
    }
    let mut current = Round::new();
    let mut next = Round::new();
    current.decode(file, range.clone())?;
    loop {
        let (rows, end) = current.frames();
        if rows.is_empty() {
            return Ok(current.at);
        }
        // A log that packs this well would spend each round on frames that then do not fit.
        let is_wasteful = current.shares.iter().any(Share::stopped_early);
        let rest = if is_wasteful { end..end } else { end..range.end };
        let ((), decoded) = rayon::join(|| rows.into_iter().for_each(&mut *fold), || next.decode(file, rest));
        decoded?;
        std::mem::swap(&mut current, &mut next);
    }
}
