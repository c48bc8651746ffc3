//! Handing a session's work to a fresh DSH session.

use super::moved;
use crate::{
    Result,
    handover::{self, Brief},
    tui::{
        keymap::Action,
        layout::Layout,
        model::{App, Dialog, Effect, Form, Handover, HostState, LiveState, Purpose, Screen},
        view,
    },
};

impl App {
    pub(super) fn open_handover(&mut self) {
        let Some(session) = self.current() else { return };
        // A review shows a damaged session as it would be once mended, but the brief is of the log as it is.
        let handover = Handover::new(self.session(&session.id).unwrap_or(session).clone());
        self.effects.push(Effect::MakeBrief(Box::new(handover.session.clone()), handover.progress.clone()));
        self.screen = Screen::Handover(Box::new(handover));
    }

    pub(super) fn on_brief(&mut self, id: &str, brief: Result<Brief>) {
        let Screen::Handover(handover) = &mut self.screen else { return };
        if handover.session.id == id {
            handover.brief = Some(brief);
            let is_confirmed = std::mem::take(&mut handover.is_confirmed);
            self.lay_out_brief();
            if is_confirmed {
                self.confirm_handover();
            }
        }
    }

    pub(super) fn lay_out_brief(&mut self) {
        let width = view::inside(Layout::of(self).body).width.into();
        if let Screen::Handover(handover) = &mut self.screen {
            handover.lines = view::handover::brief_lines(handover, width, &self.theme);
        }
    }

    pub(super) fn move_in_handover(&mut self, action: Action) {
        let height = view::handover::brief_height(self, Layout::of(self).body);
        let Screen::Handover(handover) = &mut self.screen else { return };
        let positions = handover.lines.len().saturating_sub(height) + 1;
        handover.scroll = moved(action, handover.scroll, height, positions).unwrap_or(handover.scroll);
    }

    pub(super) fn choose_handover_model(&mut self) {
        let Screen::Handover(handover) = &self.screen else { return };
        let chosen = handover.target.model.clone();
        self.ask_for_model(false, chosen.as_ref(), say!("handover-screen.usual"));
    }

    pub(super) fn choose_preset(&mut self) {
        let Screen::Handover(handover) = &self.screen else { return };
        let Some(catalog) = self.catalog() else { return self.ask_for_host() };
        let mut presets = vec![None];
        let mut options = vec![say!("handover-screen.usual")];
        for preset in &catalog.presets {
            presets.push(Some(preset.clone()));
            options.push(preset.clone());
        }
        let cursor = presets.iter().position(|it| *it == handover.target.preset).unwrap_or(0);
        let form = Form::pick(options, cursor);
        self.dialog = Some(Dialog::new(say!("dialog.preset"), String::new(), form, Purpose::Preset(presets)));
    }

    pub(super) fn write_brief(&mut self) {
        if let Screen::Handover(handover) = &self.screen
            && let Some(brief) = handover.ready_brief()
        {
            self.effects.push(Effect::WriteBrief(Box::new(handover.session.clone()), brief.clone()));
        }
    }

    pub(super) fn confirm_handover(&mut self) {
        let Screen::Handover(handover) = &mut self.screen else { return };
        let Some(brief) = &handover.brief else { return handover.is_confirmed = true };
        let id = handover.session.id.clone();
        let failed = brief.as_ref().err().cloned();
        // The session may have been handed over, or have started again, since this screen opened.
        let Some(session) = self.session(&id) else { return self.fail(&error!(LogGone)) };
        if let Some(why) = failed.or_else(|| handover::obstacle(session)) {
            self.fail(&why);
        } else if self.host == HostState::NeedsLogin {
            self.ask_for_login();
        } else if let Some(doubt) = handover::second_thoughts(session) {
            self.dialog =
                Some(Dialog::new(say!("handover.confirm"), doubt, Form::YesNo, Purpose::HandOverAgain));
        } else {
            self.start_handover();
        }
    }

    pub(super) fn start_handover(&mut self) {
        let Screen::Handover(handover) = std::mem::replace(&mut self.screen, Screen::List) else { return };
        let (session, Some(brief)) = (&handover.session, handover.ready_brief()) else { return };
        if self.live.row(&session.id).is_some_and(|row| row.is_unsent()) {
            return;
        }
        self.live.add(&session.id, session.name(), self.now);
        self.live.set(&session.id, LiveState::Preparing(say!("live.handing-over")));
        self.effects.push(Effect::HandOver(Box::new((
            session.clone(),
            brief.clone(),
            handover.target.clone(),
        ))));
    }
}
