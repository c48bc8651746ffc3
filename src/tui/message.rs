//! What comes into the dashboard, and the work that it asks to have done elsewhere.

use std::{collections::HashSet, sync::Arc};

use super::model::{Preview, Sessions, Status};
use crate::{
    Error, Result,
    control::{Decision, Mode},
    handover::{Brief, Target},
    home::Change,
    host::{
        Catalog,
        asks::{Answer, Ask, AskEvent},
    },
    repair::{Diagnosis, Restart},
    revive::{self, Forecast, Report, Rescue},
    session::{Session, Source},
    store::transcript::{Page, Place, Progress},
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
    Status(String, Status),
    NeedsPlugin(Vec<String>, Option<Mode>),
    /// A paused session, and the tools that it must be told to rerun or skip.
    Undecided(String, String),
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

#[derive(Clone, Copy, Debug)]
pub enum Verb {
    Pause(Option<Mode>),
    Resume(Option<Decision>),
    Cancel,
}

pub enum Effect {
    Preview(Box<Session>),
    ReadPage(Box<Session>, Side, Arc<Progress>),
    SearchText(Sessions, Vec<String>, Arc<Progress>),

    /// With the sessions of which only the host can say whether they open.
    Forecast(Vec<String>),
    Examine(Vec<Session>, Arc<Progress>),
    /// A plan, after any repairs that it needs.
    Run(Box<Rescue>),
    MakeBrief(Box<Session>, Arc<Progress>),
    WriteBrief(Box<Session>, Brief),
    HandOver(Box<(Session, Brief, Target)>),
    Control(Vec<String>, Verb),
    /// And then pause these sessions.
    InstallPlugin(Vec<String>, Option<Mode>),
    StopSending,
    FindCall(Ask, Option<Box<Session>>),
    Answer(Ask, Answer),
    Connect(String),
    /// On this profile, if the user chose one.
    StartHost(Option<String>),
    StopHost,
    OpenBrowser,
    Copy(String),
    Bell,
    Quit,
}
