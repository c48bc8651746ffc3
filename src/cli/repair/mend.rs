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
    let is_repairable = |it: &Diagnosis| it.is_repairable(args.set_aside_newer);
    let mut unsure = Vec::new();
    if args.all {
        unsure.extend(diagnoses.extract_if(.., |it| it.doubt.is_some() || it.remedy == Remedy::AskHost));
        diagnoses.retain(|it| !it.faults.is_empty() || it.remedy == Remedy::SetAsideNewer);
    }
    let planned: Vec<_> = diagnoses.iter().filter(|it| is_repairable(it)).cloned().collect();
    let restart = repair::restart_for(&home, &planned, &sessions).await;
    if json {
        output::json(&versioned(RepairJson::plan(&diagnoses, &unsure, restart)))?;
    } else {
        let shown = diagnoses
            .iter()
            .filter(|it| is_repairable(it) || (args.dry_run && it.remedy != Remedy::NotNeeded));
        let mut text: String = shown.map(|it| report::in_full(it) + "\n").collect();
        if !unsure.is_empty() {
            text += &(say!("repair.left-unsure", n = unsure.len()) + "\n");
            text.extend(unsure.iter().map(|it| format!("  {}\n", report::title(it))));
        }
        if restart == Restart::Offer {
            text += &(say!("restart.offer") + "\n");
        }
        if restart == Restart::ByUser {
            text += &(say!("restart.by-user") + "\n");
        }
        text += &if planned.is_empty() {
            say!("repair.nothing")
        } else {
            count!("repair.planned", planned.len())
        };
        if args.dry_run {
            text += &format!("\n{}", say!("repair.dry-run"));
        }
        output::line(text)?;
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
    let repaired = outcomes.iter().filter(|it| matches!(it.result, Ok(Some(_)))).count();
    let failed = outcomes.iter().filter(|it| it.result.is_err()).count();
    if json {
        output::json(&versioned(RepairJson::Summary { repaired, failed }))?;
    } else if restart == Restart::ByUser && repaired > 0 {
        output::line(say!("restart.now"))?;
    }
    Ok(Exit::failed_if(failed > 0))
}

/// Prints an event. It ignores a closed pipe, since repairs must not stop halfway because nobody reads.
fn tell(bar: &Bar, event: Event, json: bool) {
    let host = |state, message: String| (RepairJson::Host { state, message: message.clone() }, message);
    let (value, words) = match &event {
        Event::Working { stage, .. } => return bar.say(say!(format!("stage.{stage}"))),
        Event::StoppingHost => host(RepairHostState::Stopping, say!("restart.stopping")),
        Event::StartingHost => host(RepairHostState::Starting, say!("restart.starting")),
        Event::HostFailed(why) => host(RepairHostState::Failed, why.to_string()),
        Event::Finished(outcome) => (RepairJson::outcome(outcome), describe(outcome)),
    };
    let _ = bar.aside(|| if json { output::json(&versioned(&value)) } else { output::line(words) });
}

fn describe(Outcome { diagnosis, result }: &Outcome) -> String {
    let title = report::title(diagnosis);
    match result {
        Err(why) => format!("✕ {title}: {why}"),
        Ok(None) => format!("✓ {title}: {}", say!("repair.sound")),
        Ok(Some(repair::Repaired { backup, check })) => {
            let backup = backup.to_string_lossy();
            let is_revivable = diagnosis.mended.as_ref().is_some_and(|it| it.turns > 0);
            let next =
                if diagnosis.needs_handover() { Some("handover") } else { is_revivable.then_some("revive") };
            let lines = [
                Some(format!("✓ {title}: {}", say!("repair.done"))),
                Some(check.to_string()),
                Some(say!("repair.backup", path = text::line(&backup))),
                next.map(|verb| say!("repair.run", command = diagnosis.command_for(verb))),
            ];
            lines.into_iter().flatten().collect::<Vec<_>>().join("\n  ")
        }
    }
}
