//! A session and its transcript, as `list` and `show` print them.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Serialize;

use crate::session::{
    CommandKind, Damage, Ending, Entry, Kind, NotReady, Readiness, Role, Sandbox, Session, Source, Survivor,
    mask, time,
};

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

impl<'a> SurvivorJson<'a> {
    pub fn new(survivor: &'a Survivor) -> Self {
        let started_at = time::timestamp(survivor.started_at);
        Self { pid: survivor.pid, command: &survivor.command, kind: survivor.kind, started_at }
    }
}

impl<'a> SessionJson<'a> {
    pub fn new(session: &'a Session, readiness: &Readiness) -> Self {
        let why_not = readiness.why_not(session);
        Self {
            id: &session.id,
            source: session.source,
            kind: session.kind,
            parent: session.parent.as_deref(),
            archived: session.archived,
            live: session.is_live(),
            verdict: session.verdict_word(),
            cause: session.cause(),
            revivable: session.is_revivable(),
            ready: why_not.is_none(),
            not_ready: why_not
                .filter(|why_not| *why_not != NotReady::NotWanted)
                .map(|why_not| why_not.to_string()),
            health: if session.is_damaged() { "damaged" } else { "ok" },
            damage: session.damage.as_ref().map(Damage::to_string),
            title: session.title.as_deref(),
            provider: session.model.as_ref().map(|it| &*it.provider).filter(|it| !it.is_empty()),
            model: session.model_name(),
            preset: session.preset.as_deref(),
            cwd: session.directory(),
            started_in: session.cwd.as_deref(),
            sandbox: session.settings.sandbox,
            plan_mode: session.settings.only_plans(),
            effort: session.settings.effort.as_deref(),
            created_at: session.created_at.and_then(time::timestamp),
            last_active_at: session.last_active_at.and_then(time::timestamp),
            user_messages: session.user_messages,
            tokens: session.tokens,
            waiting_prompts: session.work.waiting.len(),
            loose_ends: session.loose_ends(),
            resets_at: match session.ending {
                Ending::UsageLimit { resets_at } => resets_at.and_then(time::timestamp),
                _ => None,
            },
            handed_over_to: session.handed_to.as_deref(),
            forked_to: session.forked_to.as_deref(),
            survivors: session.work.survivors.iter().map(SurvivorJson::new).collect(),
            path: session.path.to_string_lossy(),
        }
    }
}

#[derive(Serialize)]
pub struct EntryJson<'a> {
    role: Role,
    at: Option<Timestamp>,
    text: Cow<'a, str>,
    tool: Option<&'a str>,
    call_id: Option<&'a str>,
    failed: bool,
}

impl<'a> EntryJson<'a> {
    pub fn new(entry: &'a Entry) -> Self {
        Self {
            role: entry.role,
            at: entry.at.and_then(time::timestamp),
            text: mask(&entry.text),
            tool: entry.tool.as_deref(),
            call_id: entry.call_id.as_deref(),
            failed: entry.failed,
        }
    }
}
