use std::io::{self, IsTerminal};

use super::{Exit, Target, output, report, unless_nothing_to_do};
use crate::{
    Result,
    control::{self, Choice, Resumed},
    state::Setup,
};

/// Go on from a pause, without repeating finished work
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Run the tool that was held or interrupted
    #[arg(long, conflicts_with = "skip")]
    rerun: bool,
    /// Go on without that tool
    #[arg(long)]
    skip: bool,
}

pub async fn run(setup: &Setup, args: Args, json: bool) -> Result<Exit> {
    let id = args.target.full_id(setup).await?;
    let choice = args.rerun.then_some(Choice::Rerun).or(args.skip.then_some(Choice::Skip));
    let mut resumed = match control::resume(setup, &id, choice).await {
        Ok(resumed) => resumed,
        Err(why) => return unless_nothing_to_do(setup, &id, why, json).await,
    };
    if matches!(resumed, Resumed::Undecided(_)) && !json && io::stdin().is_terminal() {
        output::note(resumed.message(&say!("pause.ask")));
        let choice = match &*io::stdin().lines().next().transpose()?.unwrap_or_default().trim().to_lowercase()
        {
            "r" | "rerun" => Choice::Rerun,
            "s" | "skip" => Choice::Skip,
            _ => return output::line(say!("pause.stays")).map(|()| Exit::Done),
        };
        resumed = control::resume(setup, &id, Some(choice)).await?;
    }
    let how = say!("pause.choose-flags");
    report(json, &resumed.json(&id, &how), resumed.message(&how))?;
    Ok(Exit::failed_if(matches!(resumed, Resumed::Undecided(_))))
}
