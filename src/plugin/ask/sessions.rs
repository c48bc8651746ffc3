//! Lists and revives sessions for the page's button, the slash commands and the model's tool.

use std::{cmp::Reverse, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::said;
use crate::{
    Result, host,
    revive::{Batch, Choice, Forecast, Plan, Rules, holders, watch::Watch},
    session::{self, Hold, Kind, Millis, Session, Source, Verdict, text, time},
    state::Setup,
    survey,
};

/// Lines in a list. A reply is logged in the session, and a tool's goes to the model.
const MOST_LISTED: usize = 20;

#[derive(Deserialize)]
pub struct ToolArgs {
    action: ToolAction,
    #[serde(default)]
    ids: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ToolAction {
    List,
    Revive,
}

pub async fn tool(setup: &Setup, caller: Option<&str>, args: &ToolArgs) -> Result<Value> {
    match args.action {
        ToolAction::List => Ok(said(revivable(setup, caller))),
        ToolAction::Revive => {
            revive(setup, &args.ids.iter().map(String::as_str).collect::<Vec<_>>(), caller).await
        }
    }
}

/// Newest first, and without sub-agents.
fn others(setup: &Setup, except: Option<&str>) -> Vec<Session> {
    let mut sessions = survey::take(setup, &[Source::Dsh]).sessions;
    sessions.retain(|session| session.kind != Kind::Subagent && Some(&*session.id) != except);
    sessions.sort_by_key(|session| Reverse(session.last_active_at));
    sessions
}

pub fn badge(setup: &Setup) -> Value {
    let readiness = setup.readiness();
    let ready: Vec<_> = others(setup, None).into_iter().filter(|session| readiness.takes(session)).collect();
    let names: Vec<_> = ready.iter().take(MOST_LISTED).map(|it| text::brief(&it.name(), 60)).collect();
    json!({"count": ready.len(), "names": names, "ttl_ms": setup.config.plugin.scan_ttl})
}

fn line(session: &Session, now: Millis, remark: Option<String>) -> String {
    let parts = [
        Some(text::brief(&session.name(), 60)),
        session.project().map(text::line),
        Some(session.verdict_word().to_owned()),
        remark,
        session.last_active_at.map(|at| time::age(at, now)),
    ];
    format!("{}  {}", session.short_id(), parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

fn listing(heading: String, lines: impl ExactSizeIterator<Item = String>) -> String {
    let more = lines.len().checked_sub(MOST_LISTED).filter(|n| *n > 0).map(|n| say!("inside.more", n = n));
    [heading].into_iter().chain(lines.take(MOST_LISTED)).chain(more).collect::<Vec<_>>().join("\n")
}

pub fn revivable(setup: &Setup, except: Option<&str>) -> String {
    let (sessions, readiness) = (others(setup, except), setup.readiness());
    let (ready, held): (Vec<_>, Vec<_>) =
        sessions.iter().filter(|it| it.is_revivable()).partition(|it| readiness.takes(it));
    let heading =
        if ready.is_empty() { say!("inside.none-ready") } else { count!("inside.ready", ready.len()) };
    let mut text = listing(heading, ready.iter().map(|it| line(it, readiness.now, it.cause())));
    if !held.is_empty() {
        let why = |it: &Session| readiness.hold(it).as_ref().map(Hold::to_string);
        let lines = held.iter().map(|it| line(it, readiness.now, why(it)));
        text = format!("{text}\n\n{}", listing(count!("plan.left-out", held.len()), lines));
    }
    text
}

pub fn recent(setup: &Setup, current: &str) -> String {
    let (mut sessions, now) = (others(setup, None), time::now());
    sessions.retain(|it| !it.archived && (it.verdict() != Verdict::Empty || it.id == current));
    let remark = |it: &Session| if it.id == current { Some(say!("inside.this-session")) } else { it.cause() };
    listing(say!("inside.recent"), sessions.iter().map(|it| line(it, now, remark(it))))
}

/// The named sessions, or every ready one. Never `caller`, and never in a host of our own making.
pub async fn revive(setup: &Setup, typed: &[&str], caller: Option<&str>) -> Result<Value> {
    let sessions = survey::dsh_sessions(setup).await;
    let choice = Choice::configured(&setup.config);
    let named = typed.iter().map(|id| session::find(&sessions, id)).collect::<Result<Vec<_>>>()?;
    if named.iter().any(|session| Some(&*session.id) == caller) {
        return Err(error!(ReviveSelf));
    }
    // Nothing here can ask whether the user means it.
    for session in &named {
        if let Some(warning) = session.successor_warning() {
            return Err(error!(HasSuccessor, warning = warning, id = session.short_id()));
        }
    }
    let mut plan = match &named[..] {
        [] => Plan::bulk(&sessions, &setup.readiness(), &choice),
        _ => Plan::of(named, &sessions, &choice),
    };
    plan.items.retain(|item| Some(&*item.session.id) != caller);
    if plan.items.is_empty() {
        return Ok(said(say!("plan.nothing")));
    }
    let holders = holders(&sessions);
    let client = host::find(setup, &holders).await?.required()?;
    plan.apply(Forecast::gather(Some(&client), &holders, &plan.doubtful()).await);

    let rules = Rules { wait_in_line: false, ..Rules::ON_RUNNING_HOST };
    let mut report = Batch::new(setup.clone(), rules, Arc::new(drop)).run(plan).await?;
    // A long list is cut short, and must not lose a failure.
    report.outcomes.sort_by_key(|(_, outcome)| outcome.is_success());
    let name = |id: &str| {
        session::find(&sessions, id).map_or_else(|_| id.to_owned(), |it| text::brief(&it.name(), 60))
    };
    let lines =
        report.outcomes.iter().map(|(id, outcome)| format!("{} {}: {outcome}", outcome.mark(), name(id)));
    Ok(json!({"message": listing(report.to_string(), lines), "failed": report.has_failures()}))
}

pub async fn revive_at_startup(setup: &Setup) -> Result<()> {
    if !setup.config.plugin.auto_revive {
        return Ok(());
    }
    tokio::time::sleep(time::duration(setup.config.startup_delay)).await;
    let (tell, sink) = (Arc::new(drop), Arc::new(drop));
    Watch { setup: setup.clone(), restart_host: false, tell, sink, leave: CancellationToken::new() }
        .run_once()
        .await
        .map(drop)
}
