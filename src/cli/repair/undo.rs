use std::collections::BTreeSet;

use super::{chosen, mend::Args};
use crate::{
    Result,
    cli::{Exit, output},
    home::Home,
    json::{UndoJson, versioned},
    repair::Undo,
    session::{Source, short_id, text, time},
    state::Setup,
};

pub fn run(setup: &Setup, args: &Args, json: bool) -> Result<Exit> {
    let sessions = chosen(&Home::new(setup.clone()).scan(&[Source::Dsh]).sessions, &args.ids)?;
    let ids: BTreeSet<_> = sessions.iter().map(|session| &session.id).collect();
    let plans = ids.into_iter().map(|id| Undo::plan(setup, id)).filter(|plan| plan.is_ok() || !args.all);
    let plans = plans.collect::<Result<Vec<_>>>()?;
    if json {
        output::json(&versioned(UndoJson::plan(&plans)))?;
    } else {
        let mut lines: Vec<_> = plans.iter().map(describe).collect();
        if plans.is_empty() {
            lines.push(say!("undo.nothing"));
        }
        if args.dry_run {
            lines.push(say!("repair.dry-run"));
        }
        output::line(lines.join("\n"))?;
    }
    if args.dry_run || plans.is_empty() {
        return Ok(Exit::Done);
    }
    let asks = args.all || plans.len() > 1 || plans[0].turns_since > 0;
    if asks && !output::confirm(&say!("repair.confirm"), args.yes)? {
        output::note(say!("repair.declined"));
        return Ok(Exit::Done);
    }
    let mut failed = false;
    for plan in plans {
        let id = plan.id.clone();
        let short = short_id(&plan.id, Source::Dsh);
        let result = plan.run(setup).map(|kept| kept.to_string_lossy().into_owned());
        failed |= result.is_err();
        match (result, json) {
            (Ok(kept), true) => output::json(&versioned(UndoJson::Undone { id: &id, backup: &kept })),
            (Err(why), true) => output::json(&versioned(UndoJson::Failed { id: &id, error: &why })),
            (Ok(kept), _) => {
                output::line(format!("✓ {short}: {}", say!("undo.done", path = text::line(&kept))))
            }
            (Err(why), _) => output::line(format!("✕ {short}: {why}")),
        }?;
    }
    Ok(Exit::failed_if(failed))
}

fn describe(plan: &Undo) -> String {
    let mut text =
        say!("undo.plan", id = short_id(&plan.id, Source::Dsh), time = time::local(plan.repaired_at));
    if plan.turns_since > 0 {
        text += &format!("\n  {}", count!("undo.discards", plan.turns_since));
    }
    text
}
