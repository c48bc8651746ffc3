//! Pausing, resuming and cancelling, for one session or a selection.

use clap::ValueEnum;

use crate::{
    control::{Decision, Mode},
    session::{Session, Verdict},
    tui::{
        keymap::Action,
        message::{Effect, Verb},
        model::{App, Dialog, Form, Purpose, Tone},
    },
};

/// In the order of the dialog, whose first row leaves the session paused.
pub const DECISIONS: [Option<Decision>; 3] = [None, Some(Decision::Rerun), Some(Decision::Skip)];

impl App {
    /// The targets that an action applies to.
    pub fn controllable(&self, action: Action) -> Vec<&Session> {
        let applies = |session: &&Session| match (action, session.verdict()) {
            _ if !session.source.is_served_by_host() => false,
            (Action::Resume | Action::Cancel, Verdict::Paused) => true,
            (Action::Pause | Action::PauseHow | Action::Cancel, Verdict::Running) => true,
            // A pause that is taking its time can be made firmer.
            (Action::PauseHow, Verdict::Paused) => session.is_live(),
            _ => false,
        };
        self.targets().into_iter().filter(applies).collect()
    }

    pub(super) fn control(&mut self, action: Action) {
        let sessions = self.controllable(action);
        let ids: Vec<_> = sessions.iter().map(|session| session.id.clone()).collect();
        let names = sessions.iter().map(|session| session.name()).collect::<Vec<_>>().join("\n");
        match action {
            Action::Resume if ids.is_empty() => self.toast(error!(NotPaused).message, true),
            _ if ids.is_empty() => self.toast(error!(NotRunning).message, true),
            Action::Pause => self.order(ids, Verb::Pause(None)),
            Action::Resume => self.order(ids, Verb::Resume(None)),
            Action::PauseHow => {
                let options =
                    Mode::value_variants().iter().map(|mode| say!(format!("pause-menu.{mode}"))).collect();
                self.dialog = Some(Dialog::new(
                    say!("dialog.pause"),
                    names,
                    Form::pick(options, 0),
                    Purpose::PauseHow(ids),
                ));
            }
            _ => {
                self.dialog = Some(Dialog::new(
                    count!("dialog.cancel", ids.len()),
                    names,
                    Form::YesNo,
                    Purpose::Cancel(ids),
                ))
            }
        }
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
