//! The hand-over screen: where the work will go, and the brief that will be sent.

use ratatui::{
    Frame,
    layout::{
        Constraint::{Fill, Length},
        Layout, Rect,
    },
    text::Line,
};

use super::{draw_lines, inside, markdown, pane, progress_bar, scroll_note, wrap};
use crate::{
    handover,
    session::{Sandbox, text},
    tui::{
        model::{App, Handover, Screen},
        theme::Theme,
    },
};

pub fn brief_lines(handover: &Handover, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    match &handover.brief {
        Some(Ok(brief)) => markdown::lines(&brief.text, theme.text, width, theme),
        Some(Err(why)) => wrap::bullet("✕", &why.message, theme.bad, width),
        None => Vec::new(),
    }
}

fn destination(app: &App, handover: &Handover, width: usize) -> Vec<Line<'static>> {
    let theme = &app.theme;
    let session = &handover.session;
    let target = &handover.target;
    let model = match &target.model {
        Some(model) => model.to_string(),
        None => say!("handover-screen.usual-model"),
    };
    let preset = match &target.preset {
        Some(preset) => preset.clone(),
        None => say!("handover-screen.usual-preset"),
    };
    let mut parts = Vec::new();
    if let Some(directory) = session.directory() {
        parts.push(app.setup.dirs.abbreviate(directory));
    }
    parts.push(model);
    parts.push(preset);
    let mut ceiling = handover::ceiling(session);
    // Full access is given only if it is also DSH's default.
    if ceiling.sandbox == Some(Sandbox::DangerFullAccess) {
        ceiling.sandbox = None;
    }
    parts.extend(ceiling.notable());

    let title = match handover.ready_brief() {
        Some(brief) => text::line(&brief.title),
        None => session.name(),
    };
    let mut lines = vec![Line::styled(text::fit(&title, width).into_owned(), theme.heading)];
    lines.extend(wrap::plain(&parts.join(" · "), theme.faint, width));
    if let Some(doubt) = handover::second_thoughts(session) {
        lines.extend(wrap::bullet("·", &doubt, theme.warning, width));
    }
    if let Some(why) = &handover.obstacle {
        lines.extend(wrap::bullet("✕", &why.message, theme.bad, width));
    }
    lines
}

fn areas(app: &App, handover: &Handover, body: Rect) -> [Rect; 2] {
    let lines = destination(app, handover, inside(body).width.into()).len();
    Layout::vertical([Length((lines as u16 + 2).min(body.height / 2)), Fill(1)]).areas(body)
}

pub fn brief_height(app: &App, body: Rect) -> usize {
    let Screen::Handover(handover) = &app.screen else { return 0 };
    inside(areas(app, handover, body)[1]).height.into()
}

pub fn draw(app: &App, handover: &Handover, frame: &mut Frame<'_>, body: Rect) {
    let [above, below] = areas(app, handover, body);
    pane(app, frame, above, &say!("handover-screen.title"), "", false);
    draw_lines(frame, inside(above), &destination(app, handover, inside(above).width.into()));
    let overflow = handover.lines.len().saturating_sub(inside(below).height.into());
    let note = match (&handover.brief, handover.progress.percent()) {
        (Some(Ok(brief)), _) => format!(
            "~{} {}",
            say!("detail.tokens", tokens = text::tokens(brief.tokens as u64)),
            scroll_note(handover.scroll, overflow)
        ),
        (Some(Err(_)), _) => String::new(),
        (None, percent) => {
            say!("transcript.reading", bar = progress_bar(percent.into(), 100), percent = percent)
        }
    };
    pane(app, frame, below, &say!("handover-screen.brief"), note.trim_end(), true);
    draw_lines(frame, inside(below), &handover.lines[handover.scroll.min(overflow)..]);
}
