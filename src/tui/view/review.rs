//! The review screen: every row of the plan, and in full the one under the cursor.

use ratatui::{
    Frame,
    layout::{
        Constraint::{Fill, Length},
        Layout, Margin, Position, Rect,
    },
    style::Style,
    text::{Line, Span},
};

use super::{draw_lines, inside, list::short_model, pane, progress_bar, scroll_note, spinner, verdict, wrap};
use crate::{
    Code,
    repair::{Diagnosis, Restart},
    revive::{Delivery, Item},
    session::text,
    tui::{
        keymap::{Action, Context},
        model::{App, Review, Screen},
    },
};

fn areas(review: &Review, body: Rect) -> [Rect; 2] {
    let wanted = u16::try_from(review.plan.items.len() + 3).unwrap_or(u16::MAX);
    Layout::vertical([Length(wanted.min(body.height / 2)), Fill(1)]).areas(body)
}

fn top(review: &Review, table: Rect) -> usize {
    (review.cursor + 1).saturating_sub(table.height.saturating_sub(3).into())
}

pub fn row_at(review: &Review, body: Rect, at: Position) -> Option<usize> {
    let [table, _] = areas(review, body);
    if at.y + 1 >= table.bottom() {
        return None;
    }
    let line = at.y.checked_sub(table.y + 2)?;
    let row = top(review, table) + usize::from(line);
    if row < review.plan.items.len() { Some(row) } else { None }
}

pub fn overflow(app: &App, body: Rect) -> usize {
    let Screen::Review(review) = &app.screen else { return 0 };
    let Some(item) = review.current() else { return 0 };
    let [_, detail] = areas(review, body);
    let room = inside(detail);
    let lines = particulars(app, review, item, room.width.into());
    lines.len().saturating_sub(room.height.into())
}

pub fn draw(app: &App, review: &Review, frame: &mut Frame<'_>, body: Rect) {
    let [table, detail] = areas(review, body);
    draw_table(app, review, frame, table);
    draw_detail(app, review, frame, detail);
}

fn draw_table(app: &App, review: &Review, frame: &mut Frame<'_>, table: Rect) {
    let theme = &app.theme;
    let position = format!("{}/{}", review.cursor + 1, review.plan.items.len());
    pane(app, frame, table, &say!("review.title"), &position, true);
    let room = table.inner(Margin::new(1, 1));
    let model_width = if room.width >= 100 { 17 } else { 8 };
    // The marks, then the model, the preset and the context, each with its gap.
    let fixed = 4 + (model_width + 2) + 10 + 9;
    let spare = usize::from(room.width).saturating_sub(fixed + 2);
    let title_width = (spare / 2).min(40);
    let widths = [title_width, model_width, 8, 7, spare - title_width];
    let heads = ["title", "model", "preset", "context", "sends"]
        .map(|key| (say!(format!("column.{key}")), theme.faint));
    let mut lines = vec![table_line(Span::raw("    "), heads, widths)];
    let from_top = review.plan.items.iter().enumerate().skip(top(review, table));
    for (index, item) in from_top.take(room.height.into()) {
        lines.push(item_line(app, review, item, index == review.cursor, widths));
    }
    draw_lines(frame, room, &lines);
}

fn item_line(app: &App, review: &Review, item: &Item, is_cursor: bool, widths: [usize; 5]) -> Line<'static> {
    let theme = &app.theme;
    let session = &item.session;
    let (sign, sends, sends_style) = gist(app, review, item);
    let title = if item.through().is_some() {
        say!("review.subagent", name = session.name())
    } else {
        session.name()
    };
    let title_style =
        if review.will_send(item) || review.will_repair(item) { theme.text } else { theme.faint };
    let [_, model_width, ..] = widths;
    let model = match item.model() {
        Some(choice) => short_model(&choice.model, model_width),
        None => "-",
    };
    let model_style = if item.new_model().is_some() { theme.accent } else { theme.faint };
    let cells = [
        (title, title_style),
        (model.to_owned(), model_style),
        (or_dash(session.preset.clone()), theme.faint),
        (or_dash(session.context_size()), theme.faint),
        (sends, sends_style),
    ];
    let cursor = if is_cursor { "▸" } else { " " };
    let marks = Span::styled(format!("{cursor} {sign} "), theme.accent);
    let line = table_line(marks, cells, widths);
    if is_cursor { line.style(theme.cursor) } else { line }
}

fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".to_owned())
}

fn table_line(marks: Span<'static>, cells: [(String, Style); 5], widths: [usize; 5]) -> Line<'static> {
    let mut spans = vec![marks];
    for ((cell, style), width) in cells.into_iter().zip(widths) {
        spans.push(Span::styled(text::pad(&text::line(&cell), width) + "  ", style));
    }
    Line::from(spans)
}

fn draw_detail(app: &App, review: &Review, frame: &mut Frame<'_>, detail: Rect) {
    let Some(item) = review.current() else { return };
    let room = inside(detail);
    let lines = particulars(app, review, item, room.width.into());
    let overflow = lines.len().saturating_sub(room.height.into());
    let note = if overflow > 0 {
        say!("review.scroll", arrow = scroll_note(review.scroll, overflow))
    } else {
        String::new()
    };
    pane(app, frame, detail, &item.session.name(), &note, false);
    draw_lines(frame, room, &lines[review.scroll.min(overflow)..]);
}

/// The line above the review, the most pressing first.
pub fn summary(app: &App, review: &Review) -> Vec<Span<'static>> {
    let theme = &app.theme;
    let plan = review.agreed();
    let repairs = review.repairs().count();
    if let Some(progress) = &review.examining {
        let bar = progress_bar(progress.percent().into(), 100);
        return vec![Span::styled(
            format!("{} {} {bar}", spinner(app), say!("stage.diagnosing")),
            theme.busy,
        )];
    }
    let mut parts = Vec::new();
    if repairs > 0 {
        parts.push(Span::styled(count!("review.repairs", repairs), theme.heading));
    }
    if repairs == 0 || !plan.items.is_empty() {
        parts.push(Span::styled(plan.summary(), theme.heading));
    }
    let refused = review.refused();
    if refused > 0 && refused < review.plan.items.len() {
        parts.push(Span::styled(say!("review.refused", n = refused), theme.bad));
    }
    let is_unchecked = review.plan.forecast.catalog.is_none() && !plan.items.is_empty();
    if is_unchecked {
        parts.push(Span::styled(say!("review.no-host"), theme.faint));
    }
    parts
}

fn gist(app: &App, review: &Review, item: &Item) -> (&'static str, String, Style) {
    let theme = &app.theme;
    if review.is_dropped(item) {
        return (" ", say!("review.dropped"), theme.faint);
    }
    if review.examining.is_some() && Review::needs_doctor(&item.session) {
        return (" ", say!("stage.diagnosing"), theme.faint);
    }
    if review.will_repair(item) {
        if review.will_send(item) {
            return ("●", say!("review.repair-then-revive"), theme.warning);
        }
        return ("●", say!("review.repair-only"), theme.warning);
    }
    match &item.step {
        Err(_) if review.wants_handover(item) => ("→", say!("review.needs-handover"), theme.warning),
        Err(why) => ("✕", why.to_string(), theme.bad),
        Ok(step) if step.delivery == Delivery::Rearm => ("●", say!("review.rearm"), theme.text),
        Ok(step) => {
            let first = text::brief(step.text.lines().next().unwrap_or_default(), 80);
            let has_more_paragraphs = step.text.contains("\n\n");
            match item.notes().len().max(usize::from(has_more_paragraphs)) {
                0 => ("●", first, theme.text),
                notes => ("●", format!("{first} {}", count!("review.notes", notes)), theme.warning),
            }
        }
    }
}

fn particulars(app: &App, review: &Review, item: &Item, width: usize) -> Vec<Line<'static>> {
    let theme = &app.theme;
    let cause = Span::styled(format!("  {}", verdict::cause(&item.session).unwrap_or_default()), theme.text);
    let mut lines = wrap::spans(&[verdict::badge(app, &item.session), cause], width);
    lines.extend(wrap::plain(&item.destination(&app.setup.dirs), theme.faint, width));
    let diagnosis = review.diagnosis(item);
    if let Some(diagnosis) = diagnosis {
        for finding in findings(diagnosis, review) {
            lines.extend(wrap::bullet("·", &finding, theme.warning, width));
        }
    }
    match &item.step {
        _ if review.is_dropped(item) => {
            lines.extend(wrap::plain(&say!("review.dropped"), theme.faint, width))
        }
        Err(why)
            if why.is(Code::BeyondRepair) || (why.is(Code::NothingToRevive) && review.will_repair(item)) => {}
        Ok(_) if !review.will_send(item) => {}
        Err(_) if review.examining.is_some() && item.session.damage.is_some() => {}
        Err(why) => lines.extend(wrap::bullet("✕", &why.message, theme.bad, width)),
        Ok(step) => {
            for note in item.notes() {
                lines.extend(wrap::bullet("·", &note, theme.warning, width));
            }
            if !step.text.is_empty() {
                lines.push(Line::default());
                lines.push(Line::from(Span::styled(say!("review.exactly"), theme.heading)));
                for mut line in wrap::plain(&step.text, theme.user, width.saturating_sub(2)) {
                    line.spans.insert(0, Span::styled("│ ", theme.user));
                    lines.push(line);
                }
            }
        }
    }
    if let Some(way) = way_out(app, review, item, diagnosis) {
        lines.extend(wrap::bullet("→", &way, theme.accent, width));
    }
    lines
}

fn findings(diagnosis: &Diagnosis, review: &Review) -> Vec<String> {
    let mut findings = diagnosis.lines();
    if diagnosis.needs_restart() {
        match review.restart {
            Restart::Offer => findings.push(say!("restart.offer")),
            Restart::ByUser => findings.push(say!("restart.by-user")),
            Restart::NotNeeded => {}
        }
    }
    findings
}

/// What the user can do about a row that the plan cannot put right.
fn way_out(app: &App, review: &Review, item: &Item, diagnosis: Option<&Diagnosis>) -> Option<String> {
    if review.wants_handover(item) {
        let key = app.keymap.key(Context::Review, Action::HandOver);
        return Some(say!("review.press-to-hand-over", key = key));
    }
    if review.will_repair(item) {
        return None;
    }
    let command = diagnosis?.command()?;
    Some(say!("repair.run", command = command))
}
