//! Decides what exactly to send to one session, or why nothing can be.

use super::{
    choice::{AfterPause, Choice, Purpose},
    prompt,
};
use crate::{
    Code, Result,
    session::{Ending, Kind, Prompt, Session, Verdict},
};

/// What is sent to one session, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub delivery: Delivery,
    pub text: String,
    pub rearm_goal: bool,
}

#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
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

/// Whether the user could send the session a message of their own.
pub fn can_message(session: &Session) -> Result<()> {
    check_open(session, &Choice { force: true, ..Choice::default() })?;
    if session.kind == Kind::Subagent { Err(error!(MessageToSubagent)) } else { Ok(()) }
}

pub fn decide(session: &Session, purpose: &Purpose, choice: &Choice) -> Result<Step> {
    match purpose {
        Purpose::Revive => revive(session, choice),
        Purpose::Resume(pause) => resume(session, pause, choice),
        Purpose::Message(text) => {
            can_message(session)?;
            if text.trim().is_empty() {
                return Err(error!(BlankPrompt));
            }
            Ok(Step { delivery: Delivery::Message, text: text.clone(), rearm_goal: false })
        }
    }
}

fn revive(session: &Session, choice: &Choice) -> Result<Step> {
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
    let text = prompt::after_cut_off(session, choice);
    if session.kind == Kind::Subagent {
        return match &session.parent {
            Some(parent) if work.continuable => {
                Ok(Step { delivery: Delivery::Through(parent.clone()), text, rearm_goal: false })
            }
            _ => Err(error!(OneShotSubagent)),
        };
    }
    let was_stopped = session.was_stopped_on_purpose();
    let rearm_goal = work.disarmed_goal.is_some() && !was_stopped;
    if rearm_goal && work.waiting.is_empty() && verdict == Verdict::Completed && !needs_telling(session) {
        return Ok(Step { delivery: Delivery::Rearm, text: String::new(), rearm_goal });
    }
    let is_turn_over =
        was_stopped || matches!(session.ending, Ending::None | Ending::Completed | Ending::Blocked);
    let (delivery, text) = beside_waiting(session, text, is_turn_over);
    Ok(Step { delivery, text, rearm_goal })
}

/// However the paused turn ended, it goes on.
fn resume(session: &Session, pause: &AfterPause, choice: &Choice) -> Result<Step> {
    check_open(session, choice)?;
    let (delivery, text) = beside_waiting(session, prompt::after_pause(session, pause, choice), false);
    Ok(Step { delivery, text, rearm_goal: pause.had_goal || session.work.disarmed_goal.is_some() })
}

/// How a resume prompt joins the prompts that wait in the inbox. They may be all that is left to do.
fn beside_waiting(session: &Session, resume_prompt: String, is_turn_over: bool) -> (Delivery, String) {
    let waiting = &session.work.waiting;
    let Some(last) = waiting.last() else { return (Delivery::Queue, resume_prompt) };
    if !is_turn_over && !waiting.iter().any(Prompt::is_resume_prompt) {
        (Delivery::Steer, resume_prompt)
    } else if last.has_attachments {
        (Delivery::Steer, prompt::nudge(session))
    } else {
        (Delivery::Requeue(last.clone()), last.text.clone())
    }
}

/// Whether a completed session lost something that will not come back by itself.
pub fn needs_telling(session: &Session) -> bool {
    let work = &session.work;
    !work.lost_jobs.is_empty()
        || !work.survivors.is_empty()
        || work.lost_children.iter().any(|child| !child.continuable)
}
