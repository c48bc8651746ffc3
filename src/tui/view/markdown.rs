//! A reply's Markdown as styled lines. HTML in it stays text.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::{
    style::{Modifier, Style},
    text::{Line, Span},
};
use unicode_width::UnicodeWidthStr;

use super::wrap;
use crate::{session::text, tui::theme::Theme};

#[derive(Default)]
struct Writer {
    lines: Vec<Line<'static>>,
    /// The block being gathered.
    spans: Vec<Span<'static>>,
    styles: Vec<Style>,
    /// What stands before each line, by level: a bullet, a number or a quote's bar.
    margins: Vec<String>,
    numbers: Vec<Option<u64>>,
    width: usize,
}

pub fn lines(markdown: &str, base: Style, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut writer = Writer { styles: vec![base], width, ..Writer::default() };
    let mut links = Vec::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS) {
        match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => links.push(dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if let Some(url) = links.pop()
                    && !writer.has_just_shown(&url)
                {
                    writer.push(&format!(" ({url})"), theme.faint);
                }
            }
            Event::Start(tag) => writer.open(&tag, theme),
            Event::End(tag) => writer.close(tag),
            Event::Code(code) => writer.push(&code, theme.code),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                writer.push(&text, Style::new())
            }
            Event::SoftBreak | Event::HardBreak => writer.push("\n", Style::new()),
            Event::TaskListMarker(done) => writer.push(if done { "[x] " } else { "[ ] " }, Style::new()),
            Event::Rule => {
                writer.begin_block();
                writer.push(&"─".repeat(width.min(20)), theme.faint);
            }
            _ => {}
        }
    }
    writer.flush();
    writer.lines
}

impl Writer {
    fn has_just_shown(&self, url: &str) -> bool {
        self.spans.last().is_some_and(|span| span.content == url)
    }

    /// An entity such as `&#27;` can spell a control character, so text is made safe after parsing.
    fn push(&mut self, text: &str, extra: Style) {
        let mut style = Style::new();
        for open in &self.styles {
            style = style.patch(*open);
        }
        style = style.patch(extra);
        self.spans.push(Span::styled(text::printable(text).into_owned(), style));
    }

    fn begin_block(&mut self) {
        self.flush();
        if self.margins.is_empty() && !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
    }

    fn open(&mut self, tag: &Tag<'_>, theme: &Theme) {
        if !matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Item) {
            self.begin_block();
        }
        match tag {
            Tag::Emphasis => self.styles.push(Style::new().add_modifier(Modifier::ITALIC)),
            Tag::Strong => self.styles.push(Style::new().add_modifier(Modifier::BOLD)),
            Tag::Strikethrough => self.styles.push(Style::new().add_modifier(Modifier::CROSSED_OUT)),
            Tag::Heading { .. } => self.styles.push(theme.heading),
            Tag::CodeBlock(_) => self.styles.push(theme.code),
            Tag::BlockQuote(_) => self.margins.push("│ ".to_owned()),
            Tag::List(first) => self.numbers.push(*first),
            Tag::Item => {
                self.flush();
                let marker = self.next_marker();
                self.margins.push(marker);
            }
            _ => {}
        }
    }

    /// The bullet or number for a list's next item.
    fn next_marker(&mut self) -> String {
        let Some(Some(number)) = self.numbers.last_mut() else { return "• ".to_owned() };
        let marker = format!("{number}. ");
        *number += 1;
        marker
    }

    fn close(&mut self, tag: TagEnd) {
        if !matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough) {
            self.flush();
        }
        match tag {
            TagEnd::Emphasis
            | TagEnd::Strong
            | TagEnd::Strikethrough
            | TagEnd::Heading(_)
            | TagEnd::CodeBlock => drop(self.styles.pop()),
            TagEnd::BlockQuote(_) | TagEnd::Item => drop(self.margins.pop()),
            TagEnd::List(_) => drop(self.numbers.pop()),
            _ => {}
        }
    }

    fn flush(&mut self) {
        let mut spans = std::mem::take(&mut self.spans);
        let Some(last) = spans.last_mut() else { return };
        last.content = last.content.trim_end_matches('\n').to_owned().into();
        // However deep the nesting, the text keeps half the width.
        let deepest = self.margins.len().min(self.width / 8);
        let margins = &mut self.margins[..deepest];
        for mut line in wrap::spans(&spans, self.width.saturating_sub(margins.concat().width())) {
            line.spans.insert(0, Span::raw(margins.concat()));
            self.lines.push(line);
            for margin in margins.iter_mut() {
                if margin != "│ " {
                    *margin = " ".repeat(margin.width());
                }
            }
        }
    }
}
