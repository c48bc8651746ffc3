//! What no single log can say: directories, lost sub-agents, and what the journal and the pause records know.

use std::{borrow::Borrow, collections::HashMap, path::Path, sync::Arc};

use crate::{
    session::{self, LostChild, Prompt, Session},
    state::{Setup, journal::History, pause},
    store::Problem,
};

/// A session that may be shared, and is copied only if it must change.
pub(super) trait Slot: Borrow<Session> {
    fn edit(&mut self) -> &mut Session;
}

impl Slot for Session {
    fn edit(&mut self) -> &mut Session {
        self
    }
}

impl Slot for Arc<Session> {
    fn edit(&mut self) -> &mut Session {
        Arc::make_mut(self)
    }
}

pub fn overlay(setup: &Setup, sessions: &mut [Session]) -> Option<Problem> {
    let overlay = Overlay::read(setup);
    overlay.mark(sessions);
    overlay.amend(setup, sessions);
    overlay.problem
}

#[derive(Default)]
pub(super) struct Overlay {
    history: History,
    pub problem: Option<Problem>,
}

impl Overlay {
    pub fn read(setup: &Setup) -> Self {
        let journal = setup.journal();
        match journal.history() {
            Ok(history) => Self { history, problem: None },
            Err(error) => Self { problem: Some(Problem { path: journal.path, error }), ..Self::default() },
        }
    }

    /// Sets the marks that hide nothing of the log, and so can be set again on the same sessions.
    pub fn mark(&self, sessions: &mut [impl Slot]) {
        let mut gone = HashMap::<String, bool>::new();
        for slot in sessions {
            let session: &Session = (*slot).borrow();
            let is_gone = session.cwd.as_ref().is_some_and(|cwd| match gone.get(cwd) {
                Some(known) => *known,
                None => *gone.entry(cwd.clone()).or_insert(!Path::new(cwd).is_dir()),
            });
            let marks =
                (is_gone, self.history.handed_to(&session.id), self.history.is_just_repaired(session));
            if marks != (session.directory_gone, session.handed_to.as_deref(), session.just_repaired) {
                let session = slot.edit();
                (session.directory_gone, session.handed_to, session.just_repaired) =
                    (marks.0, marks.1.map(str::to_owned), marks.2);
            }
        }
    }

    /// Corrects what the logs say, which can be done only once.
    pub fn amend(&self, setup: &Setup, sessions: &mut [impl Slot]) {
        let pause_of = pause::finder(setup);
        for slot in sessions.iter_mut() {
            self.restore_owed_prompt(slot);
            if let Some(pause) = pause_of((*slot).borrow()) {
                pause.mark(slot.edit());
            }
        }
        self.link_children(sessions);
    }

    /// A prompt that we took out of the inbox, and died before sending again, is still waiting.
    fn restore_owed_prompt(&self, slot: &mut impl Slot) {
        let intent = self.history.undelivered((*slot).borrow());
        let Some(owed) = intent.and_then(|intent| intent.replaces.as_ref()) else { return };
        let work = &mut slot.edit().work;
        let taken_out = work.dropped.extract_if(.., |prompt| prompt.id == *owed);
        work.waiting.extend(taken_out.map(|prompt| Prompt { taken_out: true, ..prompt }));
    }

    fn link_children(&self, sessions: &mut [impl Slot]) {
        for (child, parent) in session::subagents(sessions) {
            // DSH blocks the sub-agents of an archived session too.
            if sessions[parent].borrow().archived {
                sessions[child].edit().archived = true;
            }
            let (moved_on_at, child) = (sessions[parent].borrow().work.moved_on_at, sessions[child].borrow());
            let still_owed = moved_on_at < child.last_active_at || self.history.undelivered(child).is_some();
            if child.verdict().is_cut_off() && still_owed {
                let lost = LostChild {
                    id: child.id.clone(),
                    name: child.name(),
                    continuable: child.work.continuable,
                };
                let siblings = &mut sessions[parent].edit().work.lost_children;
                siblings.insert(siblings.partition_point(|other| other.id < lost.id), lost);
            }
        }
    }
}
