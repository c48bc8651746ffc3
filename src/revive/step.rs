//! Decides what exactly to send to one session, or why nothing can be.

use super::{Choice, prompt};
use crate::{
    Code, Result,
    session::{Ending, Kind, Prompt, Session, Verdict},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub delivery: Delivery,
    pub text: String,
    pub rearm_goal: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Delivery {
    /// A resume prompt in a turn of its own.
    Queue,
    /// A resume prompt ahead of the waiting ones, so the cut-off work comes before them.
    Steer,
    /// Only a new prompt wakes DSH's inbox. To add none, the last one is taken out and sent again.
    Requeue(Prompt),
    /// No prompt: the goal's next round is the work.
    Rearm,
    /// To a sub-agent, through the parent with this id.
    Through(String),
    /// The user's own words, to a session in any state.
    Message,
}

impl Delivery {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Queue => "prompt",
            Self::Steer => "prompt-then-waiting",
            Self::Requeue(_) => "run-waiting",
            Self::Rearm => "rearm-goal",
            Self::Through(_) => "through-parent",
            Self::Message => "message",
        }
    }
}

/// What stops any prompt, the user's own included.
pub fn check_open(session: &Session, choice: &Choice) -> Result<()> {
    if !session.source.is_served_by_host() {
        return Err(error!(NotDshSession, id = session.short_id()));
    }
    if let Some(obstacle) = session.certain_obstacle() {
        return Err(obstacle);
    }
    if choice.force {
        return Ok(());
    }
    if let Some(survivor) = session.surviving_call()
        && !choice.stop_survivors
    {
        return Err(error!(Survivor, survivor = survivor));
    }
    match session.likely_obstacle() {
        // Another model may have room.
        Some(full) if full.is(Code::ContextFull) && choice.model.is_some() => Ok(()),
        Some(obstacle) => Err(obstacle),
        None => Ok(()),
    }
}

pub fn decide(session: &Session, choice: &Choice) -> Result<Step> {
    let verdict = session.verdict();
    match verdict {
        Verdict::Running => return Err(error!(Running)),
        Verdict::Paused => return Err(error!(Paused, id = session.short_id())),
        _ => check_open(session, choice)?,
    }
    // Whoever repairs a session wants it going again, however its last turn ended.
    let goes_by_name = verdict == Verdict::Other || (verdict == Verdict::Completed && session.just_repaired);
    if !session.is_revivable() && !goes_by_name {
        return Err(error!(NothingToRevive, verdict = session.verdict_word(), id = session.short_id()));
    }
    let work = &session.work;
    let resume = || prompt::resume_prompt(session, choice);
    let rearm_goal = work.disarmed_goal.is_some() && !session.was_stopped_on_purpose();
    if session.kind == Kind::Subagent {
        let parent = session.parent.clone().filter(|_| work.continuable);
        let parent = parent.ok_or_else(|| error!(OneShotSubagent))?;
        return Ok(Step { delivery: Delivery::Through(parent), text: resume(), rearm_goal: false });
    }
    let is_over = matches!(session.ending, Ending::None | Ending::Completed | Ending::Blocked);
    let only_waiting =
        is_over || session.was_stopped_on_purpose() || work.waiting.iter().any(Prompt::is_resume_prompt);
    let (delivery, text) = match work.waiting.last() {
        Some(last) if only_waiting && last.has_attachments => (Delivery::Steer, prompt::nudge(session)),
        Some(last) if only_waiting => (Delivery::Requeue(last.clone()), last.text.clone()),
        Some(_) => (Delivery::Steer, resume()),
        None if verdict == Verdict::Completed && !needs_telling(session) && rearm_goal => {
            (Delivery::Rearm, String::new())
        }
        None => (Delivery::Queue, resume()),
    };
    Ok(Step { delivery, text, rearm_goal })
}

/// Whether a completed session lost something that will not come back by itself.
pub fn needs_telling(session: &Session) -> bool {
    let work = &session.work;
    !work.lost_jobs.is_empty()
        || !work.survivors.is_empty()
        || work.lost_children.iter().any(|child| !child.continuable)
}
