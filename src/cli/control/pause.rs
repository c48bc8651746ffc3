use std::io::IsTerminal;

use super::{Exit, Target, output, report, unless_nothing_to_do};
use crate::{
    Code, Result,
    control::{self, Mode},
    home::Home,
    json::StateJson,
    plugin,
};

/// Pause a running session, so that the model's next tool call does not start
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// How to pause [default: pause_mode, safe-wait]
    #[arg(long, ignore_case = true)]
    mode: Option<Mode>,
}

pub async fn run(home: &Home, args: Args, json: bool) -> Result<Exit> {
    let id = args.target.full_id(home).await?;
    let paused = match control::pause(home, &id, args.mode).await {
        Err(why) if why.is(Code::NeedsPlugin) && !json && std::io::stdin().is_terminal() => {
            if !output::confirm(&say!("plugin.offer"), false)? {
                return Err(why);
            }
            output::note(plugin::install(home).await?);
            control::pause(home, &id, args.mode).await
        }
        paused => paused,
    };
    match paused {
        Ok(state) => report(json, StateJson::new(&state), &state),
        Err(why) => unless_nothing_to_do(home, &id, why, json).await,
    }
}
