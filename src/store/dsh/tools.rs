//! Follows tool calls, approvals, retries and background jobs, to say what a crash cut off.

use serde::{Deserialize, Serialize};

use super::{data, peek, row::Row};
use crate::{
    session::{Activity, Failure, ToolCall, text},
    store::json,
};

/// More calls or jobs than this are never open at once in a sound log.
const MOST_OPEN: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tools {
    open: Vec<OpenCall>,
    /// Calls that DSH closed after a crash without knowing their outcome.
    unknown: Vec<ToolCall>,
    /// The call that waits for approval, and so has not started.
    asking: Option<Vec<u8>>,
    backoff: Option<Failure>,
    /// What the turn was doing when DSH began to close it.
    cut_off: Option<Activity>,
    jobs: Vec<Job>,
    lost_jobs: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct OpenCall {
    id: Vec<u8>,
    summary: Lazy<ToolCall>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Job {
    id: String,
    /// Every shell call is a job. It is in the background once that call has returned.
    call: Option<Vec<u8>>,
    label: Lazy<String>,
}

/// Nearly every call is answered a row later, so its arguments are read only if it stays open.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Lazy<T> {
    Raw(Vec<u8>),
    Read(T),
}

impl<T: Clone> Lazy<T> {
    fn get(&self, read: fn(&[u8]) -> T) -> T {
        match self {
            Self::Raw(bytes) => read(bytes),
            Self::Read(value) => value.clone(),
        }
    }
}

impl OpenCall {
    fn summary(&self) -> ToolCall {
        self.summary
            .get(|data| json::leading(data).map(|call: data::Call| call.summary()).unwrap_or_default())
    }
}

impl Job {
    fn label(&self) -> String {
        self.label.get(|label| text::brief(&String::from_utf8_lossy(label), 200))
    }
}

impl Tools {
    /// False if the call has no id.
    pub fn called(&mut self, row: &Row<'_>) -> bool {
        let id = peek::call_id(row).unwrap_or_default().into_owned();
        let identified = !id.is_empty();
        if self.open.len() < MOST_OPEN {
            self.open.push(OpenCall { id, summary: Lazy::Raw(row.data.to_vec()) });
        }
        identified
    }

    pub fn returned(&mut self, row: &Row<'_>) {
        let id = peek::call_id(row).unwrap_or_default();
        let Some(index) = self.open.iter().position(|call| call.id == *id) else { return };
        if peek::is_unknown_outcome(row) {
            self.cut_off = self.cut_off.take().or_else(|| self.activity());
            self.unknown.extend(self.may_have_run(&self.open[index]));
            self.jobs.retain(|job| job.call.as_deref() != Some(&id));
        }
        self.open.remove(index);
    }

    pub fn asked(&mut self, row: &Row<'_>) {
        self.asking = peek::call_id(row).map(Into::into);
    }

    pub fn decided(&mut self) {
        self.asking = None;
    }

    pub fn back_off(&mut self, failure: Option<Failure>) {
        self.backoff = failure;
    }

    pub fn job_started(&mut self, row: &Row<'_>, job: data::Facts<'_>) {
        if self.jobs.len() < MOST_OPEN {
            let (call, label) = (peek::call_id(row).map(Into::into), job.label.into_string().into());
            self.jobs.push(Job { id: job.job_id.into_string(), call, label: Lazy::Raw(label) });
        }
    }

    pub fn job_settled(&mut self, id: &str) {
        self.jobs.retain(|job| job.id != id);
    }

    /// False if a call is left without a result, which DSH refuses.
    pub fn step_ended(&mut self) -> bool {
        let resolved = self.open.is_empty();
        self.open.clear();
        resolved
    }

    pub fn turn_started(&mut self) {
        self.open.clear();
        (self.asking, self.backoff, self.cut_off) = (None, None, None);
    }

    /// A new host took the session, so the old one's jobs are dead.
    pub fn restored(&mut self) {
        self.lost_jobs = self.lost_jobs(false);
        self.jobs.clear();
    }

    /// The model has spoken since the crash, so what was lost in it is behind the session.
    pub fn answered(&mut self) {
        self.unknown.clear();
        self.lost_jobs.clear();
    }

    pub fn settle(&mut self) {
        self.open.iter_mut().for_each(|call| call.summary = Lazy::Read(call.summary()));
        self.jobs.iter_mut().for_each(|job| job.label = Lazy::Read(job.label()));
    }

    pub fn activity(&self) -> Option<Activity> {
        let asked = self.open.iter().find(|call| Some(&call.id) == self.asking.as_ref());
        self.cut_off.clone().or_else(|| match (asked, self.open.first().map(OpenCall::summary)) {
            (Some(call), _) => Some(Activity::Approval(call.summary())),
            (_, Some(call)) if call.is_question() => Some(Activity::Question),
            (_, Some(call)) => Some(Activity::Tool(call)),
            _ => self.backoff.clone().map(Activity::Backoff),
        })
    }

    fn may_have_run(&self, call: &OpenCall) -> Option<ToolCall> {
        let started = Some(&call.id) != self.asking.as_ref();
        Some(call.summary()).filter(|call| started && !call.is_question())
    }

    pub fn unknown_outcomes(&self, live: bool) -> Vec<ToolCall> {
        let open = self.open.iter().filter(|_| !live).filter_map(|call| self.may_have_run(call));
        self.unknown.iter().cloned().chain(open).collect()
    }

    pub fn lost_jobs(&self, live: bool) -> Vec<String> {
        let in_background = |job: &&Job| !self.open.iter().any(|call| Some(&call.id) == job.call.as_ref());
        let dead = self.jobs.iter().filter(|_| !live).filter(in_background).map(Job::label);
        self.lost_jobs.iter().cloned().chain(dead).take(MOST_OPEN).collect()
    }
}
