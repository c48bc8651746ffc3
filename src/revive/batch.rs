//! Runs a plan: one batch at a time on a home, paced, and through the death of its host.

use std::{
    fs::{File, TryLockError},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use tokio::{
    sync::mpsc::unbounded_channel,
    task::JoinSet,
    time::{interval, sleep},
};
use tokio_util::sync::CancellationToken;

use super::{
    Delivery, Event, Forecast, Item, Notice, Outcome, Plan, Report, Sink, Update, Wait,
    attempt::{Attempt, Ran, Shared},
    holders, model_choice,
    pacer::{Gate, Load, Pacer},
    tracker::Tracker,
};
use crate::{
    Error, Result,
    host::{self, Client, Found, Mux},
    platform,
    session::{Ending, Session, Source, Verdict, time},
    state::{
        Setup,
        journal::{Action, Record, Stage},
    },
    store::dsh::DshScanner,
    survey,
};

const TICK: Duration = Duration::from_millis(250);
/// A session under which the host is lost this often is probably what kills it.
const MOST_LOSSES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnHostLoss {
    WaitForIt,
    /// For `watch`, whose own loop and breaker take over.
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Follows turns to their end, not only to the model's first word.
    pub follow_to_end: bool,
    /// Waits for another batch on this home to finish sending, rather than refuse.
    pub wait_in_line: bool,
    pub may_start_host: bool,
    pub on_host_loss: OnHostLoss,
}

pub struct Batch {
    pub setup: Setup,
    pub rules: Rules,
    pub sink: Sink,
    /// No more sessions are started. Those under way are still followed.
    pub stop_sending: CancellationToken,
    /// Returns at once with where things stand. Turns go on in the host.
    pub leave: CancellationToken,
}

/// Locks the home's directory itself, which writes nothing and binds every face and user alike.
pub(super) fn try_lock(setup: &Setup) -> Result<Option<File>> {
    let home = &setup.homes.dsh;
    let directory = File::open(home).map_err(Error::reading(home))?;
    match directory.try_lock() {
        Ok(()) => Ok(Some(directory)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(Error::reading(home)(cause)),
    }
}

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

    fn is_under_way(&self) -> bool {
        matches!(self.state, State::Restoring | State::Sent | State::Answering)
    }
}

impl Batch {
    pub fn new(setup: Setup, rules: Rules, sink: Sink) -> Self {
        let leave = CancellationToken::new();
        Self { setup, rules, sink, stop_sending: leave.child_token(), leave }
    }

    /// `Err` means that nothing was sent.
    pub async fn run(&self, mut plan: Plan) -> Result<Report> {
        let mut link = None;
        if plan.sendable().next().is_some() {
            let begun = self.stop_sending.run_until_cancelled(self.begin(&mut plan)).await;
            link = Some(begun.ok_or_else(|| error!("stopped"))??);
        }
        let rows = plan.items.into_iter().map(|item| Row { item, state: State::Waiting, losses: 0 });
        let mut run = Run {
            batch: self,
            rows: rows.collect(),
            pacer: Pacer::default(),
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
        let outcome = |Row { item, state, .. }| {
            if let State::Done(it) = state { Some((item.session.id, it)) } else { None }
        };
        Ok(Report { outcomes: run.rows.into_iter().filter_map(outcome).collect() })
    }

    async fn begin(&self, plan: &mut Plan) -> Result<(File, Client, Mux)> {
        let lock = self.lock(self.rules.wait_in_line).await?;
        let holders = holders(&survey::dsh_sessions(&self.setup).await);
        let mut started = false;
        let client = if self.rules.may_start_host {
            let starting = || {
                started = true;
                self.notice(Notice::StartingHost);
            };
            host::find_or_start(&self.setup, &holders, starting).await?
        } else {
            host::find(&self.setup, &holders).await?.required()?
        };
        if started {
            self.notice(Notice::StartedHost(client.address()));
        }
        model_choice::put_back(&self.setup, &client).await?;
        if plan.forecast.catalog.is_none() {
            plan.apply(Forecast::gather(Some(&client), &holders).await);
        }
        let mux = Mux::connect(&client).await?;
        Ok((lock, client, mux))
    }

    async fn lock(&self, wait: bool) -> Result<File> {
        for round in 0.. {
            match try_lock(&self.setup)? {
                Some(lock) => return Ok(lock),
                None if round == 4 && wait => self.notice(Notice::Waiting(Wait::OtherBatch)),
                None if round == 4 => break,
                None => {}
            }
            sleep(TICK).await;
        }
        Err(error!("other-batch"))
    }

    fn notice(&self, notice: Notice) {
        (self.sink)(Event::Notice(notice));
    }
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
        loop {
            if stop_sending.is_cancelled() {
                self.pacer.halt(error!("stopped"));
            }
            if self.any(|row| matches!(row.state, State::Lost(_))) {
                match self.host_back(&mut lock).await {
                    Ok(link) => (client, mux) = link,
                    Err(why) => self.abandon_lost(why),
                }
                self.take_up_lost(&shared, &client, &mux).await;
            }
            self.start_what_may(&shared, &client, &mux);
            let waiting = self.any(|row| matches!(row.state, State::Waiting));
            if !waiting && !self.any(|row| matches!(row.state, State::Restoring | State::Sent)) {
                lock = None;
            }
            if !waiting && self.tries.is_empty() {
                return;
            }
            tokio::select! {
                biased;
                Some((row, update)) = heard.recv() => self.hear(row, update),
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
            State::Done(outcome) => outcome.is_failure().then(|| Gate::Closed(error!("parent-failed"))),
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
            (shared.clone(), client.clone(), mux.clone(), tracker.is_some());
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
            Update::Retrying(failure) if failure.is_rate_limit() => self.pacer.rate_limited(Instant::now()),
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

    /// Waits until a host answers again, and until this batch may send again.
    async fn host_back(&self, lock: &mut Option<File>) -> Result<(Client, Mux)> {
        let Batch { setup, rules, stop_sending, .. } = self.batch;
        let deadline = Instant::now() + time::duration(setup.config.host_wait);
        let reconnect = async {
            let mut told = false;
            let link = loop {
                if let Ok(Found::Host(client)) = host::find(setup, &[]).await
                    && let Ok(mux) = Mux::connect(&client).await
                {
                    break (client, mux);
                }
                if !std::mem::replace(&mut told, true) {
                    self.batch.notice(Notice::HostLost);
                }
                if rules.on_host_loss == OnHostLoss::End || Instant::now() > deadline {
                    return Err(error!("host-stayed-away"));
                }
                sleep(TICK).await;
            };
            if told {
                self.batch.notice(Notice::HostBack);
            }
            if lock.is_none() {
                *lock = Some(self.batch.lock(true).await?);
            }
            model_choice::put_back(setup, &link.0).await?;
            Ok(link)
        };
        stop_sending.run_until_cancelled(reconnect).await.unwrap_or_else(|| Err(error!("host-stayed-away")))
    }

    fn abandon_lost(&mut self, why: Error) {
        self.pacer.halt(why.clone());
        for row in 0..self.rows.len() {
            if matches!(self.rows[row].state, State::Lost(_)) {
                self.finish(row, Outcome::Failed(why.clone()));
            }
        }
    }

    /// The disk says what became of each lost row: still running, ended, or cut off again.
    async fn take_up_lost(&mut self, shared: &Arc<Shared>, client: &Client, mux: &Mux) {
        if !self.any(|row| matches!(row.state, State::Lost(_))) {
            return;
        }
        let sessions = survey::dsh_sessions(&self.batch.setup).await;
        for row in 0..self.rows.len() {
            let State::Lost(tracker) = &mut self.rows[row].state else { continue };
            let tracker = tracker.take();
            let now = sessions.iter().find(|session| session.id == self.rows[row].item.session.id);
            let logged = now
                .zip(tracker.as_ref())
                .is_some_and(|(now, it)| now.work.last_request.as_ref() == Some(&it.request_id));
            match (now, tracker) {
                (None, _) => self.finish(row, Outcome::Failed(error!("log-gone"))),
                (Some(now), Some(tracker)) if now.is_live() && (logged || tracker.has_arrived()) => {
                    self.spawn(row, Some(tracker), shared, client, mux);
                }
                (Some(now), _)
                    if logged
                        && now.work.waiting.is_empty()
                        && !matches!(now.ending, Ending::Open(_) | Ending::Interrupted(_)) =>
                {
                    self.finish(row, Outcome::Ended(now.ending.clone()));
                }
                (Some(now), _) => self.plan_again(row, now, logged),
            }
        }
    }

    fn plan_again(&mut self, index: usize, now: &Session, logged: bool) {
        let row = &mut self.rows[index];
        row.losses += 1;
        let is_message = row.item.step.as_ref().is_ok_and(|step| step.delivery == Delivery::Message);
        if row.losses >= MOST_LOSSES {
            return self.finish(index, Outcome::Failed(error!("keeps-losing-host", n = MOST_LOSSES)));
        }
        if is_message && !logged {
            return self.finish(index, Outcome::Failed(error!("message-lost")));
        }
        row.item = Item::revive(now.clone(), row.item.choice.clone());
        row.state = State::Waiting;
        match row.item.step.clone() {
            Ok(_) => self.tell(index, Update::Queued),
            Err(why) => self.refuse(index, why),
        }
    }

    /// The journal hears of it too, or `watch` would plan the same failure for ever.
    fn refuse(&mut self, row: usize, why: Error) {
        if why.is("running") || why.is("nothing-to-revive") {
            return self.finish(row, Outcome::Skipped(why));
        }
        let record =
            Record::new(&self.rows[row].item.session.id, Action::Revive, Stage::Failed, &why.message);
        if let Err(error) = self.batch.setup.journal().append(&record) {
            self.tell(row, Update::Warning(error));
        }
        self.finish(row, Outcome::Failed(why));
    }

    fn finish(&mut self, row: usize, outcome: Outcome) {
        self.rows[row].state = State::Done(outcome.clone());
        self.tell(row, Update::Done(outcome));
    }

    fn tell(&self, row: usize, update: Update) {
        (self.batch.sink)(Event::Session { id: self.rows[row].item.session.id.clone(), update });
    }
}
