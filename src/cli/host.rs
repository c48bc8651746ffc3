use std::io::IsTerminal;

use secrecy::ExposeSecret;
use serde_json::json;

use super::{Exit, output};
use crate::{
    Code, Result,
    host::{self, Found},
    revive::{holders, model_choice},
    state::Setup,
    survey,
};

/// Find, log in to, start or stop the `dsh web` that serves this home
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Say whether a host is up, and whether we can use it
    Status,
    /// Log in with the URL that `dsh web` printed, read from standard input or DSH_REVIVE_URL
    Connect {
        /// The URL itself. Other users can see arguments, so prefer to paste it when asked
        url: Option<String>,
    },
    /// Start `dsh web`, detached, unless a host is up
    Start {
        /// The DSH profile to start. It is remembered
        #[arg(long, value_name = "NAME")]
        profile: Option<String>,
    },
    /// Stop the host that dsh-revive started
    Stop {
        /// Stop it even while sessions or their background jobs are running
        #[arg(long)]
        force: bool,
    },
    /// Open DSH's page in your browser, logged in
    Open,
}

pub async fn run(mut setup: Setup, args: Args, json: bool) -> Result<Exit> {
    let sessions = survey::dsh_sessions(&setup).await;
    let holders = holders(&sessions);
    let is_looking = matches!(args.verb, Verb::Status | Verb::Open);
    let found = match args.verb {
        Verb::Status => host::find(&setup, &holders).await?,
        Verb::Connect { url } => {
            Found::Host(host::connect(&setup, &url.map_or_else(|| read_url(&setup), Ok)?).await?)
        }
        Verb::Start { profile } => {
            setup.config.profile = profile.or(setup.config.profile);
            let starting = || output::note(say!("notice.starting-host"));
            Found::Host(host::find_or_start(&setup, &holders, starting).await?)
        }
        Verb::Stop { force } => {
            let stopped = host::own::stop(&setup, &sessions, force).await?;
            match host::find(&setup, &[]).await? {
                Found::Host(_) | Found::NeedsLogin(_) if !stopped => return Err(error!(NotOurHost)),
                Found::Nothing if stopped && !json => {
                    return output::line(say!("host.stopped")).map(|()| Exit::Done);
                }
                another if stopped && !json => output::line(say!("host.another-is-up")).map(|()| another)?,
                found => found,
            }
        }
        Verb::Open => {
            let client = host::find(&setup, &holders).await?.required()?;
            host::open_in_browser(&setup, &client.login).await?;
            Found::Host(client)
        }
    };
    if let (Found::Host(client), false) = (&found, is_looking) {
        model_choice::recover(&setup, client).await?;
    }
    report(&setup, found, json)
}

fn read_url(setup: &Setup) -> Result<String> {
    if let Some(url) = &setup.launch_url {
        return Ok(url.expose_secret().to_owned());
    }
    if std::io::stdin().is_terminal() {
        output::note(say!("host.paste"));
    }
    let mut lines = std::io::stdin().lines();
    Ok(lines
        .find(|line| !line.as_ref().is_ok_and(|it| it.trim().is_empty()))
        .transpose()?
        .unwrap_or_default())
}

fn report(setup: &Setup, found: Found, json: bool) -> Result<Exit> {
    let pid = match &found {
        Found::Host(client) => host::own::pid_behind(setup, client),
        _ => host::own::pid(setup),
    };
    let (state, address) = match &found {
        Found::Host(client) => ("connected", Some(client.address())),
        Found::NeedsLogin(address) => ("needs-login", address.clone()),
        Found::Nothing if pid.is_some() => ("starting", None),
        Found::Nothing => ("down", None),
    };
    let message = match (found.required(), pid) {
        (Ok(client), Some(pid)) => say!("host.ours", address = client.address(), pid = pid),
        (Ok(client), None) => say!("host.up", address = client.address()),
        (Err(why), Some(pid)) if why.is(Code::NoHost) => say!("host.starting", pid = pid),
        (Err(why), _) => why.message,
    };
    if json {
        output::json(&json!({
            "schema": 1, "state": state, "address": address, "started_by_us": pid.is_some(), "pid": pid, "message": message,
        }))?;
    } else {
        output::line(message)?;
    }
    Ok(Exit::Done)
}
