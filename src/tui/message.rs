//! What comes into the dashboard.

use std::{collections::HashSet, sync::Arc};

use super::model::{HostState, LiveState, Preview, Side};
use crate::{
    Result,
    control::Mode,
    handover::Brief,
    home::Change,
    host::asks::{Ask, AskEvent},
    repair::{Diagnosis, Restart},
    revive::{self, Forecast, Report},
    session::Source,
    store::transcript::{Page, Progress},
};

pub enum Message {
    Terminal(crossterm::event::Event),
    /// Time has passed.
    Tick,
    Disk(Source, Change),
    Host(HostState),
    Ask(AskEvent),
    /// The whole arguments of the call that an approval is about.
    CallFound(Ask, Option<String>),
    Preview(Box<Preview>),
    Page {
        id: String,
        side: Side,
        page: Result<Page>,
    },
    Mentions {
        phrases: Vec<String>,
        ids: HashSet<String>,
    },
    Forecast(Forecast),
    /// The diagnosis of a session, for the detail pane.
    Explained(String, Vec<String>),
    /// `progress` tells which review asked.
    Examined {
        progress: Arc<Progress>,
        diagnoses: Vec<Diagnosis>,
        restart: Restart,
    },
    Brief(String, Result<Brief>),
    /// A hand-over has made its new session.
    Created {
        from: String,
        id: String,
        name: String,
    },
    /// How a row of the live pane stands, outside any batch.
    LiveState(String, LiveState),
    NeedsPlugin(Vec<String>, Option<Mode>),
    /// A paused session, and the tools that it must be told to rerun or skip.
    Undecided(String, String),
    Batch(revive::Event),
    BatchEnded(Vec<String>, Result<Report>),
    /// A small job is over: what to tell the user.
    Done(Result<String>),
}
