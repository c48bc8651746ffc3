//! Codex's sessions, for the page's tab and the model's tool.

use std::{cmp::Reverse, collections::HashMap};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Error, Result,
    handover::{self, Brief},
    home::{self, Home},
    session::{self, Entry, Kind, Query, Role, Session, Source, text, time},
    state::journal::{Action, Record, Stage},
    store::{
        self,
        transcript::{Place, Progress},
    },
};

const MOST_LISTED: usize = 50;
const LATEST_ENTRIES: usize = 12;
/// In characters, for each text of a preview.
const LONGEST_TEXT: usize = 1200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Search {
    query: String,
    /// A directory, exactly as [`projects`] gave it.
    project: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum ToolArgs {
    ListProjects,
    ListSessions(Search),
    ShowSession { id: String },
    Resume { id: String, budget: Option<usize> },
    ResumeDoc { id: String, budget: Option<usize> },
}

pub fn tool(home: &Home, caller: Option<&str>, args: ToolArgs) -> Result<String> {
    Ok(match args {
        ToolArgs::ListProjects => projects(home).to_string(),
        ToolArgs::ListSessions(search) => sessions(home, &search)?.to_string(),
        ToolArgs::ShowSession { id } => preview(home, &id)?.to_string(),
        ToolArgs::Resume { id, budget } => {
            let session = find(home, &id)?;
            handover::check_idle(&session)?;
            let brief = brief(home, &session, budget)?;
            if let Some(caller) = caller {
                let detail = format!("{caller}: {}", brief.title);
                let record = Record::new(&session.id, Action::Handover, Stage::Sent, &detail);
                home.setup.journal().append(&Record { link: Some(caller.to_owned()), ..record })?;
            }
            brief.text
        }
        ToolArgs::ResumeDoc { id, budget } => {
            let session = find(home, &id)?;
            handover::check_idle(&session)?;
            let brief = brief(home, &session, budget)?;
            let path = handover::write_resume_file(&session, &brief)?;
            say!("handover.written", path = path.display(), tokens = brief.tokens)
        }
    })
}

fn brief(home: &Home, session: &Session, budget: Option<usize>) -> Result<Brief> {
    handover::brief(session, budget.unwrap_or(home.setup.config.handover_budget), &Progress::default())
}

/// Newest first. A sub-agent's work is continued through its parent.
fn all(home: &Home) -> Vec<Session> {
    let mut sessions = home.scan(&[Source::Codex]).sessions;
    sessions.retain(|session| session.kind != Kind::Subagent);
    sessions.sort_by_key(|session| Reverse(session.last_active_at));
    sessions
}

fn find(home: &Home, typed: &str) -> Result<Session> {
    session::find(&all(home), typed).cloned()
}

fn directory(session: &Session) -> &str {
    session.cwd.as_deref().unwrap_or_default()
}

fn is_unfinished(session: &Session) -> bool {
    session.is_revivable() && !session.archived && session.handed_to.is_none()
}

fn age(session: &Session) -> Option<String> {
    session.last_active_at.map(|at| time::age(at, time::now()))
}

pub fn projects(home: &Home) -> Value {
    let sessions = all(home);
    let mut by_directory: HashMap<_, Vec<_>> = HashMap::new();
    for session in sessions.iter() {
        by_directory.entry(directory(session)).or_default().push(session);
    }
    let mut projects: Vec<_> = by_directory.into_iter().collect();
    projects.sort_by_key(|(directory, sessions)| (Reverse(sessions[0].last_active_at), *directory));
    let mut listed = Vec::new();
    for (directory, sessions) in projects.iter().take(MOST_LISTED) {
        listed.push(describe_project(home, directory, sessions));
    }
    let note = if sessions.is_empty() { Some(home::nothing_found(&home.setup, Source::Codex)) } else { None };
    json!({
        "projects": listed,
        "more": projects.len().saturating_sub(MOST_LISTED),
        "note": note,
    })
}

/// `sessions` are the project's, newest first.
fn describe_project(home: &Home, directory: &str, sessions: &[&Session]) -> Value {
    let newest = sessions[0];
    let name = match newest.project() {
        Some(project) => text::line(project),
        None => say!("inside.no-project"),
    };
    json!({
        "project": directory,
        "name": name,
        "place": text::line(&home.setup.dirs.abbreviate(directory)),
        "active": age(newest),
        "sessions": sessions.len(),
        "unfinished": sessions.iter().filter(|it| is_unfinished(it)).count(),
    })
}

pub fn sessions(home: &Home, search: &Search) -> Result<Value> {
    let mut sessions = all(home);
    let query = Query::parse(&search.query)?;
    if let Some(project) = &search.project {
        sessions.retain(|session| project == directory(session));
    }
    let found = home::matching(&sessions, &query, &home.setup.readiness());
    Ok(json!({
        "sessions": found.iter().take(MOST_LISTED).map(|session| describe(home, session)).collect::<Vec<_>>(),
        "more": found.len().saturating_sub(MOST_LISTED),
    }))
}

fn describe(home: &Home, session: &Session) -> Value {
    json!({
        "id": session.id,
        "title": text::brief(&session.name(), 120),
        "place": text::line(&home.setup.dirs.abbreviate(directory(session))),
        "verdict": session.verdict_word(),
        "cause": session.cause(),
        "unfinished": is_unfinished(session),
        "archived": session.archived,
        "handed_over_to": session.handed_to,
        "model": session.model_name().map(text::line),
        "user_messages": session.user_messages,
        "active": age(session),
    })
}

pub fn preview(home: &Home, id: &str) -> Result<Value> {
    let session = find(home, id)?;
    let progress = Progress::default();
    let goal = handover::goal(&session, &progress)?;
    let end = store::open_transcript(&session)?.page_before(Place::END, &progress);
    let mut end = end.map_err(Error::reading(&session.path))?.entries;
    // What a tool printed is most of a log, and is where a secret would be.
    end.retain(|(_, entry)| entry.role != Role::ToolResult);
    let mut latest = Vec::new();
    for (_, entry) in end.iter().skip(end.len().saturating_sub(LATEST_ENTRIES)) {
        let who = entry.role.label(Source::Codex);
        latest.push(json!({"role": entry.role, "who": who, "text": excerpt(entry)}));
    }
    Ok(json!({"session": describe(home, &session), "goal": goal.as_ref().map(excerpt), "latest": latest}))
}

fn excerpt(entry: &Entry) -> String {
    let mut shown = entry.shown();
    if let Some((at, _)) = shown.char_indices().nth(LONGEST_TEXT) {
        shown.replace_range(at.., "…");
    }
    shown
}

/// The words for the composer. They name `RESUME.md` only if it is ours, for a preset without the tool.
pub fn carry_on(home: &Home, id: &str) -> Result<Value> {
    let session = find(home, id)?;
    if let Some(why) = handover::obstacle(&session) {
        return Err(why);
    }
    let written = handover::write_resume_file(&session, &brief(home, &session, None)?);
    let message = match &written {
        Ok(path) => {
            say!(
                "inside.codex-written",
                path = text::line(&home.setup.dirs.abbreviate(&path.to_string_lossy()))
            )
        }
        Err(why) => say!("inside.codex-unwritten", why = why),
    };
    let name = text::brief(&session.name(), 80);
    let path = text::line(directory(&session));
    let mut instruction =
        say!("inside.codex-continue", id = text::line(&session.id), path = path, name = name);
    if written.is_ok() {
        instruction = format!("{instruction} {}", say!("inside.codex-or-file"));
    }
    Ok(json!({"instruction": instruction, "message": message, "failed": written.is_err()}))
}
