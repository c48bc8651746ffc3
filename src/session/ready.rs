//! Which sessions are safe to revive in bulk, and why the others are not.

use super::{Ending, Failure, FailureKind, Kind, Millis, Session, Source, Survivor, Verdict, short_id, time};
use crate::Error;

/// The terms on which `a`, `--all` and the plugin's button take a session.
#[derive(Clone, Debug)]
pub struct Readiness {
    pub now: Millis,
    pub max_age: Millis,
    /// If any, only these are taken, and taken even where someone ended them on purpose.
    pub verdicts: Vec<Verdict>,
}

/// Why a session is not ready.
#[derive(Clone, Debug, PartialEq)]
pub enum NotReady {
    /// Nothing to revive, or not among the verdicts asked for.
    NotWanted,
    Stopped,
    Blocked,
    TooOld(Millis),
    Subagent,
    LooseEndOnly,
    HandedOver,
    /// Carried on in the fork with this id.
    Forked(String),
    WorkspaceDeleted,
    Survivor(Survivor),
    Obstacle(Error),
}

impl Readiness {
    pub fn takes(&self, session: &Session) -> bool {
        session.is_revivable() && self.why_not(session).is_none()
    }

    pub fn why_not(&self, session: &Session) -> Option<NotReady> {
        let verdict = session.verdict();
        let named = self.verdicts.contains(&verdict);
        let wanted = session.is_revivable() && (named || self.verdicts.is_empty());
        let age = self.now.saturating_sub(session.last_active_at.unwrap_or(0));
        if !wanted || !session.source.is_served_by_host() {
            Some(NotReady::NotWanted)
        } else if session.kind == Kind::Subagent {
            Some(NotReady::Subagent)
        } else if !named && session.was_stopped_on_purpose() {
            Some(NotReady::Stopped)
        } else if !named && session.ending == Ending::Blocked {
            Some(NotReady::Blocked)
        } else if !named && verdict == Verdict::Completed && session.work.lost_children.is_empty() {
            Some(NotReady::LooseEndOnly)
        } else if session.handed_to.is_some() {
            Some(NotReady::HandedOver)
        } else if let Some(fork) = &session.forked_to {
            Some(NotReady::Forked(fork.clone()))
        } else if session.workspace_deleted {
            Some(NotReady::WorkspaceDeleted)
        } else if age > self.max_age {
            Some(NotReady::TooOld(self.max_age))
        } else if let Some(survivor) = session.surviving_call() {
            Some(NotReady::Survivor(survivor.clone()))
        } else {
            session.obstacle().map(NotReady::Obstacle)
        }
    }
}

impl std::fmt::Display for NotReady {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&match self {
            Self::NotWanted => say!("not-ready.not-wanted"),
            Self::Stopped => say!("not-ready.stopped"),
            Self::Blocked => say!("not-ready.blocked"),
            Self::TooOld(age) => say!("not-ready.too-old", age = time::span(*age)),
            Self::Subagent => say!("not-ready.subagent"),
            Self::LooseEndOnly => say!("not-ready.loose-end"),
            Self::HandedOver => say!("not-ready.handed-over"),
            Self::Forked(fork) => say!("not-ready.forked", id = short_id(fork, Source::Dsh)),
            Self::WorkspaceDeleted => say!("not-ready.workspace-deleted"),
            Self::Survivor(survivor) => say!("error.survivor", survivor = survivor),
            Self::Obstacle(error) => error.to_string(),
        })
    }
}

impl Session {
    pub fn is_damaged(&self) -> bool {
        self.damage.as_ref().is_some_and(super::Damage::is_fault)
    }

    pub fn was_stopped_on_purpose(&self) -> bool {
        self.cancelled || self.ending.is_stop_on_purpose()
    }

    /// That another session has carried its work on, to be told before it is started again by name.
    pub fn successor_warning(&self) -> Option<String> {
        let successor = self.handed_to.as_deref().or(self.forked_to.as_deref())?;
        Some(say!("note.successor", id = short_id(successor, Source::Dsh)))
    }

    /// Whether someone has stopped it since it stood as `earlier`.
    pub fn was_stopped_since(&self, earlier: &Self) -> bool {
        (self.paused && !earlier.paused)
            || (self.was_stopped_on_purpose()
                && (self.turns != earlier.turns || !earlier.was_stopped_on_purpose()))
    }

    pub fn is_context_full(&self) -> bool {
        if self.failure().is_some_and(|failure| failure.kind() == FailureKind::ContextFull) {
            return true;
        }
        match (self.context_tokens, self.context_window) {
            (Some(used), Some(window)) => used >= window && !self.context_is_estimate,
            _ => false,
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.ending {
            Ending::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    /// What the disk alone shows would make a prompt fail, or run in the wrong place.
    pub fn obstacle(&self) -> Option<Error> {
        self.certain_obstacle().or_else(|| self.likely_obstacle())
    }

    pub fn certain_obstacle(&self) -> Option<Error> {
        match (&self.damage, &self.cwd) {
            (Some(damage), _) if !damage.is_fault() => Some(error!(Unreadable, damage = damage)),
            (Some(damage), _) if !damage.is_doubtful() => {
                Some(error!(Damaged, damage = damage, id = self.short_id()))
            }
            _ if self.archived => Some(error!(Archived)),
            (_, None) => Some(error!(NoDirectory, id = self.short_id())),
            (_, Some(cwd)) if self.directory_gone => Some(error!(DirectoryGone, path = cwd)),
            _ => None,
        }
    }

    /// One that the user may overrule.
    pub fn likely_obstacle(&self) -> Option<Error> {
        if let Some(damage) = &self.damage {
            Some(error!(Damaged, damage = damage, id = self.short_id()))
        } else if self.entered_directory_gone {
            Some(error!(EnteredDirectoryGone, path = self.directory().unwrap_or_default()))
        } else if self.is_context_full() {
            Some(error!(ContextFull, id = self.short_id()))
        } else {
            None
        }
    }
}
