//! Follows a session's goal. DSH keeps only in memory whether it is armed, so that is worked out here.

use serde::{Deserialize, Serialize};

use super::data::Facts;
use crate::session::{Ending, Goal, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum State {
    /// Its rounds stopped for a reason that is not ours to undo.
    #[default]
    Off,
    Armed,
    /// It was armed when its host died, and the user has not gone on without it.
    Disarmed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GoalFold {
    active: Option<Goal>,
    state: State,
}

impl GoalFold {
    pub fn changed(&mut self, change: Facts<'_>) {
        self.active = None;
        if let Some(goal) = change.goal
            && &*goal.phase == "active"
            && change.rounds_started < goal.max_goal_rounds
        {
            self.active = Some(Goal { objective: text::brief(&goal.objective, 200) });
        }
        // An edit leaves it armed or not, as it was.
        if &*change.operation != "edit" {
            self.state = State::Armed;
        }
    }

    pub fn round_started(&mut self) {
        self.state = State::Armed;
    }

    pub fn turn_ended(&mut self, ending: &Ending) {
        let dsh_disarms = matches!(ending, Ending::Failed(_) | Ending::MaxTokens);
        if ending.is_stop_on_purpose() || (dsh_disarms && self.state == State::Armed) {
            self.state = State::Off;
        }
    }

    /// A new host took the session.
    pub fn restored(&mut self) {
        if self.state == State::Armed {
            self.state = State::Disarmed;
        }
    }

    /// The user wrote to the session, and did not arm the goal first.
    pub fn user_spoke(&mut self) {
        if self.state == State::Disarmed {
            self.state = State::Off;
        }
    }

    /// The goal, if it was the last crash or shutdown that stopped its rounds.
    pub fn disarmed(&self, live: bool) -> Option<Goal> {
        match self.state {
            State::Disarmed => self.active.clone(),
            State::Armed if !live => self.active.clone(),
            State::Armed | State::Off => None,
        }
    }
}
