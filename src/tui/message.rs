//! What comes into the dashboard, and the work that it asks to have done elsewhere.

use std::{collections::HashSet, sync::Arc};

use super::model::{Preview, Sessions};
use crate::{
    Error, Result,
    host::{
        Catalog,
        asks::{Answer, Ask, AskEvent},
    },
    revive::{self, Forecast, Plan, Report},
    session::{Session, Source},
    store::transcript::{Page, Place, Progress},
    survey::Change,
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
    Batch(revive::Event),
    BatchEnded(Vec<String>, Result<Report>),
    /// A small job is over: what to tell the user.
    Done(Result<String>),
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

/// Which part of a transcript to read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Start,
    End,
    Before(Place),
    From(Place),
}

pub enum Effect {
    Preview(Box<Session>),
    ReadPage(Box<Session>, Side, Arc<Progress>),
    SearchText(Sessions, Vec<String>, Arc<Progress>),
    /// These processes hold sessions now.
    Holders(Vec<u32>),
    Forecast,
    Run(Box<Plan>),
    StopSending,
    FindCall(Ask, Option<Box<Session>>),
    Answer(Ask, Answer),
    Connect(String),
    StartHost,
    StopHost,
    OpenBrowser,
    Copy(String),
    Bell,
    Quit,
}
