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
    let list = app.list();
    let is_roomy = width >= 100;
    let mut extras = vec![(Column::Model, if is_roomy || !app.tab.is_served_by_host() { 15 } else { 8 })];
    extras.extend((!list.grouped).then_some((Column::Project, if is_roomy { 12 } else { 9 })));
    extras.push(if app.tab.is_served_by_host() { (Column::Preset, 8) } else { (Column::Messages, 5) });
    // Whatever the list is sorted by is shown.
    let sorted_by = list
        .order
        .map(|order| order.column)
        .filter(|it| matches!(it, Column::Messages | Column::Tokens | Column::Created));
    if let Some(column) = sorted_by.filter(|column| extras.iter().all(|extra| extra.0 != *column)) {
        extras.insert(0, (column, 9));
    }
    let gap = gap(width);
    let mut columns = vec![(Column::Verdict, 13), (Column::Active, 8)];
    let room = |columns: &[(Column, usize)]| {
        width.saturating_sub(MARKS + columns.iter().map(|it| it.1 + gap).sum::<usize>())
    };
    for extra in extras {
        if room(&columns) >= NARROWEST_TITLE + extra.1 + gap {
            columns.push(extra);
        }
    }
    let spare = room(&columns);
    let title = if spare >= ROOM_FOR_CAUSE { (spare * 45 / 100).max(24) } else { spare }.min(WIDEST_TITLE);
    columns.push((Column::Title, title));
    columns.sort_by_key(|(column, _)| *column as u8);
    let mut columns: Columns = columns.into_iter().map(|(column, width)| (Some(column), width)).collect();
    if spare > title {
        columns.insert(2, (None, spare - title - gap));
    }
    columns
}

fn gap(width: usize) -> usize {
    if width >= 100 { GAP } else { 1 }
}

fn table_area(area: Rect) -> Rect {
    area.inner(Margin::new(1, 1))
}

pub fn hit(app: &App, area: Rect, at: Position) -> Option<Hit> {
    let table = Some(table_area(area)).filter(|table| table.contains(at))?;
    let x = usize::from(at.x - table.x);
    let width = usize::from(table.width);
    let Some(line) = (at.y - table.y).checked_sub(1) else {
        let mut end = MARKS;
        let under = columns(app, width).into_iter().find(|column| {
            end += column.1 + gap(width);
            x < end
        });
        return under?.0.map(Hit::Heading);
    };
    let row = app.list().top + usize::from(line);
    (row < app.list().rows.len()).then_some(Hit::Row { row, on_mark: x < MARKS })
}

pub fn draw(app: &App, frame: &mut Frame<'_>, area: Rect) {
    let list = app.list();
    let theme = &app.theme;
    let title = say!(if app.tab.is_served_by_host() { "list.title" } else { "list.title-codex" });
    pane(app, frame, area, &title, &note(list, area), app.pane == Pane::List);
    if list.rows.is_empty() {
        let why = match list.sessions.len() {
            _ if list.loading.is_some() => String::new(),
            0 => home::nothing_found(&app.setup, app.tab),
            n => say!("list.no-match", n = n),
        };
        let room = inside(area).inner(Margin::new(1, 1));
        return draw_lines(frame, room, &wrap::plain(&why, theme.text, usize::from(room.width).min(76)));
    }
    let table = table_area(area);
    let columns = columns(app, table.width.into());
    let gap = gap(table.width.into());
    let mut lines = table.rows();
    let heading = |&(column, width): &(Option<Column>, usize)| {
        let arrow = list
            .order
            .filter(|order| Some(order.column) == column)
            .map_or("", |it| if it.reversed { "↑" } else { "↓" });
        let name = say!(format!("column.{}", column.map_or("cause", <&str>::from)));
        Span::styled(text::pad(&(name + arrow), width) + &" ".repeat(gap), theme.faint)
    };
    let headings =
        Line::from_iter(std::iter::once(Span::raw(" ".repeat(MARKS))).chain(columns.iter().map(heading)));
    if let Some(line) = lines.next() {
        frame.render_widget(&headings, line);
    }
    for (line, (at, row)) in lines.zip(list.rows.iter().enumerate().skip(list.top)) {
        let text = match *row {
            Row::Project(index) => {
                let path = list.sessions[index].cwd.as_deref().map(|cwd| app.setup.dirs.abbreviate(cwd));
                Line::from(Span::styled(
                    format!(" {}", text::line(&path.unwrap_or_else(|| say!("list.no-project")))),
                    theme.accent,
                ))
            }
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

fn note(list: &SessionList, area: Rect) -> String {
    let selected = (!list.selected.is_empty()).then(|| say!("list.selected", n = list.selected.len()));
    let scrolls = list.rows.len() + 3 > area.height.into();
    let position = scrolls.then(|| format!("{}/{}", list.cursor + 1, list.rows.len()));
    selected.into_iter().chain(position).collect::<Vec<_>>().join(" · ")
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
    let mut spans =
        vec![Span::styled(format!("{} {selected} ", if is_cursor { "▸" } else { " " }), theme.accent)];
    let age = |at: Option<i64>| at.map(|at| time::age(at, app.now));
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
            Some(Column::Created) => (age(session.created_at), theme.faint),
            Some(Column::Active) => (age(session.last_active_at), theme.faint),
            None => (verdict::cause(session).or(Some(String::new())), theme.faint),
        };
        spans.push(Span::styled(
            text::pad(&text::line(cell.as_deref().unwrap_or("-")), width) + &" ".repeat(gap),
            style,
        ));
    }
    Line::from(spans)
}

fn title_marks(list: &SessionList, session: &Session, index: usize) -> String {
    let folded = match list.children(index) {
        0 => None,
        _ if list.expanded.contains(&session.id) => None,
        count => Some(format!(" +{count}")),
    };
    let fork = (session.kind == Kind::Fork).then(|| format!(" {}", say!("list.fork")));
    let archived = session.archived.then(|| format!(" {}", say!("list.archived")));
    [folded, fork, archived].into_iter().flatten().collect()
}

/// Where room is short, the maker's name says least.
pub fn short_model(name: &str, width: usize) -> &str {
    if name.len() > width { name.strip_prefix("deepseek-").unwrap_or(name) } else { name }
}
