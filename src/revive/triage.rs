//! What `watch` revives by itself, and when. Everything here follows from the logs and the journal,
//! so a restart of `watch` forgets nothing.

use std::{borrow::Borrow, cmp::Reverse, collections::HashMap};

use crate::{
    session::{Ending, Failure, FailureKind, Millis, NotReady, Readiness, Session, Survivor, Verdict, time},
    state::{
        Config,
        journal::{History, Stage},
    },
};

/// The crash-loop breaker: revives in a row that the host did not live through.
pub const MOST_STRIKES: usize = 3;
/// How long a bad key or an empty balance keeps a provider's other sessions back.
const ACCOUNT_REST: Millis = 30 * time::MINUTE;
/// The wait after a failure stops growing at 32 times the first.
const MOST_DOUBLINGS: u32 = 5;
/// After this many tries another session takes over, in case the fault is not the provider's.
const TRIES_AS_PROBE: u32 = 5;

/// Why `watch` does not revive a session that the user may expect it to.
#[derive(Clone, Debug, PartialEq)]
pub enum Left {
    KillsHost,
    /// It has not got going within `watch.max_age` of its first failure.
    KeptFailing,
    DroppedPrompt,
    StoppedWithHost,
    /// It is revived once this has ended.
    Survivor(Survivor),
}

#[derive(Debug, Default)]
pub struct Triage<'a> {
    pub due: Vec<&'a Session>,
    pub left: Vec<(&'a Session, Left)>,
    /// When something that is waiting falls due.
    pub next_at: Option<Millis>,
}

/// How a provider has been doing, by the logs of all its sessions.
#[derive(Default)]
struct Provider {
    answered_at: Option<Millis>,
    /// Its latest passing error.
    failed_at: Option<Millis>,
    /// The latest sign of a revive that is under way, and not answered yet.
    trying_at: Option<Millis>,
    /// Its latest refusal of the account.
    refused_at: Option<Millis>,
    /// The tries that have failed after each session's first failure.
    retries: u32,
}

impl Provider {
    fn is_failing(&self) -> bool {
        self.failed_at > self.answered_at
    }
}

struct Judge<'a> {
    sessions: &'a [&'a Session],
    history: &'a History,
    retry_delay: Millis,
    readiness: Readiness,
}

pub fn triage<'a>(
    sessions: &'a [impl Borrow<Session>],
    history: &History,
    config: &Config,
    now: Millis,
) -> Triage<'a> {
    let sessions: Vec<&Session> = sessions.iter().map(Borrow::borrow).collect();
    let max_age = config.watch.max_age.min(config.max_age);
    let readiness = Readiness { now, max_age, verdicts: Vec::new() };
    let rules = Judge { sessions: &sessions, history, retry_delay: config.watch.retry_delay, readiness };
    let providers = rules.providers();

    let mut triage = Triage::default();
    let mut wanted = Vec::new();
    for &session in &sessions {
        if !session.is_revivable() || !is_unattended_work(session, &providers[&provider_of(session)]) {
            continue;
        }
        match (rules.readiness.why_not(session), rules.reason_to_leave(session)) {
            (None, None) => wanted.push(session),
            (None, Some(why)) => triage.left.push((session, why)),
            (Some(NotReady::Survivor(survivor)), _) => triage.left.push((session, Left::Survivor(survivor))),
            (Some(_), _) => {}
        }
    }

    // While a provider fails, one of its sessions tries for them all, and the others get no stray turn.
    wanted.sort_by_key(|it| (it.failed_turns / TRIES_AS_PROBE, Reverse(it.failed_turns), &it.id));
    let mut probed = Vec::new();
    let mut last_chances = Vec::new();
    for session in wanted {
        let name = provider_of(session);
        if providers[&name].is_failing() {
            if probed.contains(&name) {
                continue;
            }
            probed.push(name);
        }
        let due_at = rules.due_at(session, &providers[&name]);
        if due_at > now {
            let earliest = triage.next_at.unwrap_or(due_at);
            triage.next_at = Some(earliest.min(due_at));
        } else if rules.strikes(session) + 1 == MOST_STRIKES {
            last_chances.push(session);
        } else {
            triage.due.push(session);
        }
    }
    triage.due.sort_by_key(|session| Reverse(session.last_active_at));
    // Sessions that died together twice take their last try alone. Then the one that kills the
    // host uses up only its own.
    if triage.due.is_empty()
        && !rules.is_any_on_trial()
        && let Some(first) = last_chances.into_iter().min_by_key(|session| &session.id)
    {
        triage.due.push(first);
    }
    triage
}

fn provider_of(session: &Session) -> Option<&str> {
    let model = session.model.as_ref()?;
    Some(&model.provider)
}

/// A headless or SDK session has no preset, and a caller of its own that may run it again.
fn is_unattended_work(session: &Session, provider: &Provider) -> bool {
    if session.preset.is_none() {
        return false;
    }
    match &session.ending {
        // An answer since then shows that the user has signed in again.
        Ending::Failed(failure) if failure.kind() == FailureKind::SignedOut => {
            provider.answered_at > session.last_ended_at
        }
        Ending::Failed(failure) => failure.is_passing(),
        ending => *ending != Ending::MaxTokens,
    }
}

impl<'a> Judge<'a> {
    /// A time ahead of the clock was written before the clock was set back, and measures nothing.
    fn past(&self, at: Option<Millis>) -> Option<Millis> {
        let at = at?;
        if at <= self.readiness.now + time::MINUTE { Some(at) } else { None }
    }

    fn has_stalled_too_long(&self, session: &Session) -> bool {
        let Some(stalled_at) = session.stalled_at else { return false };
        self.readiness.now.saturating_sub(stalled_at) > self.readiness.max_age
    }

    fn providers(&self) -> HashMap<Option<&'a str>, Provider> {
        let mut providers = HashMap::<_, Provider>::new();
        for &session in self.sessions {
            let provider = providers.entry(provider_of(session)).or_default();
            provider.answered_at = provider.answered_at.max(self.past(session.last_answered_at));
            let ended_at = self.past(session.last_ended_at);
            let is_passing = session.failure().is_some_and(Failure::is_passing);
            let is_trying = session.verdict() == Verdict::Running && session.stalled_at.is_some();
            if session.failure().is_some_and(Failure::is_account) {
                provider.refused_at = provider.refused_at.max(ended_at);
            }
            if is_passing || (is_trying && session.failed_turns > 0) {
                provider.failed_at = provider.failed_at.max(ended_at);
                if !self.has_stalled_too_long(session) {
                    provider.retries += session.failed_turns.saturating_sub(1);
                }
            }
            if is_trying {
                provider.trying_at = provider.trying_at.max(self.past(session.last_active_at));
            }
        }
        providers
    }

    fn reason_to_leave(&self, session: &Session) -> Option<Left> {
        if self.history.was_stopped_with_host(session) {
            Some(Left::StoppedWithHost)
        } else if session.work.dropped_by_user().next().is_some() {
            Some(Left::DroppedPrompt)
        } else if self.strikes(session) >= MOST_STRIKES {
            Some(Left::KillsHost)
        } else if self.has_stalled_too_long(session) {
            Some(Left::KeptFailing)
        } else {
            None
        }
    }

    /// How often in a row the host has died after a revive of the session, or of a sub-agent of its.
    fn strikes(&self, session: &Session) -> usize {
        let mut most = self.own_strikes(session);
        for lost in &session.work.lost_children {
            if let Some(child) = self.sessions.iter().find(|it| it.id == lost.id) {
                most = most.max(self.own_strikes(child));
            }
        }
        most
    }

    fn own_strikes(&self, session: &Session) -> usize {
        let revives = self.history.revives_since_last_end(session);
        revives.filter(|record| matches!(record.stage, Stage::Sent | Stage::Lost)).count()
    }

    /// Whether a session that has a strike is running.
    fn is_any_on_trial(&self) -> bool {
        self.sessions.iter().any(|session| session.verdict() == Verdict::Running && self.strikes(session) > 0)
    }

    /// The end of a wait that doubles with each retry.
    fn after(&self, failed_at: Option<Millis>, retries: u32) -> Millis {
        let Some(failed_at) = self.past(failed_at) else { return 0 };
        let wait = self.retry_delay.saturating_mul(1 << retries.min(MOST_DOUBLINGS));
        failed_at.saturating_add(wait)
    }

    fn due_at(&self, session: &Session, provider: &Provider) -> Millis {
        let mut due_at = 0;
        if session.failure().is_some() {
            due_at = self.after(session.last_ended_at, session.failed_turns.saturating_sub(1));
        }
        let mut refusals = 0;
        let mut last_refused_at = None;
        for record in self.history.revives_since_last_end(session) {
            if record.stage == Stage::Failed {
                refusals += 1;
                last_refused_at = Some(record.at);
            }
        }
        if refusals > 0 {
            due_at = due_at.max(self.after(last_refused_at, refusals - 1));
        }
        if provider.is_failing() {
            due_at = due_at.max(self.after(provider.failed_at.max(provider.trying_at), provider.retries));
        }
        // Without this rest, each round would spend one more session's turn on the same dead key.
        if let Some(refused_at) = provider.refused_at
            && provider.refused_at > provider.answered_at
            && self.past(session.last_active_at) < provider.refused_at
        {
            due_at = due_at.max(refused_at.saturating_add(ACCOUNT_REST));
        }
        due_at
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        session::{Activity, Model},
        state::journal::{Action, Record},
    };

    const NOW: Millis = 1_800_000_000_000;
    const DELAY: Millis = 30 * time::SECOND;

    fn killed(id: &str) -> Session {
        Session {
            id: id.to_owned(),
            preset: Some("standard".into()),
            cwd: Some("/".into()),
            model: Some(Model { provider: "a".into(), model: "m".into() }),
            ending: Ending::Open(Activity::Answering),
            last_active_at: Some(NOW - time::HOUR),
            ..Session::default()
        }
    }

    fn failed(id: &str, code: &str, times: u32, at: Millis) -> Session {
        Session {
            ending: Ending::Failed(Failure { code: code.into(), ..Failure::default() }),
            failed_turns: times,
            stalled_at: Some(NOW - time::HOUR),
            last_active_at: Some(at),
            last_ended_at: Some(at),
            ..killed(id)
        }
    }

    fn revived(session: &Session, stage: Stage, times: usize, at: Millis) -> History {
        History::from_iter(vec![Record { at, ..Record::about(session, Action::Revive, stage, "") }; times])
    }

    /// The ids that are due, the reasons for those left, and the wait for the next.
    fn judge(sessions: &[Session], history: &History) -> (Vec<String>, Vec<Left>, Option<Millis>) {
        let found = triage(sessions, history, &Config::default(), NOW);
        let due = found.due.iter().map(|it| it.id.clone()).collect();
        (due, found.left.into_iter().map(|it| it.1).collect(), found.next_at.map(|at| at - NOW))
    }

    #[test]
    fn a_passing_error_backs_off_and_never_trips_the_breaker() {
        for (code, times, wait) in
            [("RATE_LIMIT", 1, DELAY), ("STREAM_CLOSED", 4, 8 * DELAY), ("SERVER", 40, 32 * DELAY)]
        {
            let history = revived(&failed("s", code, 1, NOW - time::HOUR), Stage::Sent, 40, NOW);
            assert_eq!(judge(&[failed("s", code, times, NOW)], &history), (vec![], vec![], Some(wait)));
        }
    }

    #[test]
    fn one_session_tries_for_its_provider_until_any_is_answered() {
        let ago = NOW - 20 * time::MINUTE;
        let elsewhere = Session { model: None, ..killed("elsewhere") };
        let mut sessions = vec![
            failed("once", "SERVER", 1, ago),
            failed("probe", "SERVER", 3, ago),
            killed("killed"),
            elsewhere,
        ];
        assert_eq!(judge(&sessions, &History::default()).0, ["probe", "elsewhere"]);
        sessions[1].failed_turns = TRIES_AS_PROBE;
        assert_eq!(judge(&sessions, &History::default()).0, ["once", "elsewhere"]);
        sessions[2].last_answered_at = Some(ago + 1);
        assert_eq!(judge(&sessions, &History::default()).0.len(), 4);
    }

    #[test]
    fn age_counts_from_the_first_failure() {
        let old =
            Session { stalled_at: Some(NOW - 2 * time::DAY), ..failed("s", "SERVER", 9, NOW - time::HOUR) };
        assert_eq!(judge(&[old], &History::default()), (vec![], vec![Left::KeptFailing], None));
    }

    #[test]
    fn a_clock_that_is_set_back_neither_lifts_the_breaker_nor_stalls_a_retry() {
        let ahead = NOW + 8 * time::HOUR;
        let poison = Session { last_ended_at: Some(ahead), last_completed_at: Some(ahead), ..killed("s") };
        let history = revived(&poison, Stage::Sent, MOST_STRIKES, NOW);
        assert_eq!(judge(&[poison], &history).1, [Left::KillsHost]);
        assert_eq!(judge(&[failed("s", "SERVER", 1, ahead)], &History::default()).0, ["s"]);
    }

    #[test]
    fn a_refusal_by_the_host_backs_off_and_is_tried_again() {
        let history = revived(&killed("s"), Stage::Failed, 4, NOW);
        assert_eq!(judge(&[killed("s")], &history), (vec![], vec![], Some(8 * DELAY)));
    }

    #[test]
    fn a_refused_account_rests_its_provider_and_a_new_sign_in_ends_that() {
        let mut sessions =
            [failed("expired", "ACCOUNT_SIGN_IN_REQUIRED", 1, NOW - time::MINUTE), killed("other")];
        assert_eq!(
            judge(&sessions, &History::default()),
            (vec![], vec![], Some(ACCOUNT_REST - time::MINUTE))
        );
        sessions[1].last_answered_at = Some(NOW);
        assert_eq!(judge(&sessions, &History::default()).0, ["expired", "other"]);
    }
}
