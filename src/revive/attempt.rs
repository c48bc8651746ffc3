//! One try at one session: look again, write the intent, send once, and follow the turn.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tokio::{
    sync::mpsc::UnboundedSender,
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::{
    Delivery, Item, Outcome, Step, Update, model_choice, step,
    tracker::{self, End, Tracker},
};
use crate::{
    Code, Error, Result,
    host::{Client, Mode, Mux, follow::Following},
    session::{HANDOVER_REQUEST, PlanMode, RESUME_REQUEST, Session, Verdict, time},
    state::{
        Setup,
        journal::{Action, Record, Stage},
    },
    store::dsh::DshScanner,
    survey::{self, survivors},
};

/// How long a prompt from a run that was killed may still be on its way through the host.
const IN_FLIGHT: Duration = Duration::from_secs(2);
/// DSH writes a batch of rows 200 ms after the first.
pub const FLUSH: Duration = Duration::from_millis(400);
const ARRIVAL: Duration = Duration::from_secs(60);
const REARM: &str = "/goal resume";

/// What the tries of one batch share.
pub struct Shared {
    pub setup: Setup,
    pub scanner: Mutex<DshScanner>,
    pub updates: UnboundedSender<(usize, Update)>,
    pub follow_to_end: bool,
    pub stop_sending: CancellationToken,
    pub leave: CancellationToken,
}

pub enum Ran {
    Done(Outcome),
    /// The host went away.
    Lost(Option<Tracker>),
}

pub struct Attempt {
    pub shared: Arc<Shared>,
    pub client: Client,
    pub mux: Mux,
    pub row: usize,
    pub item: Item,
    pub step: Step,
    /// Sub-agents that are to follow this session.
    pub children: Vec<Session>,
    /// Set when only the connection was lost, and the turn is to be followed on.
    pub tracker: Option<Tracker>,
    pub accepted: bool,
}

impl Attempt {
    pub async fn run(mut self) -> Ran {
        let outcome = match self.carry_out().await {
            Ok(outcome) => outcome,
            Err(error) if error.is(Code::HostLost) => {
                if !self.accepted {
                    self.note(Stage::Lost, &error.message);
                }
                return Ran::Lost(self.tracker);
            }
            Err(error) if error.is(Code::Stopped) => Outcome::Unsent(error),
            Err(error) => Outcome::refused(error),
        };
        match &outcome {
            Outcome::Ended(_) => self.note(Stage::Ended, &outcome.to_string()),
            Outcome::Failed(error) => self.note(Stage::Failed, &error.message),
            Outcome::Skipped(error) => self.note(Stage::Skipped, &error.message),
            Outcome::Sent | Outcome::Answering | Outcome::Unsent(_) => {}
        }
        Ran::Done(outcome)
    }

    async fn carry_out(&mut self) -> Result<Outcome> {
        let following = match self.tracker.as_ref().map(|tracker| tracker.next_seq) {
            Some(from) => self.follow_again(from).await?,
            None => self.send().await?,
        };
        self.follow(following).await
    }

    async fn open(&self, from: u64) -> Result<Following> {
        Following::open(&self.client, &self.mux, &self.item.session.id, self.item.through(), from).await
    }

    /// After a lost connection. If the host turns out not to have the prompt, the row starts over.
    async fn follow_again(&mut self, from: u64) -> Result<Following> {
        let mut following = self.open(from).await?;
        if let Some(tracker) = self.tracker.as_mut().filter(|_| following.opened_at >= from) {
            await_arrival(tracker, &mut following, IN_FLIGHT).await?;
            if tracker.has_arrived() {
                self.accept();
                return Ok(following);
            }
        }
        Err(self.start_over())
    }

    fn start_over(&mut self) -> Error {
        self.tracker.iter_mut().for_each(|tracker| tracker.end = Some(End::Restarted));
        self.client.lost()
    }

    fn accept(&mut self) {
        if !std::mem::replace(&mut self.accepted, true) {
            self.note(Stage::Sent, "");
            self.tell(Update::Sent);
        }
    }

    async fn send(&mut self) -> Result<Following> {
        self.tell(Update::Restoring);
        let stop = self.shared.stop_sending.clone();
        let prepared = stop.run_until_cancelled(self.prepare()).await.ok_or_else(|| error!(Stopped))?;
        let (session, earlier, mut following) = prepared?;
        if !self.has_arrived() {
            self.choose_model(&mut following).await?;
            self.stop_survivors().await?;
            if session.settings.plan_mode == PlanMode::Requested && !session.is_at_work() {
                self.client.command(&session.id, "/plan").await?;
            }
            self.write_intent(&session).await?;
            self.deliver(earlier.as_ref()).await?;
        }
        self.accept();
        // DSH also accepts a request that it takes for a repeat, and then does nothing.
        if let Some(tracker) = &mut self.tracker {
            await_arrival(tracker, &mut following, ARRIVAL).await?;
        }
        if self.has_arrived() { Ok(following) } else { Err(error!(NeverArrived)) }
    }

    fn has_arrived(&self) -> bool {
        self.tracker.as_ref().is_some_and(Tracker::has_arrived)
    }

    /// Rows take their turn at this, so afterwards the last look is no longer fresh.
    async fn choose_model(&mut self, following: &mut Following) -> Result<()> {
        let Some(model) = self.item.new_model() else { return Ok(()) };
        let mut effort = self.item.session.settings.effort.as_deref();
        if let Some(wanted) = effort
            && !self.client.catalog().await?.has_effort(model, wanted)
        {
            self.tell(Update::Warning(error!(NoSuchEffort, model = model, effort = wanted)));
            effort = None;
        }
        model_choice::select(&self.shared.setup, &self.client, &self.item.session.id, model, effort).await?;
        let Some(tracker) = self.tracker.as_mut() else { return Ok(()) };
        let others_spoke = await_arrival(tracker, following, Duration::from_millis(10)).await?;
        match () {
            () if self.shared.stop_sending.is_cancelled() => Err(error!(Stopped)),
            () if others_spoke && self.step.delivery != Delivery::Message => Err(error!(Running)),
            () => Ok(()),
        }
    }

    /// Only those that the plan showed.
    async fn stop_survivors(&self) -> Result<()> {
        if !self.item.choice.stop_survivors {
            return Ok(());
        }
        let mut running = self.item.session.work.survivors.clone();
        running.retain(survivors::still_runs);
        crate::off_thread(move || running.iter().try_for_each(survivors::stop)).await
    }

    /// Gives the session as it is now, an earlier intent that never reached its log, and its stream.
    async fn prepare(&mut self) -> Result<(Session, Option<Record>, Following)> {
        let is_message = self.step.delivery == Delivery::Message;
        let session = if is_message { self.item.session.clone() } else { self.look_again().await? };
        let history = self.shared.setup.journal().history()?;
        let earlier = history.in_doubt(&session).filter(|_| !is_message).cloned();
        if let Some(parent) = self.item.through() {
            self.client.restore(parent).await?;
        } else if earlier.is_some() || is_message {
            // An earlier prompt may be waiting in the host for the session to load, and DSH would run a
            // repeat that waited beside it. This call waits for the same, and so comes out behind it.
            // A message is never left waiting so, since we would take it for lost.
            self.client.restore(&session.id).await?;
        }
        // Migration numbers a log afresh, so an old log's seqs mean nothing to the host.
        let from_disk = !session.format.needs_migration() && !is_message;
        let mut following = self.open(if from_disk { session.next_seq } else { u64::MAX }).await?;
        let from = if from_disk { session.next_seq.min(following.opened_at) } else { following.opened_at };
        let is_busy = tracker::is_mid_turn(following.recent.iter().map(|event| event.get()));

        // The same id again lets DSH drop a repeat, should the first still turn up.
        let request_id =
            earlier.as_ref().and_then(|it| it.request_id.clone()).unwrap_or_else(|| self.new_request_id());
        let queued =
            session.work.waiting.iter().filter(|it| from_disk && !it.steers && !it.taken_out).count();
        let mut tracker = Tracker::new(request_id, from, queued);
        let is_recent = earlier.as_ref().is_some_and(|it| time::now() - it.at < 5 * time::MINUTE);
        let patience = if is_recent { IN_FLIGHT } else { Duration::ZERO };
        let others_spoke = await_arrival(&mut tracker, &mut following, patience).await?;
        if !tracker.has_arrived() && !is_message && (is_busy || others_spoke) {
            return Err(if is_busy { error!(Running) } else { error!(Changed) });
        }
        self.tracker = Some(tracker);
        Ok((session, earlier, following))
    }

    async fn read(&self, session: &Session) -> Option<Session> {
        let (shared, log) = (self.shared.clone(), session.path.clone());
        crate::off_thread(move || {
            let read = shared.scanner.lock().unwrap_or_else(PoisonError::into_inner).read_one(log.parent()?);
            let mut session = read?;
            survey::overlay(&shared.setup, std::slice::from_mut(&mut session));
            Some(session)
        })
        .await
    }

    /// The plan may be minutes old. Nothing is sent to a session that has moved since.
    async fn look_again(&self) -> Result<Session> {
        // A sub-agent that finishes would start a turn in the parent that the user has just stopped.
        if let Some(then) = &self.item.parent
            && self.read(then).await.is_some_and(|now| now.was_stopped_since(then))
        {
            return Err(error!(Changed));
        }
        let mut read = self.read(&self.item.session).await;
        // A host that has just loaded a killed session holds its lock before it has closed the turn.
        if read.as_ref().is_some_and(|session| session.verdict() == Verdict::Running) {
            sleep(FLUSH).await;
            read = self.read(&self.item.session).await;
        }
        let (now, then) = (read.ok_or_else(|| error!(LogGone))?, &self.item.session);
        let progress = |it: &Session| {
            (
                it.turns,
                it.work.last_request.clone(),
                it.work.waiting.iter().map(|it| it.id.clone()).collect::<Vec<_>>(),
            )
        };
        match now.verdict() {
            Verdict::Running => Err(error!(Running)),
            _ if progress(&now) != progress(then) || now.paused != then.paused => Err(error!(Changed)),
            _ if now.cancelled && !then.cancelled => Err(error!(Changed)),
            _ if now.handed_to.is_some() && then.handed_to.is_none() => Err(error!(Changed)),
            _ => step::check_open(&now, &self.item.choice).map(|()| now),
        }
    }

    fn new_request_id(&self) -> String {
        let session = &self.item.session;
        if let (Some(from), 0) = (&session.took_over, session.user_messages) {
            return format!("{HANDOVER_REQUEST}{from}:{}", uuid::Uuid::new_v4());
        }
        let is_users_own = match &self.step.delivery {
            Delivery::Requeue(prompt) => !prompt.is_resume_prompt(),
            delivery => *delivery == Delivery::Message,
        };
        format!("{}{}", if is_users_own { "" } else { RESUME_REQUEST }, uuid::Uuid::new_v4())
    }

    async fn write_intent(&self, session: &Session) -> Result<()> {
        // Once the parent answers, its log no longer shows that it lost them.
        let planned = self.children.iter().map(|child| Record {
            after: child.work.last_request.clone(),
            ..Record::new(&child.id, Action::Revive, Stage::Planned, "")
        });
        let intent = Record {
            after: session.work.last_request.clone(),
            replaces: if let Delivery::Requeue(prompt) = &self.step.delivery {
                Some(prompt.id.clone())
            } else {
                None
            },
            ..self.record(Stage::Intent, &self.step.text)
        };
        let (journal, records) = (self.shared.setup.journal(), planned.chain([intent]).collect::<Vec<_>>());
        crate::off_thread(move || records.iter().try_for_each(|record| journal.append(record))).await
    }

    async fn deliver(&mut self, earlier: Option<&Record>) -> Result<()> {
        let (client, id, text) = (&self.client, &self.item.session.id, &self.step.text);
        let Some(tracker) = &mut self.tracker else { return Ok(()) };
        let request_id = &tracker.request_id;
        match &self.step.delivery {
            Delivery::Queue | Delivery::Message => client.prompt(id, request_id, Mode::Queue, text).await,
            Delivery::Steer => client.prompt(id, request_id, Mode::Steer, text).await,
            Delivery::Through(parent) => client.prompt_child(parent, id, request_id, text).await,
            Delivery::Requeue(prompt) => {
                let removed_before =
                    prompt.taken_out || earlier.is_some_and(|it| it.replaces.as_ref() == Some(&prompt.id));
                match client.remove_waiting(id, &prompt.id).await {
                    Err(error) if error.is(Code::PromptGone) && removed_before => {}
                    Err(error)
                        if error.is(Code::HostLost) || error.is(Code::PromptGone) || removed_before =>
                    {
                        return Err(error);
                    }
                    // Nothing was taken out, so nothing is owed if the user deletes it later.
                    Err(error) => {
                        self.note(Stage::Skipped, &error.message);
                        return Err(error);
                    }
                    Ok(()) => {}
                }
                client
                    .prompt(id, request_id, if prompt.steers { Mode::Steer } else { Mode::Queue }, text)
                    .await
            }
            Delivery::Rearm => {
                tracker.await_any_turn();
                self.step.rearm_goal = false;
                client.command(id, REARM).await.map(drop)
            }
        }
    }

    async fn follow(&mut self, mut following: Following) -> Result<Outcome> {
        loop {
            let Some(tracker) = &mut self.tracker else { return Err(self.client.lost()) };
            if tracker.is_removed() {
                if let Ok(live) = timeout(IN_FLIGHT, following.next()).await {
                    tracker.see(live?, &mut |_| {});
                }
                if tracker.is_removed() {
                    return Err(error!(Discarded));
                }
            }
            let Some(live) = self.shared.leave.run_until_cancelled(following.next()).await else {
                return Ok(if tracker.answered { Outcome::Answering } else { Outcome::Sent });
            };
            let mut updates = Vec::new();
            tracker.see(live?, &mut |update| updates.push(update));
            let (answered, end) = (tracker.answered, tracker.end.clone());
            for update in updates {
                if update == Update::Answering {
                    self.note(Stage::Answered, "");
                    self.rearm_goal().await;
                }
                self.tell(update);
            }
            match end {
                Some(End::Turn(ending)) => return Ok(Outcome::Ended(ending)),
                Some(End::Restarted) => return Err(self.start_over()),
                None if answered && !self.shared.follow_to_end => return Ok(Outcome::Answering),
                None => {}
            }
        }
    }

    /// Only once the model answers, so that a dead key cannot use up the goal's rounds.
    async fn rearm_goal(&mut self) {
        if std::mem::take(&mut self.step.rearm_goal)
            && let Err(error) = self.client.command(&self.item.session.id, REARM).await
        {
            self.tell(Update::Warning(error));
        }
    }

    fn record(&self, stage: Stage, detail: &str) -> Record {
        let action = if self.step.delivery == Delivery::Message { Action::Message } else { Action::Revive };
        let request_id = self.tracker.as_ref().map(|tracker| tracker.request_id.clone());
        Record { request_id, ..Record::about(&self.item.session, action, stage, detail) }
    }

    /// Safety rests on the intent alone, so a failure to note what followed stops nothing.
    fn note(&self, stage: Stage, detail: &str) {
        if let Err(error) = self.shared.setup.journal().append(&self.record(stage, detail)) {
            self.tell(Update::Warning(error));
        }
    }

    fn tell(&self, update: Update) {
        let _ = self.shared.updates.send((self.row, update));
    }
}

/// Reads on until the prompt shows up or patience runs out. True if some turn started meanwhile.
async fn await_arrival(tracker: &mut Tracker, following: &mut Following, patience: Duration) -> Result<bool> {
    let (deadline, mut turn_started) = (Instant::now() + patience, false);
    while !tracker.has_arrived() && (following.has_backlog() || Instant::now() < deadline) {
        let Ok(live) = timeout_at(deadline, following.next()).await else { break };
        let live = live?;
        turn_started |= tracker::starts_turn(&live);
        tracker.see(live, &mut |_| {});
    }
    Ok(turn_started)
}
