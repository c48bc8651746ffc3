//! Keys in a dialog, and what each kind of answer sets off.

use clap::ValueEnum;
use crossterm::event::{Event, KeyCode, KeyEvent};
use tui_input::backend::crossterm::EventHandler;

use super::{asks::VERDICTS, control::DECISIONS, moved};
use crate::{
    control::Mode,
    tui::{
        keymap::Action,
        model::{App, Dialog, Effect, Form, Purpose, Screen, Verb},
        view,
    },
};

impl App {
    pub(super) fn on_dialog_key(&mut self, key: KeyEvent, action: Option<Action>) {
        let overflow = view::dialog::overflow(self);
        let Some(mut dialog) = self.dialog.take() else { return };
        match (&mut dialog.form, key.code) {
            (_, KeyCode::Esc) | (Form::Notice, KeyCode::Enter) | (Form::YesNo, KeyCode::Char('n')) => return,
            (Form::Text(editor), KeyCode::Enter) if !key.modifiers.is_empty() => editor.press(key),
            (Form::YesNo, KeyCode::Char('y'))
            | (Form::Text(_) | Form::Secret(_) | Form::Pick { .. }, KeyCode::Enter) => {
                return self.on_answered(dialog);
            }
            (_, KeyCode::PageUp) => dialog.scroll = dialog.scroll.saturating_sub(5),
            (_, KeyCode::PageDown) => dialog.scroll = (dialog.scroll + 5).min(overflow),
            (Form::Text(editor), _) => editor.press(key),
            (Form::Secret(input), _) => drop(input.handle_event(&Event::Key(key))),
            _ if action == Some(Action::Quit) => return,
            (Form::Pick { cursor, ticked: Some(ticked), .. }, KeyCode::Char(' ')) => {
                if let Some(tick) = ticked.get_mut(*cursor) {
                    *tick ^= true;
                }
            }
            (Form::Pick { options, cursor, .. }, _) => {
                *cursor =
                    action.and_then(|action| moved(action, *cursor, 5, options.len())).unwrap_or(*cursor);
            }
            _ => {
                dialog.scroll = action
                    .and_then(|action| moved(action, dialog.scroll, 5, overflow + 1))
                    .unwrap_or(dialog.scroll)
            }
        }
        self.dialog = Some(dialog);
    }

    fn on_answered(&mut self, dialog: Dialog) {
        let (picked, typed) = match &dialog.form {
            Form::Pick { cursor, .. } => (*cursor, String::new()),
            Form::Text(editor) => (0, editor.value()),
            Form::Secret(input) => (0, input.value().to_owned()),
            Form::Notice | Form::YesNo => (0, String::new()),
        };
        match dialog.purpose {
            Purpose::None => {}
            Purpose::Quit => self.effects.push(Effect::Quit),
            Purpose::StartHost => self.effects.push(Effect::StartHost(None)),
            Purpose::Profile(names) => self.effects.push(Effect::StartHost(Some(names[picked].clone()))),
            Purpose::StopHost => self.effects.push(Effect::StopHost),
            Purpose::HostMenu(choices) => self.choose_for_host(choices[picked]),
            Purpose::Connect => self.effects.push(Effect::Connect(typed)),
            Purpose::Sort(columns) => self.sort_by(columns[picked]),
            Purpose::Message(id) => self.send_message(&id, typed),
            Purpose::Prompt { all } => {
                let prompt = Some(typed).filter(|it| !it.trim().is_empty()).or(self
                    .setup
                    .config
                    .resume_prompt
                    .clone());
                self.change_choice(all, |choice| choice.prompt.clone_from(&prompt));
            }
            Purpose::Model { all, models } => match &mut self.screen {
                Screen::Handover(handover) => handover.target.model.clone_from(&models[picked]),
                _ => self.change_choice(all, |choice| choice.model.clone_from(&models[picked])),
            },
            Purpose::Preset(presets) => {
                if let Screen::Handover(handover) = &mut self.screen {
                    handover.target.preset.clone_from(&presets[picked]);
                }
            }
            Purpose::HandOverAgain => self.start_handover(),
            Purpose::PauseHow(ids) => self.order(ids, Verb::Pause(Some(Mode::value_variants()[picked]))),
            Purpose::Resume(id) if DECISIONS[picked].is_some() => {
                self.order(vec![id], Verb::Resume(DECISIONS[picked]))
            }
            Purpose::Resume(_) => {}
            Purpose::Cancel(ids) => self.order(ids, Verb::Cancel),
            Purpose::InstallPlugin(ids, mode) => self.install_plugin(ids, mode),
            Purpose::Approve(ask) => {
                if let Some(answer) = VERDICTS[picked].clone() {
                    self.answer(ask, answer);
                }
            }
            Purpose::Question(..) => self.on_reply(dialog),
        }
    }
}
