//! What `watch` revives by itself, and when. Everything here follows from the logs and the journal,
//! so a restart of `watch` forgets nothing.

use std::{borrow::Borrow, collections::HashMap};

use crate::{
    session::{Ending, Failure, Millis, Readiness, Session, Verdict, time},
    state::{Config, journal::History},
};

/// The crash-loop breaker: revives in a row with no completed turn.
pub const MOST_TRIES: usize = 3;
/// How long a bad key or an empty balance keeps a provider's other sessions back.
const ACCOUNT_REST: Millis = 30 * time::MINUTE;

#[derive(Debug, Default)]
pub struct Triage<'a> {
    pub due: Vec<&'a Session>,
    pub given_up: Vec<&'a Session>,
    /// When something that is waiting falls due.
    pub next_at: Option<Millis>,
}

pub fn triage<'a>(
    sessions: &'a [impl Borrow<Session>],
    history: &History,
    config: &Config,
    now: Millis,
) -> Triage<'a> {
    let sessions: Vec<&Session> = sessions.iter().map(Borrow::borrow).collect();
    let readiness =
        Readiness { now, max_age: config.watch.max_age.min(config.max_age), verdicts: Vec::new() };
    let tries = |session: &Session| {
        let children = session
            .work
            .lost_children
            .iter()
            .filter_map(|child| sessions.iter().copied().find(|it| it.id == child.id));
        children.chain([session]).map(|it| history.fruitless_revives(it).count()).max().unwrap_or(0)
    };
    let mut triage = Triage::default();
    let (mut last_chances, refusals) = (Vec::new(), refusals(&sessions));
    for session in sessions.iter().copied().filter(|it| readiness.takes(it) && is_unattended_work(it)) {
        let tries = tries(session);
        // Without this rest, each round would spend one more session's turn on the same dead key.
        let refused_at = refusals
            .get(&provider(session))
            .copied()
            .flatten()
            .filter(|at| session.last_active_at < Some(*at));
        let due_at = retry_at(session, history, tries, config)
            .max(refused_at.map_or(0, |at| at.saturating_add(ACCOUNT_REST)));
        if tries >= MOST_TRIES {
            triage.given_up.push(session);
        } else if due_at > now {
            triage.next_at = Some(triage.next_at.map_or(due_at, |at| at.min(due_at)));
        } else if tries + 1 == MOST_TRIES && session.failure().is_none() {
            last_chances.push(session);
        } else {
            triage.due.push(session);
        }
    }
    triage.due.sort_by_key(|session| std::cmp::Reverse(session.last_active_at));
    // Sessions that died together twice take their last try alone. Then the one that kills the
    // host uses up only its own.
    let revived_and_running = |it: &Session| it.verdict() == Verdict::Running && tries(it) > 0;
    if triage.due.is_empty() && !sessions.iter().copied().any(revived_and_running) {
        triage.due.extend(last_chances.into_iter().min_by_key(|session| &session.id));
    }
    triage
}

/// A headless or SDK session has no preset, and a caller of its own that may run it again.
fn is_unattended_work(session: &Session) -> bool {
    session.preset.is_some()
        && match &session.ending {
            Ending::Failed(failure) => failure.is_passing(),
            ending => *ending != Ending::MaxTokens,
        }
}

fn retry_at(session: &Session, history: &History, tries: usize, config: &Config) -> Millis {
    let back_off = config.watch.retry_delay.saturating_mul(1 << tries.min(MOST_TRIES));
    let last_try = history.fruitless_revives(session).next_back();
    let refused_at = last_try.filter(|it| it.stage == crate::state::journal::Stage::Failed).map(|it| it.at);
    let failed_at = session.last_active_at.filter(|_| session.failure().is_some());
    refused_at.max(failed_at).map_or(0, |at| at.saturating_add(back_off))
}

fn provider(session: &Session) -> Option<&str> {
    session.model.as_ref().map(|model| &*model.provider)
}

/// When each provider last refused the account, unless a turn has completed on it since.
fn refusals<'a>(sessions: &[&'a Session]) -> HashMap<Option<&'a str>, Option<Millis>> {
    let mut refusals = HashMap::new();
    for session in sessions.iter().filter(|it| it.failure().is_some_and(Failure::is_account)) {
        let latest = refusals.entry(provider(session)).or_default();
        *latest = session.last_active_at.max(*latest);
    }
    refusals
        .retain(|name, at| !sessions.iter().any(|it| it.last_completed_at > *at && provider(it) == *name));
    refusals
}
