//! The editor for messages and prompts, which may have many lines.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Style;
use ratatui_textarea::{TextArea, WrapMode};

use crate::session::text;

pub struct Editor(pub Box<TextArea<'static>>);

impl Editor {
    pub fn new(value: &str) -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(Style::default());
        let mut editor = Self(Box::new(area));
        editor.paste(value);
        editor
    }

    pub fn value(&self) -> String {
        self.0.lines().join("\n")
    }

    /// Keeps lines and tabs, and drops whatever else a terminal would act on.
    pub fn paste(&mut self, pasted: &str) {
        let mut kept = pasted.replace("\r\n", "\n").replace('\r', "\n");
        kept.retain(|c| c == '\t' || !text::is_unsafe(c));
        self.0.insert_str(kept);
    }

    /// Enter by itself is the dialog's, and never comes here.
    pub fn press(&mut self, key: KeyEvent) {
        let is_line_feed = key.code == KeyCode::Char('j') && key.modifiers == KeyModifiers::CONTROL;
        if key.code == KeyCode::Enter || is_line_feed {
            self.0.insert_newline();
        } else {
            self.0.input(key);
        }
    }
}
