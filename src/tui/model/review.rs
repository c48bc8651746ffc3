//! The review screen: a plan, the repairs that must come before it, and the user's changes.

use std::{collections::HashSet, sync::Arc};

use crate::{
    Code,
    repair::{Diagnosis, Restart},
    revive::{Forecast, Item, Plan},
    session::Session,
    store::transcript::Progress,
};

pub struct Review {
    pub plan: Plan,
    /// Rows that the user has taken out, and may put back.
    pub dropped: HashSet<String>,
    /// Rows that are to be repaired and no more.
    pub repair_only: HashSet<String>,
    pub cursor: usize,
    pub scroll: usize,
    /// Set while the doctor looks at damaged and old logs. Until then the plan is not final.
    pub examining: Option<Arc<Progress>>,
    pub diagnoses: Vec<Diagnosis>,
    pub restart: Restart,
}

impl Drop for Review {
    fn drop(&mut self) {
        if let Some(progress) = &self.examining {
            progress.cancel();
        }
    }
}

impl Review {
    pub fn new(mut plan: Plan) -> Self {
        plan.items.sort_by_key(|item| item.step.is_ok());
        Self {
            plan,
            dropped: HashSet::new(),
            repair_only: HashSet::new(),
            cursor: 0,
            scroll: 0,
            examining: None,
            diagnoses: Vec::new(),
            restart: Restart::NotNeeded,
        }
    }

    pub fn needs_doctor(session: &Session) -> bool {
        session.damage.is_some() || session.format.needs_migration()
    }

    /// Rows that are bound to fail go to the top, where they are seen. The cursor keeps its row.
    pub fn take_forecast(&mut self, forecast: Forecast) {
        let current = self.current().map(|item| item.session.id.clone());
        self.plan.take_forecast(forecast);
        self.plan.items.sort_by_key(|item| item.step.is_ok());
        self.cursor = match current {
            Some(id) => self.plan.items.iter().position(|item| item.session.id == id).unwrap_or(0),
            None => 0,
        };
    }

    /// How many rows nothing will be done for, though the user has not left them out.
    pub fn refused(&self) -> usize {
        self.plan.items.iter().filter(|item| self.is_refused(item)).count()
    }

    fn is_refused(&self, item: &Item) -> bool {
        item.step.is_err() && !self.is_dropped(item) && !self.will_repair(item)
    }

    /// Plans each row as its repair would leave it.
    pub fn take_diagnoses(&mut self, diagnoses: Vec<Diagnosis>, restart: Restart) {
        for diagnosis in &diagnoses {
            self.plan.take_diagnosis(diagnosis);
        }
        self.examining = None;
        self.diagnoses = diagnoses;
        self.restart = restart;
    }

    pub fn current(&self) -> Option<&Item> {
        self.plan.items.get(self.cursor)
    }

    pub fn diagnosis(&self, item: &Item) -> Option<&Diagnosis> {
        self.diagnoses.iter().find(|diagnosis| diagnosis.session.id == item.session.id)
    }

    pub fn is_dropped(&self, item: &Item) -> bool {
        self.dropped.contains(&item.session.id)
    }

    /// Takes away the row's revive, then its repair, and then puts it back whole.
    pub fn drop_current(&mut self) {
        let Some(item) = self.current() else { return };
        let id = item.session.id.clone();
        let does_both = self.will_send(item) && self.will_repair(item);
        if does_both {
            self.repair_only.insert(id);
        } else if !self.dropped.remove(&id) {
            self.repair_only.remove(&id);
            self.dropped.insert(id);
        }
    }

    pub fn will_send(&self, item: &Item) -> bool {
        item.step.is_ok() && !self.is_dropped(item) && !self.repair_only.contains(&item.session.id)
    }

    pub fn will_repair(&self, item: &Item) -> bool {
        if self.is_dropped(item) {
            return false;
        }
        let Some(diagnosis) = self.diagnosis(item) else { return false };
        diagnosis.is_repairable(false) && !diagnosis.needs_handover()
    }

    /// Only a fresh session can take the row's work further.
    pub fn wants_handover(&self, item: &Item) -> bool {
        if self.diagnosis(item).is_some_and(Diagnosis::needs_handover) {
            return true;
        }
        let Err(why) = &item.step else { return false };
        why.is(Code::ContextFull) || why.is(Code::PresetGone)
    }

    /// With [`repairs`](Self::repairs), exactly what `y` runs.
    pub fn agreed(&self) -> Plan {
        let items = self.plan.items.iter().filter(|item| self.will_send(item)).cloned().collect();
        Plan { items, left_out: Vec::new(), forecast: self.plan.forecast.clone() }
    }

    pub fn repairs(&self) -> impl Iterator<Item = &Diagnosis> {
        self.plan.items.iter().filter(|item| self.will_repair(item)).filter_map(|item| self.diagnosis(item))
    }
}
