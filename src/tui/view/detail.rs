//! The detail pane: why the session under the cursor stands as it does, and its last words.

use ratatui::{
    Frame,
    layout::Rect,
    text::{Line, Span},
};

use super::{draw_lines, entry, inside, pane, scroll_note, verdict, wrap};
use crate::{
    session::{NotReady, Role, Session, text, time},
    tui::model::{App, Pane},
};

pub fn overflow(app: &App, area: Rect) -> usize {
    let room = inside(area);
    app.current().map_or(0, |session| lines(app, session, room).len().saturating_sub(room.height.into()))
}

pub fn draw(app: &App, frame: &mut Frame<'_>, area: Rect) {
    if area.is_empty() {
        return;
    }
    let Some(session) = app.current() else {
        return pane(app, frame, area, &say!("detail.title"), "", app.pane == Pane::Detail);
    };
    let room = inside(area);
    let lines = lines(app, session, room);
    let overflow = lines.len().saturating_sub(room.height.into());
    let top = app.detail_scroll.min(overflow);
    let note = format!("{} {}", text::fit(&session.short_id(), 12), scroll_note(top, overflow));
    pane(app, frame, area, &session.name(), note.trim_end(), app.pane == Pane::Detail);
    draw_lines(frame, room, &lines[top..]);
}

fn lines(app: &App, session: &Session, room: Rect) -> Vec<Line<'static>> {
    let theme = &app.theme;
    let width = usize::from(room.width);
    let preview = app.preview.as_ref().filter(|preview| preview.id == session.id);
    let badge = verdict::badge(app, session);
    let damage = session
        .damage
        .as_ref()
        .filter(|damage| !damage.hides_everything())
        .map(|it| text::line(&it.to_string()));
    let cause = damage.or_else(|| verdict::cause(session));
    let headline = [Some(badge), cause.as_ref().map(|cause| Span::styled(format!("  {cause}"), theme.text))];
    let mut lines = wrap::spans(&headline.into_iter().flatten().collect::<Vec<_>>(), width);

    let why_not = match app.readiness().why_not(session) {
        // The survivor is the cause, or among the notes.
        None | Some(NotReady::NotWanted | NotReady::Survivor(_)) => None,
        Some(NotReady::Obstacle(_)) if session.damage.is_some() => None,
        Some(why_not) => Some(say!("detail.not-ready", why = why_not)),
    };
    let notes = session.unfinished_work().into_iter().filter(|note| Some(note) != cause.as_ref());
    let explained = app.explained.iter().filter(|(id, _)| *id == session.id && session.damage.is_some());
    let told = preview.into_iter().flat_map(|it| &it.notes).chain(explained.flat_map(|(_, lines)| lines));
    for note in notes.chain(why_not).chain(told.cloned()) {
        lines.extend(wrap::bullet("·", &note, theme.warning, width));
    }
    lines.extend(wrap::plain(&facts(app, session), theme.faint, width));
    let Some(preview) = preview else { return lines };
    for record in &preview.history {
        let what = format!(
            "{} {}",
            say!(format!("journal.{}", record.action)),
            say!(format!("journal.{}", record.stage))
        );
        let told = format!("{}  {what}  {}", time::local(record.at), record.detail);
        lines.push(Line::from(Span::styled(text::fit(&text::line(&told), width).into_owned(), theme.faint)));
    }

    if let Some(goal) = &preview.goal {
        let label = Span::styled(text::pad(&say!("detail.goal"), entry::GUTTER), theme.accent);
        let wrapped = wrap::plain(&goal.shown(), theme.user, width.saturating_sub(entry::GUTTER));
        lines.extend(wrap::hanging(label, wrapped).into_iter().take(3));
    }

    // The last request, then as much of the end of the answer to it as there is room for.
    let asked_at = preview.entries.iter().rposition(|entry| entry.role == Role::User);
    let render = |entry| entry::lines(entry, session.source, width, 2, theme);
    let cut_mark =
        |lines: &[Line<'static>]| Line::from(vec![lines[0].spans[0].clone(), Span::styled("…", theme.faint)]);
    let mut asked = asked_at.map_or_else(|| vec![Line::default()], |at| render(&preview.entries[at]));
    if asked.len() > 5 {
        asked.truncate(4);
        asked.push(cut_mark(&asked[3..]));
    }
    lines.append(&mut asked);
    let mut spare = usize::from(room.height).saturating_sub(lines.len()).max(3);
    let end = lines.len();
    for mut said in preview.entries[asked_at.map_or(0, |at| at + 1)..].iter().rev().map(render) {
        if said.len() > spare {
            // The label stays, or these words would pass for the speaker's above.
            let label = cut_mark(&said);
            said.splice(..said.len() + 1 - spare, [label]);
        }
        spare -= said.len();
        lines.splice(end..end, said);
        if spare == 0 {
            break;
        }
    }
    lines
}

fn facts(app: &App, session: &Session) -> String {
    let facts = [
        session.directory().map(|cwd| app.setup.dirs.abbreviate(cwd)),
        session.model_name().map(str::to_owned),
        session.preset.clone(),
        Some(session.settings.notable().join(", ")).filter(|words| !words.is_empty()),
        Some(count!("detail.messages", session.user_messages)),
        session.tokens.map(|tokens| say!("detail.tokens", tokens = text::tokens(tokens))),
        session.is_live().then(|| say!("detail.live")),
    ];
    // Lines break between facts, not inside one.
    facts.into_iter().flatten().map(|fact| fact.replace(' ', "\u{a0}")).collect::<Vec<_>>().join(" · ")
}
