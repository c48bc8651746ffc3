//! The words that a revive sends: the resume prompt, then the facts that the model needs.

use crate::session::{Prompt, Session};

pub fn resume_prompt(session: &Session, chosen: Option<&str>, resend_dropped: bool) -> String {
    let (locale, work) = (session.locale(), &session.work);
    let mut parts = vec![chosen.map_or_else(|| say!("prompt.continue", locale = locale), str::to_owned)];
    let mut unseen = work.unseen.as_slice();
    // An earlier resume prompt that never arrived already holds every fact that came before it.
    if let Some(ours) = unseen.iter().rposition(Prompt::is_resume_prompt) {
        parts.extend(unseen[ours].text.split_once("\n\n").map(|(_, facts)| facts.to_owned()));
        unseen = &unseen[ours + 1..];
    }
    let tools =
        work.unknown_tools.iter().map(|call| say!("prompt.unknown-tool", locale = locale, call = call));
    let jobs = work.lost_jobs.iter().map(|label| say!("prompt.lost-job", locale = locale, label = label));
    let children = work.lost_children.iter().map(|child| {
        let key = if child.continuable { "prompt.child-returns" } else { "prompt.child-lost" };
        say!(key, locale = locale, name = child.name, id = child.id)
    });
    let dropped = work.dropped.iter().filter(|prompt| resend_dropped && !prompt.is_resume_prompt());
    let messages = unseen.iter().chain(dropped).map(|prompt| {
        let key = if prompt.has_attachments { "prompt.unseen-attachments" } else { "prompt.unseen" };
        say!(key, locale = locale, text = prompt.text)
    });
    for fact in tools.chain(jobs).chain(children).chain(messages) {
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
