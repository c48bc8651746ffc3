//! Carries a batch through a lost connection or a dead host.

use std::time::Instant;

use tokio::time::sleep;

use super::{Run, State};
use crate::{
    Error, Result,
    home::SendLock,
    host::{Client, Found, Mux},
    revive::{
        attempt::{FLUSH, Loss, Shared},
        batch::{Batch, OnHostLoss, TICK},
        progress::{Notice, Outcome},
    },
    session::{Ending, Session, time},
};

/// A session under which the host is lost this often is probably what kills it.
const MOST_LOSSES: usize = 3;

impl Run<'_> {
    /// Waits until a host answers again, and until this batch may send again.
    pub(super) async fn host_back(&self, lock: &mut Option<SendLock>) -> Result<(Client, Mux)> {
        let reconnect = async {
            let (client, mux) = self.await_host().await?;
            let held = match lock {
                Some(held) => held,
                None => lock.insert(self.batch.lock(true).await?),
            };
            self.batch.home.put_default_model_back(&client, held).await?;
            Ok((client, mux))
        };
        match self.batch.stop_sending.run_until_cancelled(reconnect).await {
            Some(link) => link,
            None => Err(error!(HostStayedAway)),
        }
    }

    async fn await_host(&self) -> Result<(Client, Mux)> {
        let Batch { home, rules, .. } = self.batch;
        let deadline = Instant::now() + time::duration(home.setup.config.host_wait);
        let mut has_told = false;
        loop {
            if let Ok(Found::Host(client)) = home.peek_host().await
                && let Ok(mux) = Mux::connect(&client).await
            {
                if has_told {
                    self.batch.notice(Notice::HostBack);
                }
                return Ok((client, mux));
            }
            if !has_told {
                self.batch.notice(Notice::HostLost);
                has_told = true;
            }
            if rules.on_host_loss != OnHostLoss::WaitForIt || Instant::now() > deadline {
                return Err(error!(HostStayedAway));
            }
            sleep(TICK).await;
        }
    }

    pub(super) fn abandon_lost(&mut self, why: Error) {
        self.pacer.halt(why.clone());
        for row in 0..self.rows.len() {
            if matches!(self.rows[row].state, State::Lost(_)) {
                self.finish(row, Outcome::Failed(why.clone()));
            }
        }
    }

    /// The disk says what became of each lost row: still running, ended, or cut off again.
    pub(super) async fn take_up_lost(&mut self, shared: &Shared) {
        if !self.any(|row| matches!(row.state, State::Lost(_))) {
            return;
        }
        sleep(FLUSH).await;
        let sessions = self.batch.home.sessions().await;
        for row in 0..self.rows.len() {
            let State::Lost(loss) = &self.rows[row].state else { continue };
            let Some(now) = sessions.iter().find(|it| it.id == self.rows[row].item.session.id) else {
                self.finish(row, Outcome::Failed(error!(LogGone)));
                continue;
            };
            let request_id = match loss {
                Loss::Disconnected(tracker) if now.is_live() && tracker.end.is_none() => {
                    self.follow_on(row, tracker.clone(), shared);
                    continue;
                }
                Loss::Disconnected(tracker) => Some(&tracker.request_id),
                Loss::Restarted { request_id } => Some(request_id),
                Loss::BeforeSending => None,
            };
            let logged = request_id.is_some() && request_id == now.work.last_request.as_ref();
            let is_cut_off = matches!(now.ending, Ending::Open(_) | Ending::Interrupted(_));
            if logged && now.work.waiting.is_empty() && !is_cut_off {
                self.finish(row, Outcome::Ended(now.ending.clone()));
            } else {
                self.plan_again(row, now, logged);
            }
        }
    }

    /// `logged` says whether the lost try's prompt reached the log.
    fn plan_again(&mut self, index: usize, now: &Session, logged: bool) {
        let row = &mut self.rows[index];
        let then = &row.item.session;
        if now.was_stopped_since(then) || !(logged || now.work.last_request == then.work.last_request) {
            return self.finish(index, Outcome::Skipped(error!(Changed)));
        }
        row.losses += 1;
        if row.losses >= MOST_LOSSES {
            return self.finish(index, Outcome::Failed(error!(KeepsLosingHost, n = MOST_LOSSES)));
        }
        if row.item.is_message() && !logged {
            return self.finish(index, Outcome::Failed(error!(MessageLost)));
        }
        row.item = row.item.renewed(now);
        self.queue(index);
    }
}
