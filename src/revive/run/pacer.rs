//! Decides when the next session of a batch may start, and when the batch must stop.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use crate::revive::{Outcome, Wait, progress::explain};
use crate::{Code, Error, session::Ending};

/// The host restores on one thread, so more at once would only delay the first answers.
const MOST_RESTORING: usize = 8;
const LIKE_FAILURES: usize = 3;
const FIRST_SPACING: Duration = Duration::from_secs(2);
const LONGEST_SPACING: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq)]
pub enum Clearance {
    Go,
    /// `None` is the ordinary wait for a restore to finish.
    Wait(Option<Wait>),
    Closed(Error),
}

/// What the machine looks like now.
#[derive(Clone, Copy, Debug, Default)]
pub struct Load {
    pub restoring: usize,
    pub short_of_memory: bool,
    pub at_max_running: bool,
}

/// What makes two failures alike.
#[derive(Debug, PartialEq)]
enum Setback {
    /// The turn failed, with this code of DSH's.
    Turn(String),
    Ours(Code),
}

#[derive(Debug, Default)]
struct Provider {
    /// Its model has answered, and nothing has failed since.
    proven: bool,
    unanswered: usize,
    closed: Option<Error>,
}

#[derive(Debug, Default)]
pub struct Pacer {
    /// Someone will try again, so one passing error is enough to spare the provider's other sessions.
    will_retry: bool,
    providers: HashMap<String, Provider>,
    /// The latest setback, and how many like it have come in a row.
    streak: Option<(Setback, usize)>,
    halted: Option<Error>,
    spacing: Duration,
    not_before: Option<Instant>,
}

impl Pacer {
    pub fn new(will_retry: bool) -> Self {
        Self { will_retry, ..Self::default() }
    }

    pub fn clearance(&self, provider: &str, load: Load, now: Instant) -> Clearance {
        let provider = self.providers.get(provider);
        if let Some(why) = &self.halted {
            Clearance::Closed(why.clone())
        } else if let Some(provider) = provider
            && let Some(why) = &provider.closed
        {
            Clearance::Closed(why.clone())
        } else if self.is_too_soon(now) {
            Clearance::Wait(Some(Wait::RateLimit))
        } else if let Some(provider) = provider
            && !provider.proven
            && provider.unanswered > 0
        {
            Clearance::Wait(Some(Wait::FirstAnswer))
        } else if load.at_max_running {
            Clearance::Wait(Some(Wait::Slot))
        } else if load.short_of_memory {
            Clearance::Wait(Some(Wait::Memory))
        } else if load.restoring >= MOST_RESTORING {
            Clearance::Wait(None)
        } else {
            Clearance::Go
        }
    }

    fn is_too_soon(&self, now: Instant) -> bool {
        self.not_before.is_some_and(|at| now < at)
    }

    pub fn started(&mut self, provider: &str, now: Instant) {
        self.provider(provider).unanswered += 1;
        self.not_before = Some(now + self.spacing);
    }

    pub fn answered(&mut self, provider: &str) {
        let provider = self.provider(provider);
        provider.unanswered = provider.unanswered.saturating_sub(1);
        provider.proven = true;
        self.streak = None;
        self.spacing = self.spacing * 3 / 4;
        if self.spacing < FIRST_SPACING / 4 {
            self.spacing = Duration::ZERO;
        }
    }

    pub fn rate_limited(&mut self, now: Instant) {
        // Many sessions report the same moment of pressure, which counts once.
        if !self.is_too_soon(now) {
            self.spacing = (self.spacing * 2).clamp(FIRST_SPACING, LONGEST_SPACING);
        }
        self.not_before = Some(now + self.spacing);
    }

    /// A session is over, or lost with `None`. Gives the reason if that stops others from starting.
    pub fn finished(&mut self, name: &str, answered: bool, outcome: Option<&Outcome>) -> Option<Error> {
        let will_retry = self.will_retry;
        let provider = self.provider(name);
        if !answered {
            provider.unanswered = provider.unanswered.saturating_sub(1);
        }
        let (kind, why) = match outcome? {
            Outcome::Ended(Ending::Failed(failure))
                if failure.is_account() || (will_retry && failure.is_passing()) =>
            {
                let why = error!(ProviderClosed, provider = name, why = explain(failure));
                let was_open = provider.closed.is_none();
                provider.closed = Some(why.clone());
                return if was_open { Some(why) } else { None };
            }
            Outcome::Ended(Ending::Failed(failure)) => {
                (Setback::Turn(failure.code.clone()), explain(failure))
            }
            Outcome::Ended(Ending::Blocked) => (Setback::Ours(Code::TurnBlocked), error!(TurnBlocked)),
            Outcome::Failed(error) => (Setback::Ours(error.code), error.clone()),
            _ => return None,
        };
        // One at a time again, so that a third like failure costs three turns and not thirty.
        provider.proven = false;
        let length = match &self.streak {
            Some((last, length)) if *last == kind => length + 1,
            _ => 1,
        };
        self.streak = Some((kind, length));
        if length < LIKE_FAILURES || self.halted.is_some() {
            return None;
        }
        self.halted = Some(error!(LikeFailures, why = why));
        self.halted.clone()
    }

    pub fn halt(&mut self, why: Error) {
        self.halted.get_or_insert(why);
    }

    fn provider(&mut self, name: &str) -> &mut Provider {
        self.providers.entry(name.to_owned()).or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::Failure;

    fn failed(code: &str) -> Outcome {
        Outcome::Ended(Ending::Failed(Failure { code: code.into(), ..Failure::default() }))
    }

    #[test]
    fn each_provider_waits_for_its_own_first_answer() {
        let mut pacer = Pacer::default();
        let now = Instant::now();
        pacer.started("a", now);
        assert_eq!(pacer.clearance("a", Load::default(), now), Clearance::Wait(Some(Wait::FirstAnswer)));
        assert_eq!(pacer.clearance("b", Load::default(), now), Clearance::Go);
        pacer.answered("a");
        pacer.started("a", now);
        assert_eq!(pacer.clearance("a", Load::default(), now), Clearance::Go);
    }

    #[test]
    fn an_empty_balance_closes_only_its_provider() {
        let mut pacer = Pacer::default();
        let now = Instant::now();
        pacer.started("a", now);
        assert!(pacer.finished("a", false, Some(&failed("QUOTA"))).is_some());
        assert!(matches!(pacer.clearance("a", Load::default(), now), Clearance::Closed(_)));
        assert_eq!(pacer.clearance("b", Load::default(), now), Clearance::Go);
    }

    #[test]
    fn only_like_failures_in_a_row_halt() {
        let mut pacer = Pacer::default();
        let halts = ["SERVER", "SERVER", "TIMEOUT", "SERVER", "SERVER", "SERVER"]
            .map(|code| pacer.finished("a", false, Some(&failed(code))).is_some());
        assert_eq!(halts, [false, false, false, false, false, true]);
    }

    #[test]
    fn a_rate_limit_spaces_out_every_provider_until_answers_come() {
        let mut pacer = Pacer::default();
        let now = Instant::now();
        pacer.rate_limited(now);
        assert_eq!(pacer.clearance("b", Load::default(), now), Clearance::Wait(Some(Wait::RateLimit)));
        let later = now + FIRST_SPACING;
        assert_eq!(pacer.clearance("b", Load::default(), later), Clearance::Go);
        pacer.started("b", later);
        assert_eq!(pacer.clearance("c", Load::default(), later), Clearance::Wait(Some(Wait::RateLimit)));
        for _ in 0..10 {
            pacer.answered("b");
        }
        pacer.started("b", later);
        assert_eq!(pacer.clearance("c", Load::default(), later), Clearance::Go);
    }
}
