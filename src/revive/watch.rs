//! Revives by itself after each crash.

use std::{
    collections::HashSet,
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{
    Batch, Choice, Notice, Outcome, Plan, Report, Rules, Sink, holders, model_choice,
    triage::{MOST_TRIES, triage},
};
use crate::{
    Error, Result,
    host::{self, Client, Found, Mux},
    session::{Session, Source, time},
    state::Setup,
    survey::{self, Change, Follower},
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
    GaveUp(Box<Session>),
    Trouble(Error),
}

pub struct Watch {
    pub setup: Setup,
    pub restart_host: bool,
    pub tell: Arc<dyn Fn(News) + Send + Sync>,
    pub sink: Sink,
    pub leave: CancellationToken,
}

impl Watch {
    /// Runs until `leave` is cancelled.
    pub async fn run(&self) {
        let (publish, mut disk) = watch::channel(Vec::new());
        let _follower = Follower::start(self.setup.clone(), Source::Dsh, move |change| {
            if let Change::All(scan) = change {
                publish.send_replace(scan.sessions);
            }
        });
        let _ = disk.changed().await;
        let mut given_up = HashSet::new();
        while let Some(mux) = self.leave.run_until_cancelled(self.await_host(&disk)).await {
            self.serve(&mux, &mut disk, &mut given_up).await;
        }
    }

    /// One look and at most one batch, for a host that has just started. The breaker applies.
    pub async fn run_once(&self) -> Result<()> {
        self.revive_due(&mut HashSet::new()).await.map(drop)
    }

    async fn await_host(&self, disk: &watch::Receiver<Vec<Arc<Session>>>) -> Mux {
        let (began, mut told, mut rest) = (Instant::now(), None, Duration::from_secs(1));
        loop {
            let holders = holders(&disk.borrow());
            let link = async {
                let client = self.host(&holders).await?;
                let mux = Mux::connect(&client).await?;
                model_choice::recover(&self.setup, &client).await?;
                Ok::<_, Error>((client, mux))
            };
            match link.await {
                Ok((client, mux)) => {
                    (self.tell)(News::Connected(client.address()));
                    return mux;
                }
                Err(why) => {
                    let is_waiting = why.is("no-host") || why.is("needs-login");
                    rest = if is_waiting { host::next_look(began) } else { (rest * 2).min(LONGEST_REST) };
                    if told.replace(why.code.clone()).as_ref() != Some(&why.code) {
                        (self.tell)(News::NoHost(why));
                    }
                }
            }
            sleep(rest).await;
        }
    }

    async fn host(&self, holders: &[u32]) -> Result<Client> {
        match host::find(&self.setup, holders).await? {
            Found::Nothing if self.restart_host && !host::own::was_stopped(&self.setup) => {
                host::find_or_start(&self.setup, holders, || (self.tell)(News::Host(Notice::StartingHost)))
                    .await
            }
            found => {
                let client = found.required()?;
                host::own::adopt(&self.setup, &client)?;
                Ok(client)
            }
        }
    }

    /// Returns when the host has gone, or when told to leave.
    async fn serve(
        &self,
        mux: &Mux,
        disk: &mut watch::Receiver<Vec<Arc<Session>>>,
        given_up: &mut HashSet<String>,
    ) {
        let config = &self.setup.config;
        // A host that is still settling, or a user who is about to act, gets this long.
        let mut not_before = time::now() + config.startup_delay;
        loop {
            let sessions = disk.borrow_and_update().clone();
            let history = self.setup.journal().history().unwrap_or_default();
            let now = time::now();
            let found = triage(&sessions, &history, config, now);
            let has_news =
                !found.due.is_empty() || found.given_up.iter().any(|it| !given_up.contains(&it.id));
            if has_news && now >= not_before {
                let went_well = self.revive_due(given_up).await.unwrap_or_else(|why| {
                    (self.tell)(News::Trouble(why));
                    false
                });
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

    /// False if the batch stopped short, and so should not be followed by another at once.
    async fn revive_due(&self, given_up: &mut HashSet<String>) -> Result<bool> {
        let sessions = survey::dsh_sessions(&self.setup).await;
        let found = triage(&sessions, &self.setup.journal().history()?, &self.setup.config, time::now());
        for session in found.given_up.iter().filter(|session| !given_up.contains(&session.id)) {
            (self.tell)(News::GaveUp(Box::new((*session).clone())));
        }
        *given_up = found.given_up.iter().map(|session| session.id.clone()).collect();
        if found.due.is_empty() {
            return Ok(true);
        }
        let choice = Choice::configured(&self.setup.config);
        let plan = Plan::of(found.due, &sessions, &choice);
        (self.tell)(News::Reviving(Box::new(plan.clone())));
        let batch = Batch {
            stop_sending: self.leave.clone(),
            leave: self.leave.clone(),
            ..Batch::new(self.setup.clone(), Rules::ON_RUNNING_HOST, self.sink.clone())
        };
        let report = batch.run(plan).await?;
        let went_well =
            report.count(|it| matches!(it, Outcome::Unsent(_))) == 0 && report.count(Outcome::is_success) > 0;
        (self.tell)(News::Finished(report));
        Ok(went_well)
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
            Self::GaveUp(session) => {
                say!("watch.gave-up", name = session.name(), n = MOST_TRIES, id = session.short_id())
            }
            Self::Trouble(why) => why.to_string(),
        })
    }
}
