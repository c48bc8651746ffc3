//! What is wrong with one session, and what can be done about it.

use std::sync::Arc;

use serde::Serialize;

use super::placement::Placement;
use crate::{
    repair::{Fault, log::examine::Obstacle},
    session::{Session, text},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    Repair,
    /// A log of a newer format hides one that DSH can read. It is set aside only if that is asked for.
    SetAsideNewer,
    /// The log is sound as far as we know, and needs a newer DSH.
    Upgrade,
    /// No repair makes the installed DSH open it, but a fresh session can take its work over.
    HandOver,
    /// It has something that we do not know, which only the user's running DSH can judge.
    AskHost,
    /// No row is left, or the file cannot be read.
    Nothing,
    NotNeeded,
}

/// Why no repair helps, or why a repair alone will not bring the session back.
#[derive(Clone, Debug)]
pub struct Reason {
    pub kind: ReasonKind,
    pub words: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReasonKind {
    TooNew,
    NewerBeside,
    DshTooOld,
    CannotMigrate,
    Unmigratable,
    OutOfReach,
    NeedsHost,
    Obstacle(Obstacle),
}

impl ReasonKind {
    pub(in crate::repair) fn saying(self, words: String) -> Reason {
        Reason { kind: self, words: text::safe(&words) }
    }
}

/// What is wrong with one session's log. It is also the plan that a repair carries out. All its text is safe to print.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub session: Session,
    /// Empty for a log that is merely too new, too old or out of reach.
    pub faults: Vec<Fault>,
    pub remedy: Remedy,
    pub reason: Option<Reason>,
    /// Why it is not certain that DSH refuses the log. Such a log is repaired only by name.
    pub doubt: Option<String>,
    /// What a repair would keep, lose and infer.
    pub kept: Option<String>,
    pub lost: Vec<String>,
    pub inferred: Vec<String>,
    /// The session as a repair would leave it, for planning its revival.
    pub mended: Option<Session>,
    pub(in crate::repair) placement: Option<Arc<Placement>>,
}

impl Diagnosis {
    /// One with no fault and no repair.
    pub(in crate::repair) fn of(session: &Session, remedy: Remedy, reason: Option<Reason>) -> Self {
        Self {
            session: session.clone(),
            faults: Vec::new(),
            remedy,
            reason,
            doubt: None,
            kept: None,
            lost: Vec::new(),
            inferred: Vec::new(),
            mended: None,
            placement: None,
        }
    }

    fn mended_turns(&self) -> u64 {
        match &self.mended {
            Some(mended) => mended.turns,
            None => 0,
        }
    }

    /// Whether it would lose or guess something that the user was not shown.
    pub(in crate::repair) fn costs_more_than(&self, shown: &Self) -> bool {
        self.remedy != shown.remedy
            || self.mended_turns() < shown.mended_turns()
            || (self.doubt.is_some() && shown.doubt.is_none())
            || self.lost.iter().any(|loss| !shown.lost.contains(loss))
            || self.inferred.iter().any(|guess| !shown.inferred.contains(guess))
    }

    pub fn reason_in_words(&self) -> Option<&str> {
        self.reason.as_ref().map(|reason| &*reason.words)
    }

    pub fn is_repairable(&self, set_aside_newer: bool) -> bool {
        self.remedy == Remedy::Repair || (self.remedy == Remedy::SetAsideNewer && set_aside_newer)
    }

    /// It takes every other session of its home down with it.
    pub fn breaks_host(&self) -> bool {
        self.faults.iter().any(|fault| fault.kind.breaks_host())
    }

    /// DSH cannot unload a session, and does not retry a session service that failed to start.
    pub fn needs_restart(&self) -> bool {
        self.is_repairable(true) && (self.session.is_live() || self.breaks_host())
    }

    /// Whether the session can go on only in a fresh one, even after any repair.
    pub fn needs_handover(&self) -> bool {
        self.remedy == Remedy::HandOver || (self.remedy == Remedy::Repair && self.reason.is_some())
    }

    /// The command that applies the remedy.
    pub fn command(&self) -> Option<String> {
        let verb = match self.remedy {
            Remedy::Repair => "repair",
            Remedy::SetAsideNewer => "repair --set-aside-newer",
            Remedy::HandOver => "handover",
            Remedy::AskHost => return Some("dsh-revive host start".to_owned()),
            Remedy::Upgrade | Remedy::Nothing | Remedy::NotNeeded => return None,
        };
        Some(self.command_for(verb))
    }

    /// A command about this session that is safe to paste into a shell.
    pub fn command_for(&self, verb: &str) -> String {
        let id = self.session.short_id();
        let is_plain = id.chars().all(|c| c.is_alphanumeric() || "._-:".contains(c)) && !id.starts_with('-');
        let id = if is_plain { id } else { format!("-- '{}'", id.replace('\'', r"'\''")) };
        format!("dsh-revive {verb} {id}")
    }

    /// The whole diagnosis, a sentence a line.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.faults.iter().map(ToString::to_string).collect();
        if !self.faults.is_empty() {
            lines.push(if self.breaks_host() { say!("repair.breaks-host") } else { say!("repair.alone") });
        }
        if let Some(doubt) = &self.doubt {
            lines.push(doubt.clone());
        }
        if let Some(reason) = &self.reason {
            lines.push(reason.words.clone());
        }
        if let Some(kept) = &self.kept {
            lines.push(say!("repair.keeps", what = kept));
            if self.lost.is_empty() {
                lines.push(say!("repair.loses-nothing"));
            }
            for what in &self.lost {
                lines.push(say!("repair.loses", what = what));
            }
            for what in &self.inferred {
                lines.push(say!("repair.infers", what = what));
            }
            if self.session.is_live() {
                lines.push(say!("repair.loaded"));
            }
        }
        lines
    }
}
