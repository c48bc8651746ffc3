//! Follows tool calls, approvals, retries and background jobs, to say what a crash cut off.

use serde::{Deserialize, Serialize};

use super::{data, peek, row::Row};
use crate::{
    session::{Activity, CommandKind, Failure, Millis, OpenCommand, ToolCall, UnapprovedCall, Work, text},
    store::json,
};

/// More calls or jobs than this are never open at once in a sound log.
const MOST_OPEN: usize = 1000;
/// How long after its last row a command's process may start.
const SPAWN: Millis = 500;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tools {
    open: Vec<OpenCall>,
    jobs: Vec<Job>,
    backoff: Option<Failure>,
    /// What the turn was doing when DSH began to close it.
    cut_off: Option<Activity>,
    /// Calls that DSH closed with no true result, since the model last spoke.
    closed: Vec<OpenCall>,
    /// Jobs whose host has died since the model last spoke.
    lost: Vec<Job>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct OpenCall {
    id: Vec<u8>,
    summary: Lazy<ToolCall>,
    /// When it was made, or allowed.
    at: Millis,
    permission: Permission,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Permission {
    /// It was allowed, or needed no approval.
    Granted,
    /// It waits for the approval with this id, and so has not started.
    Asked(String),
    Refused,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Job {
    id: String,
    /// Every shell call is a job. It is in the background once this call has returned.
    call: Option<Vec<u8>>,
    label: Lazy<String>,
    called_at: Millis,
    registered_at: Millis,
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

fn read_summary(bytes: &[u8]) -> ToolCall {
    match json::leading::<data::Call>(bytes) {
        Some(call) => call.summary(),
        None => ToolCall::default(),
    }
}

fn read_label(bytes: &[u8]) -> String {
    text::brief(&String::from_utf8_lossy(bytes), 200)
}

impl OpenCall {
    fn summary(&self) -> ToolCall {
        self.summary.get(read_summary)
    }

    fn is_asking(&self) -> bool {
        matches!(self.permission, Permission::Asked(_))
    }

    fn activity(&self) -> Activity {
        let call = self.summary();
        match self.permission {
            Permission::Asked(_) => Activity::Approval(call),
            Permission::Refused => Activity::Answering,
            Permission::Granted if call.is_plan_review() => Activity::PlanReview,
            Permission::Granted if call.is_question() => Activity::Question,
            Permission::Granted => Activity::Tool(call),
        }
    }
}

impl Job {
    fn label(&self) -> String {
        self.label.get(read_label)
    }

    fn belongs_to(&self, call: &OpenCall) -> bool {
        self.call.as_ref() == Some(&call.id)
    }

    fn command(&self, kind: CommandKind) -> OpenCommand {
        let started = self.called_at..=self.registered_at.saturating_add(SPAWN);
        OpenCommand { kind, command: self.label(), started }
    }
}

impl Tools {
    /// False if the call has no id.
    pub fn called(&mut self, row: &Row<'_>) -> bool {
        let id = peek::call_id(row).unwrap_or_default().into_owned();
        let identified = !id.is_empty();
        if self.open.len() < MOST_OPEN {
            let summary = Lazy::Raw(row.data.to_vec());
            self.open.push(OpenCall { id, summary, at: row.time, permission: Permission::Granted });
        }
        identified
    }

    pub fn returned(&mut self, row: &Row<'_>) {
        let id = peek::call_id(row).unwrap_or_default();
        let Some(index) = self.open.iter().position(|call| call.id == *id) else { return };
        let is_cut_off = self.open[index].is_asking() || peek::is_cut_off(row);
        if is_cut_off && self.cut_off.is_none() {
            self.cut_off = self.activity();
        }
        let call = self.open.remove(index);
        if is_cut_off && self.closed.len() < MOST_OPEN {
            self.lost.extend(self.jobs.extract_if(.., |job| job.belongs_to(&call)));
            self.closed.push(call);
        }
    }

    pub fn asked(&mut self, row: &Row<'_>) {
        let id = peek::call_id(row).unwrap_or_default();
        let approval: data::Approval = row.parse_data().unwrap_or_default();
        if let Some(call) = self.open.iter_mut().find(|call| call.id == *id) {
            call.permission = Permission::Asked(approval.id);
        }
    }

    pub fn decided(&mut self, row: &Row<'_>) {
        let approval: data::Approval = row.parse_data().unwrap_or_default();
        let asked = Permission::Asked(approval.id.clone());
        let Some(call) = self.open.iter_mut().find(|call| call.permission == asked) else { return };
        if approval.is_allowed() {
            call.permission = Permission::Granted;
            call.at = row.time;
        } else if !approval.is_cancelled() {
            call.permission = Permission::Refused;
        }
    }

    pub fn back_off(&mut self, failure: Option<Failure>) {
        self.backoff = failure;
    }

    pub fn job_started(&mut self, job: data::JobStart<'_>, at: Millis) {
        if self.jobs.len() >= MOST_OPEN {
            return;
        }
        let mut call = None;
        let mut called_at = at;
        if let Some(tool_call) = job.tool_call {
            let id = tool_call.root_call_id.unwrap_or(tool_call.call_id).as_bytes().to_vec();
            if let Some(caller) = self.open.iter().find(|open| open.id == id) {
                called_at = caller.at;
            }
            call = Some(id);
        }
        self.jobs.push(Job {
            id: job.job_id.into_string(),
            label: Lazy::Raw(job.label.into_string().into()),
            called_at,
            registered_at: at,
            call,
        });
    }

    pub fn job_settled(&mut self, id: &str) {
        self.jobs.retain(|job| job.id != id);
    }

    /// The turn goes on, so whatever was cut off in it is not what it ends on.
    pub fn step_started(&mut self) {
        self.cut_off = None;
    }

    /// False if a call is left without a result, which DSH refuses.
    pub fn step_ended(&mut self) -> bool {
        let resolved = self.open.is_empty();
        self.open.clear();
        resolved
    }

    pub fn turn_started(&mut self) {
        self.open.clear();
        self.backoff = None;
        self.cut_off = None;
    }

    /// A new host took the session, so the old one's jobs are lost to it.
    pub fn restored(&mut self) {
        self.lost.append(&mut self.jobs);
        self.lost.truncate(MOST_OPEN);
    }

    /// The model has spoken since the crash, or has our account of it in its history.
    pub fn told(&mut self) {
        self.closed.clear();
        self.lost.clear();
    }

    pub fn settle(&mut self) {
        for call in self.open.iter_mut().chain(&mut self.closed) {
            call.summary = Lazy::Read(call.summary());
        }
        for job in self.jobs.iter_mut().chain(&mut self.lost) {
            job.label = Lazy::Read(job.label());
        }
    }

    pub fn activity(&self) -> Option<Activity> {
        if self.cut_off.is_some() {
            return self.cut_off.clone();
        }
        let asking = self.open.iter().find(|call| call.is_asking());
        match asking.or(self.open.first()) {
            Some(call) => Some(call.activity()),
            None => self.backoff.clone().map(Activity::Backoff),
        }
    }

    /// Adds what was cut off. In a live host, the open calls and jobs are still at work.
    pub fn describe(&self, live: bool, work: &mut Work) {
        let mut calls: Vec<&OpenCall> = self.closed.iter().collect();
        let mut jobs: Vec<&Job> = self.lost.iter().collect();
        if live {
            work.running_jobs = self.jobs.iter().map(Job::label).collect();
        } else {
            calls.extend(&self.open);
            jobs.extend(&self.jobs);
        }
        for job in &jobs {
            if calls.iter().any(|call| job.belongs_to(call)) {
                work.open_commands.push(job.command(CommandKind::Call));
            } else {
                work.open_commands.push(job.command(CommandKind::Job));
                work.lost_jobs.push(job.label());
            }
        }
        for call in calls {
            let summary = call.summary();
            // An older DSH logs no job for a call, and a crash can come before the row is saved.
            if summary.is_shell() && !jobs.iter().any(|job| job.belongs_to(call)) {
                let started = call.at..=call.at.saturating_add(SPAWN);
                let command = summary.gist.clone();
                work.open_commands.push(OpenCommand { kind: CommandKind::Call, command, started });
            }
            if call.is_asking() {
                let id = String::from_utf8_lossy(&call.id).into_owned();
                work.unapproved.push(UnapprovedCall { id, call: summary });
            } else if call.permission == Permission::Granted && !summary.is_question() {
                work.unknown_tools.push(summary);
            }
        }
    }
}
