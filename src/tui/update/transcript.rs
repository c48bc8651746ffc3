//! The transcript screen.

use std::sync::Arc;

use super::moved;
use crate::{
    Result,
    store::transcript::{Page, Progress},
    tui::{
        keymap::Action,
        layout::Layout,
        model::{App, Effect, Reader, Screen, Side},
        view,
    },
};

impl App {
    pub(super) fn open_transcript(&mut self) {
        if let Some(session) = self.current().cloned() {
            let review = match std::mem::replace(&mut self.screen, Screen::List) {
                Screen::Review(review) => Some(review),
                _ => None,
            };
            self.screen = Screen::Transcript(Box::new(Reader::new(session, review)));
            self.read(Side::End);
        }
    }

    fn read(&mut self, side: Side) {
        let Screen::Transcript(reader) = &mut self.screen else { return };
        let progress = Arc::<Progress>::default();
        reader.loading.replace((side, progress.clone())).inspect(|(_, earlier)| earlier.cancel());
        self.effects.push(Effect::ReadPage(Box::new(reader.session.clone()), side, progress));
    }

    fn text_area(&self) -> ratatui::layout::Rect {
        view::inside(Layout::of(self).body)
    }

    pub(super) fn toggle_whole_output(&mut self) {
        if let Screen::Transcript(reader) = &mut self.screen {
            reader.whole_output ^= true;
            self.lay_out_transcript();
        }
    }

    pub(super) fn move_in_transcript(&mut self, action: Action) {
        let height = usize::from(self.text_area().height);
        let Screen::Transcript(reader) = &mut self.screen else { return };
        let last_top = reader.lines.len().saturating_sub(height);
        match action {
            Action::Top if !reader.window.at_start => {
                reader.follows = false;
                self.read(Side::Start);
            }
            Action::Bottom if !reader.window.at_end => {
                reader.follows = true;
                self.read(Side::End);
            }
            _ => {
                reader.top = moved(action, reader.top, height, last_top + 1).unwrap_or(reader.top);
                reader.follows = reader.top == last_top && reader.window.at_end;
            }
        }
    }

    pub(super) fn on_page(&mut self, id: &str, side: Side, page: Result<Page>) {
        let Screen::Transcript(reader) = &mut self.screen else { return };
        if reader.session.id == id && reader.loading.take_if(|(wanted, _)| *wanted == side).is_some() {
            match page {
                Ok(page) => reader.take(side, page),
                Err(fault) => reader.fault = Some(fault),
            }
            self.lay_out_transcript();
            self.follow_transcript();
        }
    }

    pub(super) fn lay_out_transcript(&mut self) {
        let width = self.text_area().width.into();
        if let Screen::Transcript(reader) = &mut self.screen {
            let output_lines = if reader.whole_output { usize::MAX } else { 6 };
            let source = reader.session.source;
            reader.lay_out(|entry| view::entry::lines(entry, source, width, output_lines, &self.theme));
        }
    }

    pub(super) fn settle_transcript(&mut self) {
        let height = self.text_area().height.into();
        if let Screen::Transcript(reader) = &mut self.screen
            && let Some(side) = reader.settle(height)
        {
            self.read(side);
        }
    }

    /// Keeps up with a log that grows, or that a repair or a migration replaces.
    pub(super) fn follow_transcript(&mut self) {
        let Screen::Transcript(reader) = &self.screen else { return };
        if reader.loading.is_some() {
            return;
        }
        let Some(now) = self.session(&reader.session.id).cloned() else {
            return;
        };
        let Screen::Transcript(reader) = &mut self.screen else { return };
        let before = std::mem::replace(&mut reader.session, now);
        let now = &reader.session;
        let is_replaced = now.path != before.path || now.bytes < before.bytes || now.damage != before.damage;
        if is_replaced || (now.bytes != before.bytes && reader.window.entries.is_empty()) {
            reader.follows = true;
            reader.fault = None;
            self.read(Side::End);
        } else if now.bytes != before.bytes {
            reader.window.at_end = false;
        }
    }
}
