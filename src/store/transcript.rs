//! Reading any source's transcript a page at a time, in bounded memory.

use std::{
    collections::VecDeque,
    io,
    ops::ControlFlow,
    sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed},
};

use crate::session::{Entry, mask};

const PAGE_ENTRIES: usize = 200;
/// A page keeps this much of one entry. `show` prints all of it.
const LONGEST_ENTRY: usize = 16 << 10;

/// Where an entry lies. Places order as the transcript does, and one row's entries share theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub offset: u64,
    pub row: u64,
}

impl Place {
    pub const END: Self = Self { offset: u64::MAX, row: 0 };

    pub fn next(self) -> Self {
        Self { row: self.row + 1, ..self }
    }
}

/// Lets another thread watch a long read, and end it.
#[derive(Debug, Default)]
pub struct Progress {
    percent: AtomicU8,
    cancelled: AtomicBool,
}

impl Progress {
    pub fn percent(&self) -> u8 {
        self.percent.load(Relaxed)
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Fails once the read is cancelled.
    pub fn reached(&self, done: u64, total: u64) -> io::Result<()> {
        self.percent.store((done.saturating_mul(100) / total.max(1)).min(100) as u8, Relaxed);
        if self.is_cancelled() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    }
}

pub trait Transcript {
    /// Visits the entries from a place on, in order and whole.
    fn each_entry(
        &mut self,
        from: Place,
        progress: &Progress,
        visit: &mut dyn FnMut(Place, Entry) -> ControlFlow<()>,
    ) -> io::Result<()>;

    /// The entries just before a place. A source that can start mid-file should do better.
    fn page_before(&mut self, before: Place, progress: &Progress) -> io::Result<Page> {
        Page::last_between(self, Place::default(), before, progress)
    }

    fn page_from(&mut self, from: Place, progress: &Progress) -> io::Result<Page> {
        let mut page = Page { at_start: from == Place::default(), at_end: true, ..Page::default() };
        self.each_entry(from, progress, &mut |place, entry| {
            let same_row = page.entries.back().is_some_and(|last| last.0 == place);
            if page.entries.len() >= PAGE_ENTRIES && !same_row {
                page.at_end = false;
                return ControlFlow::Break(());
            }
            page.entries.push_back((place, shortened(entry)));
            ControlFlow::Continue(())
        })?;
        Ok(page)
    }

    /// Visits what the user and the model said. A source that can pass over the rest unread should.
    fn each_message(
        &mut self,
        progress: &Progress,
        visit: &mut dyn FnMut(Entry) -> ControlFlow<()>,
    ) -> io::Result<()> {
        self.each_entry(Place::default(), progress, &mut |_, entry| {
            if entry.is_message() { visit(entry) } else { ControlFlow::Continue(()) }
        })
    }

    /// Whether each of these lower-case phrases is in some message.
    fn mentions(&mut self, phrases: &[String], progress: &Progress) -> io::Result<bool> {
        let mut missing: Vec<&String> = phrases.iter().collect();
        self.each_message(progress, &mut |entry| {
            let text = entry.text.to_lowercase();
            missing.retain(|phrase| !text.contains(*phrase));
            if missing.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(missing.is_empty())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub entries: VecDeque<(Place, Entry)>,
    pub at_start: bool,
    pub at_end: bool,
}

impl Page {
    /// The last page's worth of the entries from one place up to another.
    pub fn last_between<T: Transcript + ?Sized>(
        transcript: &mut T,
        from: Place,
        before: Place,
        progress: &Progress,
    ) -> io::Result<Self> {
        let mut page = Self { at_start: from == Place::default(), at_end: true, ..Self::default() };
        transcript.each_entry(from, progress, &mut |place, entry| {
            if place >= before {
                page.at_end = false;
                return ControlFlow::Break(());
            }
            page.entries.push_back((place, shortened(entry)));
            while page.entries.len() > PAGE_ENTRIES && page.entries[0].0 != place {
                page.drop_first_row();
            }
            ControlFlow::Continue(())
        })?;
        Ok(page)
    }

    pub fn is_worth_showing(&self) -> bool {
        self.entries.len() >= PAGE_ENTRIES / 5
    }

    pub fn drop_first_row(&mut self) {
        let Some((first, _)) = self.entries.pop_front() else { return };
        while self.entries.front().is_some_and(|entry| entry.0 == first) {
            self.entries.pop_front();
        }
        self.at_start = false;
    }

    pub fn drop_last_row(&mut self) {
        let Some((last, _)) = self.entries.pop_back() else { return };
        while self.entries.back().is_some_and(|entry| entry.0 == last) {
            self.entries.pop_back();
        }
        self.at_end = false;
    }
}

fn shortened(mut entry: Entry) -> Entry {
    if entry.text.len() > LONGEST_ENTRY {
        let bytes = entry.text.len();
        // A call is shown as its gist, which needs its arguments whole.
        entry.text = match &entry.tool {
            Some(name) => crate::session::ToolCall::new(name, &entry.text).gist,
            None => {
                let masked = mask(&entry.text[..entry.text.floor_char_boundary(2 * LONGEST_ENTRY)]);
                let head = &masked[..masked.floor_char_boundary(LONGEST_ENTRY)];
                format!("{head}\n{}", say!("transcript.cut", bytes = bytes))
            }
        };
    }
    entry
}
