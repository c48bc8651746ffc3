//! Lists and revives sessions for the page's button, the slash commands and the model's tool.

use std::{cmp::Reverse, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::said;
use crate::{
    Result,
    home::Home,
    revive::{Batch, Choice, Planner, Request, Rules, watch::Watch},
    session::{self, Kind, Millis, NotReady, Readiness, Session, Source, Verdict, text, time},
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

pub async fn tool(home: &Home, caller: Option<&str>, args: &ToolArgs) -> Result<Value> {
    match args.action {
        ToolAction::List => Ok(said(revivable(home, caller))),
        ToolAction::Revive => {
            let ids: Vec<&str> = args.ids.iter().map(String::as_str).collect();
            revive(home, &ids, caller).await
        }
    }
}

/// Newest first, and without sub-agents.
fn others(home: &Home, except: Option<&str>) -> Vec<Session> {
    let mut sessions = home.scan(&[Source::Dsh]).sessions;
    sessions.retain(|session| session.kind != Kind::Subagent && Some(&*session.id) != except);
    sessions.sort_by_key(|session| Reverse(session.last_active_at));
    sessions
}

pub fn badge(home: &Home) -> Value {
    let readiness = home.setup.readiness();
    let mut ready = others(home, None);
    ready.retain(|session| readiness.takes(session));
    let names: Vec<_> = ready.iter().take(MOST_LISTED).map(short_name).collect();
    json!({"count": ready.len(), "names": names, "ttl_ms": home.setup.config.plugin.scan_ttl})
}

fn short_name(session: &Session) -> String {
    text::brief(&session.name(), 60)
}

fn line(session: &Session, now: Millis, remark: Option<String>) -> String {
    let mut parts = vec![short_name(session)];
    if let Some(project) = session.project() {
        parts.push(text::line(project));
    }
    parts.push(session.verdict_word().to_owned());
    if let Some(remark) = remark {
        parts.push(remark);
    }
    if let Some(at) = session.last_active_at {
        parts.push(time::age(at, now));
    }
    format!("{}  {}", session.short_id(), parts.join(" · "))
}

fn listing(heading: String, lines: impl ExactSizeIterator<Item = String>) -> String {
    let total = lines.len();
    let mut shown = vec![heading];
    shown.extend(lines.take(MOST_LISTED));
    if total > MOST_LISTED {
        shown.push(say!("inside.more", n = total - MOST_LISTED));
    }
    shown.join("\n")
}

pub fn revivable(home: &Home, except: Option<&str>) -> String {
    let sessions = others(home, except);
    let readiness = home.setup.readiness();
    let mut ready = Vec::new();
    let mut held = Vec::new();
    for session in &sessions {
        if !session.is_revivable() {
            continue;
        }
        if readiness.takes(session) {
            ready.push(session);
        } else {
            held.push(session);
        }
    }
    let heading =
        if ready.is_empty() { say!("inside.none-ready") } else { count!("inside.ready", ready.len()) };
    let mut text = listing(heading, ready.iter().map(|it| line(it, readiness.now, it.cause())));
    if !held.is_empty() {
        let lines = held.iter().map(|it| held_line(it, &readiness));
        text = format!("{text}\n\n{}", listing(count!("plan.left-out", held.len()), lines));
    }
    text
}

fn held_line(session: &Session, readiness: &Readiness) -> String {
    let why = readiness.why_not(session).as_ref().map(NotReady::to_string);
    line(session, readiness.now, why)
}

pub fn recent(home: &Home, current: &str) -> String {
    let mut sessions = others(home, None);
    let now = time::now();
    sessions.retain(|it| !it.archived && (it.verdict() != Verdict::Empty || it.id == current));
    let lines = sessions.iter().map(|session| {
        let remark = if session.id == current { Some(say!("inside.this-session")) } else { session.cause() };
        line(session, now, remark)
    });
    listing(say!("inside.recent"), lines)
}

/// The named sessions, or every ready one. Never `caller`, and never in a host of our own making.
pub async fn revive(home: &Home, typed: &[&str], caller: Option<&str>) -> Result<Value> {
    let planner = Planner::new(home).await;
    let named = planner.find(typed)?;
    for session in &named {
        if Some(&*session.id) == caller {
            return Err(error!(ReviveSelf));
        }
        // Nothing here can ask whether the user means it.
        if let Some(warning) = session.successor_warning() {
            return Err(error!(HasSuccessor, warning = warning, id = session.short_id()));
        }
    }
    let readiness = home.setup.readiness();
    let request = if named.is_empty() {
        Request::Ready { readiness: readiness.clone(), except: Vec::from_iter(caller) }
    } else {
        Request::Named(named)
    };
    let plan = planner.plan(request, &Choice::configured(&home.setup.config)).await?;
    // The button counted these as ready, so the reply owes the reason why the host would refuse them.
    let mut left_out = Vec::new();
    for (session, why) in &plan.left_out {
        if readiness.takes(session) {
            left_out.push(line(session, readiness.now, Some(why.to_string())));
        }
    }
    let mut paragraphs = Vec::new();
    let some_left_out = !left_out.is_empty();
    if some_left_out {
        paragraphs.push(listing(count!("plan.left-out", left_out.len()), left_out.into_iter()));
    }
    if plan.items.is_empty() {
        paragraphs.insert(0, say!("plan.nothing"));
        return Ok(json!({"message": paragraphs.join("\n\n"), "failed": some_left_out}));
    }

    let rules = Rules { wait_in_line: false, ..Rules::ON_RUNNING_HOST };
    let mut report = Batch::new(home.clone(), rules, Arc::new(drop)).run(plan).await?;
    // A long list is cut short, and must not lose a failure.
    report.outcomes.sort_by_key(|(_, outcome)| outcome.is_success());
    let lines = report.outcomes.iter().map(|(id, outcome)| {
        let name = name_of(&planner.sessions, id);
        format!("{} {name}: {outcome}", outcome.mark())
    });
    paragraphs.insert(0, listing(report.to_string(), lines));
    Ok(json!({"message": paragraphs.join("\n\n"), "failed": some_left_out || report.has_failures()}))
}

/// A session's short name, or the id itself if it finds none.
fn name_of(sessions: &[Session], id: &str) -> String {
    match session::find(sessions, id) {
        Ok(session) => short_name(session),
        Err(_) => id.to_owned(),
    }
}

pub async fn revive_at_startup(home: &Home) -> Result<()> {
    if !home.setup.config.plugin.auto_revive {
        return Ok(());
    }
    tokio::time::sleep(time::duration(home.setup.config.startup_delay)).await;
    let tell = Arc::new(drop);
    let sink = Arc::new(drop);
    let watch =
        Watch { home: home.clone(), restart_host: false, tell, sink, leave: CancellationToken::new() };
    watch.run_once().await?;
    Ok(())
}
