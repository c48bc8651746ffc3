//! Wraps styled text to a width in cells.

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use textwrap::{Options, WordSplitter};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::session::text;

/// `spans` are already safe to print. Their newlines are kept.
pub fn spans(spans: &[Span<'_>], width: usize) -> Vec<Line<'static>> {
    let whole: String = spans.iter().map(|span| &*span.content).collect();
    let options = Options::new(width.max(2)).word_splitter(WordSplitter::NoHyphenation);
    let mut searched = 0;
    let mut first = 0;
    let mut first_start = 0;
    let wrapped = textwrap::wrap(&whole, options);
    let mut lines = Vec::with_capacity(wrapped.len());
    for line in wrapped {
        let start = searched + whole[searched..].find(&*line).unwrap_or(0);
        searched = start + line.len();
        while first < spans.len() && first_start + spans[first].content.len() <= start {
            first_start += spans[first].content.len();
            first += 1;
        }
        let mut parts = Vec::new();
        let mut span_start = first_start;
        for span in &spans[first..] {
            if span_start >= searched {
                break;
            }
            let span_end = span_start + span.content.len();
            let part = &whole[span_start.max(start)..span_end.min(searched)];
            parts.push(Span::styled(part.to_owned(), span.style));
            span_start = span_end;
        }
        lines.push(Line::from(parts));
    }
    lines
}

/// Any text at all, made safe and given one style.
pub fn plain(text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    spans(&[Span::styled(text::safe(text), style)], width)
}

/// Puts a label before the first line, and as much space before the rest.
pub fn hanging(label: Span<'static>, mut lines: Vec<Line<'static>>) -> Vec<Line<'static>> {
    let space = " ".repeat(label.content.width());
    let Some((first, rest)) = lines.split_first_mut() else { return lines };
    first.spans.insert(0, label);
    for line in rest {
        line.spans.insert(0, Span::raw(space.clone()));
    }
    lines
}

pub fn bullet(mark: &str, text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    let label = Span::styled(format!("{mark} "), style);
    let lines = plain(text, style, width.saturating_sub(mark.width() + 1));
    hanging(label, lines)
}

/// As much of the end as fits on one line, behind an ellipsis.
pub fn tail(spans: &[Span<'_>], width: usize) -> Line<'static> {
    let mut used = 1;
    let mut kept = Vec::new();
    'spans: for span in spans.iter().rev() {
        for glyph in span.content.graphemes(true).rev() {
            let glyph = Span::styled(glyph.to_owned(), span.style);
            used += glyph.width();
            if used > width {
                break 'spans;
            }
            kept.push(glyph);
        }
    }
    kept.push(Span::raw("…"));
    kept.into_iter().rev().collect()
}
