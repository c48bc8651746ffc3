//! One transcript entry as lines: who speaks, in a word and a colour, then what was said.

use ratatui::text::{Line, Span};

use super::{markdown, wrap};
use crate::{
    session::{Entry, Role, Source, text},
    tui::theme::Theme,
};

pub const GUTTER: usize = 7;

/// Tool output is cut to `output_lines`.
pub fn lines(
    entry: &Entry,
    source: Source,
    width: usize,
    output_lines: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let width = width.saturating_sub(GUTTER);
    let (label, body) = match entry.role {
        _ if entry.failed => (theme.bad, theme.bad),
        Role::User => (theme.user.patch(theme.heading), theme.user),
        Role::Assistant => (theme.assistant.patch(theme.heading), theme.text),
        Role::Undelivered => (theme.warning, theme.warning),
        Role::Reasoning => (theme.reasoning, theme.reasoning),
        Role::ToolCall => (theme.tool, theme.tool),
        Role::ToolResult | Role::Notice => (theme.faint, theme.faint),
    };
    let shown = entry.shown();
    let mut lines = match entry.role {
        Role::Assistant => markdown::lines(&shown, body, width, theme),
        _ => wrap::spans(&[Span::styled(shown, body)], width),
    };
    if entry.role == Role::ToolResult && lines.len() > output_lines.saturating_add(1) {
        let hidden = lines.split_off(output_lines).len();
        lines.push(Line::from(Span::styled(say!("transcript.more", n = hidden), theme.faint)));
    }
    let name = if entry.failed && entry.role == Role::ToolResult {
        say!("role.failed")
    } else {
        entry.role.label(source)
    };
    let mut lines = wrap::hanging(Span::styled(text::pad(&name, GUTTER), label), lines);
    if entry.role == Role::User {
        lines.insert(0, Line::default());
    }
    lines
}
