//! What no single log can say: directories, lost sub-agents, and what the journal and the pause records know.

use std::{collections::HashMap, path::Path, sync::Arc};

use super::{slot::Slot, successors, survivors};
use crate::{
    session::{self, CommandKind, LostChild, Prompt, Session},
    state::{
        Setup,
        checkups::Checkups,
        journal::{Handovers, History},
        pause,
    },
    store::Problem,
};

/// What the journal says, ready to be laid over a scan.
#[derive(Default)]
pub(super) struct Overlay {
    pub history: Arc<History>,
    handovers: Handovers,
    /// Why the journal could not be read.
    pub problem: Option<Problem>,
}

impl Overlay {
    pub fn read(setup: &Setup) -> Self {
        let journal = setup.journal();
        match journal.history() {
            Ok(history) => {
                Self { history: Arc::new(history), handovers: Handovers::read(setup), problem: None }
            }
            Err(error) => Self { problem: Some(Problem { path: journal.path, error }), ..Self::default() },
        }
    }

    pub fn lay_over(&self, setup: &Setup, sessions: &mut [Session]) {
        self.mark(sessions);
        self.amend(setup, sessions);
    }

    /// Sets the marks that hide nothing of the log, and so can be set again on the same sessions.
    pub fn mark(&self, sessions: &mut [impl Slot]) {
        let mut gone = HashMap::<String, bool>::new();
        let mut is_gone = |directory: Option<&str>| {
            let Some(directory) = directory else { return false };
            if !gone.contains_key(directory) {
                gone.insert(directory.to_owned(), !Path::new(directory).is_dir());
            }
            gone[directory]
        };
        for slot in sessions {
            let session: &Session = (*slot).borrow();
            let directory_gone = is_gone(session.cwd.as_deref());
            let entered_directory_gone = is_gone(session.settings.entered.as_deref());
            let handed_to = self.handovers.taker_of(&session.id);
            let just_repaired = self.history.is_just_repaired(session);
            if session.directory_gone != directory_gone
                || session.entered_directory_gone != entered_directory_gone
                || session.handed_to.as_deref() != handed_to
                || session.just_repaired != just_repaired
            {
                let session = slot.edit();
                session.directory_gone = directory_gone;
                session.entered_directory_gone = entered_directory_gone;
                session.handed_to = handed_to.map(str::to_owned);
                session.just_repaired = just_repaired;
            }
        }
    }

    /// Corrects what the logs say, which can be done only once.
    pub fn amend(&self, setup: &Setup, sessions: &mut [impl Slot]) {
        let pause_of = pause::finder(setup);
        let checkups = Checkups::read(setup);
        let finder = survivors::Finder::new(&setup.homes.dsh);
        for slot in sessions.iter_mut() {
            if let Some(damage) = checkups.correction((*slot).borrow()) {
                slot.edit().damage = damage;
            }
            let survivors = finder.survivors_of((*slot).borrow());
            if !survivors.is_empty() {
                survivors::mark(slot.edit(), survivors);
            }
            self.restore_owed_prompt(slot);
            if let Some(pause) = pause_of((*slot).borrow()) {
                pause.mark(slot.edit());
            }
        }
        self.link_children(sessions);
        successors::link(sessions);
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
            let moved_on_at = sessions[parent].borrow().work.moved_on_at;
            let child = sessions[child].borrow();
            let still_owed = moved_on_at < child.last_active_at || self.history.undelivered(child).is_some();
            if child.verdict().is_cut_off() && still_owed {
                let lost = LostChild {
                    id: child.id.clone(),
                    name: child.name(),
                    continuable: child.work.continuable,
                };
                // A parent that went on would run its sub-agent's command again.
                let mut calls = child.work.survivors.clone();
                calls.retain(|survivor| survivor.kind == CommandKind::Call);
                let work = &mut sessions[parent].edit().work;
                work.survivors.append(&mut calls);
                let place = work.lost_children.partition_point(|other| other.id < lost.id);
                work.lost_children.insert(place, lost);
            }
        }
    }
}
