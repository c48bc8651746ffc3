//! Makes the brief of a session, from either source.

use std::{ops::ControlFlow, path::Path};

use super::{
    estimate_tokens,
    facts::Facts,
    heading::heading,
    packing::{self, Section, inline},
    sections::SectionWriter,
};
use crate::{
    Error, Result,
    session::{Session, text},
    state::config::LEAST_BUDGET,
    store::{
        self,
        transcript::{Place, Progress},
    },
};

/// More than any model reads, or than the facts that are kept could fill.
const GREATEST_BUDGET: usize = 2_000_000;
/// DSH cuts a title to 80 bytes.
const TITLE_BYTES: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Brief {
    /// Markdown, in the language of the session's user. It is safe to print.
    pub text: String,
    /// By [`estimate_tokens`], and never over the budget.
    pub tokens: usize,
    /// For the session that takes over.
    pub title: String,
}

/// Reads the whole transcript, so it blocks for as long as `progress` shows.
pub fn brief(session: &Session, budget: usize, progress: &Progress) -> Result<Brief> {
    if budget < LEAST_BUDGET {
        return Err(error!(SmallBudget, budget = budget, least = LEAST_BUDGET));
    }
    let budget = budget.min(GREATEST_BUDGET);
    let cwd = session.directory().unwrap_or_default();
    let mut facts = Facts::new(cwd, (budget / 8).min(20_000));
    let read = store::open_transcript(session)?.each_entry(Place::default(), progress, &mut |_, entry| {
        facts.take(entry);
        ControlFlow::Continue(())
    });
    read.map_err(Error::reading(&session.path))?;
    if facts.events == 0 && session.work.waiting.is_empty() && session.work.unseen.is_empty() {
        return Err(error!(
            NothingToHandOver,
            cause = session.cause().unwrap_or_else(|| say!("cause.empty"))
        ));
    }
    facts.dotenv.learn_from_project(Path::new(cwd));
    // A worktree has no copy of the files that git ignores.
    if let (Some(_), Some(root)) = (&session.settings.entered, &session.cwd) {
        facts.dotenv.learn_from_project(Path::new(root));
    }
    facts.forget_calls(&session.work.unapproved);
    let masker = std::mem::take(&mut facts.dotenv).into_masker(cwd);
    let locale = session.locale();
    let sections = SectionWriter { session, facts: &facts, masker: &masker, locale, budget }.sections();

    let opening = heading(session.source, session.writes_chinese) + &say!("brief.opening", locale = locale);
    // The account of what is missing is longest when everything is.
    let reserved = estimate_tokens(&closing(session, locale, &sections, &[], budget / 4));
    let packed = packing::pack(&sections, budget.saturating_sub(estimate_tokens(&opening) + reserved));
    let mut text = opening;
    let mut shown = Vec::new();
    for section in &packed {
        text += &section.text;
        shown.push(section.items);
    }
    let room = budget.saturating_sub(estimate_tokens(&text));
    text += &closing(session, locale, &sections, &shown, room);

    let suffix = say!("brief.title", locale = locale, source = session.source.name());
    let name = text::line(&masker.safe(session.name().trim_end_matches(&suffix)));
    let title = fitted_title(&name, &suffix);
    Ok(Brief { tokens: estimate_tokens(&text), text, title })
}

/// As much of the name as fits in a title with the suffix.
fn fitted_title(name: &str, suffix: &str) -> String {
    for cells in (0..TITLE_BYTES).rev() {
        let title = text::fit(name, cells).into_owned() + suffix;
        if title.len() <= TITLE_BYTES {
            return title;
        }
    }
    String::new()
}

/// Says what was left out: section by section if there is room, else in sum.
fn closing(session: &Session, locale: &str, sections: &[Section], shown: &[usize], room: usize) -> String {
    let mut each = Vec::new();
    let mut sum = 0;
    for (at, section) in sections.iter().enumerate() {
        let missing = section.total - shown.get(at).unwrap_or(&0);
        if missing > 0 {
            each.push(format!("{} {missing}", section.heading));
            sum += missing;
        }
    }
    let show = inline(&format!("dsh-revive show {}", session.short_id()), 40);
    let with = |counts: &str| say!("brief.closing", locale = locale, counts = counts, show = show);
    let in_full = with(&each.join("; "));
    if each.is_empty() || estimate_tokens(&in_full) > room { with(&sum.to_string()) } else { in_full }
}
