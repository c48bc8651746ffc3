//! The review screen: a plan, and the user's changes to it.

use std::collections::HashSet;

use crate::revive::{Item, Plan};

pub struct Review {
    pub plan: Plan,
    /// Rows that the user has taken out, and may put back.
    pub dropped: HashSet<String>,
    pub cursor: usize,
    pub scroll: usize,
}

impl Review {
    pub fn new(plan: Plan) -> Self {
        Self { plan, dropped: HashSet::new(), cursor: 0, scroll: 0 }
    }

    pub fn current(&self) -> Option<&Item> {
        self.plan.items.get(self.cursor)
    }

    pub fn is_dropped(&self, item: &Item) -> bool {
        self.dropped.contains(&item.session.id)
    }

    pub fn will_send(&self, item: &Item) -> bool {
        item.step.is_ok() && !self.is_dropped(item)
    }

    /// Exactly what `y` runs.
    pub fn agreed(&self) -> Plan {
        let items = self.plan.items.iter().filter(|item| self.will_send(item)).cloned().collect();
        Plan { items, left_out: Vec::new(), forecast: self.plan.forecast.clone() }
    }
}
