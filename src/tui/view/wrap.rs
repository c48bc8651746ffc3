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
    let styled = |line: std::borrow::Cow<'_, str>| {
        let start = searched + whole[searched..].find(&*line).unwrap_or(0);
        searched = start + line.len();
        while first < spans.len() && first_start + spans[first].content.len() <= start {
            first_start += spans[first].content.len();
            first += 1;
        }
        let mut span_end = first_start;
        let parts = spans[first..].iter().map_while(|span| {
            let span_start = span_end;
            span_end += span.content.len();
            (span_start < searched).then(|| {
                Span::styled(whole[span_start.max(start)..span_end.min(searched)].to_owned(), span.style)
            })
        });
        Line::from_iter(parts)
    };
    textwrap::wrap(&whole, options).into_iter().map(styled).collect()
}

/// Any text at all, made safe and given one style.
pub fn plain(text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    spans(&[Span::styled(text::safe(text), style)], width)
}

/// Puts a label before the first line, and as much space before the rest.
pub fn hanging(label: Span<'static>, mut lines: Vec<Line<'static>>) -> Vec<Line<'static>> {
    let space = " ".repeat(label.content.width());
    let mut label = Some(label);
    for line in lines.iter_mut() {
        line.spans.insert(0, label.take().unwrap_or_else(|| Span::raw(space.clone())));
    }
    lines
}

pub fn bullet(mark: &str, text: &str, style: Style, width: usize) -> Vec<Line<'static>> {
    hanging(
        Span::styled(format!("{mark} "), style),
        plain(text, style, width.saturating_sub(mark.width() + 1)),
    )
}

/// As much of the end as fits on one line, behind an ellipsis.
pub fn tail(spans: &[Span<'_>], width: usize) -> Line<'static> {
    let glyphs = spans.iter().flat_map(|span| {
        span.content.graphemes(true).map(|glyph| Span::styled(glyph.to_owned(), span.style))
    });
    let mut used = 1;
    let mut kept: Vec<_> = (glyphs.rev().take_while(|glyph| {
        used += glyph.width();
        used <= width
    }))
    .collect();
    kept.push(Span::raw("…"));
    kept.into_iter().rev().collect()
}
