//! The table of sessions.

use ratatui::{
    Frame,
    layout::{Margin, Position, Rect},
    text::{Line, Span},
};
use unicode_width::UnicodeWidthStr;

use super::{draw_lines, inside, pane, verdict, wrap};
use crate::{
    home,
    session::{Column, Kind, Session, text, time},
    tui::model::{App, Pane, Row, SessionList},
};

/// The cursor's mark and the selection's.
const MARKS: usize = 4;
const GAP: usize = 2;
const NARROWEST_TITLE: usize = 18;
const ROOM_FOR_CAUSE: usize = 46;
const WIDEST_TITLE: usize = 60;

pub enum Hit {
    Heading(Column),
    Row { row: usize, on_mark: bool },
}

/// A column's kind and width. `None` is the cause, which takes what a wide screen has left.
type Columns = Vec<(Option<Column>, usize)>;

fn columns(app: &App, width: usize) -> Columns {
    let gap = gap(width);
    let mut columns = vec![(Column::Verdict, 13), (Column::Active, 8)];
    for (extra, extra_width) in extra_columns(app, width) {
        if room_left(&columns, width) >= NARROWEST_TITLE + extra_width + gap {
            columns.push((extra, extra_width));
        }
    }
    let spare = room_left(&columns, width);
    let share = if spare >= ROOM_FOR_CAUSE { (spare * 45 / 100).max(24) } else { spare };
    let title = share.min(WIDEST_TITLE);
    columns.push((Column::Title, title));
    columns.sort_by_key(|(column, _)| *column as u8);
    let mut columns: Columns = columns.into_iter().map(|(column, width)| (Some(column), width)).collect();
    if spare > title {
        columns.insert(2, (None, spare - title - gap));
    }
    columns
}

/// The columns that are shown if there is room, the most wanted first.
fn extra_columns(app: &App, width: usize) -> Vec<(Column, usize)> {
    let list = app.list();
    let is_roomy = width >= 100;
    let is_dsh = app.tab.is_served_by_host();
    let mut extras = vec![(Column::Model, if is_roomy || !is_dsh { 15 } else { 8 })];
    if !list.grouped {
        extras.push((Column::Project, if is_roomy { 12 } else { 9 }));
    }
    if is_dsh {
        extras.push((Column::Preset, 8));
    } else {
        extras.push((Column::Messages, 5));
    }
    // Whatever the list is sorted by is shown.
    if let Some(order) = list.order
        && matches!(order.column, Column::Messages | Column::Tokens | Column::Created)
        && extras.iter().all(|(column, _)| *column != order.column)
    {
        extras.insert(0, (order.column, 9));
    }
    extras
}

fn room_left(columns: &[(Column, usize)], width: usize) -> usize {
    let mut used = MARKS;
    for (_, column_width) in columns {
        used += column_width + gap(width);
    }
    width.saturating_sub(used)
}

fn gap(width: usize) -> usize {
    if width >= 100 { GAP } else { 1 }
}

fn table_area(area: Rect) -> Rect {
    area.inner(Margin::new(1, 1))
}

pub fn hit(app: &App, area: Rect, at: Position) -> Option<Hit> {
    let table = table_area(area);
    if !table.contains(at) {
        return None;
    }
    let x = usize::from(at.x - table.x);
    if at.y == table.y {
        return column_at(app, table.width.into(), x).map(Hit::Heading);
    }
    let row = app.list().top + usize::from(at.y - table.y - 1);
    if row >= app.list().rows.len() {
        return None;
    }
    Some(Hit::Row { row, on_mark: x < MARKS })
}

fn column_at(app: &App, width: usize, x: usize) -> Option<Column> {
    let mut end = MARKS;
    for (column, column_width) in columns(app, width) {
        end += column_width + gap(width);
        if x < end {
            return column;
        }
    }
    None
}

pub fn draw(app: &App, frame: &mut Frame<'_>, area: Rect) {
    let list = app.list();
    let theme = &app.theme;
    let title = say!(if app.tab.is_served_by_host() { "list.title" } else { "list.title-codex" });
    pane(app, frame, area, &title, &note(list, area), app.pane == Pane::List);
    if list.rows.is_empty() {
        let why = if list.loading.is_some() {
            String::new()
        } else if list.sessions.is_empty() {
            home::nothing_found(&app.setup, app.tab)
        } else {
            say!("list.no-match", n = list.sessions.len())
        };
        let room = inside(area).inner(Margin::new(1, 1));
        return draw_lines(frame, room, &wrap::plain(&why, theme.text, usize::from(room.width).min(76)));
    }
    let table = table_area(area);
    let columns = columns(app, table.width.into());
    let gap = gap(table.width.into());
    let mut lines = table.rows();
    if let Some(line) = lines.next() {
        frame.render_widget(headings(app, &columns, gap), line);
    }
    for (line, (at, row)) in lines.zip(list.rows.iter().enumerate().skip(list.top)) {
        let text = match *row {
            Row::Project(index) => project_line(app, &list.sessions[index]),
            Row::Session { index, depth } => {
                session_line(app, index, depth, at == list.cursor, &columns, gap)
            }
        };
        frame.render_widget(text, line);
        if at == list.cursor {
            frame.buffer_mut().set_style(line, theme.cursor);
        }
    }
}

fn headings(app: &App, columns: &Columns, gap: usize) -> Line<'static> {
    let mut spans = vec![Span::raw(" ".repeat(MARKS))];
    for &(column, width) in columns {
        let mut name = say!(format!("column.{}", column.map_or("cause", <&str>::from)));
        if let Some(order) = app.list().order
            && Some(order.column) == column
        {
            name.push_str(if order.reversed { "↑" } else { "↓" });
        }
        spans.push(Span::styled(text::pad(&name, width) + &" ".repeat(gap), app.theme.faint));
    }
    Line::from(spans)
}

fn note(list: &SessionList, area: Rect) -> String {
    let mut parts = Vec::new();
    if !list.selected.is_empty() {
        parts.push(say!("list.selected", n = list.selected.len()));
    }
    let scrolls = list.rows.len() + 3 > area.height.into();
    if scrolls {
        parts.push(format!("{}/{}", list.cursor + 1, list.rows.len()));
    }
    parts.join(" · ")
}

fn project_line(app: &App, session: &Session) -> Line<'static> {
    let path = match session.cwd.as_deref() {
        Some(cwd) => app.setup.dirs.abbreviate(cwd),
        None => say!("list.no-project"),
    };
    Line::from(Span::styled(format!(" {}", text::line(&path)), app.theme.accent))
}

fn session_line(
    app: &App,
    index: usize,
    depth: u8,
    is_cursor: bool,
    columns: &Columns,
    gap: usize,
) -> Line<'static> {
    let list = app.list();
    let theme = &app.theme;
    let session = &list.sessions[index];
    let selected = if list.selected.contains(&session.id) { "●" } else { " " };
    let cursor = if is_cursor { "▸" } else { " " };
    let mut spans = vec![Span::styled(format!("{cursor} {selected} "), theme.accent)];
    for &(column, width) in columns {
        let (cell, style) = match column {
            Some(Column::Verdict) => {
                let badge = verdict::badge(app, session);
                (Some(badge.content.into_owned()), badge.style)
            }
            Some(Column::Title) => {
                let marks = text::fit(&title_marks(list, session, index), width / 2).into_owned();
                let branch = if depth > 0 {
                    format!("{}└ ", "  ".repeat(usize::from(depth) - 1))
                } else {
                    String::new()
                };
                let title = text::fit(&(branch + &session.name()), width - marks.width()).into_owned();
                let rest = text::pad(&marks, width + gap - title.width());
                spans.extend([
                    Span::styled(title, if session.archived { theme.faint } else { theme.text }),
                    Span::styled(rest, theme.faint),
                ]);
                continue;
            }
            Some(Column::Project) => (session.project().map(str::to_owned), theme.text),
            Some(Column::Model) => {
                (session.model_name().map(|name| short_model(name, width).to_owned()), theme.faint)
            }
            Some(Column::Preset) => (session.preset.clone(), theme.faint),
            Some(Column::Messages) => (Some(session.user_messages.to_string()), theme.faint),
            Some(Column::Tokens) => (session.tokens.map(text::tokens), theme.faint),
            Some(Column::Created) => (age(app, session.created_at), theme.faint),
            Some(Column::Active) => (age(app, session.last_active_at), theme.faint),
            None => (Some(verdict::cause(session).unwrap_or_default()), theme.faint),
        };
        let cell = text::line(cell.as_deref().unwrap_or("-"));
        spans.push(Span::styled(text::pad(&cell, width) + &" ".repeat(gap), style));
    }
    Line::from(spans)
}

fn age(app: &App, at: Option<i64>) -> Option<String> {
    Some(time::age(at?, app.now))
}

fn title_marks(list: &SessionList, session: &Session, index: usize) -> String {
    let mut marks = String::new();
    let children = list.children(index);
    if children > 0 && !list.expanded.contains(&session.id) {
        marks += &format!(" +{children}");
    }
    if session.kind == Kind::Fork {
        marks += &format!(" {}", say!("list.fork"));
    }
    if session.archived {
        marks += &format!(" {}", say!("list.archived"));
    }
    marks
}

/// Where room is short, the maker's name says least.
pub fn short_model(name: &str, width: usize) -> &str {
    if name.len() > width { name.strip_prefix("deepseek-").unwrap_or(name) } else { name }
}
