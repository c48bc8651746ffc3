use std::io::IsTerminal;

use secrecy::ExposeSecret;

use super::{Exit, output};
use crate::{
    Code, Result,
    home::{Home, IfDown},
    host::{self, Found},
    json::{HostJson, HostState, versioned},
    state::Setup,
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
    if let Verb::Start { profile: Some(profile) } = &args.verb {
        setup.config.profile = Some(profile.clone());
    }
    let home = Home::new(setup);
    // A DSH that has left us no login shows by the sessions that it holds. A stop scans for itself.
    if matches!(args.verb, Verb::Status | Verb::Start { .. } | Verb::Open) {
        home.sessions().await;
    }
    let found = match args.verb {
        Verb::Status => home.peek_host().await?,
        Verb::Connect { url: Some(url) } => Found::Host(home.connect(&url).await?),
        Verb::Connect { url: None } => Found::Host(home.connect(&read_url(&home.setup)?).await?),
        Verb::Start { .. } => {
            let announce = || output::note(say!("notice.starting-host"));
            Found::Host(home.host(IfDown::Start(&announce)).await?)
        }
        Verb::Stop { force } => return stop(&home, force, json).await,
        Verb::Open => {
            let client = home.peek_host().await?.required()?;
            host::open_in_browser(&home.setup, &client.login).await?;
            Found::Host(client)
        }
    };
    report(&home.setup, found, json)
}

async fn stop(home: &Home, force: bool, json: bool) -> Result<Exit> {
    let stopped = home.stop_host(force).await?;
    let found = home.peek_host().await?;
    let another_is_up = !matches!(found, Found::Nothing);
    if another_is_up && !stopped {
        return Err(error!(NotOurHost));
    }
    if stopped && !json {
        if !another_is_up {
            output::line(say!("host.stopped"))?;
            return Ok(Exit::Done);
        }
        output::line(say!("host.another-is-up"))?;
    }
    report(&home.setup, found, json)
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
        Found::Host(client) => host::managed::pid_behind(setup, client),
        _ => host::managed::pid(setup),
    };
    let (state, address) = match &found {
        Found::Host(client) => (HostState::Connected, Some(client.address())),
        Found::NeedsLogin(address) => (HostState::NeedsLogin, address.clone()),
        Found::Nothing if pid.is_some() => (HostState::Starting, None),
        Found::Nothing => (HostState::Down, None),
    };
    let message = match (found.required(), pid) {
        (Ok(client), Some(pid)) => say!("host.ours", address = client.address(), pid = pid),
        (Ok(client), None) => say!("host.up", address = client.address()),
        (Err(why), Some(pid)) if why.is(Code::NoHost) => say!("host.starting", pid = pid),
        (Err(why), _) => why.message,
    };
    if json {
        output::json(&versioned(HostJson { state, address, started_by_us: pid.is_some(), pid, message }))?;
    } else {
        output::line(message)?;
    }
    Ok(Exit::Done)
}
