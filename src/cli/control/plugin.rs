use super::{Exit, block_on, output, report};
use crate::{Result, home::Home, json::PluginJson, plugin, state::Setup};

/// Put dsh-revive inside DSH's own page, or take it out. A running DSH needs no restart
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Install or upgrade the plugin, and check that DSH loads it
    Install,
    /// Remove the plugin. Paused sessions stay paused
    Remove,
    /// Say whether the plugin is installed, up to date and loaded
    Status,
    /// Answer one request of the plugin's, read from standard input
    #[command(hide = true)]
    Ask,
    /// Run `ask` for each request of a host's
    #[command(hide = true)]
    Relay,
}

pub fn run(setup: impl Fn() -> Result<Setup>, args: Args, json: bool) -> Result<Exit> {
    let status = match args.verb {
        Verb::Install => block_on(plugin::install(&Home::new(setup()?)))?,
        Verb::Remove => {
            let status = block_on(plugin::remove(&Home::new(setup()?)))?;
            return report(json, PluginJson::new(&status), say!("plugin.removed"));
        }
        Verb::Status => plugin::status(&setup()?)?,
        Verb::Ask => {
            let request = std::io::read_to_string(std::io::stdin())?;
            return output::json(&block_on(plugin::answer(setup()?, &request))?).map(|()| Exit::Done);
        }
        Verb::Relay => return plugin::relay().map(|()| Exit::Done),
    };
    report(json, PluginJson::new(&status), &status)
}
