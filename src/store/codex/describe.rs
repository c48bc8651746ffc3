//! Makes one session of a thread's newest rollout and the files that its history lies in.

use std::{io, sync::Arc};

use jiff::tz::TimeZone;

use super::{
    fold::{RolloutFold, TITLE_CELLS},
    header::Header,
    holders::Holder,
    layout::{Chain, Rollout},
    reset,
    turns::NO_REASON,
};
use crate::{
    session::{Damage, Ending, Failure, Kind, Millis, Model, Session, Settings, Source, Work, text, time},
    store::pass::Pass,
};

pub type Reading = io::Result<Arc<Pass<RolloutFold>>>;

/// A file of a history, and the ordinal from which its rows belong to another history.
type Link<'a> = (&'a RolloutFold, u64);

/// `fold_of` finds another file by its id.
pub fn describe<'a>(
    rollout: &Rollout,
    reading: &'a Reading,
    holder: Option<Holder>,
    fold_of: impl Fn(&str) -> Option<&'a RolloutFold>,
) -> Session {
    let found = Session {
        id: rollout.thread.clone(),
        source: Source::Codex,
        path: rollout.path.clone(),
        archived: rollout.is_archived(),
        holder: holder.map(|holder| holder.pid),
        ..Session::default()
    };
    let pass = match reading {
        Ok(pass) => pass,
        Err(cause) => return Session { damage: Some(Damage::Inaccessible(cause.to_string())), ..found },
    };
    let own = &pass.fold;
    let header = own.header.clone().unwrap_or_default();
    let created_at = created_at(&header);
    let last_active_at = own.last_active_at.or(Some(pass.stamp.modified_at()));

    let Chain { mut links, is_whole } = Chain::behind(&rollout.id, header.base, |id| {
        let fold = fold_of(id)?;
        let base = match &fold.header {
            Some(header) => header.base.clone(),
            None => None,
        };
        Some((fold, base))
    });
    links.insert(0, (own, u64::MAX));

    // Opening a session neither ends its killed turn nor takes it up again.
    let is_working = own.turns.is_open() && holder.is_some_and(|holder| holder.since <= last_active_at);
    // A sub-agent's history is its parent's business.
    let earlier = if header.kind == Kind::Subagent { &[] } else { &links[1..] };
    let ending = match latest_ending(own, is_working, earlier) {
        (fold, Ending::UsageLimit { resets_at: None }) => {
            Ending::UsageLimit { resets_at: spoken_reset(fold, rollout, created_at) }
        }
        (_, Ending::Failed(failure)) if failure.code == NO_REASON => {
            Ending::Failed(Failure { message: say!("codex.no-reason"), ..failure })
        }
        (_, Ending::Open(activity)) if found.is_live() && !is_working => Ending::Interrupted(activity),
        (_, ending) => ending,
    };

    let mut session = Session {
        kind: header.kind,
        created_at: created_at.min(last_active_at),
        bytes: pass.stamp.size,
        title: title(&links, header.agent.as_deref()),
        cwd: own.cwd.clone().or(header.cwd),
        settings: Settings {
            sandbox: links.iter().find_map(|(fold, _)| fold.sandbox),
            plan_mode: links.iter().find_map(|(fold, _)| fold.plan_mode).unwrap_or_default(),
            ..Settings::default()
        },
        last_active_at,
        user_messages: prompt_count(&links),
        turns: own.turns.count,
        writes_chinese: links.iter().find_map(|(fold, _)| fold.writes_chinese).unwrap_or(false),
        ending,
        work: Work {
            unknown_tools: if is_working { Vec::new() } else { own.turns.open_calls().cloned().collect() },
            moved_on_at: own.last_prompt_at,
            ..Work::default()
        },
        damage: damage(own, found.is_live(), is_whole),
        ..found
    };
    if !header.time_is_local
        && let Some(origin) = oldest_header(&links, &header.id)
    {
        session.kind = origin.kind;
        session.parent = origin.parent.clone();
        session.created_at = origin.created_at;
    }
    if let Some(model) = links.iter().find_map(|(fold, _)| fold.model.clone()) {
        session.model = Some(Model { provider: header.provider.unwrap_or_default(), model });
    }
    if let Some(usage) = links.iter().find_map(|(fold, end)| fold.usage_below(*end)) {
        session.tokens = Some(usage.total_token_usage.total_tokens);
        session.context_tokens = Some(usage.last_token_usage.total_tokens);
        session.context_window = usage.model_context_window;
    }
    session
}

fn created_at(header: &Header) -> Option<Millis> {
    let written = header.created_at?;
    if header.time_is_local
        && let Some(clock) = time::timestamp(written)
    {
        return reset::instant(TimeZone::UTC.to_datetime(clock), &TimeZone::system());
    }
    Some(written)
}

/// The newest ending in a history, and the file that tells of it.
fn latest_ending<'a>(
    own: &'a RolloutFold,
    is_working: bool,
    earlier: &[Link<'a>],
) -> (&'a RolloutFold, Ending) {
    let ending = own.turns.ending(is_working);
    if ending != Ending::None {
        return (own, ending);
    }
    for &(fold, end) in earlier {
        let ending = fold.turns.history.ending_below(end);
        if *ending != Ending::None {
            return (fold, ending.clone());
        }
    }
    (own, Ending::None)
}

/// When a usage limit resets, going by the words of its message.
fn spoken_reset(fold: &RolloutFold, rollout: &Rollout, created_at: Option<Millis>) -> Option<Millis> {
    let spoken = fold.turns.spoken_reset.as_ref()?;
    let zone = reset::writers_zone(rollout.local_start(), created_at);
    spoken.at(&zone)
}

fn title(links: &[Link<'_>], agent: Option<&str>) -> Option<String> {
    if let Some(prompt) = first_prompt(links) {
        return Some(prompt);
    }
    if let Some(objective) = links.iter().rev().find_map(|(fold, _)| fold.objective.clone()) {
        return Some(objective);
    }
    Some(text::brief(agent?, TITLE_CELLS))
}

fn first_prompt(links: &[Link<'_>]) -> Option<String> {
    for &(fold, end) in links.iter().rev() {
        if fold.turns.history.prompts_below(end) > 0 {
            return fold.first_prompt.clone();
        }
    }
    None
}

fn prompt_count(links: &[Link<'_>]) -> u64 {
    let mut count = 0;
    for &(fold, end) in links {
        count += fold.turns.history.prompts_below(end) as u64;
    }
    count
}

/// The header of a thread's first file.
fn oldest_header<'a>(links: &[Link<'a>], thread: &str) -> Option<&'a Header> {
    for &(fold, _) in links.iter().rev() {
        if let Some(header) = &fold.header
            && header.id == thread
        {
            return Some(header);
        }
    }
    None
}

fn damage(own: &RolloutFold, is_live: bool, history_is_whole: bool) -> Option<Damage> {
    if matches!(own.damage, Some(Damage::TooLarge)) {
        return Some(Damage::TooLarge);
    }
    if own.rows == 0 {
        // A Codex that is starting has made the file, and not yet filled it.
        return if is_live { None } else { Some(Damage::NoRows) };
    }
    if own.header.is_none() {
        return Some(Damage::NoHeader);
    }
    if !history_is_whole {
        return Some(Damage::HistoryLost);
    }
    own.damage.clone()
}
