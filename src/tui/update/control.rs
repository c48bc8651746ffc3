//! Pausing, resuming and cancelling, for one session or a selection.

use clap::ValueEnum;

use crate::{
    control::{Decision, Mode},
    session::Session,
    tui::{
        keymap::Action,
        model::{App, Dialog, Effect, Form, Purpose, Tone, Verb},
    },
};

/// In the order of the dialog, whose first row leaves the session paused.
pub const DECISIONS: [Option<Decision>; 3] = [None, Some(Decision::Rerun), Some(Decision::Skip)];

impl App {
    pub(super) fn controllable_ids(&self, action: Action) -> Vec<String> {
        self.controllable(action).iter().map(|session| session.id.clone()).collect()
    }

    fn controllable_names(&self, action: Action) -> String {
        let names: Vec<_> = self.controllable(action).iter().map(|session| session.name()).collect();
        names.join("\n")
    }

    pub(super) fn ask_how_to_pause(&mut self) {
        let names = self.controllable_names(Action::PauseHow);
        let options = Mode::value_variants().iter().map(|mode| say!(format!("pause-menu.{mode}"))).collect();
        let purpose = Purpose::PauseHow(self.controllable_ids(Action::PauseHow));
        self.dialog = Some(Dialog::new(say!("dialog.pause"), names, Form::pick(options, 0), purpose));
    }

    pub(super) fn ask_to_cancel(&mut self) {
        let ids = self.controllable_ids(Action::Cancel);
        let title = count!("dialog.cancel", ids.len());
        let names = self.controllable_names(Action::Cancel);
        self.dialog = Some(Dialog::new(title, names, Form::YesNo, Purpose::Cancel(ids)));
    }

    /// A tool can take seconds to stop, so the key is acknowledged at once.
    pub(super) fn order(&mut self, ids: Vec<String>, verb: Verb) {
        let doing = match verb {
            Verb::Pause(_) => say!("toast.pausing"),
            Verb::Resume(_) => say!("toast.resuming"),
            Verb::Cancel => say!("toast.cancelling"),
        };
        self.toast_in(Tone::UnderWay, doing);
        self.effects.push(Effect::Control(ids, verb));
    }

    pub(super) fn offer_plugin(&mut self, ids: Vec<String>, mode: Option<Mode>) {
        let purpose = Purpose::InstallPlugin(ids, mode);
        self.show_in_turn(Dialog::new(say!("dialog.pause"), say!("plugin.offer"), Form::YesNo, purpose));
    }

    pub(super) fn ask_rerun_or_skip(&mut self, id: String, pause: String) {
        let title = self.session(&id).map(Session::name).unwrap_or_default();
        let options = vec![say!("resume-menu.stay"), say!("resume-menu.rerun"), say!("resume-menu.skip")];
        self.show_in_turn(Dialog::new(title, pause, Form::pick(options, 0), Purpose::Resume(id)));
    }
}
