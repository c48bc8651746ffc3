//! The rows of a running batch: starting each when it may go, and hearing how it went.

mod host_loss;
mod pacer;

use std::{cell::LazyCell, time::Instant};

use tokio::{sync::mpsc::unbounded_channel, task::JoinSet, time::interval};

use self::pacer::{Clearance, Load, Pacer};
use super::{
    attempt::{Attempt, Loss, Ran, Shared, Tracker},
    batch::{Batch, OnHostLoss, TICK},
    plan::{Forecast, Item, Plan},
    progress::{Event, Notice, Outcome, Report, Update, Wait},
};
use crate::{
    Error, Result,
    home::SendLock,
    host::{Client, Mux},
    platform,
    session::{FailureKind, Verdict},
    state::journal::{Action, Record, Stage},
};

enum State {
    Waiting,
    Restoring,
    Sent,
    Answering,
    Lost(Loss),
    Done(Outcome),
}

struct Row {
    item: Item,
    state: State,
    losses: usize,
}

impl Row {
    fn provider(&self) -> &str {
        match self.item.model() {
            Some(model) => &model.provider,
            None => "",
        }
    }

    fn is_waiting(&self) -> bool {
        matches!(self.state, State::Waiting)
    }

    fn is_restoring(&self) -> bool {
        matches!(self.state, State::Restoring)
    }

    fn is_lost(&self) -> bool {
        matches!(self.state, State::Lost(_))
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

/// What a batch needs in order to send.
struct Link {
    lock: SendLock,
    client: Client,
    mux: Mux,
}

impl Batch {
    /// `Err` means that nothing was sent.
    pub async fn run(&self, mut plan: Plan) -> Result<Report> {
        let mut link = None;
        if plan.sendable().next().is_some() {
            link = self.stop_sending.run_until_cancelled(self.link(&mut plan)).await.transpose()?;
        }
        let is_message = plan.items.iter().any(Item::is_message);
        let mut run = Run::new(self, plan);
        if let Some(link) = link {
            run.drive(link).await;
        }
        Ok(Report { outcomes: run.into_outcomes(), is_message })
    }

    /// A plan that was made with no host up is checked against this one.
    async fn link(&self, plan: &mut Plan) -> Result<Link> {
        let lock = self.lock(self.rules.wait_in_line).await?;
        // The plan may be minutes old, and another DSH may have taken a session since.
        self.home.sessions().await;
        let client = self.connect().await?;
        self.home.put_default_model_back(&client, &lock).await?;
        if plan.forecast.catalog.is_none() {
            plan.take_forecast(Forecast::gather(&self.home, Some(&client), &plan.doubtful()).await);
        }
        let mux = Mux::connect(&client).await?;
        Ok(Link { lock, client, mux })
    }
}

fn is_memory_below(least_mb: u64) -> bool {
    let Some(free_bytes) = platform::available_memory() else { return false };
    free_bytes >> 20 < least_mb
}

/// One plan as a batch runs it.
struct Run<'a> {
    batch: &'a Batch,
    rows: Vec<Row>,
    pacer: Pacer,
    tries: JoinSet<(usize, Ran)>,
    /// The last reason for waiting that the face was told.
    told: Option<Wait>,
    running_elsewhere: usize,
}

impl<'a> Run<'a> {
    fn new(batch: &'a Batch, plan: Plan) -> Self {
        let rows = plan.items.into_iter().map(|item| Row { item, state: State::Waiting, losses: 0 });
        let mut run = Self {
            batch,
            rows: rows.collect(),
            pacer: Pacer::new(batch.rules.on_host_loss == OnHostLoss::LeaveToWatch),
            tries: JoinSet::new(),
            told: None,
            running_elsewhere: 0,
        };
        for row in 0..run.rows.len() {
            run.queue(row);
        }
        run
    }

    fn queue(&mut self, row: usize) {
        self.rows[row].state = State::Waiting;
        let Item { session, step, .. } = &self.rows[row].item;
        tracing::info!(session = session.id, verdict = session.verdict_word(), format = %session.format, holder = session.holder, delivery = step.as_ref().ok().map(|step| <&str>::from(&step.delivery)), "planned");
        match step.clone() {
            Ok(_) => self.tell(row, Update::Queued),
            Err(why) => self.refuse(row, why),
        }
    }

    fn into_outcomes(mut self) -> Vec<(String, Outcome)> {
        for row in 0..self.rows.len() {
            if self.rows[row].is_waiting() {
                self.finish(row, Outcome::Unsent(error!(Stopped)));
            }
        }
        let mut outcomes = Vec::new();
        for row in self.rows {
            if let State::Done(outcome) = row.state {
                outcomes.push((row.item.session.id, outcome));
            }
        }
        outcomes
    }

    async fn drive(&mut self, Link { lock, client, mux }: Link) {
        let Batch { home, rules, stop_sending, leave, .. } = self.batch;
        let (updates, mut heard) = unbounded_channel();
        let mut shared = Shared {
            home: home.clone(),
            client,
            mux,
            updates,
            follow_to_end: rules.follow_to_end,
            stop_sending: stop_sending.clone(),
            leave: leave.clone(),
        };
        let mut lock = Some(lock);
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        if home.setup.config.max_running.is_some() {
            self.running_elsewhere = self.count_running_elsewhere().await;
        }
        let mut only_words = false;
        loop {
            if stop_sending.is_cancelled() {
                self.pacer.halt(error!(Stopped));
            }
            if self.any(Row::is_lost) {
                match self.host_back(&mut lock).await {
                    Ok((client, mux)) => shared = Shared { client, mux, ..shared },
                    Err(why) => self.abandon_lost(why),
                }
                self.take_up_lost(&shared).await;
            }
            if !std::mem::take(&mut only_words) {
                self.start_what_may(&shared);
            }
            let waiting = self.any(Row::is_waiting);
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
                        let (row, ran) = match joined {
                            Ok(ended) => ended,
                            Err(failed) => std::panic::resume_unwind(failed.into_panic()),
                        };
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

    fn count(&self, test: impl Fn(&Row) -> bool) -> usize {
        self.rows.iter().filter(|row| test(row)).count()
    }

    fn is_following(&self, id: &str) -> bool {
        self.any(|row| row.is_under_way() && row.item.session.id == id)
    }

    /// Turns that no try of ours is following count towards `max_running` too.
    async fn count_running_elsewhere(&self) -> usize {
        let sessions = self.batch.home.sessions().await;
        sessions.iter().filter(|it| it.verdict() == Verdict::Running && !self.is_following(&it.id)).count()
    }

    fn load(&self, short_of_memory: bool) -> Load {
        let at_max_running = match self.batch.home.setup.config.max_running {
            Some(most) => self.count(Row::is_under_way) + self.running_elsewhere >= most.get(),
            None => false,
        };
        Load { restoring: self.count(Row::is_restoring), short_of_memory, at_max_running }
    }

    fn start_what_may(&mut self, shared: &Shared) {
        let config = &self.batch.home.setup.config;
        let short_of_memory = LazyCell::new(|| is_memory_below(config.min_free_memory_mb));
        let mut wait = None;
        let mut load = None;
        for row in 0..self.rows.len() {
            if !self.rows[row].is_waiting() {
                continue;
            }
            let now = *load.get_or_insert_with(|| self.load(*short_of_memory));
            let clearance = match self.parent_clearance(row) {
                Some(clearance) => clearance,
                None => self.pacer.clearance(self.rows[row].provider(), now, Instant::now()),
            };
            match clearance {
                Clearance::Go => {
                    self.start(row, shared);
                    load = None;
                }
                Clearance::Wait(why) => wait = wait.or(why),
                Clearance::Closed(why) => self.finish(row, Outcome::Unsent(why)),
            }
        }
        if let Some(why) = wait
            && self.told != wait
        {
            self.told = wait;
            self.batch.notice(Notice::Waiting(why));
        }
    }

    /// A sub-agent that finished first would start a turn in its parent, ahead of the parent's prompt.
    fn parent_clearance(&self, row: usize) -> Option<Clearance> {
        let parent = self.rows[row].item.through()?;
        match &self.rows.iter().find(|row| row.item.session.id == parent)?.state {
            State::Answering => None,
            State::Done(outcome) if outcome.is_failure() => Some(Clearance::Closed(error!(ParentFailed))),
            State::Done(_) => None,
            _ => Some(Clearance::Wait(None)),
        }
    }

    fn start(&mut self, row: usize, shared: &Shared) {
        let Some(attempt) = self.attempt(row, shared) else { return };
        self.rows[row].state = State::Restoring;
        self.pacer.started(self.rows[row].provider(), Instant::now());
        self.tries.spawn(async move { (row, attempt.run().await) });
    }

    /// Follows a row on, after only its connection was lost.
    fn follow_on(&mut self, row: usize, tracker: Tracker, shared: &Shared) {
        let Some(attempt) = self.attempt(row, shared) else { return };
        if tracker.answered {
            self.rows[row].state = State::Answering;
        } else {
            self.rows[row].state = State::Sent;
            self.pacer.started(self.rows[row].provider(), Instant::now());
        }
        self.tries.spawn(async move { (row, attempt.take_up(tracker).await) });
    }

    fn attempt(&self, row: usize, shared: &Shared) -> Option<Attempt> {
        let item = self.rows[row].item.clone();
        let step = item.step.clone().ok()?;
        let mut children = Vec::new();
        for other in &self.rows {
            if other.is_waiting() && other.item.through() == Some(&item.session.id) {
                children.push(other.item.session.clone());
            }
        }
        Some(Attempt { shared: shared.clone(), row, item, step, children })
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
                if outcome == Outcome::Answering {
                    self.running_elsewhere += 1;
                }
                self.finish(row, outcome);
            }
            Ran::Lost(loss) => self.rows[row].state = State::Lost(loss),
        }
        if let Some(why) = halted
            && self.any(Row::is_waiting)
        {
            self.batch.notice(Notice::Halted(why));
        }
    }

    /// The journal hears of it too, or `watch` would plan the same failure for ever.
    fn refuse(&mut self, row: usize, why: Error) {
        let record = Record::about(&self.rows[row].item.session, Action::Revive, Stage::Failed, &why.message);
        let outcome = Outcome::refused(why);
        if outcome.is_failure()
            && let Err(error) = self.batch.home.setup.journal().append(&record)
        {
            self.tell(row, Update::Warning(error));
        }
        self.finish(row, outcome);
    }

    fn finish(&mut self, row: usize, outcome: Outcome) {
        let code = outcome.error().map(|why| why.code.to_string());
        tracing::info!(
            session = self.rows[row].item.session.id,
            ok = !outcome.is_failure(),
            code,
            "finished"
        );
        self.rows[row].state = State::Done(outcome.clone());
        self.tell(row, Update::Done(outcome));
    }

    fn tell(&self, row: usize, update: Update) {
        (self.batch.sink)(Event::Session { id: self.rows[row].item.session.id.clone(), update });
    }
}
