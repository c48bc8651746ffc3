//! The terms on which a plan is run, and how a run gets its lock and its host.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::progress::{Event, Notice, Sink, Wait};
use crate::{
    Result,
    home::{Home, IfDown, SendLock},
    host::Client,
};

pub(super) const TICK: Duration = Duration::from_millis(250);
/// Another batch mostly lets go of the lock within this many ticks.
const QUIET_TICKS: usize = 4;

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

/// Runs plans on a home, by these rules, and tells a face what happens. One batch sends at a time.
/// [`Batch::run`] is in `run/`.
pub struct Batch {
    pub home: Home,
    pub rules: Rules,
    pub sink: Sink,
    /// No more sessions are started. Those under way are still followed.
    pub stop_sending: CancellationToken,
    /// Returns at once with where things stand. Turns go on in the host.
    pub leave: CancellationToken,
}

impl Batch {
    pub fn new(home: Home, rules: Rules, sink: Sink) -> Self {
        let leave = CancellationToken::new();
        Self { home, rules, sink, stop_sending: leave.child_token(), leave }
    }

    /// Finds the host, or starts one if the rules allow, and says so.
    pub async fn connect(&self) -> Result<Client> {
        if !self.rules.may_start_host {
            return self.home.peek_host().await?.required();
        }
        let started = AtomicBool::new(false);
        let announce = || {
            started.store(true, Relaxed);
            self.notice(Notice::StartingHost);
        };
        let client = self.home.host(IfDown::Start(&announce)).await?;
        if started.load(Relaxed) {
            self.notice(Notice::StartedHost(client.address()));
        }
        Ok(client)
    }

    pub(super) async fn lock(&self, wait_in_line: bool) -> Result<SendLock> {
        let mut ticks = 0;
        loop {
            if let Some(lock) = self.home.try_lock()? {
                return Ok(lock);
            }
            if ticks == QUIET_TICKS {
                if !wait_in_line {
                    return Err(error!(OtherBatch));
                }
                self.notice(Notice::Waiting(Wait::OtherBatch));
            }
            ticks += 1;
            sleep(TICK).await;
        }
    }

    pub(super) fn notice(&self, notice: Notice) {
        tracing::info!(notice = <&str>::from(&notice), "batch");
        (self.sink)(Event::Notice(notice));
    }
}
