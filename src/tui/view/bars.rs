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
    let line = |buttons: Vec<Button>| Line::from_iter(buttons.into_iter().flat_map(|button| button.1));
    frame.render_widget(host(app).right_aligned(), layout.tabs);
    frame.render_widget(line(tabs(app)), layout.tabs);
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
        _ => line(keys(app, layout.footer.width.into())),
    };
    frame.render_widget(footer, layout.footer);
}

pub fn action_at(app: &App, layout: &Layout, at: Position) -> Option<Action> {
    let buttons = match at.y {
        y if y == layout.footer.y && app.toast.is_none() && !app.search.editing => {
            keys(app, layout.footer.width.into())
        }
        y if y != layout.tabs.y || !matches!(app.screen, Screen::List) => return None,
        _ if usize::from(at.x) + host(app).width() >= layout.tabs.width.into() => return Some(Action::Host),
        _ => tabs(app),
    };
    let mut end = 0;
    let under = buttons.into_iter().find(|(_, spans)| {
        end += spans.iter().map(Span::width).sum::<usize>();
        usize::from(at.x) < end
    });
    under?.0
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
    let theme = &app.theme;
    let tab = |source, name, action, count: usize| {
        let (left, right, style) =
            if app.tab == source { ("[", "]", theme.accent) } else { (" ", " ", theme.faint) };
        let key = Span::styled(format!("  {}", app.keymap.key(Context::List, action)), theme.faint);
        (Some(action), vec![key, Span::styled(format!("{left}{name} {count}{right}"), style)])
    };
    vec![
        (None, vec![Span::styled(" dsh-revive ", theme.brand)]),
        tab(Source::Dsh, "DSH", Action::ShowDsh, app.dsh.sessions.len()),
        tab(Source::Codex, "Codex", Action::ShowCodex, app.codex.sessions.len()),
    ]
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
        Screen::Transcript(_) | Screen::Handover(_) => {
            let cause = app.current().and_then(verdict::cause).map(|cause| Span::styled(cause, theme.text));
            app.current().map(|session| verdict::badge(app, session)).into_iter().chain(cause).collect()
        }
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
    let is_dsh = app.tab.is_served_by_host();
    let ago = match app.now - tally.last_cut_off_at {
        ..time::MINUTE => say!("bar.just-now"),
        length => say!("bar.ago", age = time::span(length)),
    };
    let also_ready = if tally.cut_off > 0 { tally.also_ready } else { 0 };
    let cut_off = match is_dsh {
        true if also_ready > 0 => say!("bar.cut-off-briefly", n = tally.cut_off, ago = ago),
        true => count!("bar.cut-off", tally.cut_off, ago = ago),
        false => count!("bar.stalled", tally.cut_off, ago = ago),
    };
    let key = app.keymap.key(Context::List, Action::Answer);
    let parts = [
        (app.asks.len(), count!("bar.asking", app.asks.len(), key = key), theme.warning),
        (usize::from(tally.breaks_host), say!("bar.breaks-host"), theme.bad),
        (tally.cut_off, cut_off, theme.heading),
        (also_ready, say!("bar.also-ready", n = also_ready), theme.heading),
        (tally.ready, count!("bar.ready", tally.ready), theme.accent),
        (tally.running, say!("live.running", n = tally.running), theme.busy),
        (tally.damaged, say!("bar.damaged", n = tally.damaged), theme.bad),
        (
            list.problems.len(),
            list.problems.first().map(|it| it.error.to_string()).unwrap_or_default(),
            theme.warning,
        ),
    ];
    let mut parts: Vec<_> = parts
        .into_iter()
        .filter(|part| part.0 > 0)
        .map(|(_, text, style)| Span::styled(text, style))
        .collect();
    if parts.is_empty() && !list.sessions.is_empty() {
        parts.push(Span::styled(say!("bar.all-well"), theme.good));
    }
    parts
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

fn keys(app: &App, width: usize) -> Vec<Button> {
    let context = app.context();
    let theme = &app.theme;
    let button = |action, label: String| {
        let key = Span::styled(format!(" {}", app.keymap.key(context, action)), theme.accent);
        (Some(action), vec![key, Span::styled(format!(" {label} "), theme.faint)])
    };
    let last = match context {
        Context::List => vec![Action::Help, Action::Quit],
        Context::Transcript => vec![Action::Back, Action::Help],
        _ => vec![Action::Help],
    };
    let last: Vec<_> = last.into_iter().map(|action| button(action, action.label())).collect();
    let cells = |button: &Button| button.1.iter().map(Span::width).sum::<usize>();
    let mut used: usize = last.iter().map(cells).sum();
    let offered = app.keymap.of(context).filter_map(|binding| match app.availability(binding.action) {
        Availability::Offered(label) => Some(button(binding.action, label)),
        _ => None,
    });
    let fitting = offered.take_while(|button| {
        used += cells(button);
        used <= width
    });
    fitting.chain(last.clone()).collect()
}
