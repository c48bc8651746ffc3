//! The review screen, which is the dry run, and the one way to a batch.

use std::sync::Arc;

use super::moved;
use crate::{
    repair::{Diagnosis, Restart},
    revive::{Choice, Plan, Request, Rescue},
    session::{Model, Session},
    tui::{
        keymap::Action,
        layout::Layout,
        model::{App, Dialog, Effect, Form, HostState, LiveState, Pane, Purpose, Review, Screen},
        view,
    },
};

impl App {
    pub(super) fn open_review(&mut self) {
        if self.dsh.loading.is_some() {
            return self.toast(say!("toast.still-reading"), true);
        }
        let chosen: Vec<&Session> = self.targets();
        if chosen.is_empty() {
            return;
        }
        let choice = Choice::configured(&self.setup.config);
        let mut review = Review::new(Plan::draft(Request::Named(chosen), &self.dsh.sessions, &choice));
        let mut doubtful = Vec::new();
        for item in &review.plan.items {
            if Review::needs_doctor(&item.session) {
                doubtful.push(item.session.clone());
            }
        }
        if !doubtful.is_empty() {
            let progress = review.examining.insert(Arc::default());
            self.effects.push(Effect::Examine(doubtful, progress.clone()));
        }
        self.effects.push(Effect::Forecast(review.plan.doubtful()));
        self.screen = Screen::Review(Box::new(review));
    }

    pub(super) fn move_in_review(&mut self, action: Action) {
        let body = Layout::of(self).body;
        let overflow = view::review::overflow(self, body);
        let page = usize::from(body.height / 3);
        let Screen::Review(review) = &mut self.screen else { return };
        // The rows are few, and a prompt can be long.
        if matches!(action, Action::PageUp | Action::PageDown) && overflow > 0 {
            review.scroll = moved(action, review.scroll, page, overflow + 1).unwrap_or(0);
        } else {
            review.cursor =
                moved(action, review.cursor, page, review.plan.items.len()).unwrap_or(review.cursor);
            review.scroll = 0;
        }
    }

    pub(super) fn drop_review_row(&mut self) {
        if let Screen::Review(review) = &mut self.screen {
            review.drop_current();
        }
    }

    pub(super) fn edit_prompt(&mut self, all: bool) {
        let Screen::Review(review) = &self.screen else { return };
        let Some(item) = review.current() else { return };
        let form = Form::text(item.choice.prompt.as_deref().unwrap_or_default());
        let title =
            if all { say!("dialog.prompt-all") } else { say!("dialog.prompt", name = item.session.name()) };
        self.dialog = Some(Dialog::new(title, say!("dialog.prompt-hint"), form, Purpose::Prompt { all }));
    }

    pub(super) fn choose_review_model(&mut self, all: bool) {
        let Screen::Review(review) = &self.screen else { return };
        let Some(item) = review.current() else { return };
        let chosen = item.choice.model.clone();
        self.ask_for_model(all, chosen.as_ref(), say!("dialog.own-model"));
    }

    pub(super) fn ask_for_model(&mut self, all: bool, chosen: Option<&Model>, unchosen: String) {
        let Some(catalog) = self.catalog() else { return self.ask_for_host() };
        let mut models = vec![None];
        let mut options = vec![unchosen];
        for model in &catalog.models {
            models.push(Some(model.clone()));
            options.push(model.to_string());
        }
        let cursor = models.iter().position(|model| model.as_ref() == chosen).unwrap_or(0);
        let form = Form::pick(options, cursor);
        self.dialog = Some(Dialog::new(
            say!("dialog.model"),
            say!("dialog.model-hint"),
            form,
            Purpose::Model { all, models },
        ));
    }

    pub(super) fn change_choice(&mut self, all: bool, change: impl Fn(&mut Choice)) {
        if let Screen::Review(review) = &mut self.screen {
            let rows = if all { 0..review.plan.items.len() } else { review.cursor..review.cursor + 1 };
            for row in rows {
                review.plan.change(row, &change);
            }
        }
    }

    pub(super) fn confirm_review(&mut self) {
        let Screen::Review(review) = &self.screen else { return };
        let plan = review.agreed();
        let repairs = Vec::from_iter(review.repairs().cloned());
        let restart = review.restart;
        let is_idle = plan.items.is_empty() && repairs.is_empty();
        if review.examining.is_some() {
            self.toast(say!("toast.still-examining"), true);
        } else if is_idle && review.current().is_some_and(|item| review.wants_handover(item)) {
            self.open_handover();
        } else if is_idle {
            self.toast(say!("plan.nothing"), true);
        } else if self.host == HostState::NeedsLogin && repairs.is_empty() {
            self.ask_for_login();
        } else {
            if self.dsh.selected.is_empty() && self.pane == Pane::List {
                self.dsh.advance_if_ready();
            }
            self.dsh.selected.clear();
            self.screen = Screen::List;
            self.pane = Pane::List;
            // The row that needed the restart may have been dropped.
            let restart =
                if repairs.iter().any(Diagnosis::needs_restart) { restart } else { Restart::NotNeeded };
            self.run(plan, repairs, restart);
        }
    }

    /// Whether a new batch may take the session. One that an earlier batch has yet to reach is that batch's.
    fn is_free_to_run(&mut self, session: &Session) -> bool {
        match self.live.row(&session.id) {
            Some(row) => !row.is_unsent(),
            None => true,
        }
    }

    pub(super) fn run(&mut self, mut plan: Plan, mut repairs: Vec<Diagnosis>, restart: Restart) {
        plan.items.retain(|item| self.is_free_to_run(&item.session));
        repairs.retain(|diagnosis| self.is_free_to_run(&diagnosis.session));
        for item in &plan.items {
            self.live.add(&item.session.id, item.session.name(), self.now);
        }
        for Diagnosis { session, .. } in &repairs {
            self.live.add(&session.id, session.name(), self.now);
            self.live.set(&session.id, LiveState::Preparing(say!("stage.diagnosing")));
        }
        self.live.notice = None;
        self.effects.push(Effect::Run(Box::new(Rescue { plan, repairs, restart })));
    }
}
