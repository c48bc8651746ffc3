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

struct Round {
    at: u64,
    input: Vec<u8>,
    shares: Vec<Share>,
}

impl Round {
    fn new() -> Self {
        let share = |_| Share {
            decoder: DCtx::create(),
            frames: Vec::new(),
            rows: Vec::with_capacity(DECODED_SHARE),
            ends: Vec::new(),
        };
        Self { at: 0, input: vec![0; SHARE * SHARES], shares: (0..SHARES).map(share).collect() }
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
        self.shares.par_iter_mut().with_max_len(1).for_each(|Share { decoder, frames, rows, ends }| {
            rows.clear();
            let decode = |frame: &Range<usize>| {
                let mut room = Cursor::new(&mut *rows);
                room.set_position(room.get_ref().len() as u64);
                decoder.decompress(&mut room, &input[frame.clone()]).ok().map(|_| rows.len())
            };
            *ends = frames.iter().map_while(decode).collect();
        });
        Ok(())
    }

    /// The rows of each frame and its end in the file, up to the first frame that was not decoded.
    fn frames(&self) -> impl Iterator<Item = (&[u8], u64)> {
        let frames = self.shares.iter().flat_map(|share| {
            share.frames.iter().enumerate().map(|(index, frame)| {
                let rows = index.checked_sub(1).map_or(Some(&0), |before| share.ends.get(before))?;
                Some((&share.rows[*rows..*share.ends.get(index)?], self.at + frame.end as u64))
            })
        });
        frames.map_while(|frame| frame)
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
    while let Some((_, end)) = current.frames().last() {
        let rows: Vec<_> = current.frames().map(|(rows, _)| rows).collect();
        // A log that packs this well would spend each round on frames that then do not fit.
        let is_wasteful = current.shares.iter().any(|share| share.ends.len() < share.frames.len());
        let ((), decoded) = rayon::join(
            || rows.into_iter().for_each(&mut *fold),
            || next.decode(file, end..if is_wasteful { end } else { range.end }),
        );
        decoded?;
        std::mem::swap(&mut current, &mut next);
    }
    Ok(current.at)
}
