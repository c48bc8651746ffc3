//! Which actions are worth a place in the footer right now.

use crate::{
    revive::Item,
    tui::{
        keymap::Action,
        model::{App, Screen},
    },
};

/// The action's label, if it would do something.
pub fn offer(app: &App, action: Action) -> Option<String> {
    let (list, current) = (app.list(), app.current());
    let is_dsh = current.is_some_and(|session| session.source.is_served_by_host());
    let has_selection = !list.selected.is_empty() && matches!(app.screen, Screen::List);
    let item: Option<&Item> = if let Screen::Review(review) = &app.screen { review.current() } else { None };
    let is_offered = match action {
        Action::Answer => !app.asks.is_empty(),
        Action::StopSending => app.live.unsent() > 0,
        Action::Select | Action::Message => is_dsh,
        Action::SelectReady => list.tally.ready > 0,
        Action::Revive if has_selection => {
            return Some(say!("footer.revive-selected", n = list.selected.len()));
        }
        Action::Revive if !is_dsh => return current.map(|_| Action::HandOver.label()),
        Action::Revive if current.is_some_and(|it| it.damage.is_some()) => {
            return Some(say!("footer.repair"));
        }
        Action::Revive => current.is_some_and(|it| it.is_revivable()),
        Action::Pause | Action::Cancel | Action::Resume => !app.controllable(action).is_empty(),
        Action::HandOver => is_dsh,
        Action::Open | Action::CopyId | Action::NextPane => current.is_some(),
        Action::Search | Action::Sort | Action::Group => !list.sessions.is_empty(),
        Action::Expand => {
            list.current_has_children() && current.is_some_and(|it| !list.expanded.contains(&it.id))
        }
        Action::Collapse => {
            list.current_has_children() && current.is_some_and(|it| list.expanded.contains(&it.id))
        }
        Action::Browser => app.catalog().is_some(),
        Action::Reverse | Action::PauseHow | Action::ShowDsh | Action::ShowCodex => false,
        Action::Confirm => match &app.screen {
            Screen::Review(review) => {
                let count = review.plan.items.iter().filter(|item| review.will_send(item)).count();
                return match (review.repairs().count(), count) {
                    _ if review.examining.is_some() => None,
                    (0, 0) => {
                        item.filter(|item| review.wants_handover(item)).map(|_| Action::HandOver.label())
                    }
                    (0, n) => Some(say!("footer.revive-selected", n = n)),
                    (_, 0) => Some(say!("footer.repair")),
                    _ => Some(say!("review.repair-then-revive")),
                };
            }
            _ => true,
        },
        Action::Force => item.is_some_and(|item| item.choice.force || item.can_be_forced()),
        Action::StopSurvivors => item.is_some_and(|item| !item.session.work.survivors.is_empty()),
        Action::Drop if matches!(&app.screen, Screen::Review(review) if item.is_some_and(|it| review.will_repair(it) && review.will_send(it))) =>
        {
            return Some(say!("review.repair-only"));
        }
        Action::ResendDropped => item.is_some_and(|item| item.dropped().next().is_some()),
        _ => true,
    };
    is_offered.then(|| action.label())
}
