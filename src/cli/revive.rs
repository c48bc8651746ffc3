use std::{collections::BTreeMap, fmt::Write, num::NonZeroUsize};

use super::{
    Exit,
    output::{self, cell},
    progress,
};
use crate::{
    Code, Result,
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
    let mut verdicts = Vec::new();
    for word in &args.verdict {
        verdicts.extend(Verdict::listed(word)?);
    }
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
        return Ok(Exit::failed_if(has_failing_refusal(plan)));
    }
    let is_bulk = args.all || args.ids.len() > 1;
    let has_successor = plan.sendable().any(|item| item.session.successor_warning().is_some());
    let asks = count > 0 && (is_bulk || has_successor);
    if asks && !output::confirm(&count!("plan.confirm", count), args.yes)? {
        output::note(say!("plan.declined"));
        return Ok(Exit::Done);
    }
    let report = progress::run_plan(&home, plan, args.wait, json).await?;
    Ok(Exit::failed_if(report.has_failures()))
}

fn has_failing_refusal(plan: Plan) -> bool {
    for item in plan.items {
        if let Err(why) = item.step
            && Outcome::refused(why).is_failure()
        {
            return true;
        }
    }
    false
}

fn describe(setup: &Setup, plan: &Plan) -> String {
    let mut text = String::new();
    for item in &plan.items {
        text += &describe_item(setup, item);
        text.push('\n');
    }
    if !plan.left_out.is_empty() {
        text += &format!("{}\n{}\n", count!("plan.left-out", plan.left_out.len()), describe_left_out(plan));
    }

    let mut is_model_gone = false;
    let mut has_survivor = false;
    for item in &plan.items {
        if let Err(why) = &item.step {
            is_model_gone |= why.is(Code::ModelGone);
            has_survivor |= why.is(Code::Survivor);
        }
    }
    for (_, why_not) in &plan.left_out {
        match why_not {
            NotReady::Obstacle(why) if why.is(Code::ModelGone) => is_model_gone = true,
            NotReady::Survivor(_) => has_survivor = true,
            _ => {}
        }
    }
    if is_model_gone {
        text += &(say!("plan.flags-model") + "\n");
    }
    if has_survivor {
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
        for session in sessions.iter().take(NAMED) {
            let _ = writeln!(text, "    {}  {}", session.short_id(), session.name());
        }
        if sessions.len() > NAMED {
            let _ = writeln!(text, "    {}", say!("plan.and-more", n = sessions.len() - NAMED));
        }
    }
    text
}

fn describe_item(setup: &Setup, item: &Item) -> String {
    let session = &item.session;
    let cause = match session.cause() {
        Some(cause) => format!(", {cause}"),
        None => String::new(),
    };
    let mut text =
        format!("{}  {}  ({}{cause})\n", session.short_id(), session.name(), session.verdict_word());
    match &item.step {
        Err(why) => text += &format!("  ✕ {why}\n"),
        Ok(step) => {
            let _ = writeln!(text, "  {}", cell(Some(item.destination(&setup.dirs))));
            for line in text::safe(&step.text).lines() {
                let _ = writeln!(text, "  > {line}");
            }
            for note in item.notes() {
                let _ = writeln!(text, "  - {note}");
            }
        }
    }
    text
}
