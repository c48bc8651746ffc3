//! Follows a session's turns, to say how its user's work stands.
//!
//! A reminder runs a turn of its own, even as DSH boots. That turn does not finish the work that
//! was cut off before it, so its end does not replace the earlier one.

use serde::{Deserialize, Serialize};

use crate::session::{Activity, Ending, Millis, Session};

/// Who gave a turn its work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Origin {
    #[default]
    Unknown,
    Reminder,
    /// The user, a revive or a goal.
    Prompt,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Turn {
    started_at: Option<Millis>,
    origin: Origin,
    ending: Ending,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Turns {
    count: u64,
    is_open: bool,
    latest: Turn,
    /// The turn before the latest, if it left the user's work unfinished.
    unfinished: Option<Turn>,
    last_completed_at: Option<Millis>,
    last_ended_at: Option<Millis>,
    last_answered_at: Option<Millis>,
    stalled_at: Option<Millis>,
    failed: u32,
}

impl Turns {
    /// False if a turn is open already.
    pub fn started(&mut self, at: Millis) -> bool {
        let before = std::mem::replace(&mut self.latest, Turn { started_at: Some(at), ..Turn::default() });
        let is_over = matches!(before.ending, Ending::None | Ending::Completed | Ending::Other(_));
        self.unfinished = if is_over || before.origin == Origin::Reminder { None } else { Some(before) };
        self.count += 1;
        !std::mem::replace(&mut self.is_open, true)
    }

    pub fn reminded(&mut self) {
        if self.latest.origin == Origin::Unknown {
            self.latest.origin = Origin::Reminder;
        }
    }

    pub fn prompted(&mut self) {
        self.latest.origin = Origin::Prompt;
    }

    /// The model gave a whole reply.
    pub fn answered(&mut self, at: Millis) {
        self.last_answered_at = Some(at);
        if !self.hides_work() {
            self.moved();
        }
    }

    /// The work is no longer where it stalled.
    pub fn moved(&mut self) {
        self.stalled_at = None;
        self.failed = 0;
    }

    /// False if no turn is open.
    pub fn ended(&mut self, ending: Ending, at: Millis) -> bool {
        if !ending.is_loss_of_host() {
            self.last_ended_at = Some(at);
        }
        if let Ending::Failed(_) = ending {
            self.failed = self.failed.saturating_add(1);
        }
        match self.hidden_turn() {
            Some(earlier) if outlasts(&earlier.ending, &ending) => self.latest = earlier.clone(),
            _ if ending == Ending::Completed => {
                self.last_completed_at = Some(at);
                self.moved();
                self.latest.ending = ending;
            }
            _ => {
                self.stalled_at.get_or_insert(at);
                self.latest.ending = ending;
            }
        }
        std::mem::replace(&mut self.is_open, false)
    }

    /// Whether the latest turn is a reminder's, in front of work that is still owed.
    pub fn hides_work(&self) -> bool {
        self.hidden_turn().is_some()
    }

    fn hidden_turn(&self) -> Option<&Turn> {
        if self.latest.origin == Origin::Reminder { self.unfinished.as_ref() } else { None }
    }

    /// After a compaction, a full context no longer predicts another failure.
    pub fn compacted(&mut self) {
        if let Ending::Failed(failure) = &mut self.latest.ending {
            failure.is_compacted = true;
        }
    }

    /// A fork does not own the turns that it inherited.
    pub fn disown(&mut self) {
        *self = Self { is_open: self.is_open, ..Self::default() };
    }

    /// Fills in how the session stands. `activity` is what an open turn was doing.
    pub fn describe(&self, activity: Activity, session: Session) -> Session {
        let mut started_at = self.latest.started_at;
        let mut ending = self.latest.ending.clone();
        if self.count == 0 {
            ending = Ending::None;
        } else if self.is_open {
            ending = Ending::Open(activity);
            if let Some(earlier) = self.hidden_turn()
                && !session.is_live()
            {
                started_at = earlier.started_at;
                ending = earlier.ending.clone();
            }
        }
        Session {
            ending,
            turns: self.count,
            turn_started_at: started_at,
            last_completed_at: self.last_completed_at,
            last_ended_at: self.last_ended_at,
            last_answered_at: self.last_answered_at,
            stalled_at: self.stalled_at,
            failed_turns: self.failed,
            ..session
        }
    }
}

/// Whether an earlier ending still stands once a reminder's turn has ended so.
fn outlasts(earlier: &Ending, reminder: &Ending) -> bool {
    if earlier.is_stop_on_purpose() { *reminder != Ending::Completed } else { !reminder.is_stop_on_purpose() }
}
