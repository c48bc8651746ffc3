//! Revives by itself after each crash.

use std::{
    collections::HashSet,
    fmt,
    mem::{Discriminant, discriminant},
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{
    Batch, Choice, Left, Notice, OnHostLoss, Outcome, Plan, Planner, Report, Request, Rules, Sink,
    triage::{MOST_STRIKES, Triage, triage},
};
use crate::{
    Code, Error, Result,
    home::{Change, Follower, Home, IfDown},
    host::{self, Client, Mux},
    session::{Session, Source, text, time},
};

const LONGEST_REST: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub enum News {
    Connected(String),
    /// There is no host to act through, and why.
    NoHost(Error),
    Host(Notice),
    Reviving(Box<Plan>),
    Finished(Report),
    Left(Box<Session>, Left),
    Trouble(Error),
}

/// The sessions that were left, each with the reason that the user has been told.
type Told = HashSet<(String, Discriminant<Left>)>;

fn all_left(found: &Triage<'_>) -> Told {
    found.left.iter().map(|(session, why)| (session.id.clone(), discriminant(why))).collect()
}

/// The loop that revives whatever is due, for as long as it is left running.
pub struct Watch {
    pub home: Home,
    pub restart_host: bool,
    pub tell: Arc<dyn Fn(News) + Send + Sync>,
    pub sink: Sink,
    pub leave: CancellationToken,
}

impl Watch {
    /// Runs until `leave` is cancelled.
    pub async fn run(&self) {
        let (publish, mut disk) = watch::channel(Vec::new());
        let _follower = Follower::start(self.home.clone(), Source::Dsh, move |change| {
            if let Change::All(scan) = change {
                publish.send_replace(scan.sessions);
            }
        });
        let _ = disk.changed().await;
        let mut told = Told::new();
        while let Some(mux) = self.leave.run_until_cancelled(self.await_host()).await {
            self.serve(&mux, &mut disk, &mut told).await;
        }
    }

    /// One look and at most one batch, for a host that has just started. The breaker applies.
    pub async fn run_once(&self) -> Result<Report> {
        self.revive_due(&mut Told::new()).await
    }

    async fn await_host(&self) -> Mux {
        let began = Instant::now();
        let mut told = None;
        let mut rest = Duration::from_secs(1);
        loop {
            match self.connect().await {
                Ok((client, mux)) => {
                    (self.tell)(News::Connected(client.address()));
                    return mux;
                }
                Err(why) => {
                    let is_waiting = why.is(Code::NoHost) || why.is(Code::NeedsLogin);
                    rest = if is_waiting { host::next_look(began) } else { (rest * 2).min(LONGEST_REST) };
                    if told != Some(why.code) {
                        told = Some(why.code);
                        (self.tell)(News::NoHost(why));
                    }
                }
            }
            sleep(rest).await;
        }
    }

    async fn connect(&self) -> Result<(Client, Mux)> {
        let announce = || (self.tell)(News::Host(Notice::StartingHost));
        let may_start = self.restart_host && !host::managed::was_stopped(&self.home.setup);
        let client = self.home.host(if may_start { IfDown::Start(&announce) } else { IfDown::Fail }).await?;
        let mux = Mux::connect(&client).await?;
        Ok((client, mux))
    }

    /// Returns when the host has gone, or when told to leave.
    async fn serve(&self, mux: &Mux, disk: &mut watch::Receiver<Vec<Arc<Session>>>, told: &mut Told) {
        let config = &self.home.setup.config;
        // A host that is still settling, or a user who is about to act, gets this long.
        let mut not_before = time::now() + config.startup_delay;
        loop {
            let sessions = disk.borrow_and_update().clone();
            let history = self.home.history().await.unwrap_or_default();
            let now = time::now();
            let found = triage(&sessions, &history, config, now);
            let has_news = !found.due.is_empty() || !all_left(&found).is_subset(told);
            if has_news && now >= not_before {
                let went_well = match self.revive_due(told).await {
                    Ok(report) => went_well(&report),
                    Err(why) => {
                        (self.tell)(News::Trouble(why));
                        false
                    }
                };
                not_before = time::now() + if went_well { time::SECOND } else { config.watch.retry_delay };
            }
            let wake_at = if has_news { Some(not_before) } else { found.next_at };
            let alarm = sleep(time::duration(wake_at.map_or(time::DAY, |at| at - time::now())));
            tokio::select! {
                biased;
                () = self.leave.cancelled() => return,
                () = mux.closed() => return (self.tell)(News::Host(Notice::HostLost)),
                () = alarm => {}
                _ = disk.changed() => {}
            }
        }
    }

    async fn revive_due(&self, told: &mut Told) -> Result<Report> {
        let config = &self.home.setup.config;
        let planner = Planner::new(&self.home).await;
        let history = self.home.history().await?;
        let found = triage(&planner.sessions, &history, config, time::now());
        for (session, why) in &found.left {
            if !told.contains(&(session.id.clone(), discriminant(why))) {
                (self.tell)(News::Left(Box::new((*session).clone()), why.clone()));
            }
        }
        *told = all_left(&found);
        if found.due.is_empty() {
            return Ok(Report::default());
        }
        let plan = planner.plan(Request::Due(found.due), &Choice::configured(config)).await?;
        (self.tell)(News::Reviving(Box::new(plan.clone())));
        let rules = Rules { on_host_loss: OnHostLoss::LeaveToWatch, ..Rules::ON_RUNNING_HOST };
        let batch = Batch {
            stop_sending: self.leave.clone(),
            leave: self.leave.clone(),
            ..Batch::new(self.home.clone(), rules, self.sink.clone())
        };
        let report = batch.run(plan).await?;
        (self.tell)(News::Finished(report.clone()));
        Ok(report)
    }
}

/// False if a batch stopped short, and so should not be followed by another at once.
fn went_well(report: &Report) -> bool {
    let unsent = report.count(|outcome| matches!(outcome, Outcome::Unsent(_)));
    report.outcomes.is_empty() || (unsent == 0 && report.count(Outcome::is_success) > 0)
}

fn explain(session: &Session, why: &Left) -> String {
    let name = session.name();
    let id = session.short_id();
    match why {
        Left::KillsHost => say!("watch.gave-up", name = name, n = MOST_STRIKES, id = id),
        Left::KeptFailing => say!("watch.kept-failing", name = name, id = id),
        Left::StoppedWithHost => say!("watch.stopped-with-host", name = name, id = id),
        Left::Survivor(survivor) => say!("watch.survivor", name = name, survivor = survivor),
        Left::DroppedPrompt => {
            let first = session.work.dropped_by_user().next().map_or("", |prompt| &prompt.text);
            say!("watch.dropped-prompt", name = name, id = id, text = text::brief(first, 160))
        }
    }
}

impl fmt::Display for News {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&match self {
            Self::Connected(address) => say!("watch.connected", address = address),
            Self::NoHost(why) => say!("watch.no-host", why = why),
            Self::Host(Notice::HostLost) => say!("watch.host-lost"),
            Self::Host(notice) => notice.to_string(),
            Self::Reviving(plan) => count!("watch.reviving", plan.items.len()),
            Self::Finished(report) => report.to_string(),
            Self::Left(session, why) => explain(session, why),
            Self::Trouble(why) => why.to_string(),
        })
    }
}
