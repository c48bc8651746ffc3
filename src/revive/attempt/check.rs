//! The first phase: makes sure that the session still wants the prompt, and does not have it already.

use std::time::Duration;

use tokio::time::sleep;

use super::{Attempt, FLUSH, IN_FLIGHT, Tracker, tracker, trail::Trail};
use crate::{
    Result,
    revive::{
        plan::{Delivery, check_open},
        progress::Update,
    },
    session::{HANDOVER_REQUEST, RESUME_REQUEST, Session, Verdict, time},
    state::journal::Record,
};

/// A session that may be sent to, unless its trail shows that an earlier try's prompt has arrived.
pub struct Checked {
    /// As it is now.
    pub session: Session,
    /// The intent of an earlier try, whose prompt may be in the host though it is not in the log.
    pub in_doubt: Option<Record>,
    pub trail: Trail,
}

impl Attempt {
    pub(super) async fn check(&self) -> Result<Checked> {
        self.tell(Update::Restoring);
        match self.shared.stop_sending.run_until_cancelled(self.check_log_and_stream()).await {
            Some(checked) => checked,
            None => Err(error!(Stopped)),
        }
    }

    async fn check_log_and_stream(&self) -> Result<Checked> {
        // A message is new each time, and is for a session in any state.
        if self.is_message() {
            let session = self.item.session.clone();
            let mut trail = self.open_trail(&session, None).await?;
            trail.await_arrival(Duration::ZERO).await?;
            return Ok(Checked { session, in_doubt: None, trail });
        }
        let session = self.look_again().await?;
        let in_doubt = self.shared.home.history().await?.in_doubt(&session).cloned();
        let mut trail = self.open_trail(&session, in_doubt.as_ref()).await?;
        let is_busy = tracker::is_mid_turn(trail.following.recent.iter().map(|event| event.get()));
        let patience = match &in_doubt {
            Some(intent) if time::now() - intent.at < 5 * time::MINUTE => IN_FLIGHT,
            _ => Duration::ZERO,
        };
        let meanwhile = trail.await_arrival(patience).await?;
        if !trail.tracker.has_arrived() {
            if is_busy {
                return Err(error!(Running));
            }
            if meanwhile.turn_started {
                return Err(error!(Changed));
            }
        }
        Ok(Checked { session, in_doubt, trail })
    }

    /// The session as its log has it now. The plan may be minutes old, and one that has moved is refused.
    async fn look_again(&self) -> Result<Session> {
        let home = &self.shared.home;
        // A sub-agent that finishes would start a turn in the parent that the user has just stopped.
        if let Some(then) = &self.item.parent
            && let Some(now) = home.read_again(then).await
            && now.was_stopped_since(then)
        {
            return Err(error!(Changed));
        }
        let then = &self.item.session;
        let mut now = home.read_again(then).await.ok_or_else(|| error!(LogGone))?;
        // A host that has just loaded a killed session holds its lock before it has closed the turn.
        if now.verdict() == Verdict::Running {
            sleep(FLUSH).await;
            now = home.read_again(then).await.ok_or_else(|| error!(LogGone))?;
        }
        if now.verdict() == Verdict::Running {
            return Err(error!(Running));
        }
        if has_moved(then, &now) {
            return Err(error!(Changed));
        }
        check_open(&now, &self.item.choice)?;
        Ok(now)
    }

    /// Opens the stream where the log on disk ends, so that nothing between the two is missed.
    async fn open_trail(&self, session: &Session, in_doubt: Option<&Record>) -> Result<Trail> {
        let client = &self.shared.client;
        if let Some(parent) = self.item.through() {
            client.restore(parent).await?;
        } else if in_doubt.is_some() || self.is_message() {
            // An earlier prompt may be waiting in the host for the session to load, and DSH would run a
            // repeat that waited beside it. This call waits for the same, and so comes out behind it.
            // A message is never left waiting so, since we would take it for lost.
            client.restore(&session.id).await?;
        }
        // The same id again lets DSH drop a repeat, should the first still turn up.
        let request_id = match in_doubt.and_then(|intent| intent.request_id.clone()) {
            Some(earlier) => earlier,
            None => self.new_request_id(),
        };
        // Migration numbers a log afresh, so an old log's seqs mean nothing to the host.
        if session.format.needs_migration() || self.is_message() {
            let following = self.open_stream(u64::MAX).await?;
            return Ok(Trail { tracker: Tracker::new(request_id, following.opened_at, 0), following });
        }
        let following = self.open_stream(session.next_seq).await?;
        let from = session.next_seq.min(following.opened_at);
        let queued = session.work.waiting.iter().filter(|it| !it.steers && !it.taken_out).count();
        Ok(Trail { tracker: Tracker::new(request_id, from, queued), following })
    }

    /// An id whose prefix lets a later scan tell our prompts from the user's.
    fn new_request_id(&self) -> String {
        let session = &self.item.session;
        let unique = uuid::Uuid::new_v4();
        if let Some(from) = &session.took_over
            && session.user_messages == 0
        {
            return format!("{HANDOVER_REQUEST}{from}:{unique}");
        }
        match &self.step.delivery {
            Delivery::Message => unique.to_string(),
            Delivery::Requeue(prompt) if !prompt.is_resume_prompt() => unique.to_string(),
            _ => format!("{RESUME_REQUEST}{unique}"),
        }
    }
}

/// Whether anyone has prompted, paused, resumed, cancelled or handed over the session in between.
fn has_moved(then: &Session, now: &Session) -> bool {
    let waiting =
        |session: &Session| -> Vec<_> { session.work.waiting.iter().map(|it| it.id.clone()).collect() };
    now.turns != then.turns
        || now.work.last_request != then.work.last_request
        || waiting(now) != waiting(then)
        || now.paused != then.paused
        || (now.cancelled && !then.cancelled)
        || (now.handed_to.is_some() && then.handed_to.is_none())
}
