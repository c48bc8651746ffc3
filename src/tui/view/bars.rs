//! The lines above and below the panes: tabs and host, the summary or search, and the keys.

use ratatui::{
    Frame,
    layout::{Position, Rect},
    text::{Line, Span},
};
use unicode_width::UnicodeWidthStr;

use super::{progress_bar, spinner, verdict};
use crate::{
    session::{Source, text, time},
    tui::{
        keymap::{Action, Context},
        layout::Layout,
        model::{App, Availability, HostState, Screen, Tone},
    },
};

/// Text that does something when clicked.
type Button = (Option<Action>, Vec<Span<'static>>);

pub fn draw(app: &App, frame: &mut Frame<'_>, layout: &Layout) {
    frame.render_widget(host(app).right_aligned(), layout.tabs);
    frame.render_widget(button_line(tabs(app)), layout.tabs);
    if matches!(app.screen, Screen::List) && (app.search.editing || !app.search.input.value().is_empty()) {
        draw_search(app, frame, layout.summary);
    } else {
        frame.render_widget(summary(app, layout.summary.width.into()), layout.summary);
    }
    let theme = &app.theme;
    let footer = match (&app.toast, &app.search.fault) {
        (Some(toast), _) => notice(&toast.text, toast.tone, app, layout.footer),
        (_, Some(fault)) if app.search.editing => notice(&fault.message, Tone::Bad, app, layout.footer),
        _ if app.search.editing => Line::styled(format!(" {}", say!("search.hint")), theme.faint),
        _ if app.dialog.is_some() || app.help.is_some() => Line::default(),
        _ => button_line(keys(app, layout.footer.width.into())),
    };
    frame.render_widget(footer, layout.footer);
}

fn button_line(buttons: Vec<Button>) -> Line<'static> {
    let mut line = Line::default();
    for (_, spans) in buttons {
        line.spans.extend(spans);
    }
    line
}

fn button_width((_, spans): &Button) -> usize {
    spans.iter().map(Span::width).sum()
}

pub fn action_at(app: &App, layout: &Layout, at: Position) -> Option<Action> {
    let x = usize::from(at.x);
    if at.y == layout.footer.y && app.toast.is_none() && !app.search.editing {
        return button_at(&keys(app, layout.footer.width.into()), x);
    }
    if at.y != layout.tabs.y || !matches!(app.screen, Screen::List) {
        return None;
    }
    if x + host(app).width() >= layout.tabs.width.into() {
        return Some(Action::Host);
    }
    button_at(&tabs(app), x)
}

fn button_at(buttons: &[Button], x: usize) -> Option<Action> {
    let mut end = 0;
    for button in buttons {
        end += button_width(button);
        if x < end {
            return button.0;
        }
    }
    None
}

fn notice(text: &str, tone: Tone, app: &App, area: Rect) -> Line<'static> {
    let (sign, style) = match tone {
        Tone::Good => ("✓", app.theme.good),
        Tone::Bad => ("!", app.theme.warning),
        Tone::UnderWay => (spinner(app), app.theme.busy),
    };
    Line::styled(text::fit(&format!(" {sign} {}", text::line(text)), area.width.into()).into_owned(), style)
}

fn tabs(app: &App) -> Vec<Button> {
    vec![
        (None, vec![Span::styled(" dsh-revive ", app.theme.brand)]),
        tab(app, Source::Dsh, "DSH", Action::ShowDsh, app.dsh.sessions.len()),
        tab(app, Source::Codex, "Codex", Action::ShowCodex, app.codex.sessions.len()),
    ]
}

fn tab(app: &App, source: Source, name: &str, action: Action, count: usize) -> Button {
    let theme = &app.theme;
    let key = Span::styled(format!("  {}", app.keymap.key(Context::List, action)), theme.faint);
    let label = if app.tab == source {
        Span::styled(format!("[{name} {count}]"), theme.accent)
    } else {
        Span::styled(format!(" {name} {count} "), theme.faint)
    };
    (Some(action), vec![key, label])
}

fn host(app: &App) -> Line<'static> {
    let theme = &app.theme;
    let key = app.keymap.key(Context::List, Action::Host);
    let (sign, text, style) = match &app.host {
        HostState::Looking => return Line::default(),
        HostState::Down => ("○", say!("bar.host-down"), theme.faint),
        HostState::Starting => (spinner(app), say!("bar.host-starting"), theme.busy),
        HostState::NeedsLogin => ("!", say!("bar.host-login", key = key), theme.warning),
        HostState::Trouble(_) => ("!", say!("bar.host-trouble", key = key), theme.bad),
        HostState::Up { address, .. } => ("●", say!("bar.host-up", address = address), theme.good),
    };
    Line::from(Span::styled(format!("{sign} {text} "), style))
}

fn summary(app: &App, width: usize) -> Line<'static> {
    let theme = &app.theme;
    let parts = match &app.screen {
        Screen::List => standing(app),
        Screen::Review(review) => super::review::summary(app, review),
        Screen::Transcript(_) | Screen::Handover(_) => badge_and_cause(app),
    };
    let mut line = Line::raw(" ");
    for (index, part) in parts.into_iter().enumerate() {
        if index > 0 && line.width() + 3 + part.width().min(24) > width {
            break;
        }
        if index > 0 {
            line.push_span(Span::styled(" · ", theme.faint));
        }
        let fitted = text::fit(&part.content, width.saturating_sub(line.width())).into_owned();
        line.push_span(Span::styled(fitted, part.style));
    }
    line
}

fn badge_and_cause(app: &App) -> Vec<Span<'static>> {
    let Some(session) = app.current() else { return Vec::new() };
    let mut parts = vec![verdict::badge(app, session)];
    if let Some(cause) = verdict::cause(session) {
        parts.push(Span::styled(cause, app.theme.text));
    }
    parts
}

/// How the home stands, the most pressing first.
fn standing(app: &App) -> Vec<Span<'static>> {
    let theme = &app.theme;
    let list = app.list();
    if let Some((read, total)) = list.loading {
        return vec![Span::styled(
            say!("bar.reading", bar = progress_bar(read, total), read = read, total = total),
            theme.busy,
        )];
    }
    let tally = list.tally;
    let mut parts = Vec::new();
    if !app.asks.is_empty() {
        let key = app.keymap.key(Context::List, Action::Answer);
        parts.push(Span::styled(count!("bar.asking", app.asks.len(), key = key), theme.warning));
    }
    if tally.breaks_host {
        parts.push(Span::styled(say!("bar.breaks-host"), theme.bad));
    }
    if tally.cut_off > 0 {
        parts.push(Span::styled(cut_off(app), theme.heading));
        if tally.also_ready > 0 {
            parts.push(Span::styled(say!("bar.also-ready", n = tally.also_ready), theme.heading));
        }
    }
    if tally.ready > 0 {
        parts.push(Span::styled(count!("bar.ready", tally.ready), theme.accent));
    }
    if tally.running > 0 {
        parts.push(Span::styled(say!("live.running", n = tally.running), theme.busy));
    }
    if tally.damaged > 0 {
        parts.push(Span::styled(say!("bar.damaged", n = tally.damaged), theme.bad));
    }
    if let Some(problem) = list.problems.first() {
        parts.push(Span::styled(problem.error.to_string(), theme.warning));
    }
    if parts.is_empty() && !list.sessions.is_empty() {
        parts.push(Span::styled(say!("bar.all-well"), theme.good));
    }
    parts
}

fn cut_off(app: &App) -> String {
    let tally = app.list().tally;
    let ago = match app.now - tally.last_cut_off_at {
        ..time::MINUTE => say!("bar.just-now"),
        length => say!("bar.ago", age = time::span(length)),
    };
    if !app.tab.is_served_by_host() {
        count!("bar.stalled", tally.cut_off, ago = ago)
    } else if tally.also_ready > 0 {
        say!("bar.cut-off-briefly", n = tally.cut_off, ago = ago)
    } else {
        count!("bar.cut-off", tally.cut_off, ago = ago)
    }
}

fn draw_search(app: &App, frame: &mut Frame<'_>, area: Rect) {
    let search = &app.search;
    let list = app.list();
    let theme = &app.theme;
    let state = if search.reading_logs.is_some() {
        format!("{} {}", spinner(app), say!("search.reading"))
    } else if !list.query.phrases.is_empty() && list.mentions.is_none() {
        say!("search.press-enter")
    } else {
        say!("search.matches", n = list.matches, total = list.sessions.len())
    };
    frame.render_widget(Line::styled(format!("{state} "), theme.faint).right_aligned(), area);
    frame.render_widget(Span::styled(" / ", theme.accent), area);
    let field = Rect { x: area.x + 3, width: area.width.saturating_sub(5 + state.width() as u16), ..area };
    super::dialog::draw_input(frame, field, &search.input, false, search.editing);
}

/// The footer: as many offered keys as fit, then those that are always shown.
fn keys(app: &App, width: usize) -> Vec<Button> {
    let context = app.context();
    let always: &[Action] = match context {
        Context::List => &[Action::Help, Action::Quit],
        Context::Transcript => &[Action::Back, Action::Help],
        _ => &[Action::Help],
    };
    let mut last = Vec::new();
    for &action in always {
        last.push(key_button(app, context, action, &action.label()));
    }
    let mut used: usize = last.iter().map(button_width).sum();
    let mut buttons = Vec::new();
    for binding in app.keymap.of(context) {
        let Availability::Offered(label) = app.availability(binding.action) else { continue };
        let button = key_button(app, context, binding.action, &label);
        used += button_width(&button);
        if used > width {
            break;
        }
        buttons.push(button);
    }
    buttons.extend(last);
    buttons
}

fn key_button(app: &App, context: Context, action: Action, label: &str) -> Button {
    let key = Span::styled(format!(" {}", app.keymap.key(context, action)), app.theme.accent);
    let label = Span::styled(format!(" {label} "), app.theme.faint);
    (Some(action), vec![key, label])
}
