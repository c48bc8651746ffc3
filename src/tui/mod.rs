//! The dashboard: a message comes in, the state changes, the screen is drawn. Idle, it sleeps.

pub mod keymap;
mod layout;
pub mod message;
pub mod model;
mod terminal;
pub mod theme;
mod update;
pub mod view;
mod work;

use std::time::Duration;

use tokio::{
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
    time::{Instant, sleep_until},
};

pub use self::terminal::Terminal;
use self::{
    keymap::Keymap,
    message::Message,
    model::{App, Effect},
    theme::Theme,
    work::{Post, Worker},
};
use crate::{
    Code, Error, Result,
    platform::EndSignals,
    session::time,
    state::{
        Setup,
        config::{Language, fault_at},
    },
};

/// Keys are drawn at once. Everything else is gathered into frames this far apart.
const FRAME: Duration = Duration::from_millis(30);
const ANIMATION: Duration = Duration::from_millis(100);
/// Ages are shown in minutes.
const IDLE: Duration = Duration::from_secs(20);

/// What flags say of the dashboard's looks.
pub struct Appearance {
    pub theme: Option<String>,
    pub language: Option<Language>,
}

/// `theme` is what a flag or a variable names.
pub fn configured(setup: &Setup, theme: Option<&str>) -> Result<(Theme, Keymap)> {
    let in_file = if theme.is_none() { setup.config.theme.as_ref() } else { None };
    let chosen =
        Theme::choose(theme.or(in_file.map(|it| it.get_ref().as_str())), &setup.dirs.config.join("themes"));
    let with_line = |why: Error| match in_file {
        Some(name) if why.is(Code::NoTheme) => {
            fault_at(&setup.dirs.config_file(), name.span().start, &why.message)
        }
        _ => why,
    };
    Ok((chosen.map_err(with_line)?, Keymap::configured(setup)?))
}

/// Gives what is left to say once the screen is restored.
pub async fn run(setup: Setup, appearance: &Appearance) -> Result<Vec<String>> {
    appearance.language.unwrap_or(setup.config.language).apply();
    let (theme, keymap) = configured(&setup, appearance.theme.as_deref())?;
    let signals = EndSignals::listen()?;
    let (post, inbox) = unbounded_channel();
    let post = Post(post);
    let mut worker = Worker::start(crate::home::Home::new(setup.clone()), post.clone());

    let mut terminal = Terminal::take_over(setup.config.mouse)?;
    let mut app = App::new(setup, theme, keymap, terminal.area()?, time::now());
    std::thread::spawn(move || {
        while let Ok(event) = crossterm::event::read() {
            post.send(Message::Terminal(event));
        }
    });
    let ended = event_loop(&mut app, &mut terminal, &mut worker, inbox, signals).await;
    drop(terminal);
    worker.finish().await;
    ended.map(|()| app.farewell())
}

async fn event_loop(
    app: &mut App,
    terminal: &mut Terminal,
    worker: &mut Worker,
    mut inbox: UnboundedReceiver<Message>,
    mut signals: EndSignals,
) -> Result<()> {
    loop {
        app.settle();
        for effect in std::mem::take(&mut app.effects) {
            match effect {
                Effect::Quit => return Ok(()),
                Effect::Bell if app.setup.config.bell => terminal.ring()?,
                Effect::Copy(text) => terminal.copy(&text)?,
                effect => worker.perform(effect),
            }
        }
        terminal.draw(|frame| view::draw(app, frame))?;

        let drawn_at = Instant::now();
        let mut draw_at = drawn_at + if app.is_animated() { ANIMATION } else { IDLE };
        loop {
            let message = tokio::select! {
                biased;
                () = signals.next() => return Ok(()),
                Some(message) = inbox.recv() => message,
                () = sleep_until(draw_at) => Message::Tick,
            };
            let is_urgent = matches!(message, Message::Terminal(_) | Message::Tick | Message::Page { .. });
            app.now = time::now();
            app.update(message);
            draw_at = draw_at.min(if is_urgent { drawn_at } else { drawn_at + FRAME });
            // What is waiting is taken first, but a flood of it must not hold the frame back.
            let late = Instant::now().checked_duration_since(draw_at);
            if late.is_some_and(|_| inbox.is_empty() || drawn_at.elapsed() > 2 * FRAME) {
                break;
            }
        }
    }
}
