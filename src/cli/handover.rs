use std::sync::Arc;

use super::{
    Exit, block_on, output,
    progress::{Printer, cancel_on_signal},
};
use crate::{
    Result,
    handover::{self, Brief, Target},
    home::Home,
    json::{BatchJson, BriefJson, versioned},
    revive::{Batch, OnHostLoss, Plan, Rules},
    session::{Model, Session, text},
    state::{Overrides, Setup},
    store::transcript::Progress,
};

#[derive(clap::Subcommand)]
pub enum Command {
    Handover(Args),
}

/// Print a brief from which a fresh DSH session can carry on a Codex or DSH session's work
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-revive list --source codex verdict:usage-limit
  dsh-revive handover 0b96720a --budget 2000     read the brief
  dsh-revive handover 0b96720a --start --wait    carry on in DSH, and follow the turn")]
pub struct Args {
    /// A full id, or any part of one that no other has
    id: String,
    /// The most that the brief may hold [default: handover_budget, 8000]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    /// Save it as RESUME.md in the session's directory
    #[arg(long)]
    write: bool,
    /// Send it to a new DSH session in that directory
    #[arg(long)]
    start: bool,
    /// The new session's preset
    #[arg(long, requires = "start")]
    preset: Option<String>,
    /// The new session's model. Your default model stays as it is
    #[arg(long, requires = "start", value_name = "PROVIDER/MODEL")]
    model: Option<Model>,
    /// Do not ask before handing a session over a second time
    #[arg(long, short)]
    yes: bool,
    /// Follow the turn to its end, not only until the model answers
    #[arg(long, requires = "start")]
    wait: bool,
}

pub fn run(overrides: &Overrides, Command::Handover(args): Command, json: bool) -> Result<Exit> {
    let home = Home::new(Setup::from_environment(overrides)?);
    let session = home.find(&args.id)?;
    if args.start {
        handover::obstacle(&session).map_or(Ok(()), Err)?;
        if let Some(doubt) = handover::second_thoughts(&session) {
            output::note(doubt);
            if !output::confirm(&say!("handover.confirm"), args.yes)? {
                output::note(say!("plan.declined"));
                return Ok(Exit::Done);
            }
        }
    }
    let budget = args.budget.unwrap_or(home.setup.config.handover_budget);
    let brief = handover::brief(&session, budget, &Progress::default())?;
    let path = args.write.then(|| handover::write_resume_file(&session, &brief)).transpose()?;
    let path = path.as_ref().map(|path| path.to_string_lossy());
    if json {
        output::json(&versioned(BriefJson::new(&session, &brief, budget, path.as_deref())))?;
    } else if let Some(path) = path {
        output::line(say!("handover.written", path = text::line(&path), tokens = brief.tokens))?;
    } else if !args.start {
        output::line(brief.text.trim_end())?;
    }
    if args.start { block_on(start(home, &session, &brief, args, json)) } else { Ok(Exit::Done) }
}

async fn start(home: Home, session: &Session, brief: &Brief, args: Args, json: bool) -> Result<Exit> {
    let printer = Arc::new(Printer::new(json));
    let sink = printer.clone();
    let on_host_loss = OnHostLoss::WaitForIt;
    let rules = Rules { follow_to_end: args.wait, wait_in_line: true, may_start_host: true, on_host_loss };
    let dirs = home.setup.dirs.clone();
    let batch = Batch::new(home, rules, Arc::new(move |event| sink.print(event)));
    cancel_on_signal(batch.leave.clone())?;
    let announce = |plan: &Plan| {
        printer.introduce(plan);
        for item in &plan.items {
            let new = &item.session;
            let place = item.destination(&dirs);
            let value = BatchJson::Created { id: &new.id, title: new.title.as_deref(), from: &session.id };
            let line = say!("handover.created", id = new.short_id(), title = new.name(), place = place);
            printer.emit(value, &line);
        }
    };
    let target = Target { preset: args.preset, model: args.model };
    Ok(Exit::failed_if(handover::start(batch, session, brief, &target, announce).await?.has_failures()))
}
