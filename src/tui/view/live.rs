//! The live pane: a line for each revive, and under it as much of the model's words as fits.

use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span},
};
use unicode_width::UnicodeWidthStr;

use super::{draw_lines, inside, markdown, pane, spinner, wrap};
use crate::{
    revive::{Notice, Outcome},
    session::{text, time},
    tui::{
        keymap::{Action, Context},
        model::{App, LiveRow, LiveState, Pane},
    },
};

const MOST_LINES_OF_WORDS: usize = 6;

pub fn draw(app: &App, frame: &mut Frame<'_>, area: Rect) {
    if area.is_empty() {
        return;
    }
    let live = &app.live;
    let room = inside(area);
    let focused = app.pane == Pane::Live;
    let width = usize::from(room.width);
    let height = usize::from(room.height);
    pane(app, frame, area, &say!("live.title"), &tally(&live.rows), focused);
    let mut lines = match &live.notice {
        Some(Notice::HostLost) => wrap::plain(
            &say!("live.host-lost", key = app.keymap.key(Context::List, Action::Host)),
            app.theme.bad,
            width,
        ),
        Some(notice @ Notice::Halted(_)) => wrap::plain(&notice.to_string(), app.theme.bad, width),
        Some(notice) => wrap::plain(&notice.to_string(), app.theme.faint, width),
        None => Vec::new(),
    };
    lines.truncate(height / 2);

    // Where rows outnumber lines, the pane keeps to the cursor, or else to what is not over.
    let room_for_rows = height - lines.len();
    let first = if focused {
        (live.cursor + 1).saturating_sub(room_for_rows)
    } else {
        let first_loud = live.rows.iter().position(|row| !is_quiet(row)).unwrap_or(0);
        first_loud.min(live.rows.len().saturating_sub(room_for_rows))
    };
    let start = first.min(live.rows.len());
    let end = (first + room_for_rows).min(live.rows.len());
    let shown = &live.rows[start..end];
    let loud = shown.iter().filter(|row| !is_quiet(row) && row.status != LiveState::Queued).count();
    let sharing = if loud > 0 { loud } else { shown.len().max(1) };
    let extra = ((room_for_rows - shown.len()) / sharing).min(MOST_LINES_OF_WORDS);
    let names = shown.iter().map(|row| row.name.width()).max().unwrap_or(0).min(width * 2 / 5);
    for (index, row) in shown.iter().enumerate() {
        let extra = if loud > 0 && is_quiet(row) { 0 } else { extra };
        let mut of_row = row_lines(app, row, names, width, extra);
        if focused && first + index == live.cursor {
            of_row[0].style = app.theme.cursor;
        }
        lines.append(&mut of_row);
    }
    draw_lines(frame, room, &lines);
}

/// Over, and with nothing more to say than its line does.
fn is_quiet(row: &LiveRow) -> bool {
    let LiveState::Done(outcome) = &row.status else { return false };
    outcome.is_success() || matches!(outcome, Outcome::Unsent(_))
}

/// The word that a row is counted under.
fn tally_key(row: &LiveRow) -> &'static str {
    match &row.status {
        LiveState::Queued => "queued",
        LiveState::Done(_) if row.is_paused => "paused",
        LiveState::Done(Outcome::Unsent(_)) => "unsent",
        LiveState::Done(outcome) if outcome.is_stopped_by_user() => "stopped",
        LiveState::Done(outcome) if outcome.is_failure() => "failed",
        LiveState::Done(_) | LiveState::Repaired => "done",
        _ if row.is_paused => "paused",
        _ => "running",
    }
}

fn tally(rows: &[LiveRow]) -> String {
    let mut parts = Vec::new();
    for key in ["running", "paused", "queued", "done", "stopped", "failed", "unsent"] {
        let n = rows.iter().filter(|row| tally_key(row) == key).count();
        if n > 0 {
            parts.push(say!(format!("live.{key}"), n = n));
        }
    }
    parts.join(" · ")
}

fn status(app: &App, row: &LiveRow) -> (&'static str, String, Style) {
    let theme = &app.theme;
    let busy = spinner(app);
    let key = app.keymap.key(Context::List, Action::Answer);
    match &row.status {
        _ if row.is_paused => ("‖", say!("verdict.paused"), theme.busy),
        LiveState::Repaired => ("✓", say!("live.repaired"), theme.good),
        LiveState::Queued => ("·", say!("live.in-line"), theme.faint),
        LiveState::Preparing(what) => (busy, what.clone(), theme.busy),
        LiveState::Restoring => (busy, say!("live.restoring"), theme.busy),
        LiveState::Sent => (busy, say!("live.sent"), theme.busy),
        LiveState::Answering if row.is_reasoning => (busy, say!("live.thinking"), theme.busy),
        LiveState::Answering => (busy, say!("live.answering"), theme.busy),
        LiveState::Tool(call) => (busy, call.to_string(), theme.tool),
        LiveState::Asking(Some(tool)) => ("?", say!("live.approve", tool = tool, key = key), theme.warning),
        LiveState::Asking(None) => ("?", say!("live.question", key = key), theme.warning),
        LiveState::Retrying(failure) => (busy, say!("progress.retrying", failure = failure), theme.warning),
        LiveState::Done(outcome) if outcome.is_success() => (
            "✓",
            say!("live.completed", time = time::span(row.ended_at.unwrap_or(app.now) - row.began_at + 500)),
            theme.good,
        ),
        LiveState::Done(outcome @ (Outcome::Skipped(_) | Outcome::Unsent(_))) => {
            ("-", outcome.to_string(), theme.faint)
        }
        LiveState::Done(outcome) => ("✕", outcome.to_string(), theme.bad),
    }
}

fn row_lines(app: &App, row: &LiveRow, names: usize, width: usize, extra: usize) -> Vec<Line<'static>> {
    let theme = &app.theme;
    let (sign, status, style) = status(app, row);
    let head = [
        Span::styled(format!("{sign} "), style),
        Span::styled(text::pad(&row.name, names) + "  ", theme.heading),
    ];
    let beside = width.saturating_sub(names + 4);
    let words_style = if row.is_reasoning { theme.reasoning } else { theme.text };
    let mut lines = match (&row.status, extra) {
        (LiveState::Answering, 0) if !row.is_paused => {
            match last_words(&row.words, words_style, beside, 1, app).pop() {
                Some(words) => vec![words],
                None => vec![fitted(&status, style, beside)],
            }
        }
        (LiveState::Done(outcome), 1..) if !outcome.is_success() => {
            let mut why = wrap::plain(&status, style, beside);
            why.truncate(extra + 1);
            let rest = why.split_off(1);
            why.extend(wrap::hanging(Span::raw(" ".repeat(names + 4)), rest));
            why
        }
        (_, 0) => vec![fitted(&status, style, beside)],
        _ => {
            let mut lines = vec![fitted(&status, style, beside)];
            let words = last_words(&row.words, words_style, width.saturating_sub(2), extra, app);
            lines.extend(wrap::hanging(Span::raw("  "), words));
            lines
        }
    };
    lines[0].spans.splice(..0, head);
    lines
}

/// A status on one line, cut to the width.
fn fitted(status: &str, style: Style, width: usize) -> Line<'static> {
    let status = text::line(status);
    Line::from(Span::styled(text::fit(&status, width).into_owned(), style))
}

/// The end of a reply on this many lines. A single line slides along, so that it is always full.
fn last_words(reply: &str, style: Style, width: usize, count: usize, app: &App) -> Vec<Line<'static>> {
    let mut lines = markdown::lines(&text::safe(reply), style, width, &app.theme);
    lines.retain(|line| line.width() > 0);
    match &lines[..] {
        [.., before, last] if count == 1 => {
            let mut spans = before.spans.clone();
            spans.push(Span::raw(" "));
            spans.extend_from_slice(&last.spans);
            vec![wrap::tail(&spans, width)]
        }
        _ => lines.split_off(lines.len().saturating_sub(count)),
    }
}
