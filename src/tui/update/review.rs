//! The review screen, which is the dry run, and the one way to a batch.

use super::moved;
use crate::{
    revive::{Choice, Plan},
    session::{Model, Session},
    tui::{
        keymap::Action,
        layout::Layout,
        message::{Effect, HostState},
        model::{App, Dialog, Form, Pane, Purpose, Review, Screen},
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
        let choice = Choice { prompt: self.setup.config.resume_prompt.clone(), ..Choice::default() };
        let plan = Plan::of(chosen, &self.dsh.sessions, &choice);
        self.screen = Screen::Review(Box::new(Review::new(plan)));
        self.effects.push(Effect::Forecast);
    }

    pub(super) fn act_in_review(&mut self, action: Action) {
        let body = Layout::of(self).body;
        let overflow = view::review::overflow(self, body);
        let Screen::Review(review) = &mut self.screen else { return };
        let Some(item) = review.current() else { return };
        match action {
            Action::Confirm => self.confirm_review(),
            Action::Drop => {
                let id = item.session.id.clone();
                if !review.dropped.remove(&id) {
                    review.dropped.insert(id);
                }
            }
            Action::Force => review.plan.change(review.cursor, |choice| choice.force ^= true),
            Action::ResendDropped => {
                review.plan.change(review.cursor, |choice| choice.resend_dropped ^= true)
            }
            Action::EditPrompt | Action::EditAllPrompts => {
                let form = Form::text(item.choice.prompt.as_deref().unwrap_or_default());
                let all = action == Action::EditAllPrompts;
                let title = if all {
                    say!("dialog.prompt-all")
                } else {
                    say!("dialog.prompt", name = item.session.name())
                };
                self.dialog =
                    Some(Dialog::new(title, say!("dialog.prompt-hint"), form, Purpose::Prompt { all }));
            }
            Action::ChooseModel | Action::ChooseAllModels => {
                let chosen = item.choice.model.clone();
                self.ask_for_model(
                    action == Action::ChooseAllModels,
                    chosen.as_ref(),
                    say!("dialog.own-model"),
                );
            }
            // The rows are few, and a prompt can be long.
            Action::PageUp | Action::PageDown if overflow > 0 => {
                review.scroll =
                    moved(action, review.scroll, usize::from(body.height / 3), overflow + 1).unwrap_or(0);
            }
            _ => {
                review.cursor =
                    moved(action, review.cursor, usize::from(body.height / 3), review.plan.items.len())
                        .unwrap_or(review.cursor);
                review.scroll = 0;
            }
        }
    }

    pub(super) fn ask_for_model(&mut self, all: bool, chosen: Option<&Model>, unchosen: String) {
        let Some(catalog) = self.catalog() else { return self.ask_for_host() };
        let models: Vec<_> = std::iter::once(None).chain(catalog.models.iter().cloned().map(Some)).collect();
        let options =
            models.iter().map(|model| model.as_ref().map_or_else(|| unchosen.clone(), ToString::to_string));
        let form =
            Form::pick(options.collect(), models.iter().position(|it| it.as_ref() == chosen).unwrap_or(0));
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
            rows.for_each(|row| review.plan.change(row, &change));
        }
    }

    fn confirm_review(&mut self) {
        let Screen::Review(review) = &self.screen else { return };
        let plan = review.agreed();
        if plan.items.is_empty() {
            self.toast(say!("plan.nothing"), true);
        } else if self.host == HostState::NeedsLogin {
            self.ask_for_login();
        } else {
            self.dsh.selected.clear();
            (self.screen, self.pane) = (Screen::List, Pane::List);
            self.run(plan);
        }
    }

    pub(super) fn run(&mut self, mut plan: Plan) {
        // A session that an earlier batch has yet to reach is that batch's.
        plan.items.retain(|item| !self.live.row(&item.session.id).is_some_and(|row| row.is_unsent()));
        plan.items.iter().for_each(|item| self.live.add(&item.session.id, item.session.name(), self.now));
        self.live.notice = None;
        self.effects.push(Effect::Run(Box::new(plan)));
    }
}
