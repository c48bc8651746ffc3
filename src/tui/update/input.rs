//! Turns keys, pastes and the mouse into actions, by what is on top.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::{Position, Rect};
use tui_input::{Input, InputRequest, backend::crossterm::EventHandler};

use super::moved;
use crate::{
    session::text,
    tui::{
        keymap::Action,
        layout::Layout,
        model::{App, Effect, Form, Pane, Purpose, Screen},
        view,
    },
};

const WHEEL_LINES: usize = 3;

fn is_interrupt(key: KeyEvent) -> bool {
    key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL
}

impl App {
    pub(super) fn on_terminal(&mut self, event: Event) {
        match event {
            // Nobody can see what a key would do.
            Event::Key(key) if view::is_too_small(self) && !is_interrupt(key) => {}
            Event::Paste(_) | Event::Mouse(_) if view::is_too_small(self) => {}
            Event::Key(key) if key.kind == KeyEventKind::Press => self.on_key(key),
            Event::Paste(pasted) => self.on_paste(&pasted),
            Event::Mouse(mouse) => self.on_mouse(mouse),
            Event::Resize(width, height) => {
                self.area = Rect::new(0, 0, width, height);
                self.lay_out_transcript();
                self.lay_out_brief();
            }
            _ => {}
        }
    }

    fn on_key(&mut self, key: KeyEvent) {
        self.toast = None;
        let action = self.keymap.action(self.context(), key);
        if is_interrupt(key) {
            self.interrupt();
        } else if self.dialog.is_some() {
            self.on_dialog_key(key, action);
        } else if let Some(scroll) = self.help {
            self.help = action.and_then(|action| {
                moved(action, scroll, self.area.height.into(), view::help::overflow(self) + 1)
            });
        } else if self.search.editing {
            self.on_search_key(key);
        } else if let Some(action) = action {
            self.act(action);
        }
    }

    /// Ctrl-C stops a batch that is sending. With nothing left to send, it leaves.
    fn interrupt(&mut self) {
        let was_asked = self.dialog.take().is_some_and(|dialog| matches!(dialog.purpose, Purpose::Quit));
        self.effects.push(if self.live.unsent() > 0 && !was_asked {
            Effect::StopSending
        } else {
            Effect::Quit
        });
    }

    fn on_search_key(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Esc => self.clear_search(),
            KeyCode::Enter => self.commit_search(),
            KeyCode::Up => self.act(Action::Up),
            KeyCode::Down => self.act(Action::Down),
            _ if self.search.input.handle_event(&Event::Key(key)).is_some_and(|change| change.value) => {
                self.apply_search()
            }
            _ => {}
        }
    }

    /// Pasted text is never taken for keys, which could confirm anything.
    fn on_paste(&mut self, pasted: &str) {
        let insert = |input: &mut Input| {
            for c in text::line(&pasted.replace('\r', "\n")).chars() {
                input.handle(InputRequest::InsertChar(c));
            }
        };
        match self.dialog.as_mut().map(|dialog| &mut dialog.form) {
            Some(Form::Text(editor)) => editor.paste(pasted),
            Some(Form::Secret(input)) => insert(input),
            _ if pasted.contains("token=") => {
                self.dialog = None;
                self.effects.push(Effect::Connect(pasted.to_owned()));
            }
            None if self.search.editing => {
                insert(&mut self.search.input);
                self.apply_search();
            }
            _ => {}
        }
    }

    fn on_mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let wheel = match mouse.kind {
            MouseEventKind::ScrollUp => Action::Up,
            MouseEventKind::ScrollDown => Action::Down,
            MouseEventKind::Down(MouseButton::Left) => return self.on_click(at),
            _ => return,
        };
        if let Some(scroll) = self.help {
            self.help = moved(wheel, scroll, 1, view::help::overflow(self) + 1);
        } else if self.dialog.is_none() {
            if matches!(self.screen, Screen::List)
                && let Some(pane) = Layout::of(self).pane_at(at)
            {
                self.pane = pane;
            }
            for _ in 0..WHEEL_LINES {
                self.act(wheel);
            }
        }
    }

    fn on_click(&mut self, at: Position) {
        if self.help.take().is_some() || self.dialog.is_some() {
            return;
        }
        let layout = Layout::of(self);
        if let Some(action) = view::bars::action_at(self, &layout, at) {
            self.search.editing = false;
            return self.act(action);
        }
        match &mut self.screen {
            Screen::List => {
                self.pane = layout.pane_at(at).unwrap_or(self.pane);
                if layout.pane_at(at) == Some(Pane::List) {
                    self.click_in_list(&layout, at);
                }
            }
            Screen::Review(review) => {
                if let Some(row) = view::review::row_at(review, layout.body, at) {
                    review.cursor = row;
                    review.scroll = 0;
                }
            }
            Screen::Transcript(_) | Screen::Handover(_) => {}
        }
    }
}
