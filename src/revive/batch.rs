//! Runs a plan: one batch at a time on a home, on a host that it finds or starts.

use std::{
    fs::{File, TryLockError},
    time::Duration,
};

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Event, Forecast, Notice, Plan, Report, Sink, Wait, holders, model_choice};
use crate::{
    Error, Result,
    host::{self, Client, Mux},
    state::Setup,
    survey,
};

pub(super) const TICK: Duration = Duration::from_millis(250);
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnHostLoss {
    WaitForIt,
    End,
    /// Also a passing error ends the batch for its provider, since the loop of `watch` tries again.
    LeaveToWatch,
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

impl Rules {
    /// For a caller that has a host already, and needs only each model's first word.
    pub const ON_RUNNING_HOST: Self = Self {
        follow_to_end: false,
        wait_in_line: true,
        may_start_host: false,
        on_host_loss: OnHostLoss::End,
    };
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
            link = begun.transpose()?;
        }
        Ok(super::run::carry_out(self, plan, link).await)
    }

    async fn begin(&self, plan: &mut Plan) -> Result<(File, Client, Mux)> {
        let lock = self.lock(self.rules.wait_in_line).await?;
        let holders = holders(&survey::dsh_sessions(&self.setup).await);
        let client = self.connect(&holders).await?;
        model_choice::put_back(&self.setup, &client).await?;
        if plan.forecast.catalog.is_none() {
            plan.apply(Forecast::gather(Some(&client), &holders, &plan.doubtful()).await);
        }
        let mux = Mux::connect(&client).await?;
        Ok((lock, client, mux))
    }

    /// Finds the host, or starts one if the rules allow, and says so.
    pub async fn connect(&self, holders: &[u32]) -> Result<Client> {
        let mut started = false;
        let client = if self.rules.may_start_host {
            let starting = || {
                started = true;
                self.notice(Notice::StartingHost);
            };
            host::find_or_start(&self.setup, holders, starting).await?
        } else {
            host::find(&self.setup, holders).await?.required()?
        };
        if started {
            self.notice(Notice::StartedHost(client.address()));
        }
        Ok(client)
    }

    pub(super) async fn lock(&self, wait: bool) -> Result<File> {
        for round in 0.. {
            match try_lock(&self.setup)? {
                Some(lock) => return Ok(lock),
                None if round == 4 && wait => self.notice(Notice::Waiting(Wait::OtherBatch)),
                None if round == 4 => break,
                None => {}
            }
            sleep(TICK).await;
        }
        Err(error!(OtherBatch))
    }

    pub(super) fn notice(&self, notice: Notice) {
        (self.sink)(Event::Notice(notice));
    }
}
