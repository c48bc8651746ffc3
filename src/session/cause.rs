//! The detail behind a verdict, as a person would say it.

use std::fmt;

use super::{Activity, Ending, Session, Stopper, Verdict, text, time};

impl Session {
    pub fn cause(&self) -> Option<String> {
        let cause = match self.verdict() {
            Verdict::Unreadable => self.damage.as_ref()?.to_string(),
            Verdict::Paused => say!("cause.paused"),
            Verdict::Completed => self.loose_ends().into_iter().next()?,
            Verdict::Empty => say!("cause.empty"),
            Verdict::PendingUserMessage => {
                let waiting = count!("cause.waiting", self.work.waiting.len());
                match self.ending.cause() {
                    Some(before) => format!("{waiting}; {before}"),
                    None => waiting,
                }
            }
            Verdict::Aborted if !self.source.logs_who_stopped() => say!("cause.codex-stop"),
            _ if self.surviving_call().is_some() => self.surviving_call()?.to_string(),
            _ => self.ending.cause()?,
        };
        Some(text::line(&cause))
    }

    /// Everything that the session still owes or has lost, a sentence each.
    pub fn unfinished_work(&self) -> Vec<String> {
        let work = &self.work;
        let tools = work.unknown_tools.iter().map(|call| say!("note.unknown-tool", call = call));
        let unapproved = work.unapproved.iter().map(|it| say!("note.unapproved", call = it.call));
        let lists =
            [("note.unseen", &work.unseen), ("note.waiting", &work.waiting), ("note.removed", &work.dropped)];
        let prompts = lists.into_iter().flat_map(|(key, prompts)| {
            prompts.iter().map(move |prompt| say!(key, text = text::brief(&prompt.text, 160)))
        });
        tools.chain(unapproved).chain(prompts).chain(self.loose_ends()).collect()
    }

    pub fn loose_ends(&self) -> Vec<String> {
        let work = &self.work;
        let children = work.lost_children.iter().map(|it| say!("cause.lost-child", name = it.name));
        let jobs = work.lost_jobs.iter().map(|label| say!("cause.lost-job", label = label));
        let goal = work.disarmed_goal.iter().map(|it| say!("cause.goal", goal = it.objective));
        let survivors = work.survivors.iter().map(ToString::to_string);
        children.chain(survivors).chain(jobs).chain(goal).collect()
    }
}

impl Ending {
    pub fn cause(&self) -> Option<String> {
        Some(match self {
            Self::None | Self::Completed => return None,
            Self::Open(activity) | Self::Interrupted(activity) => activity.to_string(),
            Self::Aborted(Stopper::User) => say!("cause.stop-user"),
            Self::Aborted(Stopper::Shutdown) => say!("cause.stop-shutdown"),
            Self::Aborted(Stopper::Parent) => say!("cause.stop-parent"),
            Self::Aborted(Stopper::Hook) => say!("cause.stop-hook"),
            Self::Aborted(Stopper::Unknown) => say!("cause.stop-unknown"),
            Self::Failed(failure) => failure.to_string(),
            Self::MaxTokens => say!("cause.max-tokens"),
            Self::Blocked => say!("cause.blocked"),
            Self::UsageLimit { resets_at: None } => say!("cause.limit"),
            Self::UsageLimit { resets_at: Some(at) } => {
                say!("cause.limit-resets", time = time::local(*at))
            }
            Self::Unfinished => say!("cause.unfinished"),
            Self::Other(kind) => say!("cause.other", kind = kind),
        })
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&match self {
            Self::Answering => say!("cause.answering"),
            Self::Tool(call) => say!("cause.tool", call = call),
            Self::Approval(call) => say!("cause.approval", call = call),
            Self::Question => say!("cause.question"),
            Self::PlanReview => say!("cause.plan-review"),
            Self::Backoff(failure) => say!("cause.backoff", failure = failure),
            Self::Starting => say!("cause.starting"),
        })
    }
}
