//! Whether an action applies right now. The footer and the keys both ask here.

use super::{App, Review, Screen};
use crate::{
    Error,
    revive::Item,
    session::{Session, Verdict},
    tui::keymap::Action,
};

pub enum Availability {
    /// It applies, and the footer shows it with this label.
    Offered(String),
    /// Its key works or explains itself, but it is not worth a place in the footer.
    Quiet,
    /// Its key does nothing.
    Unavailable,
    /// Its key only says why not.
    Refused(Error),
}

use Availability::{Offered, Quiet, Refused, Unavailable};

impl App {
    pub fn availability(&self, action: Action) -> Availability {
        let list = self.list();
        let current = self.current();
        let is_dsh = current.is_some_and(|session| session.source.is_served_by_host());
        let review = if let Screen::Review(review) = &self.screen { Some(&**review) } else { None };
        let item = review.and_then(Review::current);
        let offered_if = |applies: bool, otherwise| if applies { Offered(action.label()) } else { otherwise };
        match action {
            Action::Up
            | Action::Down
            | Action::PageUp
            | Action::PageDown
            | Action::Top
            | Action::Bottom
            | Action::Back
            | Action::Help
            | Action::Quit
            | Action::Host
            | Action::WholeOutput
            | Action::ChooseModel
            | Action::ChooseAllModels
            | Action::ChoosePreset
            | Action::EditPrompt
            | Action::EditAllPrompts
            | Action::WriteBrief => Offered(action.label()),
            Action::Reverse | Action::ShowDsh | Action::ShowCodex => Quiet,
            Action::Answer => offered_if(!self.asks.is_empty(), Unavailable),
            Action::StopSending => offered_if(self.live.unsent() > 0, Quiet),
            Action::Select => offered_if(is_dsh, Unavailable),
            Action::SelectReady => offered_if(list.tally.ready > 0, Quiet),
            Action::Revive => self.revive_availability(),
            Action::Message | Action::HandOver => offered_if(is_dsh, Quiet),
            Action::Open | Action::CopyId => offered_if(current.is_some(), Unavailable),
            Action::NextPane => offered_if(current.is_some(), Quiet),
            Action::Search | Action::Sort | Action::Group => offered_if(!list.sessions.is_empty(), Quiet),
            Action::Expand | Action::Collapse => {
                let is_open = current.is_some_and(|session| list.expanded.contains(&session.id));
                offered_if(list.current_has_children() && is_open == (action == Action::Collapse), Quiet)
            }
            Action::Browser => offered_if(self.catalog().is_some(), Quiet),
            Action::PauseHow if !self.controllable(action).is_empty() => Quiet,
            Action::Pause | Action::PauseHow | Action::Cancel => {
                offered_if(!self.controllable(action).is_empty(), Refused(error!(NotRunning)))
            }
            Action::Resume => offered_if(!self.controllable(action).is_empty(), Refused(error!(NotPaused))),
            Action::Confirm => review.map_or_else(|| Offered(action.label()), confirm_availability),
            Action::Drop => match review.zip(item) {
                Some((review, item)) if review.will_repair(item) && review.will_send(item) => {
                    Offered(say!("review.repair-only"))
                }
                _ => Offered(action.label()),
            },
            Action::Force => {
                offered_if(item.is_some_and(|it| it.choice.force || it.can_be_forced()), Unavailable)
            }
            Action::StopSurvivors => {
                offered_if(item.is_some_and(|it| !it.session.work.survivors.is_empty()), Unavailable)
            }
            Action::ResendDropped => {
                offered_if(item.is_some_and(|it| it.dropped().next().is_some()), Unavailable)
            }
        }
    }

    /// A review opens for any session, since it is also where a refusal is explained.
    fn revive_availability(&self) -> Availability {
        let selected = self.list().selected.len();
        if selected > 0 && matches!(self.screen, Screen::List) {
            return Offered(say!("footer.revive-selected", n = selected));
        }
        match self.current() {
            Some(session) if !session.source.is_served_by_host() => Offered(Action::HandOver.label()),
            Some(session) if session.damage.is_some() => Offered(say!("footer.repair")),
            Some(session) if session.is_revivable() => Offered(Action::Revive.label()),
            _ => Quiet,
        }
    }

    /// The targets that a pause, a resume or a cancel applies to.
    pub fn controllable(&self, action: Action) -> Vec<&Session> {
        let mut targets = self.targets();
        targets.retain(|session| match (action, session.verdict()) {
            _ if !session.source.is_served_by_host() => false,
            (Action::Resume | Action::Cancel, Verdict::Paused) => true,
            (Action::Pause | Action::PauseHow | Action::Cancel, Verdict::Running) => true,
            // A pause that is taking its time can be made firmer.
            (Action::PauseHow, Verdict::Paused) => session.is_live(),
            _ => false,
        });
        targets
    }
}

fn confirm_availability(review: &Review) -> Availability {
    if review.examining.is_some() {
        return Quiet;
    }
    let sends = review.plan.items.iter().filter(|item| review.will_send(item)).count();
    let wants_handover = |item: &Item| review.wants_handover(item);
    match (review.repairs().count(), sends) {
        (0, 0) if review.current().is_some_and(wants_handover) => Offered(Action::HandOver.label()),
        (0, 0) => Quiet,
        (0, n) => Offered(say!("footer.revive-selected", n = n)),
        (_, 0) => Offered(say!("footer.repair")),
        _ => Offered(say!("review.repair-then-revive")),
    }
}
