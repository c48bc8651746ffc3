//! The words that a revive sends: the resume prompt, then the facts that the model needs.

use super::Choice;
use crate::session::{CommandKind, Prompt, Session};

pub fn resume_prompt(session: &Session, choice: &Choice) -> String {
    let (locale, work) = (session.locale(), &session.work);
    let opening = choice.prompt.clone().unwrap_or_else(|| say!("prompt.continue", locale = locale));
    let mut unseen = work.unseen.as_slice();
    // An earlier resume prompt that never arrived already holds every fact that came before it.
    let mut earlier = "";
    if let Some(ours) = unseen.iter().rposition(Prompt::is_resume_prompt) {
        earlier = unseen[ours].text.split_once("\n\n").map_or("", |(_, facts)| facts);
        unseen = &unseen[ours + 1..];
    }
    let mut facts = Vec::new();
    for call in &work.unknown_tools {
        // What the earlier prompt says of a call stands, and that may be to skip it.
        if !earlier.contains(&call.to_string()) {
            facts.push(say!("prompt.unknown-tool", locale = locale, call = call));
        }
    }
    for unapproved in &work.unapproved {
        if !earlier.contains(&unapproved.call.to_string()) {
            facts.push(say!("prompt.unapproved", locale = locale, call = unapproved.call));
        }
    }
    for survivor in &work.survivors {
        let key = match survivor.kind {
            _ if choice.stop_survivors => "prompt.survivor-stopped",
            CommandKind::Call => "prompt.surviving-call",
            CommandKind::Job => "prompt.surviving-job",
        };
        facts.push(say!(key, locale = locale, pid = survivor.pid, command = survivor.command));
    }
    for label in &work.lost_jobs {
        facts.push(say!("prompt.lost-job", locale = locale, label = label));
    }
    for child in &work.lost_children {
        let key = if child.continuable { "prompt.child-returns" } else { "prompt.child-lost" };
        facts.push(say!(key, locale = locale, name = child.name, id = child.id));
    }
    let mut messages: Vec<&Prompt> = unseen.iter().collect();
    if choice.resend_dropped {
        messages.extend(work.dropped_by_user());
    }
    for prompt in messages {
        let key = if prompt.has_attachments { "prompt.unseen-attachments" } else { "prompt.unseen" };
        facts.push(say!(key, locale = locale, text = prompt.text));
    }

    let mut parts = vec![opening];
    if !earlier.is_empty() {
        parts.push(earlier.to_owned());
    }
    for fact in facts {
        if !parts[1..].iter().any(|part| part.contains(&fact)) {
            parts.push(fact);
        }
    }
    parts.join("\n\n")
}

/// Starts a turn for a waiting prompt that cannot be sent again, and asks for nothing else.
pub fn nudge(session: &Session) -> String {
    say!("prompt.nudge", locale = session.locale())
}
