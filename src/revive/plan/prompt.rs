//! The words that a revive sends: the resume prompt, then the facts that the model needs.

use super::choice::{AfterPause, Choice};
use crate::session::{CommandKind, Prompt, Session};

/// The resume prompt for a session that was cut off.
pub fn after_cut_off(session: &Session, choice: &Choice) -> String {
    let locale = session.locale();
    let work = &session.work;
    let mut draft = Draft::new(session, choice, work.unseen.iter().collect());
    // What an earlier prompt says of a call stands, and that may be to skip it.
    for call in &work.unknown_tools {
        if !draft.earlier.contains(&call.to_string()) {
            draft.add(say!("prompt.unknown-tool", locale = locale, call = call));
        }
    }
    for unapproved in &work.unapproved {
        if !draft.earlier.contains(&unapproved.call.to_string()) {
            draft.add(say!("prompt.unapproved", locale = locale, call = unapproved.call));
        }
    }
    if choice.resend_dropped {
        draft.messages.extend(work.dropped_by_user());
    }
    draft.finish()
}

/// The resume prompt for a turn that a pause stopped. The pause's orders say all about its calls.
pub fn after_pause(session: &Session, pause: &AfterPause, choice: &Choice) -> String {
    let work = &session.work;
    // The plugin puts back what a stopped turn had taken from the inbox.
    let is_back = |prompt: &Prompt| work.waiting.iter().any(|waiting| waiting.id == prompt.id);
    let mut draft = Draft::new(session, choice, work.unseen.iter().filter(|it| !is_back(it)).collect());
    draft.opening.push(say!("prompt.paused", locale = session.locale()));
    draft.opening.extend(pause.orders.iter().cloned());
    // A shutdown dropped these. Any other was removed by the user.
    draft.messages.extend(work.dropped_by_user().filter(|prompt| pause.queued.contains(&prompt.id)));
    draft.finish()
}

/// Starts a turn for a waiting prompt that cannot be sent again, and asks for nothing else.
pub fn nudge(session: &Session) -> String {
    say!("prompt.nudge", locale = session.locale())
}

/// A resume prompt in the making, a paragraph to a string.
struct Draft<'a> {
    session: &'a Session,
    choice: &'a Choice,
    opening: Vec<String>,
    /// The facts of an earlier resume prompt that the model never saw. They hold all that came before it.
    earlier: &'a str,
    facts: Vec<String>,
    /// The user's prompts that the model has yet to see.
    messages: Vec<&'a Prompt>,
}

impl<'a> Draft<'a> {
    fn new(session: &'a Session, choice: &'a Choice, mut unseen: Vec<&'a Prompt>) -> Self {
        let opening =
            choice.prompt.clone().unwrap_or_else(|| say!("prompt.continue", locale = session.locale()));
        let mut earlier = "";
        if let Some(ours) = unseen.iter().rposition(|prompt| prompt.is_resume_prompt()) {
            earlier = unseen[ours].text.split_once("\n\n").map_or("", |(_, facts)| facts);
            unseen.drain(..=ours);
        }
        let mut facts = Vec::new();
        if !earlier.is_empty() {
            facts.push(earlier.to_owned());
        }
        Self { session, choice, opening: vec![opening], earlier, facts, messages: unseen }
    }

    fn add(&mut self, fact: String) {
        if !self.facts.iter().any(|said| said.contains(&fact)) {
            self.facts.push(fact);
        }
    }

    /// Adds the facts that every resume prompt carries.
    fn finish(mut self) -> String {
        let locale = self.session.locale();
        let work = &self.session.work;
        for survivor in &work.survivors {
            let key = match survivor.kind {
                _ if self.choice.stop_survivors => "prompt.survivor-stopped",
                CommandKind::Call => "prompt.surviving-call",
                CommandKind::Job => "prompt.surviving-job",
            };
            self.add(say!(key, locale = locale, pid = survivor.pid, command = survivor.command));
        }
        for label in &work.lost_jobs {
            self.add(say!("prompt.lost-job", locale = locale, label = label));
        }
        for child in &work.lost_children {
            let key = if child.continuable { "prompt.child-returns" } else { "prompt.child-lost" };
            self.add(say!(key, locale = locale, name = child.name, id = child.id));
        }
        for prompt in std::mem::take(&mut self.messages) {
            let key = if prompt.has_attachments { "prompt.unseen-attachments" } else { "prompt.unseen" };
            self.add(say!(key, locale = locale, text = prompt.text));
        }
        [self.opening, self.facts].concat().join("\n\n")
    }
}
