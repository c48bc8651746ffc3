use std::io::{self, IsTerminal};

use super::{Exit, Target, output, report, unless_nothing_to_do};
use crate::{
    Result,
    control::{self, Decision, Resumed},
    home::Home,
    json::ResumedJson,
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

pub async fn run(home: &Home, args: Args, json: bool) -> Result<Exit> {
    let id = args.target.full_id(home).await?;
    let choice = args.rerun.then_some(Decision::Rerun).or(args.skip.then_some(Decision::Skip));
    let mut resumed = match control::resume(home, &id, choice).await {
        Ok(resumed) => resumed,
        Err(why) => return unless_nothing_to_do(home, &id, why, json).await,
    };
    if matches!(resumed, Resumed::Undecided(_)) && !json && io::stdin().is_terminal() {
        output::note(resumed.message(&say!("pause.ask")));
        let choice = match &*io::stdin().lines().next().transpose()?.unwrap_or_default().trim().to_lowercase()
        {
            "r" | "rerun" => Decision::Rerun,
            "s" | "skip" => Decision::Skip,
            _ => return output::line(say!("pause.stays")).map(|()| Exit::Done),
        };
        resumed = control::resume(home, &id, Some(choice)).await?;
    }
    let how = say!("pause.choose-flags");
    report(json, ResumedJson::new(&id, &resumed, &how), resumed.message(&how))?;
    Ok(Exit::failed_if(matches!(resumed, Resumed::Undecided(_))))
}
