//! Carries a batch through a lost connection or a dead host.

use std::{fs::File, sync::Arc, time::Instant};

use tokio::time::sleep;

use super::{Run, State};
use crate::{
    Error, Result,
    host::{self, Client, Found, Mux},
    revive::{
        Batch, Notice, OnHostLoss, Outcome, Update,
        attempt::{FLUSH, Shared},
        batch::TICK,
        model_choice,
    },
    session::{Ending, Session, time},
    survey,
};

/// A session under which the host is lost this often is probably what kills it.
const MOST_LOSSES: usize = 3;

impl Run<'_> {
    /// Waits until a host answers again, and until this batch may send again.
    pub(super) async fn host_back(&self, lock: &mut Option<File>) -> Result<(Client, Mux)> {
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
                if rules.on_host_loss != OnHostLoss::WaitForIt || Instant::now() > deadline {
                    return Err(error!(HostStayedAway));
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
        stop_sending.run_until_cancelled(reconnect).await.unwrap_or_else(|| Err(error!(HostStayedAway)))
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
    pub(super) async fn take_up_lost(&mut self, shared: &Arc<Shared>, client: &Client, mux: &Mux) {
        if !self.any(|row| matches!(row.state, State::Lost(_))) {
            return;
        }
        sleep(FLUSH).await;
        let sessions = survey::dsh_sessions(&self.batch.setup).await;
        for row in 0..self.rows.len() {
            let State::Lost(tracker) = &mut self.rows[row].state else { continue };
            let tracker = tracker.take();
            let now = sessions.iter().find(|session| session.id == self.rows[row].item.session.id);
            let logged = now
                .zip(tracker.as_ref())
                .is_some_and(|(now, it)| now.work.last_request.as_ref() == Some(&it.request_id));
            match (now, tracker) {
                (None, _) => self.finish(row, Outcome::Failed(error!(LogGone))),
                (Some(now), Some(tracker)) if now.is_live() && tracker.end.is_none() => {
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
        row.item = row.item.renewed(now.clone());
        row.state = State::Waiting;
        match row.item.step.clone() {
            Ok(_) => self.tell(index, Update::Queued),
            Err(why) => self.refuse(index, why),
        }
    }
}
