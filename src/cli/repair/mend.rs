use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{bar::Bar, chosen, diagnose, report};
use crate::{
    Result,
    cli::{Exit, output, progress::cancel_on_signal},
    home::Home,
    json::{RepairHostState, RepairJson, versioned},
    repair::{self, Diagnosis, Doctor, Event, Options, Outcome, Remedy, Restart},
    session::text,
    state::Setup,
    store::transcript::Progress,
};

/// Mend damaged logs, after a backup
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true), after_help = "\
Examples:
  dsh-revive repair --all --dry-run     what would be kept, lost and inferred
  dsh-revive repair 35d59173            mend one log
  dsh-revive repair 35d59173 --undo     put the original back")]
pub struct Args {
    /// Full ids, or any part of one that no other has
    #[arg(group = "which", value_name = "ID")]
    pub ids: Vec<String>,
    /// Every damaged log; with --undo, every repaired one
    #[arg(long, group = "which")]
    pub all: bool,
    /// Show the plan, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    pub yes: bool,
    /// Put back what the last repair replaced
    #[arg(long)]
    pub undo: bool,
    /// Move a log of a newer format into the backup, so that DSH opens the older one beside it
    #[arg(long, conflicts_with = "undo")]
    set_aside_newer: bool,
}

pub async fn run(setup: Setup, args: Args, json: bool) -> Result<Exit> {
    let home = Home::new(setup);
    let (sessions, doctor) = tokio::join!(home.sessions(), Doctor::new(&home));
    let mut diagnoses = diagnose(&doctor, chosen(&sessions, &args.ids)?).await?;
    let mut unsure = Vec::new();
    if args.all {
        unsure.extend(diagnoses.extract_if(.., |it| it.doubt.is_some() || it.remedy == Remedy::AskHost));
        diagnoses.retain(|it| !it.faults.is_empty() || it.remedy == Remedy::SetAsideNewer);
    }
    let planned: Vec<_> =
        diagnoses.iter().filter(|it| it.is_repairable(args.set_aside_newer)).cloned().collect();
    let restart = repair::restart_for(&home, &planned, &sessions).await;
    if json {
        output::json(&versioned(RepairJson::plan(&diagnoses, &unsure, restart)))?;
    } else {
        output::line(describe_plan(&args, &diagnoses, &unsure, planned.len(), restart))?;
    }
    if args.dry_run {
        return Ok(Exit::Done);
    }
    let is_unsure = planned.iter().any(|it| it.doubt.is_some());
    let asks = args.all || args.ids.len() > 1 || restart == Restart::Offer || is_unsure;
    if asks && !planned.is_empty() && !output::confirm(&say!("repair.confirm"), args.yes)? {
        output::note(say!("repair.declined"));
        return Ok(Exit::Done);
    }

    let progress = Arc::new(Progress::default());
    let leave = CancellationToken::new();
    cancel_on_signal(leave.clone())?;
    let cancelled = progress.clone();
    tokio::spawn(async move {
        leave.cancelled().await;
        cancelled.cancel();
    });
    let bar = Bar::over(vec![(progress.clone(), 1)]);
    let options = Options { set_aside_newer: args.set_aside_newer, restart_host: restart == Restart::Offer };
    let outcomes =
        repair::repair(&doctor, diagnoses, options, &progress, &|event| tell(&bar, event, json)).await?;
    drop(bar);
    let mut repaired = 0;
    let mut failed = 0;
    for outcome in &outcomes {
        match outcome.result {
            Ok(Some(_)) => repaired += 1,
            Ok(None) => {}
            Err(_) => failed += 1,
        }
    }
    if json {
        output::json(&versioned(RepairJson::Summary { repaired, failed }))?;
    } else if restart == Restart::ByUser && repaired > 0 {
        output::line(say!("restart.now"))?;
    }
    Ok(Exit::failed_if(failed > 0))
}

fn describe_plan(
    args: &Args,
    diagnoses: &[Diagnosis],
    unsure: &[Diagnosis],
    planned: usize,
    restart: Restart,
) -> String {
    let mut lines = Vec::new();
    for diagnosis in diagnoses {
        let is_repairable = diagnosis.is_repairable(args.set_aside_newer);
        if is_repairable || (args.dry_run && diagnosis.remedy != Remedy::NotNeeded) {
            lines.push(report::in_full(diagnosis));
        }
    }
    if !unsure.is_empty() {
        lines.push(say!("repair.left-unsure", n = unsure.len()));
        for diagnosis in unsure {
            lines.push(format!("  {}", report::title(diagnosis)));
        }
    }
    if restart == Restart::Offer {
        lines.push(say!("restart.offer"));
    }
    if restart == Restart::ByUser {
        lines.push(say!("restart.by-user"));
    }
    if planned == 0 {
        lines.push(say!("repair.nothing"));
    } else {
        lines.push(count!("repair.planned", planned));
    }
    if args.dry_run {
        lines.push(say!("repair.dry-run"));
    }
    lines.join("\n")
}

/// Prints an event. It ignores a closed pipe, since repairs must not stop halfway because nobody reads.
fn tell(bar: &Bar, event: Event, json: bool) {
    let (value, words) = match &event {
        Event::Working { stage, .. } => return bar.say(say!(format!("stage.{stage}"))),
        Event::StoppingHost => host_news(RepairHostState::Stopping, say!("restart.stopping")),
        Event::StartingHost => host_news(RepairHostState::Starting, say!("restart.starting")),
        Event::HostFailed(why) => host_news(RepairHostState::Failed, why.to_string()),
        Event::Finished(outcome) => (RepairJson::outcome(outcome), describe(outcome)),
    };
    let _ = bar.aside(|| if json { output::json(&versioned(&value)) } else { output::line(words) });
}

/// What became of the host, as JSON and in words.
fn host_news(state: RepairHostState, message: String) -> (RepairJson<'static>, String) {
    (RepairJson::Host { state, message: message.clone() }, message)
}

fn describe(Outcome { diagnosis, result }: &Outcome) -> String {
    let title = report::title(diagnosis);
    match result {
        Err(why) => format!("✕ {title}: {why}"),
        Ok(None) => format!("✓ {title}: {}", say!("repair.sound")),
        Ok(Some(repair::Repaired { backup, check })) => {
            let backup = backup.to_string_lossy();
            let mut lines = vec![
                format!("✓ {title}: {}", say!("repair.done")),
                check.to_string(),
                say!("repair.backup", path = text::line(&backup)),
            ];
            if let Some(verb) = next_verb(diagnosis) {
                lines.push(say!("repair.run", command = diagnosis.command_for(verb)));
            }
            lines.join("\n  ")
        }
    }
}

/// The command that takes a mended session further, if any does.
fn next_verb(diagnosis: &Diagnosis) -> Option<&'static str> {
    if diagnosis.needs_handover() {
        return Some("handover");
    }
    match &diagnosis.mended {
        Some(mended) if mended.turns > 0 => Some("revive"),
        _ => None,
    }
}
