//! One tab's sessions: their order, folding, filter, cursor and selection.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::Arc,
};

use crate::{
    session::{
        self, Activity, Column, Ending, Fit, Kind, Millis, NameIndex, Order, Query, Readiness, Session,
        Verdict,
    },
    store::Problem,
};

pub type Sessions = Vec<Arc<Session>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    /// Heads the project of the session at this index.
    Project(usize),
    Session {
        index: usize,
        depth: u8,
    },
}

/// What is worked out once for each session, rather than at each key.
#[derive(Default)]
struct Facts {
    ready: bool,
    children: Vec<usize>,
    has_parent: bool,
    project: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub cut_off: usize,
    pub last_cut_off_at: Millis,
    pub ready: usize,
    /// Ready, though not cut off: they failed, or have a prompt waiting or a loose end.
    pub also_ready: usize,
    pub running: usize,
    pub damaged: usize,
    pub breaks_host: bool,
}

#[derive(Default)]
pub struct SessionList {
    pub sessions: Sessions,
    pub problems: Vec<Problem>,
    /// How many are read of how many, until the first scan ends.
    pub loading: Option<(usize, usize)>,
    /// Read, and not yet in `sessions`.
    pub arriving: Vec<Session>,
    /// `None` puts what needs attention first.
    pub order: Option<Order>,
    pub grouped: bool,
    pub query: Query,
    /// The sessions whose messages hold the query's phrases, once that is known.
    pub mentions: Option<HashSet<String>>,
    pub selected: HashSet<String>,
    pub expanded: HashSet<String>,
    pub rows: Vec<Row>,
    pub cursor: usize,
    pub top: usize,
    pub tally: Tally,
    /// How many sessions the filter lets through.
    pub matches: usize,
    facts: Vec<Facts>,
    sorted: Vec<usize>,
    /// In the order of `sorted`.
    names: NameIndex,
}

impl SessionList {
    pub fn new(grouped: bool) -> Self {
        Self { grouped, loading: Some((0, 0)), ..Self::default() }
    }

    pub fn find(&self, id: &str) -> Option<&Session> {
        self.sessions.iter().find(|session| session.id == id).map(Arc::as_ref)
    }

    fn index_at(&self, row: usize) -> Option<usize> {
        if let Row::Session { index, .. } = self.rows.get(row)? { Some(*index) } else { None }
    }

    pub fn current(&self) -> Option<&Session> {
        self.sessions.get(self.index_at(self.cursor)?).map(Arc::as_ref)
    }

    pub fn children(&self, index: usize) -> usize {
        self.facts[index].children.len()
    }

    /// About as many rows as there are with no filter.
    pub fn full_length(&self) -> usize {
        let projects = match self.sorted.last() {
            Some(last) if self.grouped => self.facts[*last].project + 1,
            _ => 0,
        };
        self.sessions.len() + projects
    }

    pub fn current_has_children(&self) -> bool {
        self.index_at(self.cursor).is_some_and(|index| self.children(index) > 0)
    }

    /// In the list's order, whether the filter shows them or not.
    pub fn selection(&self) -> Vec<&Session> {
        let mut selection = Vec::new();
        for &index in &self.sorted {
            let session = &*self.sessions[index];
            if self.selected.contains(&session.id) {
                selection.push(session);
            }
        }
        selection
    }

    /// The ready sessions that the filter shows.
    pub fn ready(&self) -> impl Iterator<Item = &Session> {
        self.rows.iter().filter_map(|row| match *row {
            Row::Session { index, .. } if self.facts[index].ready => Some(&*self.sessions[index]),
            _ => None,
        })
    }

    pub fn take_arrivals(&mut self, readiness: &Readiness) {
        if !self.arriving.is_empty() {
            self.sessions.extend(self.arriving.drain(..).map(Arc::new));
            self.rearrange(readiness);
        }
    }

    pub fn replace(&mut self, sessions: Sessions, readiness: &Readiness) {
        let anchor = self.anchor();
        self.sessions = sessions;
        self.arriving = Vec::new();
        self.loading = None;
        if !self.selected.is_empty() {
            let ids: HashSet<&str> = self.sessions.iter().map(|session| &*session.id).collect();
            self.selected.retain(|id| ids.contains(&**id));
        }
        self.arrange(readiness);
        self.filter(readiness, anchor);
    }

    /// After the order, the grouping or the time has changed.
    pub fn rearrange(&mut self, readiness: &Readiness) {
        let anchor = self.anchor();
        self.arrange(readiness);
        self.filter(readiness, anchor);
    }

    /// The session that the cursor is to stay on. While rows pour in, the top stays the top.
    pub fn anchor(&self) -> Option<String> {
        let at_top = (0..self.cursor).all(|row| self.index_at(row).is_none());
        if at_top && self.loading.is_some() {
            return None;
        }
        Some(self.current()?.id.clone())
    }

    fn arrange(&mut self, readiness: &Readiness) {
        self.facts = Vec::with_capacity(self.sessions.len());
        for session in &self.sessions {
            self.facts.push(Facts { ready: readiness.takes(session), ..Facts::default() });
        }
        self.tally = self.count(readiness);
        self.sort();
        if self.grouped {
            self.group_by_project();
        }
        self.names = NameIndex::of(self.sorted.iter().map(|index| &*self.sessions[*index]));
        self.link_subagents();
    }

    fn sort(&mut self) {
        let sessions = &self.sessions;
        self.sorted = (0..sessions.len()).collect();
        match self.order {
            Some(order) => self.sorted.sort_unstable_by(|a, b| order.compare(&sessions[*a], &sessions[*b])),
            None => self.sorted.sort_by_cached_key(|at| attention_key(&sessions[*at], self.facts[*at].ready)),
        }
    }

    /// A project stands where its first session would.
    fn group_by_project(&mut self) {
        let mut projects = HashMap::new();
        for &index in &self.sorted {
            let cwd = self.sessions[index].cwd.as_deref();
            let next = projects.len();
            self.facts[index].project = *projects.entry(cwd).or_insert(next);
        }
        self.sorted.sort_by_key(|index| self.facts[*index].project);
    }

    fn link_subagents(&mut self) {
        let parents: HashMap<usize, usize> = session::subagents(&self.sessions).into_iter().collect();
        for &index in &self.sorted {
            if self.sessions[index].kind == Kind::Subagent
                && reaches_top(&parents, index)
                && let Some(&parent) = parents.get(&index)
            {
                self.facts[parent].children.push(index);
                self.facts[index].has_parent = true;
            }
        }
    }

    fn count(&self, readiness: &Readiness) -> Tally {
        let mut tally = Tally::default();
        for (session, facts) in self.sessions.iter().zip(&self.facts) {
            let verdict = session.verdict();
            let active_at = session.last_active_at.unwrap_or(0);
            let counts = session.kind != Kind::Subagent && !session.archived && session.handed_to.is_none();
            let stalled = verdict.is_cut_off()
                || (!session.source.is_served_by_host()
                    && verdict.is_revivable()
                    && verdict != Verdict::Aborted);
            if counts && stalled && readiness.now - active_at <= readiness.max_age {
                tally.cut_off += 1;
                tally.last_cut_off_at = tally.last_cut_off_at.max(active_at);
            }
            tally.ready += usize::from(facts.ready);
            tally.also_ready += usize::from(facts.ready && !verdict.is_cut_off());
            tally.running += usize::from(verdict == Verdict::Running);
            tally.damaged += usize::from(session.is_damaged());
            tally.breaks_host |= session.damage.as_ref().is_some_and(|damage| damage.breaks_host());
        }
        tally
    }

    /// Makes the rows. A search shows its matches flat, the exact ones first.
    pub fn filter(&mut self, readiness: &Readiness, anchor: Option<String>) {
        let mut shown = Vec::with_capacity(self.sorted.len());
        let mut fuzzy = Vec::new();
        let is_searching = !self.query.is_empty();
        for (&index, names) in self.sorted.iter().zip(self.names.iter()) {
            let session = &self.sessions[index];
            let facts = &self.facts[index];
            if !is_searching && facts.has_parent {
                continue;
            }
            if let Some(ids) = &self.mentions
                && !ids.contains(&session.id)
            {
                continue;
            }
            match self.query.fit(session, names, readiness) {
                Fit::No => {}
                Fit::Fuzzy if !self.grouped => fuzzy.push(index),
                Fit::Fuzzy | Fit::Exact => shown.push(index),
            }
        }
        self.matches = shown.len() + fuzzy.len();
        let mut rows = Vec::with_capacity(shown.len() + fuzzy.len());
        let unfolds = !is_searching && !self.expanded.is_empty();
        let mut last_project = None;
        for index in shown.into_iter().chain(fuzzy) {
            if self.grouped {
                let project = Some(self.facts[index].project);
                if project != last_project {
                    rows.push(Row::Project(index));
                    last_project = project;
                }
            }
            self.push_family(&mut rows, index, 0, unfolds);
        }
        self.rows = rows;
        let row = match anchor {
            Some(id) => self.row_of(&id).unwrap_or(self.cursor),
            None => 0,
        };
        self.move_to(row, true);
    }

    fn push_family(&self, rows: &mut Vec<Row>, index: usize, depth: u8, unfolds: bool) {
        rows.push(Row::Session { index, depth });
        if unfolds && self.expanded.contains(&self.sessions[index].id) {
            for child in self.facts[index].children.iter() {
                self.push_family(rows, *child, depth + 1, true);
            }
        }
    }

    pub fn row_of(&self, id: &str) -> Option<usize> {
        self.rows.iter().position(|row| match *row {
            Row::Session { index, .. } => self.sessions[index].id == id,
            Row::Project(_) => false,
        })
    }

    /// Moves on if the next row is ready, so that reviving one by one keeps its place.
    pub fn advance_if_ready(&mut self) {
        if let Some(next) = self.index_at(self.cursor + 1)
            && self.facts[next].ready
        {
            self.cursor += 1;
        }
    }

    /// Puts the cursor on a row, or on the nearest session if that is a heading.
    pub fn move_to(&mut self, row: usize, downward: bool) {
        let row = row.min(self.rows.len().saturating_sub(1));
        self.cursor = match self.rows.get(row) {
            Some(Row::Project(_)) if downward || row == 0 => row + 1,
            Some(Row::Project(_)) => row - 1,
            _ => row,
        };
    }

    pub fn scroll_into(&mut self, height: usize) {
        let heading = usize::from(self.cursor > 0 && self.index_at(self.cursor - 1).is_none());
        let lowest = (self.cursor + 1).saturating_sub(height.max(1));
        let last_page = self.rows.len().saturating_sub(height);
        let highest = (self.cursor - heading).min(last_page);
        self.top = self.top.min(highest).max(lowest);
    }

    /// Sorts by a column, or the other way round if it is sorted by that already.
    pub fn sort_by(&mut self, column: Option<Column>) {
        let reversed = match self.order {
            Some(order) if Some(order.column) == column => !order.reversed,
            _ => false,
        };
        self.order = column.map(|column| Order { column, reversed });
    }
}

/// Whether the line of parents ends. In a loop nobody would be on top, and all would be hidden.
fn reaches_top(parents: &HashMap<usize, usize>, mut index: usize) -> bool {
    for _ in 0..32 {
        match parents.get(&index) {
            Some(&parent) => index = parent,
            None => return true,
        }
    }
    false
}

/// Sorts the most urgent first, and then the newest.
fn attention_key(session: &Session, ready: bool) -> (u8, Reverse<Option<Millis>>, &str) {
    // Running rows would swap places at every step if they went by their last activity.
    let is_running = session.verdict() == Verdict::Running;
    let when = match session.turn_started_at {
        Some(at) if is_running => Some(at),
        _ => session.last_active_at,
    };
    (urgency(session, ready), Reverse(when), &session.id)
}

fn urgency(session: &Session, ready: bool) -> u8 {
    let verdict = session.verdict();
    match verdict {
        _ if session.archived || session.handed_to.is_some() => 5,
        Verdict::Running
            if matches!(session.ending, Ending::Open(Activity::Approval(_) | Activity::Question)) =>
        {
            0
        }
        _ if ready && verdict.is_cut_off() => 0,
        Verdict::Running | Verdict::Paused => 1,
        _ if ready => 2,
        _ if session.damage.is_some() => 3,
        _ if session.is_revivable() && !session.was_stopped_on_purpose() => 4,
        _ => 5,
    }
}
