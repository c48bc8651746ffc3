//! Turns a log file into runs of whole rows, and says where its bytes are broken or torn.
//!
//! Memory is bounded by the longest row, whatever the size of the file or of a frame.

use std::{cell::Cell, fs::File, io, ops::Range, os::unix::fs::FileExt};

use memchr::{memchr, memchr_iter, memmem, memrchr};
use serde::{Deserialize, Serialize};
use zstd::zstd_safe::{self, DCtx, InBuffer, OutBuffer, ResetDirective};

pub const LONGEST_ROW: usize = 128 << 20;
/// Real logs decode to 3 to 10 times their size. Past this, the file is a bomb.
pub const GREATEST_EXPANSION: u64 = 1000;
pub const MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];

const READ_SIZE: usize = 256 << 10;
const DECODE_SIZE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Encoding {
    Zstd,
    Plain,
}

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    /// Newline-ended rows. Only the last piece of a frame can end mid-row, and that is a fault.
    Rows {
        /// Where their frame starts; in a plain file, where they do.
        start: u64,
        bytes: &'a [u8],
        /// Where the frame ends, once its checksum has passed. Until a piece says so, the rows
        /// of a large or torn frame are provisional: `Broken` takes them back.
        sealed_at: Option<u64>,
    },
    /// Bytes that are no sound frame. Reading goes on behind them.
    Broken(Range<u64>),
    /// The file ends inside the frame or plain row that starts here.
    Torn(u64),
    /// A row or the whole log is past a limit. Reading stops.
    TooLarge,
}

/// The rows in a piece, without their newlines.
pub fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr_iter(b'\n', bytes).map(move |end| &bytes[std::mem::replace(&mut start, end + 1)..end])
}

/// Making a decoder costs more than reading a short log, so each thread passes its last one on.
#[derive(Default)]
pub struct Reader(Option<Buffers>);

thread_local! {
    static SPARE: Cell<Option<Buffers>> = const { Cell::new(None) };
}

struct Buffers {
    decoder: DCtx<'static>,
    input: Vec<u8>,
    output: Vec<u8>,
}

impl Default for Buffers {
    fn default() -> Self {
        Self { decoder: DCtx::create(), input: vec![0; READ_SIZE], output: Vec::new() }
    }
}

impl Buffers {
    fn release_long_row(&mut self) {
        self.output.clear();
        self.output.shrink_to(DECODE_SIZE);
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        if let Some(mut buffers) = self.0.take() {
            buffers.release_long_row();
            SPARE.set(Some(buffers));
        }
    }
}

impl Reader {
    /// Reads `range`, which starts at a frame or a plain row.
    pub fn read<'a>(&'a mut self, file: &'a File, encoding: Encoding, range: Range<u64>) -> Pieces<'a> {
        let buffers = self.0.get_or_insert_with(|| SPARE.take().unwrap_or_default());
        buffers.release_long_row();
        buffers.output.reserve(DECODE_SIZE);
        let size = range.end.saturating_sub(range.start);
        Pieces {
            buffers,
            file,
            encoding,
            at: range.start,
            end: range.end.max(range.start),
            buffered: 0..0,
            open_frame: None,
            handed_out: 0,
            allowance: size.saturating_mul(GREATEST_EXPANSION).saturating_add(2 * LONGEST_ROW as u64),
        }
    }

    /// The first place in `range` where a sound frame or a plain row starts.
    pub fn next_start(
        &mut self,
        file: &File,
        encoding: Encoding,
        range: Range<u64>,
    ) -> io::Result<Option<u64>> {
        let Some(before) = range.start.checked_sub(1) else { return Ok(Some(0)) };
        let mut pieces = self.read(file, encoding, before..range.end);
        match encoding {
            Encoding::Zstd => pieces.next_sound_frame(range.start),
            Encoding::Plain => {
                Ok(pieces.search(before, b"\n")?.map(|at| at + 1).filter(|at| *at < range.end))
            }
        }
    }
}

pub struct Pieces<'a> {
    buffers: &'a mut Buffers,
    file: &'a File,
    encoding: Encoding,
    /// The file offset of the next byte to use.
    at: u64,
    end: u64,
    /// The part of the input buffer that holds the bytes from `at` on.
    buffered: Range<usize>,
    /// The start of a frame that is being streamed.
    open_frame: Option<u64>,
    /// How much of the output buffer the last piece showed.
    handed_out: usize,
    allowance: u64,
}

enum Step {
    /// The output buffer is full, or the input has run out with rows still to show.
    More,
    Sealed,
    Cut,
    Corrupt,
}

impl Pieces<'_> {
    /// How far reading has come, for progress.
    pub fn position(&self) -> u64 {
        self.at
    }

    pub fn next_piece(&mut self) -> io::Result<Option<Piece<'_>>> {
        self.buffers.output.drain(..std::mem::take(&mut self.handed_out));
        match self.encoding {
            Encoding::Zstd => self.next_decoded(),
            Encoding::Plain => self.next_plain(),
        }
    }

    fn next_plain(&mut self) -> io::Result<Option<Piece<'_>>> {
        let start = self.at;
        loop {
            self.fill()?;
            let unread = self.buffered.clone();
            let bytes = &self.buffers.input[unread.clone()];
            let spanning = !self.buffers.output.is_empty();
            let newline = if spanning { memchr(b'\n', bytes) } else { memrchr(b'\n', bytes) };
            let used = unread.start..newline.map_or(unread.end, |at| unread.start + at + 1);
            self.consume(used.len());
            if used.is_empty() {
                self.buffers.output.clear();
                return Ok(spanning.then_some(Piece::Torn(start)));
            }
            let sealed_at = Some(self.at);
            if newline.is_some() && !spanning {
                return Ok(Some(Piece::Rows { start, bytes: &self.buffers.input[used], sealed_at }));
            }
            self.buffers.output.extend_from_slice(&self.buffers.input[used]);
            if self.buffers.output.len() > LONGEST_ROW {
                return Ok(Some(self.give_up()));
            }
            if newline.is_some() {
                self.handed_out = self.buffers.output.len();
                return Ok(Some(Piece::Rows { start, bytes: &self.buffers.output, sealed_at }));
            }
        }
    }

    fn next_decoded(&mut self) -> io::Result<Option<Piece<'_>>> {
        let start = self.open_frame.unwrap_or(self.at);
        if self.open_frame.is_none() {
            self.fill()?;
            if self.buffered.is_empty() {
                return Ok(None);
            }
            if self.decode_whole_frame() {
                return Ok(Some(self.rows(start, self.buffers.output.len(), true)));
            }
            self.begin_frame();
        }
        loop {
            let searched = self.buffers.output.len();
            let step = self.stream()?;
            let output = &self.buffers.output;
            let whole_rows = memrchr(b'\n', &output[searched..]).map(|at| searched + at + 1);
            match (step, whole_rows) {
                (Step::Sealed, _) => return Ok(Some(self.rows(start, output.len(), true))),
                (Step::More | Step::Cut, Some(length)) => return Ok(Some(self.rows(start, length, false))),
                (Step::More, None) if output.len() > LONGEST_ROW => return Ok(Some(self.give_up())),
                (Step::More, None) => self.buffers.output.reserve(DECODE_SIZE),
                (step @ (Step::Cut | Step::Corrupt), _) => {
                    // A damaged length can make a frame swallow the rest and pass for a torn tail.
                    let next = self.next_sound_frame(start + 1)?;
                    self.seek(next.unwrap_or(self.end));
                    return Ok(Some(match (step, next) {
                        (Step::Cut, None) => Piece::Torn(start),
                        _ => Piece::Broken(start..self.at),
                    }));
                }
            }
        }
    }

    /// The usual case, a small frame that is all in the buffer, needs no window and no copy.
    fn decode_whole_frame(&mut self) -> bool {
        let Buffers { decoder, input, output } = &mut *self.buffers;
        let bytes = &input[self.buffered.clone()];
        let Ok(length) = zstd_safe::find_frame_compressed_size(bytes) else { return false };
        let decoded = decoder.decompress(output, &bytes[..length]).is_ok();
        if decoded {
            self.consume(length);
        }
        decoded
    }

    fn begin_frame(&mut self) {
        self.open_frame = Some(self.at);
        self.buffers.output.clear();
        // Resetting only the session cannot fail.
        let _ = self.buffers.decoder.reset(ResetDirective::SessionOnly);
    }

    /// Decodes the open frame until something happens.
    fn stream(&mut self) -> io::Result<Step> {
        loop {
            self.fill()?;
            let Buffers { decoder, input, output } = &mut *self.buffers;
            let before = output.len();
            if before == output.capacity() {
                return Ok(Step::More);
            }
            let mut source = InBuffer::around(&input[self.buffered.clone()]);
            let result = decoder.decompress_stream(&mut OutBuffer::around_pos(output, before), &mut source);
            let used = source.pos();
            let grew = output.len() > before;
            self.consume(used);
            match result {
                Ok(0) => return Ok(Step::Sealed),
                Ok(_) if used == 0 && !grew => return Ok(Step::Cut),
                Ok(_) => {}
                Err(_) => return Ok(Step::Corrupt),
            }
        }
    }

    fn rows(&mut self, start: u64, length: usize, sealed: bool) -> Piece<'_> {
        let Some(allowance) = self.allowance.checked_sub(length as u64) else { return self.give_up() };
        self.allowance = allowance;
        self.handed_out = length;
        if sealed {
            self.open_frame = None;
        }
        Piece::Rows { start, bytes: &self.buffers.output[..length], sealed_at: sealed.then_some(self.at) }
    }

    fn give_up(&mut self) -> Piece<'static> {
        self.seek(self.end);
        Piece::TooLarge
    }

    /// The magic alone proves nothing, so a candidate counts only if it decodes to its end.
    fn next_sound_frame(&mut self, mut from: u64) -> io::Result<Option<u64>> {
        while let Some(candidate) = self.search(from, &MAGIC)? {
            self.begin_frame();
            loop {
                let step = self.stream()?;
                let work = self.buffers.output.len() as u64 + (self.at - candidate);
                let Some(allowance) = self.allowance.checked_sub(work) else { return Ok(None) };
                self.allowance = allowance;
                match step {
                    Step::More => self.buffers.output.clear(),
                    Step::Sealed => return Ok(Some(candidate)),
                    Step::Cut | Step::Corrupt => break,
                }
            }
            from = candidate + 1;
        }
        Ok(None)
    }

    /// Moves to the first `needle` at or after `from`.
    fn search(&mut self, from: u64, needle: &[u8]) -> io::Result<Option<u64>> {
        self.seek(from.min(self.end));
        loop {
            self.fill()?;
            let bytes = &self.buffers.input[self.buffered.clone()];
            if let Some(found) = memmem::find(bytes, needle) {
                self.consume(found);
                return Ok(Some(self.at));
            }
            if self.at + bytes.len() as u64 >= self.end {
                return Ok(None);
            }
            self.consume(bytes.len() + 1 - needle.len());
        }
    }

    fn seek(&mut self, to: u64) {
        let buffer_start = self.at - self.buffered.start as u64;
        let kept = to.checked_sub(buffer_start).filter(|index| *index <= self.buffered.end as u64);
        self.buffered = kept.map_or(0..0, |index| index as usize..self.buffered.end);
        self.at = to;
        self.open_frame = None;
        self.buffers.output.clear();
    }

    fn consume(&mut self, count: usize) {
        self.buffered.start += count;
        self.at += count as u64;
    }

    /// Tops the input up when it runs low. A file that shrank meanwhile just ends sooner.
    fn fill(&mut self) -> io::Result<()> {
        while self.buffered.len() < READ_SIZE / 8 {
            let from = self.at + self.buffered.len() as u64;
            if from >= self.end {
                break;
            }
            let input = &mut self.buffers.input;
            input.copy_within(self.buffered.clone(), 0);
            let kept = self.buffered.len();
            let wanted = (self.end - from).min((READ_SIZE - kept) as u64) as usize;
            let read = self.file.read_at(&mut input[kept..kept + wanted], from)?;
            self.buffered = 0..kept + read;
            if read == 0 {
                self.end = from;
            }
        }
        Ok(())
    }
}
