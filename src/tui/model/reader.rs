//! A window on a transcript, which moves through it without ever holding it all.

use std::sync::Arc;

use ratatui::text::Line;

use super::{Review, Side};
use crate::{
    Error,
    session::{Entry, Session},
    store::transcript::{Page, Place, Progress},
};

const MOST_ENTRIES: usize = 600;

pub struct Reader {
    pub session: Session,
    pub window: Page,
    /// The window's entries, wrapped for the screen, each line with its entry's place.
    pub lines: Vec<(Place, Line<'static>)>,
    pub top: usize,
    /// The view is at the end, and stays there as the log grows.
    pub follows: bool,
    pub whole_output: bool,
    pub loading: Option<(Side, Arc<Progress>)>,
    pub fault: Option<Error>,
    /// The review that it was opened from, and goes back to.
    pub review: Option<Box<Review>>,
}

impl Drop for Reader {
    fn drop(&mut self) {
        if let Some((_, progress)) = &self.loading {
            progress.cancel();
        }
    }
}

impl Reader {
    pub fn new(session: Session, review: Option<Box<Review>>) -> Self {
        let window = Page::default();
        let lines = Vec::new();
        Self {
            session,
            window,
            lines,
            top: 0,
            follows: true,
            whole_output: false,
            loading: None,
            fault: None,
            review,
        }
    }

    pub fn take(&mut self, side: Side, mut page: Page) {
        let window = &mut self.window;
        match side {
            Side::Start | Side::End => (*window, self.lines, self.top) = (page, Vec::new(), 0),
            Side::Before(_) => {
                page.entries.append(&mut window.entries);
                window.entries = page.entries;
                window.at_start = page.at_start;
                while window.entries.len() > MOST_ENTRIES {
                    window.drop_last_row();
                }
            }
            Side::From(_) => {
                window.entries.append(&mut page.entries);
                window.at_end = page.at_end;
                while window.entries.len() > MOST_ENTRIES {
                    window.drop_first_row();
                }
            }
        }
    }

    /// Wraps the entries anew, and keeps the line that was on top where it is.
    pub fn lay_out(&mut self, render: impl Fn(&Entry) -> Vec<Line<'static>>) {
        let first_of = |lines: &[(Place, Line<'_>)], place| lines.partition_point(|line| line.0 < place);
        let anchor =
            self.lines.get(self.top).map(|(place, _)| (*place, self.top - first_of(&self.lines, *place)));
        let entries = self.window.entries.iter();
        self.lines =
            entries.flat_map(|(place, entry)| render(entry).into_iter().map(|line| (*place, line))).collect();
        self.top = anchor.map_or(0, |(place, into)| first_of(&self.lines, place) + into);
    }

    /// Keeps the view inside the window, and names the page that it is about to need.
    pub fn settle(&mut self, height: usize) -> Option<Side> {
        let last_top = self.lines.len().saturating_sub(height);
        self.top = if self.follows { last_top } else { self.top.min(last_top) };
        let first = self.window.entries.front()?.0;
        let last = self.window.entries.back()?.0;
        match self.window {
            _ if self.loading.is_some() || self.fault.is_some() => None,
            Page { at_end: false, .. } if last_top - self.top < height => Some(Side::From(last.next())),
            Page { at_start: false, .. } if self.top < height => Some(Side::Before(first)),
            _ => None,
        }
    }
}
