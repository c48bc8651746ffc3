//! What each action does. The match has no catch-all, so a new action must be given its arm.

use crate::{
    session::{Column, Source, text},
    tui::{
        keymap::Action,
        model::{App, Availability, Dialog, Effect, Form, Pane, Purpose, Screen, Verb},
    },
};

impl App {
    pub(super) fn act(&mut self, action: Action) {
        match self.availability(action) {
            Availability::Offered(_) | Availability::Quiet => self.perform(action),
            Availability::Refused(why) => self.toast(why.message, true),
            Availability::Unavailable => {}
        }
    }

    fn perform(&mut self, action: Action) {
        let is_on_list = matches!(self.screen, Screen::List);
        let is_on_handover = matches!(self.screen, Screen::Handover(_));
        match action {
            Action::Up | Action::Down | Action::PageUp | Action::PageDown | Action::Top | Action::Bottom => {
                match self.screen {
                    Screen::List => self.move_in_pane(action),
                    Screen::Transcript(_) => self.move_in_transcript(action),
                    Screen::Review(_) => self.move_in_review(action),
                    Screen::Handover(_) => self.move_in_handover(action),
                }
            }
            Action::Help => self.help = Some(0),
            Action::Quit if is_on_list => self.quit(),
            Action::Back if is_on_list => self.back_in_list(),
            Action::Quit | Action::Back => self.go_back(),

            Action::Select => self.toggle_selected(true),
            Action::SelectReady => self.select_ready(),
            Action::Search => {
                self.search.editing = true;
                self.pane = Pane::List;
            }
            Action::NextPane => self.next_pane(),
            Action::Expand => self.fold(true),
            Action::Collapse => self.fold(false),
            Action::Sort => self.ask_for_order(),
            Action::Reverse => self.sort_by(Some(self.list().order.map_or(Column::Active, |it| it.column))),
            Action::Group => self.toggle_groups(),
            Action::ShowDsh => self.show_tab(Source::Dsh),
            Action::ShowCodex => self.show_tab(Source::Codex),
            Action::Answer => self.open_ask(),
            Action::StopSending => self.effects.push(Effect::StopSending),
            Action::Browser => self.effects.push(Effect::OpenBrowser),
            Action::Host => self.open_host_menu(),

            Action::Open => self.open_transcript(),
            Action::WholeOutput => self.toggle_whole_output(),
            Action::Revive => self.revive(),
            Action::HandOver => self.open_handover(),
            Action::Message => self.ask_for_message(),
            Action::CopyId => self.copy_id(),
            Action::Pause => self.order(self.controllable_ids(action), Verb::Pause(None)),
            Action::Resume => self.order(self.controllable_ids(action), Verb::Resume(None)),
            Action::PauseHow => self.ask_how_to_pause(),
            Action::Cancel => self.ask_to_cancel(),

            Action::Confirm if is_on_handover => self.confirm_handover(),
            Action::ChooseModel if is_on_handover => self.choose_handover_model(),
            Action::ChoosePreset => self.choose_preset(),
            Action::WriteBrief => self.write_brief(),

            Action::Confirm => self.confirm_review(),
            Action::Drop => self.drop_review_row(),
            Action::EditPrompt => self.edit_prompt(false),
            Action::EditAllPrompts => self.edit_prompt(true),
            Action::ChooseModel => self.choose_review_model(false),
            Action::ChooseAllModels => self.choose_review_model(true),
            Action::Force => self.change_choice(false, |choice| choice.force ^= true),
            Action::StopSurvivors => self.change_choice(false, |choice| choice.stop_survivors ^= true),
            Action::ResendDropped => self.change_choice(false, |choice| choice.resend_dropped ^= true),
        }
    }

    fn revive(&mut self) {
        if matches!(&self.screen, Screen::Transcript(reader) if reader.review.is_some()) {
            self.go_back();
        } else if self.current().is_none_or(|session| session.source.is_served_by_host()) {
            self.open_review();
        } else {
            self.open_handover();
        }
    }

    /// The terminal never confirms a copy, so the id is shown as well.
    fn copy_id(&mut self) {
        let Some(session) = self.current() else { return };
        let id = text::line(&session.id);
        self.toast(say!("toast.copied", id = id), false);
        self.effects.push(Effect::Copy(id));
    }

    pub(super) fn go_back(&mut self) {
        match std::mem::replace(&mut self.screen, Screen::List) {
            Screen::Review(review) => self.dsh.selected.retain(|id| !review.dropped.contains(id)),
            Screen::Transcript(mut reader) => {
                self.screen = reader.review.take().map_or(Screen::List, Screen::Review);
            }
            Screen::List | Screen::Handover(_) => {}
        }
    }

    pub(super) fn quit(&mut self) {
        let unsent = self.live.unsent();
        if unsent == 0 {
            return self.effects.push(Effect::Quit);
        }
        let body = count!("dialog.unsent", unsent);
        self.dialog = Some(Dialog::new(say!("dialog.quit"), body, Form::YesNo, Purpose::Quit));
    }
}
