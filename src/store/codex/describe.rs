//! Makes one session of a thread's newest rollout and the files that its history lies in.

use std::{io, sync::Arc};

use jiff::tz::TimeZone;

use super::{
    fold::{RolloutFold, TITLE_CELLS},
    holders::Holder,
    layout::{Chain, Rollout},
    reset,
    turns::NO_REASON,
};
use crate::{
    session::{Damage, Ending, Failure, Kind, Model, Session, Settings, Source, Work, text, time},
    store::pass::Pass,
};

pub type Reading = io::Result<Arc<Pass<RolloutFold>>>;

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
    let modified_at = pass.stamp.modified_at();
    let header = own.header.clone().unwrap_or_default();
    let Chain { mut links, is_whole } = Chain::behind(&rollout.id, header.base, |id| {
        fold_of(id).map(|fold| (fold, fold.header.as_ref().and_then(|header| header.base.clone())))
    });
    links.insert(0, (own, u64::MAX));
    let folds = || links.iter().map(|link| link.0);
    let prompts = |(fold, end): &(&RolloutFold, u64)| fold.turns.history.prompts_below(*end);

    let created_at = match header.created_at.and_then(time::timestamp) {
        Some(clock) if header.time_is_local => {
            reset::instant(TimeZone::UTC.to_datetime(clock), &TimeZone::system())
        }
        _ => header.created_at,
    };
    let last_active_at = own.last_active_at.or(Some(modified_at));
    let first_prompt =
        links.iter().rfind(|link| prompts(link) > 0).and_then(|link| link.0.first_prompt.clone());
    // Opening a session neither ends its killed turn nor takes it up again.
    let is_working = own.turns.is_open() && holder.is_some_and(|holder| holder.since <= last_active_at);
    // A sub-agent's history is its parent's business.
    let earlier = if header.kind == Kind::Subagent { &[] } else { &links[1..] };
    let endings = earlier.iter().map(|link| (link.0, link.0.turns.history.ending_below(link.1).clone()));
    let mut endings = std::iter::once((own, own.turns.ending(is_working))).chain(endings);
    let ending = match endings.find(|(_, ending)| *ending != Ending::None) {
        Some((fold, Ending::UsageLimit { resets_at: None })) => {
            let zone = || reset::writers_zone(rollout.local_start(), created_at);
            Ending::UsageLimit { resets_at: fold.turns.spoken_reset.as_ref().and_then(|it| it.at(&zone())) }
        }
        Some((_, Ending::Failed(failure))) if failure.code == NO_REASON => {
            Ending::Failed(Failure { message: say!("codex.no-reason"), ..failure })
        }
        Some((_, Ending::Open(activity))) if found.is_live() && !is_working => Ending::Interrupted(activity),
        other => other.map(|(_, ending)| ending).unwrap_or_default(),
    };
    let usage = links.iter().find_map(|(fold, end)| fold.usage_below(*end));
    let mut same_thread = folds().filter_map(|fold| fold.header.as_ref()).filter(|it| it.id == header.id);
    let origin = if header.time_is_local { None } else { same_thread.next_back() };
    Session {
        kind: origin.map_or(header.kind, |origin| origin.kind),
        parent: origin.and_then(|origin| origin.parent.clone()),
        created_at: origin.map_or(created_at.min(last_active_at), |origin| origin.created_at),
        bytes: pass.stamp.size,
        title: (first_prompt.or_else(|| folds().rev().find_map(|fold| fold.objective.clone())))
            .or(header.agent.map(|agent| text::brief(&agent, TITLE_CELLS))),
        model: (folds().find_map(|fold| fold.model.clone()))
            .map(|model| Model { provider: header.provider.unwrap_or_default(), model }),
        cwd: own.cwd.clone().or(header.cwd),
        settings: Settings {
            sandbox: folds().find_map(|fold| fold.sandbox),
            plan_mode: folds().find_map(|fold| fold.plan_mode).unwrap_or_default(),
            ..Settings::default()
        },
        last_active_at,
        user_messages: links.iter().map(prompts).sum::<usize>() as u64,
        turns: own.turns.count,
        tokens: usage.map(|usage| usage.total_token_usage.total_tokens),
        context_tokens: usage.map(|usage| usage.last_token_usage.total_tokens),
        context_window: usage.and_then(|usage| usage.model_context_window),
        writes_chinese: folds().find_map(|fold| fold.writes_chinese).unwrap_or(false),
        ending,
        work: Work {
            unknown_tools: if is_working { Vec::new() } else { own.turns.open_calls().cloned().collect() },
            moved_on_at: own.last_prompt_at,
            ..Work::default()
        },
        damage: match &own.damage {
            Some(Damage::TooLarge) => Some(Damage::TooLarge),
            // A Codex that is starting has made the file, and not yet filled it.
            _ if own.rows == 0 && found.is_live() => None,
            _ if own.rows == 0 => Some(Damage::NoRows),
            _ if own.header.is_none() => Some(Damage::NoHeader),
            _ if !is_whole => Some(Damage::HistoryLost),
            damage => damage.clone(),
        },
        ..found
    }
}
