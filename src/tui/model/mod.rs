//! The dashboard's state. Only `update` changes it; views only read it.

mod availability;
mod dialog;
mod editor;
mod effect;
mod handover;
mod list;
mod live;
mod reader;
mod review;

use std::{collections::VecDeque, sync::Arc};

pub use availability::Availability;
pub use dialog::{Dialog, Form, HostChoice, Purpose};
pub use editor::Editor;
pub use effect::{Effect, Side, Verb};
pub use handover::Handover;
pub use list::{Row, SessionList, Sessions};
pub use live::{Live, LiveRow, LiveState};
use ratatui::layout::Rect;
pub use reader::Reader;
pub use review::Review;
use tui_input::Input;

use super::{
    keymap::{Context, Keymap},
    theme::Theme,
};
use crate::{
    Error,
    host::{Catalog, asks::Ask},
    session::{Entry, Millis, Readiness, Session, Source},
    state::{Setup, journal::Record},
    store::transcript::Progress,
};

/// All that the dashboard knows and shows.
pub struct App {
    pub setup: Setup,
    pub theme: Theme,
    pub keymap: Keymap,
    pub area: Rect,
    pub now: Millis,
    pub tab: Source,
    pub dsh: SessionList,
    pub codex: SessionList,
    pub search: Search,
    pub pane: Pane,
    pub preview: Option<Preview>,
    /// The session whose preview was last asked for, and the size of its log then.
    pub previewed: Option<(String, u64)>,
    /// The journal or a pause record may have news of it that its log does not show.
    pub preview_is_stale: bool,
    /// The doctor's word on the session that was last previewed with damage.
    pub explained: Option<(String, Vec<String>)>,
    pub detail_scroll: usize,
    pub live: Live,
    pub host: HostState,
    pub asks: Vec<Ask>,
    pub screen: Screen,
    pub dialog: Option<Dialog>,
    /// Questions that came while another was open.
    pub later_dialogs: VecDeque<Dialog>,
    /// How far the help is scrolled, while it is open.
    pub help: Option<usize>,
    pub toast: Option<Toast>,
    pub effects: Vec<Effect>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum HostState {
    #[default]
    Looking,
    Down,
    Starting,
    NeedsLogin,
    Up {
        address: String,
        ours: bool,
        catalog: Option<Catalog>,
    },
    Trouble(Error),
}

pub enum Screen {
    List,
    Transcript(Box<Reader>),
    Review(Box<Review>),
    Handover(Box<Handover>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    List,
    Detail,
    Live,
}

#[derive(Default)]
pub struct Search {
    pub input: Input,
    pub editing: bool,
    /// Why the text is no query. The list keeps to the last one that was.
    pub fault: Option<Error>,
    pub reading_logs: Option<Arc<Progress>>,
}

/// What the detail pane shows beyond the session's row.
#[derive(Clone, Debug, Default)]
pub struct Preview {
    pub id: String,
    pub notes: Vec<String>,
    pub history: Vec<Record>,
    /// The first request, unless it is also the last.
    pub goal: Option<Entry>,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Bad,
    UnderWay,
}

pub struct Toast {
    pub text: String,
    pub tone: Tone,
    pub until: Millis,
}

impl App {
    pub fn new(setup: Setup, theme: Theme, keymap: Keymap, area: Rect, now: Millis) -> Self {
        Self {
            setup,
            theme,
            keymap,
            area,
            now,
            tab: Source::Dsh,
            dsh: SessionList::new(false),
            codex: SessionList::new(true),
            search: Search::default(),
            pane: Pane::List,
            preview: None,
            previewed: None,
            preview_is_stale: false,
            detail_scroll: 0,
            live: Live::default(),
            host: HostState::Looking,
            asks: Vec::new(),
            screen: Screen::List,
            dialog: None,
            later_dialogs: VecDeque::new(),
            explained: None,
            help: None,
            toast: None,
            effects: Vec::new(),
        }
    }

    pub fn list(&self) -> &SessionList {
        match self.tab {
            Source::Dsh => &self.dsh,
            Source::Codex => &self.codex,
        }
    }

    pub fn list_of(&mut self, source: Source) -> &mut SessionList {
        match source {
            Source::Dsh => &mut self.dsh,
            Source::Codex => &mut self.codex,
        }
    }

    pub fn list_mut(&mut self) -> &mut SessionList {
        self.list_of(self.tab)
    }

    pub fn readiness(&self) -> Readiness {
        Readiness { now: self.now, ..self.setup.readiness() }
    }

    pub fn context(&self) -> Context {
        match self.screen {
            Screen::List => Context::List,
            Screen::Transcript(_) => Context::Transcript,
            Screen::Review(_) => Context::Review,
            Screen::Handover(_) => Context::Handover,
        }
    }

    /// The open review, which may lie behind a transcript.
    pub fn review_mut(&mut self) -> Option<&mut Review> {
        match &mut self.screen {
            Screen::Review(review) => Some(review),
            Screen::Transcript(reader) => reader.review.as_deref_mut(),
            Screen::List | Screen::Handover(_) => None,
        }
    }

    pub fn session(&self, id: &str) -> Option<&Session> {
        self.dsh.find(id).or_else(|| self.codex.find(id))
    }

    /// The session that a key acts on.
    pub fn current(&self) -> Option<&Session> {
        match &self.screen {
            Screen::Transcript(reader) => Some(&reader.session),
            Screen::Handover(handover) => Some(&handover.session),
            Screen::Review(review) => review.current().map(|item| &item.session),
            Screen::List if self.pane == Pane::Live => {
                self.session(&self.live.rows.get(self.live.cursor)?.id)
            }
            Screen::List => self.list().current(),
        }
    }

    /// The selection, or else the session that a key acts on.
    pub fn targets(&self) -> Vec<&Session> {
        let uses_selection = matches!(self.screen, Screen::List) && !self.list().selected.is_empty();
        if uses_selection { self.list().selection() } else { Vec::from_iter(self.current()) }
    }

    pub fn catalog(&self) -> Option<&Catalog> {
        if let HostState::Up { catalog, .. } = &self.host { catalog.as_ref() } else { None }
    }

    pub fn is_asking(&self, id: &str) -> bool {
        self.asks.iter().any(|ask| ask.session == id)
    }

    /// Whether something on screen moves, and so needs frequent ticks.
    pub fn is_animated(&self) -> bool {
        let is_reading = match &self.screen {
            Screen::List => false,
            Screen::Transcript(reader) => reader.loading.is_some(),
            Screen::Review(review) => review.examining.is_some(),
            Screen::Handover(handover) => handover.brief.is_none(),
        };
        self.dsh.loading.is_some()
            || self.codex.loading.is_some()
            || self.live.rows.iter().any(LiveRow::is_moving)
            || self.search.reading_logs.is_some()
            || self.toast.is_some()
            || self.host == HostState::Starting
            || is_reading
    }
}
