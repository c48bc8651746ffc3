//! A dialog over the screen.

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    text::{Line, Span},
    widgets::{Clear, Paragraph},
};
use tui_input::Input;
use unicode_width::UnicodeWidthStr;

use super::{draw_lines, inside, pane, scroll_note, wrap};
use crate::{
    session::{mask_command, text},
    tui::model::{App, Dialog, Editor, Form, Purpose},
};

const WIDEST: u16 = 76;

fn width(app: &App) -> u16 {
    app.area.width.saturating_sub(4).min(WIDEST)
}

/// It grows with its text, up to half of the screen.
fn editor_height(app: &App, editor: &Editor) -> usize {
    let most = usize::from(app.area.height / 2).saturating_sub(2).max(1);
    let cells = usize::from(width(app)).saturating_sub(7).max(1);
    let lines = editor.0.lines().iter().take(most);
    lines.map(|line| line.width() / cells + 1).sum::<usize>().max(3).min(most)
}

/// The body's lines, the form's lines, and how many of the body's there is room for.
fn parts(app: &App, dialog: &Dialog) -> (Vec<Line<'static>>, Vec<Line<'static>>, usize) {
    let theme = &app.theme;
    let cells = usize::from(width(app)).saturating_sub(4);
    let height = usize::from(app.area.height).saturating_sub(4);
    let body = match dialog.purpose {
        _ if dialog.body.is_empty() => Vec::new(),
        Purpose::Approve(_) => {
            wrap::spans(&[Span::styled(text::printable(&mask_command(&dialog.body)), theme.text)], cells)
        }
        _ => wrap::plain(&dialog.body, theme.text, cells),
    };
    let mut form = Vec::from_iter((!body.is_empty()).then(Line::default));
    let hint = match &dialog.form {
        Form::Notice => "dialog.keys-notice",
        Form::YesNo => "dialog.keys-yes-no",
        Form::Text(editor) => {
            form.push(Line::from(Span::styled("›", theme.accent)));
            form.extend(vec![Line::default(); editor_height(app, editor)]);
            "dialog.keys-editor"
        }
        Form::Secret(_) => {
            form.extend([Line::styled("›", theme.accent), Line::default()]);
            "dialog.keys-text"
        }
        Form::Pick { options, cursor, ticked } => {
            let most = if body.is_empty() { height.saturating_sub(2) } else { height / 2 }.max(1);
            for (at, option) in options.iter().enumerate().skip((cursor + 1).saturating_sub(most)).take(most)
            {
                let tick = ticked
                    .as_ref()
                    .and_then(|ticked| ticked.get(at))
                    .map_or("", |on| if *on { "[x] " } else { "[ ] " });
                let row = format!("{} {tick}{}", if at == *cursor { "▸" } else { " " }, text::line(option));
                form.push(Line::styled(
                    text::pad(&row, cells),
                    if at == *cursor { theme.cursor } else { theme.text },
                ));
            }
            form.push(Line::default());
            if ticked.is_some() { "dialog.keys-tick" } else { "dialog.keys-pick" }
        }
    };
    form.push(Line::from(Span::styled(say!(hint), theme.faint)));
    let room = height.saturating_sub(form.len()).min(body.len());
    (body, form, room)
}

pub fn overflow(app: &App) -> usize {
    app.dialog.as_ref().map(|dialog| parts(app, dialog)).map_or(0, |(body, _, room)| body.len() - room)
}

pub fn draw(app: &App, frame: &mut Frame<'_>) {
    let Some(dialog) = &app.dialog else { return };
    let (body, form, room) = parts(app, dialog);
    let height = (room + form.len() + 2) as u16;
    let area = app.area.centered(Constraint::Length(width(app)), Constraint::Length(height));
    let overflow = body.len() - room;
    let top = dialog.scroll.min(overflow);
    let note =
        if overflow > 0 { say!("review.scroll", arrow = scroll_note(top, overflow)) } else { String::new() };
    clear(app, frame, area);
    pane(app, frame, area, &text::line(&dialog.title), &note, true);
    let inner = inside(area);
    draw_lines(frame, inner, body[top..top + room].iter().chain(&form));
    // A field stands beside its mark, above a blank line and the keys.
    let field = |height: u16| Rect {
        x: inner.x + 2,
        y: inner.bottom().saturating_sub(height + 2),
        width: inner.width.saturating_sub(2),
        height,
    };
    match &dialog.form {
        Form::Text(editor) => frame.render_widget(&*editor.0, field(editor_height(app, editor) as u16)),
        Form::Secret(input) => draw_input(frame, field(1), input, true, true),
        Form::Notice | Form::YesNo | Form::Pick { .. } => {}
    }
}

/// A cell wider on each side, so that no wide character is cut in half by the border.
pub(super) fn clear(app: &App, frame: &mut Frame<'_>, area: Rect) {
    let around = area.outer(ratatui::layout::Margin::new(1, 0)).intersection(app.area);
    frame.render_widget(Clear, around);
    frame.buffer_mut().set_style(around, app.theme.text);
}

pub(super) fn draw_input(frame: &mut Frame<'_>, area: Rect, input: &Input, secret: bool, has_cursor: bool) {
    let scroll = input.visual_scroll(usize::from(area.width.max(1)) - 1);
    let shown = if secret { "•".repeat(input.value().chars().count()) } else { text::line(input.value()) };
    frame.render_widget(Paragraph::new(shown).scroll((0, scroll.try_into().unwrap_or(u16::MAX))), area);
    if has_cursor {
        frame.set_cursor_position((area.x + input.visual_cursor().saturating_sub(scroll) as u16, area.y));
    }
}
