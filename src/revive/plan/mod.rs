//! The one value behind a dry run, the review screen and the real run.

mod choice;
mod forecast;
mod item;
mod planner;
mod prompt;
mod step;
#[cfg(test)]
mod tests;

pub use choice::{AfterPause, Choice};
pub use forecast::Forecast;
pub use item::Item;
pub use planner::{Planner, Request};
pub use step::{Delivery, Step, can_message, check_open};

use crate::{
    Code, Error,
    repair::{Diagnosis, Remedy},
    session::{NotReady, Session, text},
};

/// What will be sent to which sessions. It comes from [`Planner::plan`] or [`Plan::draft`].
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub items: Vec<Item>,
    /// Revivable sessions that a bulk choice did not take.
    pub left_out: Vec<(Session, NotReady)>,
    pub forecast: Forecast,
}

impl Plan {
    /// The sessions of which only DSH can say whether their logs open.
    pub fn doubtful(&self) -> Vec<String> {
        let sessions = self.items.iter().map(|item| &item.session);
        sessions.filter(|it| it.has_unknown_event && !it.is_live()).map(|it| it.id.clone()).collect()
    }

    /// Adds the failures that the host and the process table foretell.
    pub fn take_forecast(&mut self, forecast: Forecast) {
        self.forecast = forecast;
        for row in 0..self.items.len() {
            self.decide(row);
        }
    }

    /// Plans a row as the doctor's repair would leave it.
    pub fn take_diagnosis(&mut self, diagnosis: &Diagnosis) {
        let Some(row) = self.row_of(&diagnosis.session.id) else { return };
        let item = &mut self.items[row];
        match (&diagnosis.reason, &diagnosis.mended) {
            (Some(reason), _) => item.beyond_repair = Some(Error::new(Code::BeyondRepair, &reason.words)),
            (None, Some(mended)) if diagnosis.is_repairable(false) => {
                item.session = Session { just_repaired: true, ..mended.clone() };
            }
            // DSH opens it, whatever the scan made of it.
            (None, None) if diagnosis.remedy == Remedy::NotNeeded => {
                item.session.damage.take_if(|damage| damage.is_doubtful());
            }
            _ => {}
        }
        self.decide(row);
    }

    /// Changes the user's choice for one row.
    pub fn change(&mut self, row: usize, change: impl FnOnce(&mut Choice)) {
        change(&mut self.items[row].choice);
        self.decide(row);
    }

    pub fn row_of(&self, id: &str) -> Option<usize> {
        self.items.iter().position(|item| item.session.id == id)
    }

    fn decide(&mut self, row: usize) {
        let item = &mut self.items[row];
        item.decide();
        if item.step.is_ok()
            && let Some(failure) = self.forecast.failure(item)
        {
            item.step = Err(failure);
        }
    }

    pub fn sendable(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.step.is_ok())
    }

    /// The context that the first requests will carry between them.
    pub fn context_tokens(&self) -> u64 {
        self.sendable().filter_map(|item| item.session.context_tokens).fold(0, u64::saturating_add)
    }

    pub fn summary(&self) -> String {
        match (self.sendable().count(), self.context_tokens()) {
            (0, _) => say!("plan.nothing"),
            (n, 0) => count!("plan.summary", n),
            (n, tokens) => format!(
                "{} · {}",
                count!("plan.summary", n),
                say!("plan.context", tokens = text::tokens(tokens))
            ),
        }
    }
}
