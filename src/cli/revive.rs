use std::{collections::BTreeMap, fmt::Write, num::NonZeroUsize};

use super::{
    Exit,
    output::{self, cell},
    progress,
};
use crate::{
    Code, Error, Result,
    home::{self, Home},
    json::{PlanJson, versioned},
    revive::{Choice, Item, Outcome, Plan, Planner, Request},
    session::{Millis, Model, NotReady, Readiness, Source, Verdict, text, time},
    state::Setup,
};

/// Revive sessions in the real DSH, starting it if need be
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true), after_help = "\
Examples:
  dsh-revive revive --all --dry-run                  what would be sent, and to which models
  dsh-revive revive --all --since 2h --yes --wait    revive, and follow the turns to their end
  dsh-revive revive --all --verdict aborted          also what you stopped yourself
  dsh-revive revive 35d59173 --model deepseek-official/deepseek-v4-pro")]
pub struct Args {
    /// Full ids, or any part of one that no other has
    #[arg(group = "which", value_name = "ID")]
    ids: Vec<String>,
    /// Every session that is ready
    #[arg(long, group = "which")]
    all: bool,
    /// With --all: take these verdicts, even where you stopped the session yourself
    #[arg(long, conflicts_with = "ids", value_name = "V,V")]
    verdict: Vec<String>,
    /// With --all: take only what was active this recently [default: max_age, 7d]
    #[arg(long, conflicts_with = "ids", value_parser = time::parse_span, value_name = "2h")]
    since: Option<Millis>,
    /// With --all: leave this session alone
    #[arg(long, conflicts_with = "ids", value_name = "ID")]
    except: Vec<String>,
    /// Send this in place of "Continue"
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// Revive on this model. Your default model stays as it is
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<Model>,
    /// Also give the model the prompts that a shutdown dropped from the queue
    #[arg(long)]
    resend_dropped: bool,
    /// Try even where failure looks likely; with an ID, also go on beside a command that still runs
    #[arg(long)]
    force: bool,
    /// First end the commands and jobs of these sessions that outlived DSH
    #[arg(long)]
    stop_survivors: bool,
    /// Keep at most this many turns running at once
    #[arg(long, value_name = "N")]
    max_running: Option<NonZeroUsize>,
    /// Show the plan, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    /// Follow the turns to their end, not only until each model answers
    #[arg(long)]
    wait: bool,
}

pub async fn run(mut setup: Setup, args: Args, json: bool) -> Result<Exit> {
    if args.prompt.as_ref().is_some_and(|prompt| prompt.trim().is_empty()) {
        return Err(error!(BlankPrompt));
    }
    setup.config.max_running = args.max_running.or(setup.config.max_running);
    let verdicts =
        args.verdict.iter().map(|word| Verdict::listed(word)).collect::<Result<Vec<_>>>()?.concat();
    let prompt = args.prompt.or(setup.config.resume_prompt.clone());
    let choice = Choice {
        prompt,
        model: args.model,
        resend_dropped: args.resend_dropped,
        force: args.force,
        stop_survivors: args.stop_survivors,
    };

    let home = Home::new(setup);
    let planner = Planner::new(&home).await;
    let request = if args.all {
        let usual = home.setup.readiness();
        let readiness = Readiness { max_age: args.since.unwrap_or(usual.max_age), verdicts, ..usual };
        let except = planner.find(&args.except)?.iter().map(|session| &*session.id).collect();
        Request::Ready { readiness, except }
    } else {
        Request::Named(planner.find(&args.ids)?)
    };
    let plan = planner.plan(request, &choice).await?;

    if json {
        output::json(&versioned(PlanJson::new(&plan)))?;
    } else if planner.sessions.is_empty() {
        output::note(home::nothing_found(&home.setup, Source::Dsh));
    } else {
        output::line(describe(&home.setup, &plan).trim_end())?;
    }
    let count = plan.sendable().count();
    if args.dry_run {
        if !json && count > 0 {
            output::line(say!("plan.dry-run"))?;
        }
        return Ok(Exit::Done);
    }
    if count == 0 && !json {
        // The plan has said why already.
        let refusals = plan.items.into_iter().filter_map(|item| item.step.err());
        return Ok(Exit::failed_if(refusals.map(Outcome::refused).any(|outcome| outcome.is_failure())));
    }
    let is_bulk = args.all || args.ids.len() > 1;
    let has_successor = plan.sendable().any(|item| item.session.successor_warning().is_some());
    if count > 0 && (is_bulk || has_successor) && !output::confirm(&count!("plan.confirm", count), args.yes)?
    {
        output::note(say!("plan.declined"));
        return Ok(Exit::Done);
    }
    Ok(Exit::failed_if(progress::run_plan(&home, plan, args.wait, json).await?.has_failures()))
}

fn describe(setup: &Setup, plan: &Plan) -> String {
    let mut text: String = plan.items.iter().map(|item| describe_item(setup, item) + "\n").collect();
    if !plan.left_out.is_empty() {
        text += &format!("{}\n{}\n", count!("plan.left-out", plan.left_out.len()), describe_left_out(plan));
    }
    let is_model_gone = |why: &Error| why.is(Code::ModelGone);
    if plan.items.iter().any(|item| item.step.as_ref().is_err_and(is_model_gone))
        || plan
            .left_out
            .iter()
            .any(|(_, why_not)| matches!(why_not, NotReady::Obstacle(why) if is_model_gone(why)))
    {
        text += &(say!("plan.flags-model") + "\n");
    }
    if plan.items.iter().any(|item| item.step.as_ref().is_err_and(|why| why.is(Code::Survivor)))
        || plan.left_out.iter().any(|(_, why_not)| matches!(why_not, NotReady::Survivor(_)))
    {
        text += &(say!("plan.flags-survivor") + "\n");
    }
    if plan.sendable().any(|item| !item.choice.resend_dropped && item.dropped().next().is_some()) {
        text += &(say!("plan.flags-dropped") + "\n");
    }
    text + &plan.summary()
}

/// Each reason once, with its newest sessions. JSON names them all.
fn describe_left_out(plan: &Plan) -> String {
    const NAMED: usize = 5;
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (session, why_not) in &plan.left_out {
        by_reason.entry(why_not.to_string()).or_default().push(session);
    }
    let mut text = String::new();
    for (reason, sessions) in by_reason {
        let _ = writeln!(text, "  {reason}");
        text.extend(sessions.iter().take(NAMED).map(|it| format!("    {}  {}\n", it.short_id(), it.name())));
        if sessions.len() > NAMED {
            let _ = writeln!(text, "    {}", say!("plan.and-more", n = sessions.len() - NAMED));
        }
    }
    text
}

fn describe_item(setup: &Setup, item: &Item) -> String {
    let session = &item.session;
    let cause = session.cause().map(|cause| format!(", {cause}")).unwrap_or_default();
    let mut text =
        format!("{}  {}  ({}{cause})\n", session.short_id(), session.name(), session.verdict_word());
    match &item.step {
        Err(why) => text += &format!("  ✕ {why}\n"),
        Ok(step) => {
            let _ = writeln!(text, "  {}", cell(Some(item.destination(&setup.dirs))));
            text.extend(text::safe(&step.text).lines().map(|line| format!("  > {line}\n")));
            text.extend(item.notes().iter().map(|note| format!("  - {note}\n")));
        }
    }
    text
}
