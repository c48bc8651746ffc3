//! What no single log can say: directories, lost sub-agents, and what the journal and the pause records know.

use std::{collections::HashMap, path::Path};

use crate::{
    session::{Kind, LostChild, Prompt, Session},
    state::{Setup, journal::History, pause},
    store::Problem,
};

pub fn overlay(setup: &Setup, sessions: &mut [Session]) -> Vec<Problem> {
    let journal = setup.journal();
    let mut problems = Vec::new();
    let history = journal.history().unwrap_or_else(|error| {
        problems.push(Problem { path: journal.path, error });
        History::default()
    });
    let mut gone = HashMap::new();
    for session in sessions.iter_mut() {
        if let Some(cwd) = &session.cwd {
            session.directory_gone = match gone.get(cwd) {
                Some(known) => *known,
                None => *gone.entry(cwd.clone()).or_insert(!Path::new(cwd).is_dir()),
            };
        }
        session.handed_to = history.handed_to(&session.id).map(str::to_owned);
        session.just_repaired = history.is_just_repaired(session);
        restore_owed_prompt(session, &history);
    }
    pause::mark_all(setup, sessions);
    link_children(sessions, &history);
    problems
}

/// A prompt that we took out of the inbox, and died before sending again, is still waiting.
fn restore_owed_prompt(session: &mut Session, history: &History) {
    let Some(owed) = history.undelivered(session).and_then(|intent| intent.replaces.as_ref()) else { return };
    let work = &mut session.work;
    let taken_out = work.dropped.extract_if(.., |prompt| prompt.id == *owed);
    work.waiting.extend(taken_out.map(|prompt| Prompt { taken_out: true, ..prompt }));
}

fn link_children(sessions: &mut [Session], history: &History) {
    let children: Vec<usize> =
        (0..sessions.len()).filter(|&at| sessions[at].kind == Kind::Subagent).collect();
    if children.is_empty() {
        return;
    }
    let by_id: HashMap<&str, usize> = sessions.iter().enumerate().map(|(at, it)| (&*it.id, at)).collect();
    let parent_of = |child: usize| Some((child, *by_id.get(sessions[child].parent.as_deref()?)?));
    let pairs: Vec<_> = children.into_iter().filter_map(parent_of).collect();
    for (child, parent) in pairs {
        // DSH blocks the sub-agents of an archived session too.
        sessions[child].archived |= sessions[parent].archived;
        let (moved_on_at, child) = (sessions[parent].work.moved_on_at, &sessions[child]);
        let still_owed = moved_on_at < child.last_active_at || history.undelivered(child).is_some();
        if child.verdict().is_cut_off() && still_owed {
            let lost =
                LostChild { id: child.id.clone(), name: child.name(), continuable: child.work.continuable };
            let siblings = &mut sessions[parent].work.lost_children;
            siblings.insert(siblings.partition_point(|other| other.id < lost.id), lost);
        }
    }
}
