//! Message in, new state out. Whatever takes time becomes an [`Effect`].

mod asks;
mod control;
mod dialog;
mod handover;
mod host;
mod input;
mod list;
mod review;
mod transcript;

use std::sync::Arc;

use super::{
    keymap::Action,
    layout::Layout,
    message::{Effect, Message},
    model::{App, Dialog, Form, Purpose, Screen, Toast, Tone},
};
use crate::{
    Code, Error, Result,
    home::Change,
    revive::{self, Notice, Outcome, Report, Update},
    session::{Millis, Source, time},
};

const TOAST: Millis = 6 * time::SECOND;

impl App {
    pub fn update(&mut self, message: Message) {
        match message {
            Message::Terminal(event) => self.on_terminal(event),
            Message::Tick => self.on_tick(),
            Message::Disk(source, change) => self.on_disk(source, change),
            Message::Host(state) => self.on_host(state),
            Message::Ask(event) => self.on_ask(event),
            Message::CallFound(ask, arguments) => self.show_approval(ask, arguments),
            Message::Preview(preview) => self.preview = Some(*preview),
            Message::Page { id, side, page } => self.on_page(&id, side, page),
            Message::Mentions { phrases, ids } => self.on_mentions(&phrases, ids),
            Message::Forecast(forecast) => {
                if let Some(review) = self.review_mut() {
                    review.take_forecast(forecast);
                }
            }
            Message::Explained(id, lines) => self.explained = Some((id, lines)),
            Message::Examined { progress, diagnoses, restart } => {
                if let Some(review) = self.review_mut()
                    && review.examining.as_ref().is_some_and(|ours| Arc::ptr_eq(ours, &progress))
                {
                    review.take_diagnoses(diagnoses, restart);
                }
            }
            Message::Brief(id, brief) => self.on_brief(&id, brief),
            Message::Created { from, id, name } => {
                self.live.rows.retain(|row| row.id != from);
                self.live.add(&id, name, self.now);
            }
            Message::Status(id, status) => self.live.set(&id, status),
            Message::NeedsPlugin(ids, mode) => self.offer_plugin(ids, mode),
            Message::Undecided(id, pause) => self.ask_rerun_or_skip(id, pause),
            Message::Batch(event) => self.on_batch(event),
            Message::BatchEnded(ids, report) => self.on_batch_ended(&ids, report),
            Message::Done(Ok(text)) => self.toast(text, false),
            Message::Done(Err(error)) => self.fail(&error),
        }
    }

    /// Once before each frame: brings the view into line with the state, and asks for what it lacks.
    pub fn settle(&mut self) {
        let readiness = self.readiness();
        for source in Source::ALL {
            self.list_of(source).take_arrivals(&readiness);
        }
        self.dialog = self.dialog.take().or_else(|| self.later_dialogs.pop_front());
        let height = Layout::of(self).list_height();
        self.list_mut().scroll_into(height);
        self.settle_transcript();
        let Some(session) = self.current().filter(|_| matches!(self.screen, Screen::List)) else { return };
        let state = Some((session.id.clone(), session.bytes));
        // Damage is explained with each preview, which reads the whole log.
        if self.previewed != state || (self.preview_is_stale && session.damage.is_none()) {
            let has_moved = self.previewed.as_ref().is_none_or(|(id, _)| *id != session.id);
            self.effects.push(Effect::Preview(Box::new(session.clone())));
            self.detail_scroll = if has_moved { 0 } else { self.detail_scroll };
            (self.previewed, self.preview_is_stale) = (state, false);
        }
    }

    fn on_tick(&mut self) {
        let now = self.now;
        self.toast.take_if(|toast| toast.until <= now);
    }

    fn on_disk(&mut self, source: Source, change: Change) {
        let readiness = self.readiness();
        let list = self.list_of(source);
        match change {
            Change::Found(session, total) => {
                list.loading = Some((list.loading.map_or(0, |(read, _)| read) + 1, total));
                list.arriving.extend(session.map(|session| *session));
            }
            Change::All(scan) => {
                list.problems = scan.problems;
                list.replace(scan.sessions, &readiness);
                if source.is_served_by_host() {
                    let paused: Vec<_> =
                        self.dsh.sessions.iter().filter(|it| it.paused).map(|it| &it.id).collect();
                    self.live.rows.iter_mut().for_each(|row| row.is_paused = paused.contains(&&row.id));
                }
                self.preview_is_stale |= source == self.tab;
                self.follow_transcript();
            }
        }
    }

    fn on_batch(&mut self, event: revive::Event) {
        match event {
            revive::Event::Session { update: Update::Warning(error), .. } => self.toast(error.message, true),
            revive::Event::Session { id, update } => self.live.update(&id, update, self.now),
            revive::Event::Notice(Notice::StartedHost(address)) => {
                (self.live.started_host, self.live.notice) = (Some(address), None);
            }
            revive::Event::Notice(Notice::HostBack) => self.live.notice = None,
            revive::Event::Notice(notice) => self.live.notice = Some(notice),
        }
    }

    fn on_batch_ended(&mut self, ids: &[String], report: Result<Report>) {
        self.effects.push(Effect::Bell);
        self.live.notice.take_if(|notice| !matches!(notice, Notice::Halted(_)));
        match report {
            Ok(report) if report.outcomes.is_empty() => {}
            Ok(report) => self.toast(report.to_string(), report.has_failures()),
            Err(error) => {
                let unsent = Update::Done(Outcome::Unsent(error.clone()));
                for id in ids {
                    if self.live.row(id).is_some_and(|row| !row.is_over()) {
                        self.live.update(id, unsent.clone(), self.now);
                    }
                }
                self.fail(&error);
            }
        }
    }

    fn toast(&mut self, text: String, is_bad: bool) {
        self.toast_in(if is_bad { Tone::Bad } else { Tone::Good }, text);
    }

    fn toast_in(&mut self, tone: Tone, text: String) {
        self.toast = Some(Toast { text, tone, until: self.now + TOAST });
    }

    /// Errors carry their next step, so they get room to be read.
    fn fail(&mut self, error: &Error) {
        if error.is(Code::NeedsLogin) && self.dialog.is_none() {
            self.ask_for_login();
        } else if error.is(Code::WhichProfile) {
            self.ask_for_profile();
        } else {
            self.show_in_turn(Dialog::new(
                say!("dialog.failed"),
                error.to_string(),
                Form::Notice,
                Purpose::None,
            ));
        }
    }

    /// Never replaces a dialog that the user is in the middle of.
    fn show_in_turn(&mut self, dialog: Dialog) {
        // It may be the answer to what a toast says is under way.
        self.toast = None;
        self.later_dialogs.push_back(dialog);
    }

    fn act(&mut self, action: Action) {
        match (action, &self.screen) {
            (Action::Help, _) => self.help = Some(0),
            (Action::Quit, Screen::List) => self.quit(),
            (Action::Back, Screen::List) => self.act_in_list(action),
            (Action::Quit | Action::Back, _) => self.go_back(),
            (Action::Revive, Screen::Transcript(reader)) if reader.review.is_some() => self.go_back(),
            (Action::Open, _) => self.open_transcript(),
            (Action::Revive, _) if self.current().is_none_or(|it| it.source.is_served_by_host()) => {
                self.open_review()
            }
            (Action::Revive | Action::HandOver, _) => self.open_handover(),
            (Action::Pause | Action::PauseHow | Action::Resume | Action::Cancel, _) => self.control(action),
            (Action::Message, _) => self.ask_for_message(),
            (Action::CopyId, _) => {
                if let Some(id) = self.current().map(|session| crate::session::text::line(&session.id)) {
                    // The terminal never confirms a copy, so the id is shown as well.
                    self.toast(say!("toast.copied", id = id), false);
                    self.effects.push(Effect::Copy(id));
                }
            }
            (_, Screen::List) => self.act_in_list(action),
            (_, Screen::Transcript(_)) => self.act_in_transcript(action),
            (_, Screen::Review(_)) => self.act_in_review(action),
            (_, Screen::Handover(_)) => self.act_in_handover(action),
        }
    }

    fn go_back(&mut self) {
        match std::mem::replace(&mut self.screen, Screen::List) {
            Screen::Review(review) => self.dsh.selected.retain(|id| !review.dropped.contains(id)),
            Screen::Transcript(mut reader) => {
                self.screen = reader.review.take().map_or(Screen::List, Screen::Review)
            }
            Screen::List | Screen::Handover(_) => {}
        }
    }

    fn quit(&mut self) {
        match self.live.unsent() {
            0 => self.effects.push(Effect::Quit),
            unsent => {
                self.dialog = Some(Dialog::new(
                    say!("dialog.quit"),
                    count!("dialog.unsent", unsent),
                    Form::YesNo,
                    Purpose::Quit,
                ))
            }
        }
    }

    /// What to print once the screen is gone.
    pub fn farewell(&self) -> Vec<String> {
        let running = self.live.rows.iter().filter(|row| !row.is_over() && !row.is_unsent()).count();
        let is_up = matches!(
            self.host,
            super::message::HostState::Up { ours: true, .. } | super::message::HostState::Starting
        );
        let started = self
            .live
            .started_host
            .clone()
            .filter(|_| is_up)
            .map(|address| Notice::StartedHost(address).to_string());
        (running > 0).then(|| count!("farewell.running", running)).into_iter().chain(started).collect()
    }
}

/// Where a movement leads in `length` lines of which `page` are on screen; `None` if it is none.
fn moved(action: Action, from: usize, page: usize, length: usize) -> Option<usize> {
    let to = match action {
        Action::Up => from.saturating_sub(1),
        Action::Down => from + 1,
        Action::PageUp => from.saturating_sub(page.max(2) - 1),
        Action::PageDown => from + page.max(2) - 1,
        Action::Top => 0,
        Action::Bottom => usize::MAX,
        _ => return None,
    };
    Some(to.min(length.saturating_sub(1)))
}
