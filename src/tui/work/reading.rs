//! Reads transcripts for the detail pane, the transcript screen and the search.

use std::{
    collections::HashSet,
    ops::ControlFlow,
    sync::{Arc, mpsc},
};

use serde_json::{Map, Value};

use super::Post;
use crate::{
    Error, home,
    host::asks::{Ask, Request},
    session::{Entry, Role, Session, Source, short_id},
    state::{
        Setup,
        journal::{Record, Stage},
    },
    store::{
        self,
        transcript::{Page, Place, Progress},
    },
    tui::{
        message::Message,
        model::{Preview, Side},
    },
};

const PREVIEW_ENTRIES: usize = 12;
const PREVIEW_RECORDS: usize = 3;

/// Follows the cursor: a request that a newer one has overtaken is dropped, or cut short.
pub struct Previews {
    requests: mpsc::Sender<(Session, Arc<Progress>)>,
    latest: Option<(String, Arc<Progress>)>,
}

impl Previews {
    pub fn start(setup: Setup, post: Post) -> Self {
        let (requests, wanted) = mpsc::channel::<(Session, Arc<Progress>)>();
        std::thread::spawn(move || {
            while let Ok(first) = wanted.recv() {
                let (session, progress) = wanted.try_iter().last().unwrap_or(first);
                let preview = preview(&setup, &session, &progress);
                if !progress.is_cancelled() {
                    post.send(Message::Preview(Box::new(preview)));
                }
            }
        });
        Self { requests, latest: None }
    }

    /// Gives the progress that is cancelled when the cursor moves on.
    pub fn want(&mut self, session: Session) -> Arc<Progress> {
        // A log that keeps growing must not keep cancelling its own preview.
        if let Some((_, overtaken)) = self.latest.take_if(|(id, _)| *id != session.id) {
            overtaken.cancel();
        }
        let (_, progress) = self.latest.get_or_insert_with(|| (session.id.clone(), Arc::default()));
        let _ = self.requests.send((session, progress.clone()));
        progress.clone()
    }
}

fn read(session: &Session, side: Side, progress: &Progress) -> crate::Result<Page> {
    let mut transcript = store::open_transcript(session)?;
    let page = match side {
        Side::Start => transcript.page_from(Place::default(), progress),
        Side::From(place) => transcript.page_from(place, progress),
        Side::End => transcript.page_before(Place::END, progress),
        Side::Before(place) => transcript.page_before(place, progress),
    };
    page.map_err(Error::reading(&session.path))
}

fn preview(setup: &Setup, session: &Session, progress: &Progress) -> Preview {
    let entries = last_entries(session, progress);
    let history = last_actions(setup, session);
    let notes = notes(setup, session);
    let mut goal = crate::handover::goal(session, progress).ok().flatten();
    if let Some(found) = &goal
        && entries.iter().any(|entry| entry.at == found.at && entry.role == found.role)
    {
        goal = None;
    }
    Preview { id: session.id.clone(), notes, history, goal, entries }
}

/// The end of the transcript, and the last request even if it came before that.
fn last_entries(session: &Session, progress: &Progress) -> Vec<Entry> {
    let page = read(session, Side::End, progress).unwrap_or_default();
    let mut entries = Vec::new();
    for (_, entry) in page.entries {
        // What Codex was last doing is in the cause, and the pane has little room.
        if session.source.is_served_by_host() || entry.is_message() {
            entries.push(entry);
        }
    }
    let asked_at = entries.iter().rposition(|entry| entry.role == Role::User);
    let tail_at = entries.len().saturating_sub(PREVIEW_ENTRIES);
    let mut kept = Vec::new();
    for (at, entry) in entries.into_iter().enumerate() {
        if at >= tail_at || Some(at) == asked_at {
            kept.push(entry);
        }
    }
    kept
}

/// One record for each of the latest actions. Of an action's stages, the last says it all.
fn last_actions(setup: &Setup, session: &Session) -> Vec<Record> {
    let history = setup.journal().history().unwrap_or_default();
    let mut actions = Vec::new();
    for stages in history.of(&session.id).chunk_by(is_same_action) {
        if let Some(last) = stages.last() {
            actions.push(last.clone());
        }
    }
    let older = actions.len().saturating_sub(PREVIEW_RECORDS);
    actions.drain(..older);
    actions
}

fn is_same_action(earlier: &Record, later: &Record) -> bool {
    let is_under_way =
        matches!(earlier.stage, Stage::Planned | Stage::Intent | Stage::Sent | Stage::Answered);
    earlier.action == later.action && is_under_way && later.stage != Stage::Intent
}

fn notes(setup: &Setup, session: &Session) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(pause) = crate::control::paused(setup, session) {
        for line in pause.to_string().lines() {
            notes.push(line.to_owned());
        }
    }
    if let Some(id) = &session.handed_to {
        notes.push(say!("detail.handed-to", id = short_id(id, Source::Dsh)));
    }
    notes
}

pub fn page(session: &Session, side: Side, progress: &Progress) -> Option<Message> {
    let page = read(session, side, progress);
    if progress.is_cancelled() {
        return None;
    }
    Some(Message::Page { id: session.id.clone(), side, page })
}

pub fn mentions(sessions: &[Arc<Session>], phrases: Vec<String>, progress: &Progress) -> Option<Message> {
    let found = home::mentions(sessions, &phrases, progress);
    let mut ids = HashSet::new();
    for (session, has_phrases) in sessions.iter().zip(found) {
        if has_phrases {
            ids.insert(session.id.clone());
        }
    }
    if progress.is_cancelled() {
        return None;
    }
    Some(Message::Mentions { phrases, ids })
}

/// An approval names its call but does not carry it, and nobody should approve a command unseen.
pub fn call(ask: Ask, session: Option<&Session>) -> Message {
    let arguments = find_arguments(&ask, session).map(field_by_field);
    Message::CallFound(ask, arguments)
}

fn find_arguments(ask: &Ask, session: Option<&Session>) -> Option<String> {
    let Request::Approval { call_id: Some(id), .. } = &ask.request else { return None };
    let session = session?;
    let page = read(session, Side::End, &Progress::default()).ok()?;
    let (place, _) = page
        .entries
        .into_iter()
        .rfind(|(_, entry)| entry.role == Role::ToolCall && entry.call_id.as_ref() == Some(id))?;

    // A page cuts long entries short, so the call is read again whole.
    let mut arguments = String::new();
    let mut take_first = |_, entry: Entry| {
        arguments = entry.text;
        ControlFlow::Break(())
    };
    let mut transcript = store::open_transcript(session).ok()?;
    transcript.each_entry(place, &Progress::default(), &mut take_first).ok()?;
    Some(arguments)
}

/// A JSON object as one `name: value` a line. Anything else stays as it is.
fn field_by_field(arguments: String) -> String {
    let Ok(fields) = serde_json::from_str::<Map<String, Value>>(&arguments) else { return arguments };
    let mut lines = Vec::new();
    for (name, value) in fields {
        let shown = match value {
            Value::String(text) => text,
            other => other.to_string(),
        };
        lines.push(format!("{name}: {shown}"));
    }
    lines.join("\n")
}
