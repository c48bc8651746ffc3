//! Replays a session's inbox, and follows each person's prompt until the model has seen it.

use serde::{Deserialize, Serialize};

use super::data::{Message, Splice};
use crate::session::{Prompt, Work};

/// Prompts that were removed are remembered only this far back.
const MOST_DROPPED: usize = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inbox {
    /// `None` keeps the place of a plugin's notice or of an inherited prompt.
    next_turn: Vec<Option<Prompt>>,
    next_step: Vec<Option<Prompt>>,
    /// Taken by the current turn, and not logged as messages yet.
    taken: Vec<Prompt>,
    /// Taken by earlier turns that ended before logging them.
    unseen: Vec<Prompt>,
    /// Removed since the model was last asked in this turn.
    dropped: Vec<Prompt>,
    /// Removed before this turn began, with no prompt delivered since.
    dropped_earlier: Vec<Prompt>,
    undelivered: Vec<(u64, Prompt)>,
    last_request: Option<String>,
}

impl Inbox {
    /// False if the splice reaches past the end of its list, which DSH refuses.
    pub fn splice(&mut self, splice: &Splice<'_>, seq: u64) -> bool {
        let list = if splice.steers() { &mut self.next_step } else { &mut self.next_turn };
        let end = splice.start.saturating_add(splice.removed_count);
        let fits = end <= list.len();
        let range = splice.start.min(list.len())..end.min(list.len());
        let read = |message: &Message<'_>| message.is_from_user().then(|| message.prompt(splice.steers()));
        let inserted: Vec<_> = splice.inserted.iter().map(read).collect();
        let removed: Vec<_> = list.splice(range, inserted.clone()).flatten().collect();
        for prompt in inserted.into_iter().flatten() {
            // An edit inserts a prompt again under its old request, and so does a move between the lists.
            let is_same = |other: &Prompt| other.id == prompt.id;
            let is_new = !self.dropped.iter().chain(&removed).any(is_same);
            self.forget_drop(&prompt);
            if is_new {
                self.last_request = prompt.request_id;
            }
        }
        if !splice.cancels() {
            // A resume prompt quotes whatever went unseen before it.
            if removed.iter().any(Prompt::is_resume_prompt) {
                self.unseen.clear();
            }
            self.taken.extend(removed);
        } else if splice.inserted.is_empty() {
            for prompt in removed {
                self.drop_prompt(prompt, seq);
            }
        }
        fits
    }

    fn drop_prompt(&mut self, prompt: Prompt, seq: u64) {
        if !prompt.is_resume_prompt() {
            if self.undelivered.len() == MOST_DROPPED {
                self.undelivered.remove(0);
            }
            self.undelivered.push((seq, prompt.clone()));
        }
        if self.dropped.len() + self.dropped_earlier.len() < MOST_DROPPED {
            self.dropped.push(prompt);
        }
    }

    /// A prompt that is back in the inbox, moved or sent again, was not lost.
    fn forget_drop(&mut self, back: &Prompt) {
        let differs = |other: &Prompt| other.id != back.id && other.text != back.text;
        self.dropped.retain(differs);
        self.dropped_earlier.retain(differs);
        self.undelivered.retain(|(_, other)| differs(other));
    }

    pub fn turn_started(&mut self) {
        self.unseen.append(&mut self.taken);
        self.dropped_earlier.append(&mut self.dropped);
    }

    /// The turn went on, so it was the user, and no shutdown, that removed any prompt in it.
    pub fn step_started(&mut self) {
        self.dropped.clear();
    }

    /// A person's message reached the model, which puts older unseen ones behind it.
    pub fn logged(&mut self, message: &Message<'_>) {
        let id = message.id.as_deref();
        self.taken.retain(|prompt| Some(&*prompt.id) != id);
        self.dropped_earlier.clear();
        self.unseen.clear();
    }

    /// The model answered, so it was given whatever the turn took, if only as a plugin rewrote it.
    pub fn answered(&mut self) {
        self.taken.clear();
    }

    pub fn is_starting(&self) -> bool {
        !self.taken.is_empty()
    }

    /// A fork does not own the prompts that it inherited.
    pub fn disown(&mut self) {
        let places = |list: &[Option<Prompt>]| vec![None; list.len()];
        *self = Self {
            next_turn: places(&self.next_turn),
            next_step: places(&self.next_step),
            ..Self::default()
        };
    }

    pub fn work(&self) -> Work {
        Work {
            waiting: self.next_step.iter().chain(&self.next_turn).flatten().cloned().collect(),
            unseen: self.unseen.iter().chain(&self.taken).cloned().collect(),
            dropped: self.dropped_earlier.iter().chain(&self.dropped).cloned().collect(),
            undelivered: self.undelivered.clone(),
            last_request: self.last_request.clone(),
            ..Work::default()
        }
    }
}
