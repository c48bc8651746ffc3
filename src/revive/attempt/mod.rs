//! One try at one session, in three phases: check, send, follow.
//!
//! A prompt is sent exactly once because of four things:
//!
//! 1. The batch holds the home's send lock, so no other batch is between its check and its send.
//! 2. The check reads the log and the host's stream afresh, and stops if the session has moved.
//! 3. The intent, with the prompt's request id, is synced to the journal before the prompt is sent.
//! 4. A later try that finds that intent in doubt looks for the id in the stream first. If it must
//!    send, it sends the same id, which DSH drops as a repeat.
//!
//! A message of the user's own is never tried again, and re-arming a goal sends no prompt.

mod check;
mod follow;
mod send;
mod tracker;
mod trail;

use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;
pub use tracker::Tracker;

use self::{follow::Followed, trail::Trail};
use super::{
    plan::{Delivery, Item, Step},
    progress::{Outcome, Update},
};
use crate::{
    Code, Error, Result,
    home::Home,
    host::{Client, Mux, follow::Following},
    session::Session,
    state::journal::{Action, Record, Stage},
};

/// How long a prompt from a run that was killed may still be on its way through the host.
const IN_FLIGHT: Duration = Duration::from_secs(2);
/// DSH writes a batch of rows 200 ms after the first.
pub const FLUSH: Duration = Duration::from_millis(400);
const REARM: &str = "/goal resume";

/// What the attempts of one batch share.
#[derive(Clone)]
pub struct Shared {
    pub home: Home,
    pub client: Client,
    pub mux: Mux,
    pub updates: UnboundedSender<(usize, Update)>,
    pub follow_to_end: bool,
    pub stop_sending: CancellationToken,
    pub leave: CancellationToken,
}

/// One try at one row of a plan, on one connection to the host.
pub struct Attempt {
    pub shared: Shared,
    pub row: usize,
    pub item: Item,
    pub step: Step,
    /// Sub-agents that are to follow this session.
    pub children: Vec<Session>,
}

/// How an attempt came out.
pub enum Ran {
    Done(Outcome),
    Lost(Loss),
}

/// How far an attempt had got when it lost its host.
pub enum Loss {
    /// Nothing was sent.
    BeforeSending,
    /// The connection broke. The host may still be up, and may or may not have the prompt.
    Disconnected(Tracker),
    /// The host that answers now does not have the prompt with this id.
    Restarted { request_id: String },
}

/// How far an attempt has got.
enum Phase {
    Checking,
    /// The sending has begun, and the host has not said that it has the prompt.
    InDoubt(Tracker),
    Accepted(Tracker),
}

impl Attempt {
    pub async fn run(self) -> Ran {
        let mut checked = match self.check().await {
            Ok(checked) => checked,
            Err(why) => return self.cut_short(Phase::Checking, why),
        };
        if let Err(why) = self.send(&mut checked).await {
            return self.cut_short(Phase::InDoubt(checked.trail.tracker), why);
        }
        self.note_accepted(&checked.trail.tracker);
        self.follow_to_outcome(checked.trail).await
    }

    /// Goes on after a lost connection. It never sends: a prompt that the host lacks is planned again.
    pub async fn take_up(self, mut tracker: Tracker) -> Ran {
        let had_arrived = tracker.has_arrived();
        match self.find_again(&mut tracker).await {
            Ok(Some(following)) => {
                if !had_arrived {
                    self.note_accepted(&tracker);
                }
                self.follow_to_outcome(Trail { tracker, following }).await
            }
            Ok(None) => {
                if !had_arrived {
                    self.note(Stage::Lost, Some(&tracker), &self.shared.client.lost().message);
                }
                Ran::Lost(Loss::Restarted { request_id: tracker.request_id })
            }
            Err(why) if had_arrived => self.cut_short(Phase::Accepted(tracker), why),
            Err(why) => self.cut_short(Phase::InDoubt(tracker), why),
        }
    }

    /// The session's stream, if the host that answers now has the prompt.
    async fn find_again(&self, tracker: &mut Tracker) -> Result<Option<Following>> {
        let mut following = self.open_stream(tracker.next_seq).await?;
        // A stream that is shorter than what was seen is that of a new host.
        if following.opened_at < tracker.next_seq {
            return Ok(None);
        }
        trail::await_arrival(tracker, &mut following, IN_FLIGHT).await?;
        Ok(tracker.has_arrived().then_some(following))
    }

    async fn follow_to_outcome(&self, mut trail: Trail) -> Ran {
        match self.follow(&mut trail).await {
            Ok(Followed::Done(outcome)) => self.finish(Some(&trail.tracker), outcome),
            Ok(Followed::Restarted) => Ran::Lost(Loss::Restarted { request_id: trail.tracker.request_id }),
            Err(why) => self.cut_short(Phase::Accepted(trail.tracker), why),
        }
    }

    fn cut_short(&self, phase: Phase, why: Error) -> Ran {
        if !why.is(Code::HostLost) {
            let outcome = if why.is(Code::Stopped) { Outcome::Unsent(why) } else { Outcome::refused(why) };
            return match &phase {
                Phase::Checking => self.finish(None, outcome),
                Phase::InDoubt(tracker) | Phase::Accepted(tracker) => self.finish(Some(tracker), outcome),
            };
        }
        Ran::Lost(match phase {
            Phase::Checking => {
                self.note(Stage::Lost, None, &why.message);
                Loss::BeforeSending
            }
            Phase::InDoubt(tracker) => {
                self.note(Stage::Lost, Some(&tracker), &why.message);
                Loss::Disconnected(tracker)
            }
            Phase::Accepted(tracker) => Loss::Disconnected(tracker),
        })
    }

    fn finish(&self, tracker: Option<&Tracker>, outcome: Outcome) -> Ran {
        match &outcome {
            Outcome::Ended(_) => self.note(Stage::Ended, tracker, &outcome.to_string()),
            Outcome::Failed(error) => self.note(Stage::Failed, tracker, &error.message),
            Outcome::Skipped(error) => self.note(Stage::Skipped, tracker, &error.message),
            Outcome::Sent | Outcome::Answering | Outcome::Unsent(_) => {}
        }
        Ran::Done(outcome)
    }

    fn is_message(&self) -> bool {
        self.step.delivery == Delivery::Message
    }

    async fn open_stream(&self, from: u64) -> Result<Following> {
        let Shared { client, mux, .. } = &self.shared;
        Following::open(client, mux, &self.item.session.id, self.item.through(), from).await
    }

    fn note_accepted(&self, tracker: &Tracker) {
        self.note(Stage::Sent, Some(tracker), "");
        self.tell(Update::Sent);
    }

    fn record(&self, stage: Stage, tracker: Option<&Tracker>, detail: &str) -> Record {
        let action = if self.is_message() { Action::Message } else { Action::Revive };
        let request_id = tracker.map(|tracker| tracker.request_id.clone());
        Record { request_id, ..Record::about(&self.item.session, action, stage, detail) }
    }

    /// Adds to the journal. Safety rests on the intent alone, so a failure here stops nothing.
    fn note(&self, stage: Stage, tracker: Option<&Tracker>, detail: &str) {
        if let Err(error) = self.shared.home.setup.journal().append(&self.record(stage, tracker, detail)) {
            self.tell(Update::Warning(error));
        }
    }

    fn tell(&self, update: Update) {
        let _ = self.shared.updates.send((self.row, update));
    }
}
