//! One row of a plan.

use super::{
    choice::{Choice, Purpose},
    step::{self, Delivery, Step},
};
use crate::{
    Code, Error, Result,
    session::{Kind, Model, Prompt, Session, text},
    state::Dirs,
};

/// A session, what is wanted for it, and the step that follows from the two.
#[derive(Clone, Debug)]
pub struct Item {
    pub session: Session,
    pub choice: Choice,
    /// What will be sent, or why not. It is decided afresh whenever anything else here changes.
    pub step: Result<Step>,
    /// A sub-agent's parent as it stood when the plan was made.
    pub(in crate::revive) parent: Option<Box<Session>>,
    purpose: Purpose,
    /// The doctor's reason why no repair can help.
    pub(super) beyond_repair: Option<Error>,
}

impl Item {
    pub(super) fn new(session: &Session, purpose: Purpose, choice: Choice, parent: Option<&Session>) -> Self {
        let mut item = Self {
            session: session.clone(),
            choice,
            step: Err(error!(Changed)),
            parent: parent.cloned().map(Box::new),
            purpose,
            beyond_repair: None,
        };
        item.decide();
        item
    }

    pub(super) fn decide(&mut self) {
        let is_nested = self.parent.as_ref().is_some_and(|parent| parent.kind == Kind::Subagent);
        self.step = if let Some(why) = &self.beyond_repair {
            Err(why.clone())
        } else if is_nested {
            Err(error!(NestedSubagent))
        } else {
            step::decide(&self.session, &self.purpose, &self.choice)
        };
    }

    /// The row for the session as it is now. Once a message or a resume is in its log, what is left
    /// to do is an ordinary revive.
    pub(in crate::revive) fn renewed(&self, session: &Session) -> Self {
        let mut choice = self.choice.clone();
        let purpose = match &self.purpose {
            Purpose::Resume(pause) if session.paused => Purpose::Resume(pause.clone()),
            Purpose::Revive | Purpose::Resume(_) => Purpose::Revive,
            Purpose::Message(_) => {
                choice.force = false;
                Purpose::Revive
            }
        };
        Self::new(session, purpose, choice, self.parent.as_deref())
    }

    pub fn is_message(&self) -> bool {
        self.step.as_ref().is_ok_and(|step| step.delivery == Delivery::Message)
    }

    /// Whether [`Choice::force`] would overrule what stands in its way.
    pub fn can_be_forced(&self) -> bool {
        let Err(why) = &self.step else { return false };
        matches!(
            why.code,
            Code::ContextFull
                | Code::ModelGone
                | Code::Survivor
                | Code::UnknownEvent
                | Code::EnteredDirectoryGone
        )
    }

    /// The model that will answer, where the log or the user names one.
    pub fn model(&self) -> Option<&Model> {
        self.new_model().or(self.session.model.as_ref())
    }

    /// The model to switch to. DSH offers no way to change a sub-agent's.
    pub fn new_model(&self) -> Option<&Model> {
        if self.session.kind == Kind::Subagent || self.choice.model == self.session.model {
            return None;
        }
        self.choice.model.as_ref()
    }

    /// The parent through which a sub-agent is reached.
    pub fn through(&self) -> Option<&str> {
        if self.session.kind == Kind::Subagent { self.session.parent.as_deref() } else { None }
    }

    /// Prompts that the user removed, or that a shutdown did.
    pub fn dropped(&self) -> impl Iterator<Item = &Prompt> {
        self.session.work.dropped_by_user()
    }

    /// Where the prompt goes: model, preset, directory and the size of the context.
    pub fn destination(&self, dirs: &Dirs) -> String {
        let session = &self.session;
        let mut parts = vec![
            self.model().map_or_else(|| say!("plan.default-model"), ToString::to_string),
            session.preset.clone().unwrap_or_else(|| say!("plan.default-preset")),
        ];
        parts.extend(session.settings.notable());
        parts.extend(session.directory().map(|directory| dirs.abbreviate(directory)));
        parts.extend(session.context_size().map(|tokens| say!("plan.context", tokens = tokens)));
        text::line(&parts.join(" · "))
    }

    /// What the user should know before saying yes.
    pub fn notes(&self) -> Vec<String> {
        let Ok(step) = &self.step else { return Vec::new() };
        let session = &self.session;
        let work = &session.work;
        let mut notes = Vec::new();
        match &step.delivery {
            Delivery::Requeue(_) => notes.push(say!("note.only-waiting")),
            Delivery::Through(_) => notes.push(say!("note.through-parent")),
            _ => {}
        }
        for call in &work.unknown_tools {
            notes.push(say!("note.unknown-tool", call = call));
        }
        notes.extend(session.successor_warning());
        for unapproved in &work.unapproved {
            notes.push(say!("note.unapproved", call = unapproved.call));
        }
        for survivor in &work.survivors {
            let key = if self.choice.stop_survivors { "note.survivor-stopped" } else { "note.survivor" };
            notes.push(say!(key, survivor = survivor));
        }
        for prompt in &work.waiting {
            notes.push(say!("note.waiting", text = text::brief(&prompt.text, 160)));
        }
        for prompt in self.dropped() {
            let key = if self.choice.resend_dropped { "note.resent" } else { "note.dropped" };
            notes.push(say!(key, text = text::brief(&prompt.text, 160)));
        }
        if step.rearm_goal
            && let Some(goal) = &work.disarmed_goal
        {
            notes.push(say!("note.goal", goal = goal.objective));
        }
        if session.preset.is_none() {
            notes.push(say!("note.no-preset"));
        }
        if session.format.needs_migration() {
            notes.push(say!("note.old-format", format = session.format));
        }
        notes
    }
}
