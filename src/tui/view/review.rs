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
    Some(top(review, table) + usize::from(line)).filter(|row| *row < review.plan.items.len())
}

pub fn overflow(app: &App, body: Rect) -> usize {
    let Screen::Review(review) = &app.screen else { return 0 };
    let room = inside(areas(review, body)[1]);
    review.current().map_or(0, |item| {
        particulars(app, review, item, room.width.into()).len().saturating_sub(room.height.into())
    })
}

pub fn draw(app: &App, review: &Review, frame: &mut Frame<'_>, body: Rect) {
    let (theme, [table, detail]) = (&app.theme, areas(review, body));
    let position = format!("{}/{}", review.cursor + 1, review.plan.items.len());
    pane(app, frame, table, &say!("review.title"), &position, true);
    let room = table.inner(Margin::new(1, 1));
    let (model, rest) = if room.width >= 100 { (17, 4 + 19 + 10 + 9) } else { (8, 4 + 10 + 10 + 9) };
    let spare = usize::from(room.width).saturating_sub(rest + 2);
    let title = (spare / 2).min(40);
    let widths = [title, model, 8, 7, spare - title];
    let line = |marks: Span<'static>, cells: [(String, Style); 5]| {
        let cells = cells
            .into_iter()
            .zip(widths)
            .map(|((cell, style), width)| Span::styled(text::pad(&text::line(&cell), width) + "  ", style));
        Line::from_iter(std::iter::once(marks).chain(cells))
    };
    let heads = ["title", "model", "preset", "context", "sends"]
        .map(|key| (say!(format!("column.{key}")), theme.faint));
    let mut lines = vec![line(Span::raw("    "), heads)];
    for (index, item) in
        review.plan.items.iter().enumerate().skip(top(review, table)).take(room.height.into())
    {
        let (sign, sends, style) = gist(app, review, item);
        let plain = if review.will_send(item) || review.will_repair(item) { theme.text } else { theme.faint };
        let session = &item.session;
        let cells = [
            (
                if item.through().is_some() {
                    say!("review.subagent", name = session.name())
                } else {
                    session.name()
                },
                plain,
            ),
            (
                short_model(item.model().map_or("-", |it| &it.model), model).to_owned(),
                if item.new_model().is_some() { theme.accent } else { theme.faint },
            ),
            (session.preset.clone().unwrap_or_else(|| "-".to_owned()), theme.faint),
            (session.context_size().unwrap_or_else(|| "-".to_owned()), theme.faint),
            (sends, style),
        ];
        let is_cursor = index == review.cursor;
        let row =
            line(Span::styled(format!("{} {sign} ", if is_cursor { "▸" } else { " " }), theme.accent), cells);
        lines.push(if is_cursor { row.style(theme.cursor) } else { row });
    }
    draw_lines(frame, room, &lines);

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
    let is_unchecked = review.plan.forecast.catalog.is_none() && !plan.items.is_empty();
    let refused = Some(review.refused()).filter(|n| (1..review.plan.items.len()).contains(n));
    let parts = [
        (repairs > 0).then(|| Span::styled(count!("review.repairs", repairs), theme.heading)),
        (repairs == 0 || !plan.items.is_empty()).then(|| Span::styled(plan.summary(), theme.heading)),
        refused.map(|n| Span::styled(say!("review.refused", n = n), theme.bad)),
        is_unchecked.then(|| Span::styled(say!("review.no-host"), theme.faint)),
    ];
    parts.into_iter().flatten().collect()
}

fn gist(app: &App, review: &Review, item: &Item) -> (&'static str, String, Style) {
    let theme = &app.theme;
    match &item.step {
        _ if review.is_dropped(item) => (" ", say!("review.dropped"), theme.faint),
        _ if review.examining.is_some() && Review::needs_doctor(&item.session) => {
            (" ", say!("stage.diagnosing"), theme.faint)
        }
        _ if review.will_repair(item) && review.will_send(item) => {
            ("●", say!("review.repair-then-revive"), theme.warning)
        }
        _ if review.will_repair(item) => ("●", say!("review.repair-only"), theme.warning),
        Err(_) if review.wants_handover(item) => ("→", say!("review.needs-handover"), theme.warning),
        Err(why) => ("✕", why.to_string(), theme.bad),
        Ok(step) if step.delivery == Delivery::Rearm => ("●", say!("review.rearm"), theme.text),
        Ok(step) => {
            let first = text::brief(step.text.lines().next().unwrap_or_default(), 80);
            match item.notes().len().max(step.text.matches("\n\n").count().min(1)) {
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
    let restart = match review.restart {
        _ if !diagnosis.is_some_and(Diagnosis::needs_restart) => None,
        Restart::Offer => Some(say!("restart.offer")),
        Restart::ByUser => Some(say!("restart.by-user")),
        Restart::NotNeeded => None,
    };
    let way_out = if review.wants_handover(item) {
        Some(say!("review.press-to-hand-over", key = app.keymap.key(Context::Review, Action::HandOver)))
    } else if review.will_repair(item) {
        None
    } else {
        diagnosis.and_then(Diagnosis::command).map(|it| say!("repair.run", command = it))
    };
    let findings = diagnosis.into_iter().flat_map(Diagnosis::lines).chain(restart);
    lines.extend(findings.flat_map(|finding| wrap::bullet("·", &finding, theme.warning, width)));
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
            lines.extend(item.notes().iter().flat_map(|note| wrap::bullet("·", note, theme.warning, width)));
            if !step.text.is_empty() {
                lines.extend([
                    Line::default(),
                    Line::from(Span::styled(say!("review.exactly"), theme.heading)),
                ]);
                for mut line in wrap::plain(&step.text, theme.user, width.saturating_sub(2)) {
                    line.spans.insert(0, Span::styled("│ ", theme.user));
                    lines.push(line);
                }
            }
        }
    }
    lines.extend(way_out.into_iter().flat_map(|way| wrap::bullet("→", &way, theme.accent, width)));
    lines
}
