//! Draws the state. Nothing here changes it, or touches the disk or the network.

pub mod bars;
pub mod detail;
pub mod dialog;
pub mod entry;
pub mod handover;
pub mod help;
pub mod list;
mod live;
mod markdown;

pub mod review;
mod transcript;
mod verdict;
mod wrap;

use ratatui::{
    Frame,
    layout::{Margin, Rect},
    style::Style,
    text::{Line, Span},
    widgets::{Block, BorderType, Paragraph, Wrap},
};

use super::{
    layout::Layout,
    model::{App, Screen},
};
use crate::session::text;

const SMALLEST: (u16, u16) = (40, 12);

pub fn is_too_small(app: &App) -> bool {
    app.area.width < SMALLEST.0 || app.area.height < SMALLEST.1
}

pub fn draw(app: &App, frame: &mut Frame<'_>) {
    if app.area != frame.area() {
        return;
    }
    if is_too_small(app) {
        let plea = say!("screen.too-small", width = SMALLEST.0, height = SMALLEST.1);
        return frame.render_widget(Paragraph::new(plea).wrap(Wrap { trim: true }), app.area);
    }
    let layout = Layout::of(app);
    frame.buffer_mut().set_style(app.area, app.theme.text);
    bars::draw(app, frame, &layout);
    match &app.screen {
        Screen::List => {
            list::draw(app, frame, layout.list);
            detail::draw(app, frame, layout.detail);
            live::draw(app, frame, layout.live);
        }
        Screen::Transcript(reader) => transcript::draw(app, reader, frame, layout.body),
        Screen::Handover(state) => handover::draw(app, state, frame, layout.body),
        Screen::Review(review) => review::draw(app, review, frame, layout.body),
    }
    help::draw(app, frame);
    dialog::draw(app, frame);
}

/// The room for text in a pane.
pub fn inside(pane: Rect) -> Rect {
    pane.inner(Margin::new(2, 1))
}

/// A pane's border with its title, and a note in the far corner. The focused one is also heavier.
fn pane(app: &App, frame: &mut Frame<'_>, area: Rect, title: &str, note: &str, focused: bool) {
    let theme = &app.theme;
    let room = usize::from(area.width).saturating_sub(8 + unicode_width::UnicodeWidthStr::width(note));
    let border = if focused { theme.focus } else { theme.border };
    let title = Span::styled(
        format!(" {} ", text::fit(title, room)),
        if focused { theme.accent } else { theme.heading },
    );
    let mut block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(border)
        .title_style(Style::reset())
        .title(Line::from(vec![Span::styled("─", border), title]));
    if !note.is_empty() {
        block = block.title(
            Line::from(vec![Span::styled(format!(" {note} "), theme.faint), Span::styled("─", border)])
                .right_aligned(),
        );
    }
    frame.render_widget(block, area);
}

fn draw_lines<'a>(frame: &mut Frame<'_>, area: Rect, lines: impl IntoIterator<Item = &'a Line<'a>>) {
    for (row, line) in area.rows().zip(lines) {
        frame.render_widget(line, row);
    }
}

/// Says that more lies below or above.
fn scroll_note(top: usize, overflow: usize) -> &'static str {
    match (top > 0, top < overflow) {
        (true, true) => "↕",
        (true, false) => "↑",
        (false, true) => "↓",
        (false, false) => "",
    }
}

fn spinner(app: &App) -> &'static str {
    const FRAMES: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
    FRAMES[(app.now / 100).rem_euclid(10) as usize]
}

fn progress_bar(done: usize, total: usize) -> String {
    const CELLS: usize = 20;
    let filled = (done * CELLS / total.max(1)).min(CELLS);
    format!("{}{}", "█".repeat(filled), "░".repeat(CELLS - filled))
}
