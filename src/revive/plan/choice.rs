//! What a row of a plan is for, and what the user may change about it.

use crate::{session::Model, state::Config};

/// What the user may change about a revive.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    /// Replaces the resume prompt. The facts are still added.
    pub prompt: Option<String>,
    pub model: Option<Model>,
    pub resend_dropped: bool,
    /// Goes ahead where failure is likely but not certain, or beside a surviving call.
    pub force: bool,
    /// Ends the session's survivors first.
    pub stop_survivors: bool,
}

impl Choice {
    /// As it stands before the user has changed anything.
    pub fn configured(config: &Config) -> Self {
        Self { prompt: config.resume_prompt.clone(), ..Self::default() }
    }
}

/// Why a session is in a plan.
#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    /// To go on with the work that was cut off.
    Revive,
    /// To go on with a turn that a pause stopped.
    Resume(AfterPause),
    /// To be given these words.
    Message(String),
}

/// What a pause's record adds to the session's log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AfterPause {
    /// For the model: whether to run or skip each call that was held or interrupted.
    pub orders: Vec<String>,
    /// The ids of the prompts that were waiting when the pause began.
    pub queued: Vec<String>,
    /// The pause disarmed a goal.
    pub had_goal: bool,
}
