//! The third phase: follows an accepted prompt until the model answers, or until its turn ends.

use std::time::Duration;

use tokio::time::timeout;

use super::{Attempt, IN_FLIGHT, REARM, tracker::End, trail::Trail};
use crate::{
    Result,
    revive::{
        plan::Delivery,
        progress::{Outcome, Update},
    },
    state::journal::Stage,
};

/// How long an accepted prompt may take to show in the stream.
const ARRIVAL: Duration = Duration::from_secs(60);

pub enum Followed {
    Done(Outcome),
    /// The stream shows that the host which had the prompt has died.
    Restarted,
}

impl Attempt {
    pub(super) async fn follow(&self, trail: &mut Trail) -> Result<Followed> {
        // DSH also accepts a request that it takes for a repeat, and then does nothing.
        trail.await_arrival(ARRIVAL).await?;
        if !trail.tracker.has_arrived() {
            return Err(error!(NeverArrived));
        }
        loop {
            check_not_deleted(trail).await?;
            let Trail { tracker, following } = trail;
            let Some(live) = self.shared.leave.run_until_cancelled(following.next()).await else {
                return Ok(Followed::Done(if tracker.answered { Outcome::Answering } else { Outcome::Sent }));
            };
            let mut updates = Vec::new();
            tracker.see(live?, &mut |update| updates.push(update));
            for update in updates {
                if update == Update::Answering {
                    self.note(Stage::Answered, Some(tracker), "");
                    self.rearm_goal().await;
                }
                self.tell(update);
            }
            match &tracker.end {
                Some(End::Turn(ending)) => return Ok(Followed::Done(Outcome::Ended(ending.clone()))),
                Some(End::Restarted) => return Ok(Followed::Restarted),
                None if tracker.answered && !self.shared.follow_to_end => {
                    return Ok(Followed::Done(Outcome::Answering));
                }
                None => {}
            }
        }
    }

    /// Arms the goal again. It waits for the model's answer, so that a dead key cannot use up the rounds.
    async fn rearm_goal(&self) {
        if !self.step.rearm_goal || self.step.delivery == Delivery::Rearm {
            return;
        }
        if let Err(error) = self.shared.client.command(&self.item.session.id, REARM).await {
            self.tell(Update::Warning(error));
        }
    }
}

/// A prompt that has left the inbox was deleted by the user, unless it comes straight back.
async fn check_not_deleted(trail: &mut Trail) -> Result<()> {
    if trail.tracker.is_removed()
        && let Ok(live) = timeout(IN_FLIGHT, trail.following.next()).await
    {
        trail.tracker.see(live?, &mut |_| {});
    }
    if trail.tracker.is_removed() { Err(error!(Discarded)) } else { Ok(()) }
}
