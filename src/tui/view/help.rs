//! The help, made from the keys that are in force.

use ratatui::{
    Frame,
    layout::{
        Constraint::{Fill, Length},
        Layout, Rect,
    },
    text::{Line, Span},
};

use super::{dialog::clear, draw_lines, inside, pane, scroll_note, wrap};
use crate::{
    session::text,
    tui::{keymap::Context, model::App},
};

const COLUMN: u16 = 62;

fn lines(app: &App) -> Vec<Line<'static>> {
    let theme = &app.theme;
    let mut lines = Vec::new();
    let width = usize::from(COLUMN.min(app.area.width.saturating_sub(6)));
    for context in [app.context(), Context::Everywhere] {
        lines.push(Line::styled(say!(format!("help.{}", <&str>::from(context))), theme.heading));
        let mut bindings: Vec<_> = app.keymap.of(context).collect();
        bindings.sort_by_key(|binding| binding.action as u8);
        for binding in bindings {
            let keys: Vec<_> = binding.keys.iter().take(2).map(|(_, name)| name.as_str()).collect();
            let keys = Span::styled(
                text::pad(&keys.join(" "), if context == Context::Everywhere { 17 } else { 9 }),
                theme.accent,
            );
            let help = wrap::plain(&binding.action.help(), theme.text, width.saturating_sub(keys.width()));
            lines.extend(wrap::hanging(keys, help));
        }
        lines.push(Line::default());
    }
    if app.context() == Context::List {
        lines.push(Line::styled(say!("help.search"), theme.heading));
        lines.extend(wrap::plain(&say!("help.search-terms"), theme.text, width));
    }
    lines
}

/// The box, and how many columns of text it holds.
fn shape(app: &App, lines: usize) -> (Rect, u16) {
    let columns = if app.area.width >= 2 * COLUMN + 8 && lines + 4 > app.area.height.into() { 2 } else { 1 };
    let height = (lines.div_ceil(columns.into()) as u16 + 2).min(app.area.height.saturating_sub(2));
    (
        app.area.centered(
            Length((columns * (COLUMN + 2) + 2).min(app.area.width.saturating_sub(2))),
            Length(height),
        ),
        columns,
    )
}

pub fn overflow(app: &App) -> usize {
    let length = lines(app).len();
    let (area, columns) = shape(app, length);
    length.saturating_sub(usize::from(inside(area).height * columns))
}

pub fn draw(app: &App, frame: &mut Frame<'_>) {
    let Some(scroll) = app.help else { return };
    let lines = lines(app);
    let ((area, columns), overflow) = (shape(app, lines.len()), overflow(app));
    clear(app, frame, area);
    pane(app, frame, area, &say!("help.title"), scroll_note(scroll, overflow), true);
    let mut rest = lines.iter().skip(scroll.min(overflow));
    for column in Layout::horizontal(vec![Fill(1); columns.into()]).spacing(2).split(inside(area)).iter() {
        draw_lines(frame, *column, rest.by_ref());
    }
}
