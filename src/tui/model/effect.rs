//! The work that the dashboard asks to have done elsewhere.

use std::sync::Arc;

use super::Sessions;
use crate::{
    control::{Decision, Mode},
    handover::{Brief, Target},
    host::asks::{Answer, Ask},
    revive::Rescue,
    session::Session,
    store::transcript::{Place, Progress},
};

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
