//! The main screen: moving, selecting, searching and sorting.

use std::{collections::HashSet, sync::Arc};

use clap::ValueEnum;
use ratatui::layout::Position;

use super::moved;
use crate::{
    repair::Restart,
    revive::{Choice, Plan, Request, can_message},
    session::{Column, Query, Source},
    store::transcript::Progress,
    tui::{
        keymap::Action,
        layout::Layout,
        model::{App, Dialog, Effect, Form, Pane, Purpose, Row},
        view,
    },
};

impl App {
    /// Undoes the nearest thing: the focus, the search, the selection, and then the finished rows.
    pub(super) fn back_in_list(&mut self) {
        if self.pane != Pane::List {
            self.pane = Pane::List;
        } else if !self.search.input.value().is_empty() {
            self.clear_search();
        } else if !self.list().selected.is_empty() {
            self.list_mut().selected.clear();
        } else {
            self.live.clear_finished();
        }
    }

    pub(super) fn next_pane(&mut self) {
        self.pane = match self.pane {
            Pane::List => Pane::Detail,
            Pane::Detail if !self.live.rows.is_empty() => Pane::Live,
            Pane::Detail | Pane::Live => Pane::List,
        };
    }

    pub(super) fn toggle_groups(&mut self) {
        let readiness = self.readiness();
        self.list_mut().grouped ^= true;
        self.list_mut().rearrange(&readiness);
    }

    pub(super) fn move_in_pane(&mut self, action: Action) {
        let layout = Layout::of(self);
        match self.pane {
            Pane::List => {
                let list = self.list_mut();
                if let Some(row) = moved(action, list.cursor, layout.list_height(), list.rows.len()) {
                    list.move_to(row, row > list.cursor);
                }
            }
            Pane::Detail => {
                let positions = view::detail::overflow(self, layout.detail) + 1;
                let page = layout.detail.height.saturating_sub(2).into();
                self.detail_scroll =
                    moved(action, self.detail_scroll, page, positions).unwrap_or(self.detail_scroll);
            }
            Pane::Live => {
                let live = &mut self.live;
                live.cursor = moved(action, live.cursor, layout.live.height.into(), live.rows.len())
                    .unwrap_or(live.cursor);
            }
        }
    }

    pub(super) fn show_tab(&mut self, source: Source) {
        self.tab = source;
        self.pane = Pane::List;
        self.commit_search();
    }

    pub(super) fn toggle_selected(&mut self, then_advance: bool) {
        if !self.tab.is_served_by_host() {
            return;
        }
        let Some(id) = self.current().map(|session| session.id.clone()) else { return };
        let selected = &mut self.dsh.selected;
        if !selected.remove(&id) {
            selected.insert(id);
        }
        if then_advance {
            self.move_in_pane(Action::Down);
        }
    }

    /// Pressed again, it lets them go.
    pub(super) fn select_ready(&mut self) {
        // Until the scan ends, archive marks, pauses and lost sub-agents are not all known.
        if self.list().loading.is_some() {
            return self.toast(say!("toast.still-reading"), true);
        }
        let ready: HashSet<_> = self.list().ready().map(|session| session.id.clone()).collect();
        if ready.is_empty() {
            return self.toast(say!("toast.none-ready"), true);
        }
        let selected = &mut self.list_mut().selected;
        *selected = if *selected == ready { HashSet::new() } else { ready };
    }

    pub(super) fn fold(&mut self, open: bool) {
        let readiness = self.readiness();
        let list = self.list_mut();
        let Some(session) = list.current() else { return };
        let is_child = matches!(list.rows[list.cursor], Row::Session { depth: 1.., .. });
        let id = match &session.parent {
            Some(parent) if !open && is_child && !list.expanded.contains(&session.id) => parent.clone(),
            _ => session.id.clone(),
        };
        if open {
            list.expanded.insert(id.clone());
        } else {
            list.expanded.remove(&id);
        }
        list.filter(&readiness, Some(id));
    }

    pub(super) fn click_in_list(&mut self, layout: &Layout, at: Position) {
        match view::list::hit(self, layout.list, at) {
            Some(view::list::Hit::Heading(column)) => self.sort_by(Some(column)),
            Some(view::list::Hit::Row { row, on_mark }) => {
                let was_there = self.list().cursor == row;
                self.list_mut().move_to(row, true);
                if on_mark {
                    self.toggle_selected(false);
                } else if was_there {
                    self.open_transcript();
                }
            }
            None => {}
        }
    }

    pub(super) fn ask_for_order(&mut self) {
        let columns: Vec<_> =
            std::iter::once(None).chain(Column::value_variants().iter().copied().map(Some)).collect();
        let name =
            |column: &Option<Column>| say!(format!("order.{}", column.map_or("attention", <&str>::from)));
        let cursor =
            columns.iter().position(|it| *it == self.list().order.map(|order| order.column)).unwrap_or(0);
        let form = Form::pick(columns.iter().map(name).collect(), cursor);
        self.dialog = Some(Dialog::new(say!("dialog.sort"), String::new(), form, Purpose::Sort(columns)));
    }

    pub(super) fn sort_by(&mut self, column: Option<Column>) {
        let readiness = self.readiness();
        self.list_mut().sort_by(column);
        self.list_mut().rearrange(&readiness);
    }

    pub(super) fn apply_search(&mut self) {
        let parsed = Query::parse(self.search.input.value());
        self.search.fault = parsed.as_ref().err().cloned();
        let Ok(query) = parsed else { return };
        if query.phrases != self.list().query.phrases {
            self.search.reading_logs.take().inspect(|reading| reading.cancel());
            self.list_mut().mentions = None;
        }
        let readiness = self.readiness();
        let list = self.list_mut();
        // While typing, the best match is wanted. Once the search is cleared, the session that it found.
        let anchor = if query.is_empty() { list.anchor() } else { None };
        list.query = query;
        list.filter(&readiness, anchor);
    }

    pub(super) fn clear_search(&mut self) {
        self.search.input.reset();
        self.search.editing = false;
        self.apply_search();
    }

    pub(super) fn commit_search(&mut self) {
        let anchor = self.list().anchor();
        self.search.editing = false;
        self.apply_search();
        let list = self.list_mut();
        list.cursor = anchor.and_then(|id| list.row_of(&id)).unwrap_or(list.cursor);
        if !list.query.phrases.is_empty() {
            let sessions = list.sessions.clone();
            let phrases = list.query.phrases.clone();
            let progress = Arc::<Progress>::default();
            self.search.reading_logs.replace(progress.clone()).inspect(|earlier| earlier.cancel());
            self.effects.push(Effect::SearchText(sessions, phrases, progress));
        }
    }

    pub(super) fn on_mentions(&mut self, phrases: &[String], ids: HashSet<String>) {
        if self.list().query.phrases == phrases {
            let readiness = self.readiness();
            self.search.reading_logs = None;
            self.list_mut().mentions = Some(ids);
            self.list_mut().filter(&readiness, None);
        }
    }

    pub(super) fn ask_for_message(&mut self) {
        let Some(session) = self.current() else { return };
        if let Err(why) = can_message(session) {
            return self.fail(&why);
        }
        let title = say!("dialog.message", name = session.name());
        self.dialog = Some(Dialog::new(
            title,
            if session.paused { say!("plan.ends-pause") } else { String::new() },
            Form::text(""),
            Purpose::Message(session.id.clone()),
        ));
    }

    pub(super) fn send_message(&mut self, id: &str, text: String) {
        if let Some(session) = self.session(id)
            && !text.trim().is_empty()
        {
            let plan = Plan::draft(Request::Message(session, text), &self.dsh.sessions, &Choice::default());
            self.run(plan, Vec::new(), Restart::NotNeeded);
        }
    }
}
