//! The detail pane: why the session under the cursor stands as it does, and its last words.

use ratatui::{
    Frame,
    layout::Rect,
    text::{Line, Span},
};

use super::{draw_lines, entry, inside, pane, scroll_note, verdict, wrap};
use crate::{
    session::{Entry, NotReady, Role, Session, Source, text, time},
    state::journal::Record,
    tui::{
        model::{App, Pane, Preview},
        theme::Theme,
    },
};

pub fn overflow(app: &App, area: Rect) -> usize {
    let Some(session) = app.current() else { return 0 };
    let room = inside(area);
    lines(app, session, room).len().saturating_sub(room.height.into())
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
    let cause = cause(session);
    let mut headline = vec![verdict::badge(app, session)];
    if let Some(cause) = &cause {
        headline.push(Span::styled(format!("  {cause}"), theme.text));
    }
    let mut lines = wrap::spans(&headline, width);
    for note in notes(app, session, cause.as_ref(), preview) {
        lines.extend(wrap::bullet("·", &note, theme.warning, width));
    }
    lines.extend(wrap::plain(&facts(app, session), theme.faint, width));

    let Some(preview) = preview else { return lines };
    for record in &preview.history {
        lines.push(record_line(record, width, theme));
    }
    if let Some(goal) = &preview.goal {
        let label = Span::styled(text::pad(&say!("detail.goal"), entry::GUTTER), theme.accent);
        let wrapped = wrap::plain(&goal.shown(), theme.user, width.saturating_sub(entry::GUTTER));
        lines.extend(wrap::hanging(label, wrapped).into_iter().take(3));
    }

    // The last request, then as much of the end of the answer to it as there is room for.
    let answer = match preview.entries.iter().rposition(|entry| entry.role == Role::User) {
        Some(at) => {
            lines.extend(request_lines(&preview.entries[at], session.source, width, theme));
            &preview.entries[at + 1..]
        }
        None => {
            lines.push(Line::default());
            &preview.entries[..]
        }
    };
    let spare = usize::from(room.height).saturating_sub(lines.len()).max(3);
    lines.extend(answer_lines(answer, session.source, width, spare, theme));
    lines
}

fn cause(session: &Session) -> Option<String> {
    match &session.damage {
        Some(damage) if !damage.hides_everything() => Some(text::line(&damage.to_string())),
        _ => verdict::cause(session),
    }
}

fn notes(app: &App, session: &Session, cause: Option<&String>, preview: Option<&Preview>) -> Vec<String> {
    let mut notes = Vec::new();
    for note in session.unfinished_work() {
        if Some(&note) != cause {
            notes.push(note);
        }
    }
    match app.readiness().why_not(session) {
        // The survivor is the cause, or among the notes.
        None | Some(NotReady::NotWanted | NotReady::Survivor(_)) => {}
        Some(NotReady::Obstacle(_)) if session.damage.is_some() => {}
        Some(why_not) => notes.push(say!("detail.not-ready", why = why_not)),
    }
    if let Some(preview) = preview {
        notes.extend_from_slice(&preview.notes);
    }
    if let Some((id, explanation)) = &app.explained
        && *id == session.id
        && session.damage.is_some()
    {
        notes.extend_from_slice(explanation);
    }
    notes
}

fn record_line(record: &Record, width: usize, theme: &Theme) -> Line<'static> {
    let action = say!(format!("journal.{}", record.action));
    let stage = say!(format!("journal.{}", record.stage));
    let told = format!("{}  {action} {stage}  {}", time::local(record.at), record.detail);
    let fitted = text::fit(&text::line(&told), width).into_owned();
    Line::from(Span::styled(fitted, theme.faint))
}

/// The start of a request, in five lines at most.
fn request_lines(request: &Entry, source: Source, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut lines = entry::lines(request, source, width, 2, theme);
    if lines.len() > 5 {
        lines.truncate(4);
        lines.push(cut_mark(&lines[3], theme));
    }
    lines
}

/// The end of an answer, in `spare` lines at most.
fn answer_lines(
    answer: &[Entry],
    source: Source,
    width: usize,
    mut spare: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for part in answer.iter().rev() {
        let mut said = entry::lines(part, source, width, 2, theme);
        if said.len() > spare {
            // The label stays, or these words would pass for the speaker's above.
            let label = cut_mark(&said[0], theme);
            let cut = said.len() + 1 - spare;
            said.splice(..cut, [label]);
        }
        spare -= said.len();
        lines.splice(..0, said);
        if spare == 0 {
            break;
        }
    }
    lines
}

/// An ellipsis after the gutter of `line`.
fn cut_mark(line: &Line<'static>, theme: &Theme) -> Line<'static> {
    Line::from(vec![line.spans[0].clone(), Span::styled("…", theme.faint)])
}

fn facts(app: &App, session: &Session) -> String {
    let mut facts = Vec::new();
    if let Some(cwd) = session.directory() {
        facts.push(app.setup.dirs.abbreviate(cwd));
    }
    if let Some(model) = session.model_name() {
        facts.push(model.to_owned());
    }
    if let Some(preset) = &session.preset {
        facts.push(preset.clone());
    }
    let settings = session.settings.notable().join(", ");
    if !settings.is_empty() {
        facts.push(settings);
    }
    facts.push(count!("detail.messages", session.user_messages));
    if let Some(tokens) = session.tokens {
        facts.push(say!("detail.tokens", tokens = text::tokens(tokens)));
    }
    if session.is_live() {
        facts.push(say!("detail.live"));
    }
    // Lines break between facts, not inside one.
    for fact in &mut facts {
        *fact = fact.replace(' ', "\u{a0}");
    }
    facts.join(" · ")
}
