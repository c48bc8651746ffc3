//! The one planner. Every face says what it wants as a [`Request`], and gets the plan from here.

use std::{
    borrow::Borrow,
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use super::{AfterPause, Choice, Forecast, Item, Plan, choice::Purpose, step};
use crate::{
    Code, Result,
    home::Home,
    host::Found,
    session::{self, Kind, NotReady, Readiness, Session, Source, Verdict},
};

/// What a face or a job wants done.
pub enum Request<'a> {
    /// Every session that is ready, but for those with these ids and their sub-agents.
    Ready { readiness: Readiness, except: Vec<&'a str> },
    /// Sessions that the user has named or picked.
    Named(Vec<&'a Session>),
    /// Sessions that `watch` finds due. One that is bound to fail stays, so that the journal hears why.
    Due(Vec<&'a Session>),
    /// A session whose turn a pause has stopped.
    Resume(&'a Session, AfterPause),
    /// Someone's own words, or a brief. A running session takes them as its next turn.
    Message(&'a Session, String),
}

/// Makes plans from one scan of a home.
pub struct Planner<'a> {
    home: &'a Home,
    pub sessions: Vec<Session>,
}

impl<'a> Planner<'a> {
    pub async fn new(home: &'a Home) -> Self {
        Self { home, sessions: home.sessions().await }
    }

    /// The DSH sessions that these typed ids name.
    pub fn find(&self, typed: &[impl AsRef<str>]) -> Result<Vec<&Session>> {
        typed.iter().map(|id| self.find_one(id.as_ref())).collect()
    }

    pub fn find_one(&self, typed: &str) -> Result<&Session> {
        let found = session::find(&self.sessions, typed);
        // The command is about to end, so a scan here stalls nothing.
        if found.as_ref().is_err_and(|why| why.is(Code::NoSuchSession))
            && let Ok(in_codex) = session::find(&self.home.scan(&[Source::Codex]).sessions, typed)
        {
            return Err(error!(NotDshSession, id = in_codex.short_id()));
        }
        found
    }

    /// The plan, checked against the host if one is up. It changes nothing.
    pub async fn plan(&self, request: Request<'_>, choice: &Choice) -> Result<Plan> {
        let is_bulk = matches!(request, Request::Ready { .. });
        let is_message = matches!(request, Request::Message(..));
        let mut plan = Plan::draft(request, &self.sessions, choice);
        if plan.sendable().next().is_some() {
            let client = self.home.peek_host().await.ok().and_then(Found::client);
            plan.take_forecast(Forecast::gather(self.home, client.as_ref(), &plan.doubtful()).await);
        }
        // A mistyped model is the caller's error, and must not pass for "nothing to do".
        if !is_message && let (Some(catalog), Some(model)) = (&plan.forecast.catalog, &choice.model) {
            catalog.check_model(model)?;
        }
        if is_bulk {
            plan.leave_out_failures();
        }
        Ok(plan)
    }
}

impl Plan {
    /// The planner's first half, from the logs alone. The dashboard shows it while it asks the host.
    pub fn draft<S: Borrow<Session>>(request: Request<'_>, all: &[S], choice: &Choice) -> Self {
        match request {
            Request::Ready { readiness, except } => ready(all, &readiness, &except, choice),
            Request::Named(chosen) | Request::Due(chosen) => {
                with_subagents(&chosen, &Purpose::Revive, all, choice)
            }
            Request::Resume(session, pause) => {
                with_subagents(&[session], &Purpose::Resume(pause), all, choice)
            }
            Request::Message(session, text) => {
                // The user's own words go through wherever they can.
                let choice = Choice { model: choice.model.clone(), force: true, ..Choice::default() };
                Self {
                    items: vec![Item::new(session, Purpose::Message(text), choice, None)],
                    ..Self::default()
                }
            }
        }
    }

    /// In bulk, a row that is bound to fail is not ready, and so is no failure of the batch.
    /// A missing key is the host's fault and not the session's, so those rows stay, and fail.
    fn leave_out_failures(&mut self) {
        for item in std::mem::take(&mut self.items) {
            match item.step {
                Err(why) if !why.is(Code::ProviderUnavailable) => {
                    self.left_out.push((item.session, NotReady::Obstacle(why)));
                }
                _ => self.items.push(item),
            }
        }
    }
}

/// Every ready session, newest first.
fn ready<S: Borrow<Session>>(all: &[S], readiness: &Readiness, except: &[&str], choice: &Choice) -> Plan {
    let mut revivable: Vec<&Session> =
        all.iter().map(Borrow::borrow).filter(|it| it.is_revivable()).collect();
    // Old formats go last: a DSH that cannot migrate them would halt the batch on their account.
    revivable.sort_by_key(|it| (it.format.needs_migration(), Reverse(it.last_active_at), &it.id));
    let mut taken = Vec::new();
    let mut left_out = Vec::new();
    for session in revivable {
        match readiness.why_not(session) {
            None => taken.push(session),
            Some(NotReady::Obstacle(_)) if step::check_open(session, choice).is_ok() => taken.push(session),
            // Going on beside a survivor is for a session that is named.
            Some(NotReady::Survivor(_)) if choice.stop_survivors => taken.push(session),
            Some(NotReady::NotWanted | NotReady::Subagent) => {}
            Some(why_not) => left_out.push((session.clone(), why_not)),
        }
    }
    taken.retain(|session| !except.contains(&&*session.id));
    let mut plan = with_subagents(&taken, &Purpose::Revive, all, choice);
    plan.items.retain(|item| !except.contains(&&*item.session.id));
    Plan { left_out, ..plan }
}

/// A row for each chosen session, followed by rows for the sub-agents that it lost.
fn with_subagents<S: Borrow<Session>>(
    chosen: &[&Session],
    purpose: &Purpose,
    all: &[S],
    choice: &Choice,
) -> Plan {
    let by_id: HashMap<&str, &Session> = all.iter().map(|it| (&*it.borrow().id, it.borrow())).collect();
    let chosen_ids: HashSet<&str> = chosen.iter().map(|session| &*session.id).collect();
    let is_resume = matches!(purpose, Purpose::Resume(_));
    // Parents first, so that the order in which sessions were named changes nothing.
    let mut chosen = chosen.to_vec();
    chosen.sort_by_key(|session| session.kind == Kind::Subagent);

    let mut planned = HashSet::new();
    let mut items = Vec::new();
    for session in chosen {
        if !planned.insert(&*session.id) {
            continue;
        }
        let parent = match &session.parent {
            Some(id) if session.kind == Kind::Subagent => by_id.get(&**id).copied(),
            _ => None,
        };
        let item = Item::new(session, purpose.clone(), choice.clone(), parent);
        // Whoever stopped a session did not mean its sub-agents to start again either.
        let was_stopped = session.was_stopped_on_purpose() && !is_resume;
        let brings_children = item.step.is_ok() && session.kind != Kind::Subagent && !was_stopped;
        let mut children = Vec::new();
        for lost in &session.work.lost_children {
            let Some(&child) = by_id.get(&*lost.id) else { continue };
            let is_wanted = brings_children || chosen_ids.contains(&*lost.id);
            if lost.continuable && is_wanted && planned.insert(&*child.id) {
                let choice = Choice {
                    model: None,
                    resend_dropped: choice.resend_dropped || is_resume,
                    ..choice.clone()
                };
                children.push(Item::new(child, Purpose::Revive, choice, Some(session)));
            }
        }
        // A sub-agent that finishes wakes its parent, so a parent that only waited needs no prompt.
        let only_waits = session.verdict() == Verdict::Completed
            && !step::needs_telling(session)
            && session.work.disarmed_goal.is_none();
        if children.is_empty() || !only_waits {
            items.push(item);
        }
        items.extend(children);
    }
    Plan { items, ..Plan::default() }
}
