//! What scripts see under `--json`. These names are a promise: add, never rename.

mod control;
mod plan;
mod progress;
mod repair;
mod session;

use std::borrow::Cow;

pub use control::{CancelledJson, ResumedJson, StateJson};
use jiff::Timestamp;
pub use plan::PlanJson;
pub use progress::{BatchJson, RowState, WatchJson};
pub use repair::{DoctorJson, HostState as RepairHostState, RepairJson, UndoJson};
use serde::Serialize;
pub use session::{EntryJson, SessionJson};

use crate::{
    Error,
    handover::Brief,
    plugin::{Installation, Installed},
    session::{Session, Source, time},
    state::journal::{Action, Record, Stage},
};

/// A value with the number of the schema that it follows.
#[derive(Serialize)]
pub struct Versioned<T> {
    schema: u32,
    #[serde(flatten)]
    body: T,
}

pub fn versioned<T: Serialize>(body: T) -> Versioned<T> {
    Versioned { schema: 1, body }
}

/// A command that failed as a whole.
#[derive(Serialize)]
#[serde(tag = "event", rename = "error")]
pub struct ErrorJson<'a> {
    pub error: &'a Error,
}

#[derive(Serialize)]
pub struct HostJson {
    pub state: HostState,
    pub address: Option<String>,
    pub started_by_us: bool,
    pub pid: Option<u32>,
    pub message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostState {
    Connected,
    NeedsLogin,
    Starting,
    Down,
}

#[derive(Serialize)]
pub struct HistoryJson<'a> {
    records: Vec<RecordJson<'a>>,
}

#[derive(Serialize)]
struct RecordJson<'a> {
    at: Option<Timestamp>,
    id: &'a str,
    action: Action,
    stage: Stage,
    detail: &'a str,
    request_id: Option<&'a str>,
    link: Option<&'a str>,
}

impl<'a> HistoryJson<'a> {
    pub fn new(records: &'a [Record]) -> Self {
        let describe = |record: &'a Record| RecordJson {
            at: time::timestamp(record.at),
            id: &record.session,
            action: record.action,
            stage: record.stage,
            detail: &record.detail,
            request_id: record.request_id.as_deref(),
            link: record.link.as_deref(),
        };
        Self { records: records.iter().map(describe).collect() }
    }
}

#[derive(Serialize)]
#[serde(tag = "event", rename = "brief")]
pub struct BriefJson<'a> {
    id: &'a str,
    source: Source,
    title: &'a str,
    brief: &'a str,
    tokens: usize,
    budget: usize,
    cwd: Option<&'a str>,
    path: Option<&'a str>,
    handed_over_to: Option<&'a str>,
}

impl<'a> BriefJson<'a> {
    /// `path` is where the brief was saved.
    pub fn new(session: &'a Session, brief: &'a Brief, budget: usize, path: Option<&'a str>) -> Self {
        Self {
            id: &session.id,
            source: session.source,
            title: &brief.title,
            brief: &brief.text,
            tokens: brief.tokens,
            budget,
            cwd: session.directory(),
            path,
            handed_over_to: session.handed_to.as_deref(),
        }
    }
}

#[derive(Serialize)]
pub struct PluginJson<'a> {
    installed: Installed,
    folder: Option<Cow<'a, str>>,
    loaded_in: &'a [u32],
    message: String,
}

impl<'a> PluginJson<'a> {
    pub fn new(installation: &'a Installation) -> Self {
        Self {
            installed: installation.installed,
            folder: installation.folder.as_ref().map(|folder| folder.to_string_lossy()),
            loaded_in: &installation.loaded_in,
            message: installation.to_string(),
        }
    }
}
