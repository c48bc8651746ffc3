//! Reads a DSH log's transcript: all of it, or a page from either end without the rest.

use std::{fs::File, io, ops::ControlFlow, path::Path};

use super::{
    entries, layout,
    row::{Row, Type},
};
use crate::{
    platform,
    session::{Entry, Prompt, Role},
    store::{
        frames::{self, Encoding, Piece, Reader},
        pass,
        transcript::{Page, Place, Progress, Transcript},
    },
};

pub struct DshTranscript {
    file: File,
    size: u64,
    encoding: Encoding,
    reader: Reader,
    /// Prompts that were removed from the inbox, by the seq of that row, which does not quote them.
    pub undelivered: Vec<(u64, Prompt)>,
}

impl DshTranscript {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, metadata) = platform::open_regular(path)?;
        let name = path.file_name().and_then(|name| name.to_str());
        let named = name.and_then(layout::parse_log_name).map_or(Encoding::Zstd, |name| name.1);
        let encoding = pass::sniff(&file, named)?;
        Ok(Self { file, size: metadata.len(), encoding, reader: Reader::default(), undelivered: Vec::new() })
    }

    /// Visits each row from the frame at `start` on, with its place. Broken frames are passed over.
    pub fn each_row(
        &mut self,
        start: u64,
        progress: &Progress,
        mut visit: impl FnMut(Place, &Row<'_>) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let mut pieces = self.reader.read(&self.file, self.encoding, start..self.size);
        let mut place = Place::default();
        while let Some(piece) = pieces.next_piece()? {
            let Piece::Rows { start: offset, bytes, .. } = piece else { continue };
            if offset != place.offset {
                place = Place { offset, row: 0 };
            }
            for line in frames::lines(bytes) {
                if Row::parse(line).is_some_and(|row| visit(place, &row).is_break()) {
                    return Ok(());
                }
                match self.encoding {
                    Encoding::Zstd => place.row += 1,
                    Encoding::Plain => place.offset += line.len() as u64 + 1,
                }
            }
            progress.reached(pieces.position() - start, self.size - start)?;
        }
        Ok(())
    }
}

impl Transcript for DshTranscript {
    fn each_entry(
        &mut self,
        from: Place,
        progress: &Progress,
        visit: &mut dyn FnMut(Place, Entry) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let undelivered = self.undelivered.clone();
        self.each_row(from.offset, progress, |place, row| {
            if place < from {
                return ControlFlow::Continue(());
            }
            let mut wanted = entries(row);
            for (seq, prompt) in &undelivered {
                if *seq == row.seq {
                    wanted.push(Entry::new(Role::Undelivered, Some(row.time), prompt.text.clone()));
                }
            }
            wanted.into_iter().try_for_each(|entry| visit(place, entry))
        })
    }

    fn each_message(
        &mut self,
        progress: &Progress,
        visit: &mut dyn FnMut(Entry) -> ControlFlow<()>,
    ) -> io::Result<()> {
        self.each_row(0, progress, |_, row| match row.r#type {
            Type::UserMessage | Type::AssistantMessage => {
                entries(row).into_iter().filter(Entry::is_message).try_for_each(&mut *visit)
            }
            _ => ControlFlow::Continue(()),
        })
    }

    /// Looks ever further back for a frame to start from, so the cost is the page's, not the log's.
    fn page_before(&mut self, before: Place, progress: &Progress) -> io::Result<Page> {
        let end = before.offset.min(self.size);
        let mut reach = 64 << 10;
        loop {
            let window = end.saturating_sub(reach)..end;
            reach = reach.saturating_mul(8);
            let Some(offset) = self.reader.next_start(&self.file, self.encoding, window)? else { continue };
            let page = Page::last_between(self, Place { offset, row: 0 }, before, progress)?;
            if offset == 0 || page.is_worth_showing() {
                return Ok(page);
            }
        }
    }
}
