//! Reads transcripts for the detail pane, the transcript screen and the search.

use std::sync::{Arc, mpsc};

use super::Post;
use crate::{
    Error, home,
    host::asks::{Ask, Request},
    session::{Entry, Role, Session, Source, short_id},
    state::{Setup, journal::Stage},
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
        self.latest.take_if(|(id, _)| *id != session.id).inspect(|(_, progress)| progress.cancel());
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

fn last_entries(session: &Session, progress: &Progress) -> Vec<Entry> {
    read(session, Side::End, progress)
        .unwrap_or_default()
        .entries
        .into_iter()
        .map(|(_, entry)| entry)
        .collect()
}

fn preview(setup: &Setup, session: &Session, progress: &Progress) -> Preview {
    let mut entries = last_entries(session, progress);
    // What Codex was last doing is in the cause, and the pane has little room.
    entries.retain(|entry| session.source.is_served_by_host() || entry.is_message());
    let (asked_at, tail_at) =
        (entries.iter().rposition(|it| it.role == Role::User), entries.len().saturating_sub(PREVIEW_ENTRIES));
    let mut index = 0..;
    entries.retain(|_| index.next().is_some_and(|at| at >= tail_at || Some(at) == asked_at));

    // Of each action's stages, the last says it all.
    let records = setup.journal().history().unwrap_or_default().of(&session.id).to_vec();
    let actions = records.chunk_by(|a, b| {
        a.action == b.action
            && matches!(a.stage, Stage::Planned | Stage::Intent | Stage::Sent | Stage::Answered)
            && b.stage != Stage::Intent
    });
    let mut history: Vec<_> = actions.filter_map(|stages| stages.last().cloned()).collect();
    history.drain(..history.len().saturating_sub(PREVIEW_RECORDS));
    let pause = crate::control::paused(setup, session).map(|pause| pause.to_string());
    let taken_over =
        session.handed_to.as_ref().map(|id| say!("detail.handed-to", id = short_id(id, Source::Dsh)));
    let notes = pause.iter().flat_map(|pause| pause.lines()).map(str::to_owned).chain(taken_over).collect();
    let goal = crate::handover::goal(session, progress).ok().flatten();
    Preview {
        id: session.id.clone(),
        notes,
        history,
        goal: goal.filter(|goal| entries.iter().all(|it| (it.at, it.role) != (goal.at, goal.role))),
        entries,
    }
}

pub fn page(session: &Session, side: Side, progress: &Progress) -> Option<Message> {
    let page = read(session, side, progress);
    (!progress.is_cancelled()).then(|| Message::Page { id: session.id.clone(), side, page })
}

pub fn mentions(sessions: &[Arc<Session>], phrases: Vec<String>, progress: &Progress) -> Option<Message> {
    let found = sessions.iter().zip(home::mentions(sessions, &phrases, progress));
    let ids = found.filter(|(_, mentions)| *mentions).map(|(session, _)| session.id.clone()).collect();
    (!progress.is_cancelled()).then_some(Message::Mentions { phrases, ids })
}

/// An approval names its call but does not carry it, and nobody should approve a command unseen.
pub fn call(ask: Ask, session: Option<&Session>) -> Message {
    let find = || {
        let Request::Approval { call_id: Some(id), .. } = &ask.request else { return None };
        let is_call = |entry: &Entry| entry.role == Role::ToolCall && entry.call_id.as_ref() == Some(id);
        let (place, _) = read(session?, Side::End, &Progress::default())
            .ok()?
            .entries
            .into_iter()
            .rfind(|it| is_call(&it.1))?;
        // A page cuts long entries short, so the call is read again whole.
        let mut arguments = String::new();
        let mut take = |_, entry: Entry| {
            arguments = entry.text;
            std::ops::ControlFlow::Break(())
        };
        store::open_transcript(session?).ok()?.each_entry(place, &Progress::default(), &mut take).ok()?;
        let fields = serde_json::from_str::<serde_json::Map<_, _>>(&arguments).ok();
        let field = |(name, value): (String, serde_json::Value)| {
            format!("{name}: {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        };
        Some(fields.map_or(arguments, |fields| fields.into_iter().map(field).collect::<Vec<_>>().join("\n")))
    };
    let arguments = find();
    Message::CallFound(ask, arguments)
}
