//! Message in, new state out. Whatever takes time becomes an [`Effect`].

mod act;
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
    message::Message,
    model::{App, Dialog, Effect, Form, HostState, Purpose, Screen, Toast, Tone},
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
            Message::LiveState(id, status) => self.live.set(&id, status),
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
        if !matches!(self.screen, Screen::List) {
            return;
        }
        let Some(session) = self.current() else { return };
        let state = Some((session.id.clone(), session.bytes));
        // Damage is explained with each preview, which reads the whole log.
        if self.previewed != state || (self.preview_is_stale && session.damage.is_none()) {
            let has_moved = self.previewed.as_ref().is_none_or(|(id, _)| *id != session.id);
            self.effects.push(Effect::Preview(Box::new(session.clone())));
            self.detail_scroll = if has_moved { 0 } else { self.detail_scroll };
            self.previewed = state;
            self.preview_is_stale = false;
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
                    for row in &mut self.live.rows {
                        row.is_paused = paused.contains(&&row.id);
                    }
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
                self.live.started_host = Some(address);
                self.live.notice = None;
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

    /// What to print once the screen is gone.
    pub fn farewell(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let running = self.live.rows.iter().filter(|row| !row.is_over() && !row.is_unsent()).count();
        if running > 0 {
            lines.push(count!("farewell.running", running));
        }
        if let Some(address) = &self.live.started_host
            && matches!(self.host, HostState::Up { ours: true, .. } | HostState::Starting)
        {
            lines.push(Notice::StartedHost(address.clone()).to_string());
        }
        lines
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
