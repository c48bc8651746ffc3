//! A session as scripts see it. These names are a promise: add, never rename.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Serialize;

use super::{CommandKind, Damage, Ending, Hold, Kind, Readiness, Sandbox, Session, Source, Survivor, time};

#[derive(Serialize)]
pub struct SessionJson<'a> {
    id: &'a str,
    source: Source,
    kind: Kind,
    parent: Option<&'a str>,
    archived: bool,
    live: bool,
    verdict: &'a str,
    cause: Option<String>,
    revivable: bool,
    ready: bool,
    not_ready: Option<String>,
    health: &'static str,
    damage: Option<String>,
    title: Option<&'a str>,
    provider: Option<&'a str>,
    model: Option<&'a str>,
    preset: Option<&'a str>,
    cwd: Option<&'a str>,
    started_in: Option<&'a str>,
    sandbox: Option<Sandbox>,
    plan_mode: bool,
    effort: Option<&'a str>,
    created_at: Option<Timestamp>,
    last_active_at: Option<Timestamp>,
    user_messages: u64,
    tokens: Option<u64>,
    waiting_prompts: usize,
    loose_ends: Vec<String>,
    resets_at: Option<Timestamp>,
    handed_over_to: Option<&'a str>,
    forked_to: Option<&'a str>,
    survivors: Vec<SurvivorJson<'a>>,
    path: Cow<'a, str>,
}

#[derive(Serialize)]
pub struct SurvivorJson<'a> {
    pid: u32,
    command: &'a str,
    kind: CommandKind,
    started_at: Option<Timestamp>,
}

impl Survivor {
    pub fn json(&self) -> SurvivorJson<'_> {
        let started_at = time::timestamp(self.started_at);
        SurvivorJson { pid: self.pid, command: &self.command, kind: self.kind, started_at }
    }
}

impl Session {
    pub fn is_damaged(&self) -> bool {
        self.damage.as_ref().is_some_and(Damage::is_fault)
    }

    pub fn json(&self, readiness: &Readiness) -> SessionJson<'_> {
        let hold = readiness.hold(self);
        SessionJson {
            id: &self.id,
            source: self.source,
            kind: self.kind,
            parent: self.parent.as_deref(),
            archived: self.archived,
            live: self.is_live(),
            verdict: self.verdict_word(),
            cause: self.cause(),
            revivable: self.is_revivable(),
            ready: hold.is_none(),
            not_ready: hold.filter(|hold| *hold != Hold::NotWanted).map(|hold| hold.to_string()),
            health: if self.is_damaged() { "damaged" } else { "ok" },
            damage: self.damage.as_ref().map(Damage::to_string),
            title: self.title.as_deref(),
            provider: self.model.as_ref().map(|it| &*it.provider).filter(|it| !it.is_empty()),
            model: self.model_name(),
            preset: self.preset.as_deref(),
            cwd: self.directory(),
            started_in: self.cwd.as_deref(),
            sandbox: self.settings.sandbox,
            plan_mode: self.settings.only_plans(),
            effort: self.settings.effort.as_deref(),
            created_at: self.created_at.and_then(time::timestamp),
            last_active_at: self.last_active_at.and_then(time::timestamp),
            user_messages: self.user_messages,
            tokens: self.tokens,
            waiting_prompts: self.work.waiting.len(),
            loose_ends: self.loose_ends(),
            resets_at: match self.ending {
                Ending::UsageLimit { resets_at } => resets_at.and_then(time::timestamp),
                _ => None,
            },
            handed_over_to: self.handed_to.as_deref(),
            forked_to: self.forked_to.as_deref(),
            survivors: self.work.survivors.iter().map(Survivor::json).collect(),
            path: self.path.to_string_lossy(),
        }
    }
}
