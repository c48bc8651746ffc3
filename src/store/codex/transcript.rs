//! Reads a Codex session's transcript across the files that it lies in, less its undone turns.

use std::{
    collections::HashMap,
    io,
    ops::{ControlFlow, Range},
    path::Path,
};

use super::{
    data::RolledBack,
    entries::Entries,
    header::Header,
    layout::{self, Chain, Rollout},
    row::{self, Echoes, Row, Type},
};
use crate::{
    platform,
    session::Entry,
    store::{
        frames::{self, Encoding, Piece, Reader},
        pass,
        transcript::{Page, Place, Progress, Transcript},
    },
};

/// Reading starts this far before the place asked for, to meet the calls that are open there.
const RUN_UP: u64 = 256 << 10;

/// A place's offset counts through the files one after another. In a packed file, which can be
/// read only from its start, places differ by row alone.
pub struct CodexTranscript {
    /// Oldest first.
    parts: Vec<Part>,
    reader: Reader,
    /// The undone turns, as far back as they have been looked for.
    undone: Option<(u64, Vec<Range<Place>>)>,
}

struct Part {
    rollout: Rollout,
    header: Header,
    offsets: Range<u64>,
    /// The rows from this ordinal on belong to another history.
    end: u64,
}

impl Part {
    fn open(mut rollout: Rollout, reader: &mut Reader) -> io::Result<Self> {
        let (file, metadata) = platform::open_regular(&rollout.path)?;
        rollout.encoding = pass::sniff(&file, rollout.encoding)?;
        let mut part = Self { rollout, header: Header::default(), offsets: 0..metadata.len(), end: u64::MAX };
        let mut header = None;
        let _ = part.each_row(reader, 0, &|_| Ok(()), &mut |_, row| {
            match row.r#type {
                Type::Other => return ControlFlow::Continue(()),
                Type::Meta => header = Header::read(row),
                _ => {}
            }
            ControlFlow::Break(())
        })?;
        part.header = header.unwrap_or_default();
        Ok(part)
    }

    fn is_packed(&self) -> bool {
        self.rollout.encoding == Encoding::Zstd
    }

    /// Visits the rows that start at or after an offset.
    fn each_row(
        &self,
        reader: &mut Reader,
        from: u64,
        reached: &dyn Fn(u64) -> io::Result<()>,
        visit: &mut dyn FnMut(Place, &Row<'_>) -> ControlFlow<()>,
    ) -> io::Result<ControlFlow<()>> {
        let file = platform::open_regular(&self.rollout.path)?.0;
        let first = self.offsets.start;
        let encoding = self.rollout.encoding;
        let size = self.offsets.end - first;
        let skipped = if self.is_packed() { 0 } else { from.saturating_sub(first) };
        let start = reader.next_start(&file, encoding, skipped..size)?.unwrap_or(size);
        let mut pieces = reader.read(&file, encoding, start..size);
        let mut next = Place { offset: first + start, row: 0 };
        let mut echoes = Echoes::default();
        while let Some(piece) = pieces.next_piece()? {
            let bytes = match piece {
                Piece::Rows { bytes, .. } => bytes,
                Piece::Torn(at) if !self.is_packed() => &row::unended(&file, at..size).unwrap_or_default(),
                _ => continue,
            };
            for line in frames::lines(bytes) {
                let place = next;
                next = if self.is_packed() {
                    place.next()
                } else {
                    Place { offset: place.offset + line.len() as u64 + 1, row: 0 }
                };
                let Some(row) = Row::parse(row::trim(line)) else { continue };
                if echoes.is_echo(&row) || self.header.disowns(&row) {
                    continue;
                }
                if row.ordinal.is_some_and(|ordinal| ordinal >= self.end) {
                    return Ok(ControlFlow::Continue(()));
                }
                if visit(place, &row).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            reached(first + pieces.position())?;
        }
        Ok(ControlFlow::Continue(()))
    }
}

impl CodexTranscript {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut reader = Reader::default();
        let rollout = Rollout::at(path.to_owned()).ok_or(io::ErrorKind::InvalidFilename)?;
        let newest = Part::open(rollout, &mut reader)?;
        let mut others = match newest.rollout.home() {
            Some(home) if newest.header.base.is_some() => layout::discover(home).0,
            _ => Vec::new(),
        };
        others.sort_by(|a, b| a.precedence().cmp(&b.precedence()));
        let mut others: HashMap<_, _> = others.into_iter().map(|it| (it.id.clone(), it)).collect();
        let chain = Chain::behind(&newest.rollout.id, newest.header.base.clone(), |id| {
            let part = Part::open(others.remove(id)?, &mut reader).ok()?;
            let base = part.header.base.clone();
            Some((part, base))
        });
        let mut parts = Vec::with_capacity(chain.links.len() + 1);
        for (part, end) in chain.links.into_iter().rev() {
            parts.push(Part { end, ..part });
        }
        parts.push(newest);
        let mut offset = 0;
        for part in &mut parts {
            part.offsets = offset..offset + part.offsets.end;
            offset = part.offsets.end;
        }
        Ok(Self { parts, reader, undone: None })
    }

    fn size(&self) -> u64 {
        self.parts.last().map_or(0, |part| part.offsets.end)
    }

    /// `wanted` chooses among the files.
    fn each_row(
        &mut self,
        from: u64,
        wanted: fn(&Part) -> bool,
        progress: &Progress,
        visit: &mut dyn FnMut(Place, &Row<'_>) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let total = self.size().saturating_sub(from);
        let reached = |offset: u64| progress.reached(offset.saturating_sub(from), total);
        for part in &self.parts {
            if part.offsets.end <= from || !wanted(part) {
                continue;
            }
            if part.each_row(&mut self.reader, from, &reached, visit)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// An undo is logged after what it undoes, so only what follows an offset need be read.
    /// A paginated history starts a new file instead.
    fn undone_from(&mut self, from: u64, progress: &Progress) -> io::Result<Vec<Range<Place>>> {
        if let Some((known_from, undone)) = &self.undone
            && *known_from <= from
        {
            return Ok(undone.clone());
        }
        let mut messages = Vec::new();
        let mut undone = Vec::<Range<Place>>::new();
        self.each_row(from, |part| !part.header.paginated, progress, &mut |place, row| {
            if matches!(row.r#type, Type::Prompt | Type::AgentReport) {
                messages.push(place);
            } else if row.r#type == Type::RolledBack
                && let Some(RolledBack { num_turns: count @ 1.. }) = row.read()
            {
                let start = match messages.len().checked_sub(count) {
                    Some(kept) => messages[kept],
                    None => Place::default(),
                };
                messages.truncate(messages.len().saturating_sub(count));
                undone.truncate(undone.partition_point(|earlier| earlier.start < start));
                undone.push(start..place);
            }
            ControlFlow::Continue(())
        })?;
        self.undone = Some((from, undone.clone()));
        Ok(undone)
    }
}

impl Transcript for CodexTranscript {
    fn each_entry(
        &mut self,
        from: Place,
        progress: &Progress,
        visit: &mut dyn FnMut(Place, Entry) -> ControlFlow<()>,
    ) -> io::Result<()> {
        let start = from.offset.saturating_sub(RUN_UP);
        let undone = self.undone_from(start, progress)?;
        let mut entries = Entries::default();
        self.each_row(start, |_| true, progress, &mut |place, row| {
            if is_undone(&undone, place) {
                return ControlFlow::Continue(());
            }
            // Earlier rows are read too, since a later entry may depend on them.
            let found = entries.of(row);
            if place < from {
                return ControlFlow::Continue(());
            }
            for entry in found {
                visit(place, entry)?;
            }
            ControlFlow::Continue(())
        })
    }

    fn page_before(&mut self, before: Place, progress: &Progress) -> io::Result<Page> {
        let mut reach = RUN_UP;
        loop {
            let mut offset = before.offset.min(self.size()).saturating_sub(reach);
            let packed = self.parts.iter().find(|part| part.is_packed() && part.offsets.contains(&offset));
            if let Some(part) = packed {
                offset = part.offsets.start;
            }
            let page = Page::last_between(self, Place { offset, row: 0 }, before, progress)?;
            if offset == 0 || page.is_worth_showing() {
                return Ok(page);
            }
            reach = reach.saturating_mul(8);
        }
    }
}

fn is_undone(undone: &[Range<Place>], place: Place) -> bool {
    let next = undone.partition_point(|range| range.end <= place);
    let Some(range) = undone.get(next) else { return false };
    range.contains(&place)
}
