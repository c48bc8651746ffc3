//! What `doctor`, `repair` and `repair --undo` print.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    Error,
    repair::{Check, Diagnosis, FaultKind, Outcome, Remedy, Restart, Undo, checkup::SetupCheck},
    session::time,
};

#[derive(Serialize)]
pub struct DoctorJson<'a> {
    setup: &'a [SetupCheck],
    checked: usize,
    damaged: usize,
    sessions: Vec<DiagnosisJson<'a>>,
    groups: Vec<GroupJson<'a>>,
}

#[derive(Serialize)]
struct GroupJson<'a> {
    faults: Vec<FaultKind>,
    remedy: Remedy,
    ids: Vec<&'a str>,
}

impl<'a> DoctorJson<'a> {
    /// `groups` holds those of `all` that need something, with like ones together.
    pub fn new(setup: &'a [SetupCheck], all: &[Diagnosis], groups: &[Vec<&'a Diagnosis>]) -> Self {
        let describe = |group: &Vec<&'a Diagnosis>| GroupJson {
            faults: group[0].faults.iter().map(|fault| fault.kind).collect(),
            remedy: group[0].remedy,
            ids: group.iter().map(|diagnosis| &*diagnosis.session.id).collect(),
        };
        Self {
            setup,
            checked: all.len(),
            damaged: all.iter().filter(|diagnosis| !diagnosis.faults.is_empty()).count(),
            sessions: groups.iter().flatten().copied().map(DiagnosisJson::new).collect(),
            groups: groups.iter().map(describe).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct DiagnosisJson<'a> {
    id: &'a str,
    title: Option<&'a str>,
    path: Cow<'a, str>,
    faults: Vec<FaultJson>,
    remedy: Remedy,
    reason: Option<&'a str>,
    doubt: Option<&'a str>,
    command: Option<String>,
    breaks_host: bool,
    needs_restart: bool,
    needs_handover: bool,
    #[serde(flatten)]
    cost: CostJson<'a>,
}

#[derive(Serialize)]
struct FaultJson {
    kind: FaultKind,
    times: u64,
    message: String,
}

/// What a repair keeps, loses and infers.
#[derive(Serialize)]
pub struct CostJson<'a> {
    kept: Option<&'a str>,
    lost: &'a [String],
    inferred: &'a [String],
}

impl<'a> CostJson<'a> {
    fn new(diagnosis: &'a Diagnosis) -> Self {
        Self { kept: diagnosis.kept.as_deref(), lost: &diagnosis.lost, inferred: &diagnosis.inferred }
    }
}

impl<'a> DiagnosisJson<'a> {
    fn new(diagnosis: &'a Diagnosis) -> Self {
        let session = &diagnosis.session;
        let faults = diagnosis.faults.iter().map(|it| FaultJson {
            kind: it.kind,
            times: it.times,
            message: it.to_string(),
        });
        Self {
            id: &session.id,
            title: session.title.as_deref(),
            path: session.path.to_string_lossy(),
            faults: faults.collect(),
            remedy: diagnosis.remedy,
            reason: diagnosis.reason_in_words(),
            doubt: diagnosis.doubt.as_deref(),
            command: diagnosis.command(),
            breaks_host: diagnosis.breaks_host(),
            needs_restart: diagnosis.needs_restart(),
            needs_handover: diagnosis.needs_handover(),
            cost: CostJson::new(diagnosis),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum RepairJson<'a> {
    Plan {
        sessions: Vec<DiagnosisJson<'a>>,
        left_out: Vec<DiagnosisJson<'a>>,
        restart: Restart,
    },
    Host {
        state: HostState,
        message: String,
    },
    Sound {
        id: &'a str,
    },
    Repaired {
        id: &'a str,
        backup: Cow<'a, str>,
        checked_by_dsh: bool,
        check: String,
        #[serde(flatten)]
        cost: CostJson<'a>,
    },
    Failed {
        id: &'a str,
        error: &'a Error,
    },
    Summary {
        repaired: usize,
        failed: usize,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostState {
    Stopping,
    Starting,
    Failed,
}

impl<'a> RepairJson<'a> {
    pub fn plan(planned: &'a [Diagnosis], left_out: &'a [Diagnosis], restart: Restart) -> Self {
        Self::Plan {
            sessions: planned.iter().map(DiagnosisJson::new).collect(),
            left_out: left_out.iter().map(DiagnosisJson::new).collect(),
            restart,
        }
    }

    pub fn outcome(Outcome { diagnosis, result }: &'a Outcome) -> Self {
        let id = &diagnosis.session.id;
        match result {
            Err(error) => Self::Failed { id, error },
            Ok(None) => Self::Sound { id },
            Ok(Some(repaired)) => Self::Repaired {
                id,
                backup: repaired.backup.to_string_lossy(),
                checked_by_dsh: repaired.check == Check::Opened,
                check: repaired.check.to_string(),
                cost: CostJson::new(diagnosis),
            },
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum UndoJson<'a> {
    Plan { sessions: Vec<UndoItemJson<'a>> },
    Undone { id: &'a str, backup: &'a str },
    Failed { id: &'a str, error: &'a Error },
}

#[derive(Serialize)]
pub struct UndoItemJson<'a> {
    id: &'a str,
    repaired_at: Option<Timestamp>,
    turns_since: u64,
}

impl<'a> UndoJson<'a> {
    pub fn plan(plans: &'a [Undo]) -> Self {
        let describe = |undo: &'a Undo| UndoItemJson {
            id: &undo.id,
            repaired_at: time::timestamp(undo.repaired_at),
            turns_since: undo.turns_since,
        };
        Self::Plan { sessions: plans.iter().map(describe).collect() }
    }
}
