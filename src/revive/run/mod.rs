//! The rows of a running batch: starting each when it may go, and hearing how it went.

mod host_loss;

use std::{
    fs::File,
    sync::{Arc, Mutex},
    time::Instant,
};

use tokio::{sync::mpsc::unbounded_channel, task::JoinSet, time::interval};

use super::{
    Batch, Event, Item, Notice, OnHostLoss, Outcome, Plan, Report, Update, Wait,
    attempt::{Attempt, Ran, Shared},
    batch::TICK,
    pacer::{Gate, Load, Pacer},
    tracker::Tracker,
};
use crate::{
    Error,
    host::{Client, Mux},
    platform,
    session::{FailureKind, Source, Verdict},
    state::journal::{Action, Record, Stage},
    store::dsh::DshScanner,
    survey,
};

enum State {
    Waiting,
    Restoring,
    Sent,
    Answering,
    Lost(Option<Tracker>),
    Done(Outcome),
}

struct Row {
    item: Item,
    state: State,
    losses: usize,
}

impl Row {
    fn provider(&self) -> &str {
        self.item.model().map_or("", |model| &model.provider)
    }

    /// Whether another batch could still double its prompt. A message may wait hours for its turn.
    fn needs_lock(&self) -> bool {
        match self.state {
            State::Waiting | State::Restoring => true,
            State::Sent => !self.item.is_message(),
            State::Answering | State::Lost(_) | State::Done(_) => false,
        }
    }

    fn is_under_way(&self) -> bool {
        matches!(self.state, State::Restoring | State::Sent | State::Answering)
    }
}

/// `link` is the batch lock and the host. Without it, nothing is sent.
pub async fn carry_out(batch: &Batch, plan: Plan, link: Option<(File, Client, Mux)>) -> Report {
    let is_message = plan.items.iter().any(Item::is_message);
    let rows = plan.items.into_iter().map(|item| Row { item, state: State::Waiting, losses: 0 });
    let mut run = Run {
        batch,
        rows: rows.collect(),
        pacer: Pacer::new(batch.rules.on_host_loss == OnHostLoss::LeaveToWatch),
        tries: JoinSet::new(),
        told: None,
        running_elsewhere: 0,
    };
    for row in 0..run.rows.len() {
        match run.rows[row].item.step.clone() {
            Ok(_) => run.tell(row, Update::Queued),
            Err(why) => run.refuse(row, why),
        }
    }
    if let Some((lock, client, mux)) = link {
        run.drive(lock, client, mux).await;
    }
    for row in 0..run.rows.len() {
        if matches!(run.rows[row].state, State::Waiting) {
            run.finish(row, Outcome::Unsent(error!(Stopped)));
        }
    }
    let outcome = |Row { item, state, .. }| {
        if let State::Done(it) = state { Some((item.session.id, it)) } else { None }
    };
    Report { outcomes: run.rows.into_iter().filter_map(outcome).collect(), is_message }
}

struct Run<'a> {
    batch: &'a Batch,
    rows: Vec<Row>,
    pacer: Pacer,
    tries: JoinSet<(usize, Ran)>,
    /// The last reason for waiting that the face was told.
    told: Option<Wait>,
    running_elsewhere: usize,
}

impl Run<'_> {
    async fn drive(&mut self, lock: File, mut client: Client, mut mux: Mux) {
        let Batch { setup, rules, stop_sending, leave, .. } = self.batch;
        let (updates, mut heard) = unbounded_channel();
        let (homes, cache) = (setup.homes.clone(), setup.cache_folder(Source::Dsh));
        let shared = Arc::new(Shared {
            scanner: Mutex::new(
                crate::off_thread(move || DshScanner::new(&homes.dsh, &homes.sessions, cache)).await,
            ),
            setup: setup.clone(),
            updates,
            follow_to_end: rules.follow_to_end,
            stop_sending: stop_sending.clone(),
            leave: leave.clone(),
        });
        let (mut lock, mut ticks) = (Some(lock), interval(TICK));
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        if setup.config.max_running.is_some() {
            self.running_elsewhere = self.count_running_elsewhere().await;
        }
        let mut only_words = false;
        loop {
            if stop_sending.is_cancelled() {
                self.pacer.halt(error!(Stopped));
            }
            if self.any(|row| matches!(row.state, State::Lost(_))) {
                match self.host_back(&mut lock).await {
                    Ok(link) => (client, mux) = link,
                    Err(why) => self.abandon_lost(why),
                }
                self.take_up_lost(&shared, &client, &mux).await;
            }
            if !std::mem::take(&mut only_words) {
                self.start_what_may(&shared, &client, &mux);
            }
            let waiting = self.any(|row| matches!(row.state, State::Waiting));
            if !self.any(Row::needs_lock) {
                lock = None;
            }
            if !waiting && self.tries.is_empty() {
                return;
            }
            tokio::select! {
                biased;
                Some((row, update)) = heard.recv() => {
                    only_words = matches!(update, Update::Text(_) | Update::Reasoning(_));
                    self.hear(row, update);
                }
                Some(joined) = self.tries.join_next() => {
                    let mut next = Some(joined);
                    // A dead host ends every try at once, and they are taken up together.
                    while let Some(joined) = next {
                        let (row, ran) = joined.unwrap_or_else(|failed| std::panic::resume_unwind(failed.into_panic()));
                        while let Ok((row, update)) = heard.try_recv() {
                            self.hear(row, update);
                        }
                        self.ran(row, ran);
                        next = self.tries.try_join_next();
                    }
                }
                _ = ticks.tick(), if waiting => {
                    if self.told == Some(Wait::Slot) {
                        self.running_elsewhere = self.count_running_elsewhere().await;
                    }
                }
            }
        }
    }

    fn any(&self, test: impl Fn(&Row) -> bool) -> bool {
        self.rows.iter().any(test)
    }

    /// Turns that no try of ours is following count towards `max_running` too.
    async fn count_running_elsewhere(&self) -> usize {
        let sessions = survey::dsh_sessions(&self.batch.setup).await;
        let followed = |id: &str| self.any(|row| row.is_under_way() && row.item.session.id == id);
        sessions.iter().filter(|it| it.verdict() == Verdict::Running && !followed(&it.id)).count()
    }

    fn start_what_may(&mut self, shared: &Arc<Shared>, client: &Client, mux: &Mux) {
        let config = &self.batch.setup.config;
        let short_of_memory = std::cell::LazyCell::new(|| {
            platform::available_memory().is_some_and(|free| free >> 20 < config.min_free_memory_mb)
        });
        let count = |rows: &[Row], test: fn(&Row) -> bool| rows.iter().filter(|row| test(row)).count();
        let mut wait = None;
        let mut load = None;
        for row in 0..self.rows.len() {
            if !matches!(self.rows[row].state, State::Waiting) {
                continue;
            }
            let now = *load.get_or_insert_with(|| Load {
                restoring: count(&self.rows, |row| matches!(row.state, State::Restoring)),
                at_max_running: config.max_running.is_some_and(|most| {
                    count(&self.rows, Row::is_under_way) + self.running_elsewhere >= most.get()
                }),
                short_of_memory: *short_of_memory,
            });
            match self
                .parent_gate(row)
                .unwrap_or_else(|| self.pacer.gate(self.rows[row].provider(), now, Instant::now()))
            {
                Gate::Go => {
                    self.spawn(row, None, shared, client, mux);
                    load = None;
                }
                Gate::Wait(why) => wait = wait.or(why),
                Gate::Closed(why) => self.finish(row, Outcome::Unsent(why)),
            }
        }
        if let Some(why) = wait.filter(|why| self.told.replace(*why) != Some(*why)) {
            self.batch.notice(Notice::Waiting(why));
        }
    }

    /// A sub-agent that finished first would start a turn in its parent, ahead of the parent's prompt.
    fn parent_gate(&self, row: usize) -> Option<Gate> {
        let parent = self.rows[row].item.through()?;
        match &self.rows.iter().find(|row| row.item.session.id == parent)?.state {
            State::Answering => None,
            State::Done(outcome) => outcome.is_failure().then(|| Gate::Closed(error!(ParentFailed))),
            _ => Some(Gate::Wait(None)),
        }
    }

    fn spawn(
        &mut self,
        row: usize,
        tracker: Option<Tracker>,
        shared: &Arc<Shared>,
        client: &Client,
        mux: &Mux,
    ) {
        let item = self.rows[row].item.clone();
        let Ok(step) = item.step.clone() else { return };
        let children = self
            .rows
            .iter()
            .filter(|it| matches!(it.state, State::Waiting) && it.item.through() == Some(&item.session.id));
        let children = children.map(|child| child.item.session.clone()).collect();
        self.rows[row].state = match &tracker {
            Some(tracker) if tracker.answered => State::Answering,
            Some(_) => State::Sent,
            None => State::Restoring,
        };
        if !matches!(self.rows[row].state, State::Answering) {
            self.pacer.started(self.rows[row].provider(), Instant::now());
        }
        let (shared, client, mux, accepted) =
            (shared.clone(), client.clone(), mux.clone(), tracker.as_ref().is_some_and(Tracker::has_arrived));
        let attempt = Attempt { shared, client, mux, row, item, step, children, tracker, accepted };
        self.tries.spawn(async move { (row, attempt.run().await) });
    }

    fn hear(&mut self, row: usize, update: Update) {
        match &update {
            Update::Sent => self.rows[row].state = State::Sent,
            Update::Answering => {
                self.rows[row].state = State::Answering;
                self.pacer.answered(self.rows[row].provider());
            }
            Update::Retrying(failure) if failure.kind() == FailureKind::RateLimit => {
                self.pacer.rate_limited(Instant::now())
            }
            _ => {}
        }
        self.tell(row, update);
    }

    fn ran(&mut self, row: usize, ran: Ran) {
        let answered = matches!(self.rows[row].state, State::Answering);
        let outcome = if let Ran::Done(outcome) = &ran { Some(outcome) } else { None };
        let halted = self.pacer.finished(self.rows[row].provider(), answered, outcome);
        match ran {
            Ran::Done(outcome) => {
                self.running_elsewhere += usize::from(outcome == Outcome::Answering);
                self.finish(row, outcome);
            }
            Ran::Lost(tracker) => self.rows[row].state = State::Lost(tracker),
        }
        if let Some(why) = halted.filter(|_| self.any(|row| matches!(row.state, State::Waiting))) {
            self.batch.notice(Notice::Halted(why));
        }
    }

    /// The journal hears of it too, or `watch` would plan the same failure for ever.
    fn refuse(&mut self, row: usize, why: Error) {
        let record = Record::about(&self.rows[row].item.session, Action::Revive, Stage::Failed, &why.message);
        let outcome = Outcome::refused(why);
        if outcome.is_failure()
            && let Err(error) = self.batch.setup.journal().append(&record)
        {
            self.tell(row, Update::Warning(error));
        }
        self.finish(row, outcome);
    }

    fn finish(&mut self, row: usize, outcome: Outcome) {
        self.rows[row].state = State::Done(outcome.clone());
        self.tell(row, Update::Done(outcome));
    }

    fn tell(&self, row: usize, update: Update) {
        (self.batch.sink)(Event::Session { id: self.rows[row].item.session.id.clone(), update });
    }
}
