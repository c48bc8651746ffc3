//! Finds the host that serves this home, and never starts a rival to one that is up.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::{Duration, Instant},
};

use secrecy::ExposeSecret;
use serde::Deserialize;

use super::{Client, Login, client::asks_for_login, managed};
use crate::{
    Code, Result, platform,
    state::{Setup, files},
    store::dsh::{layout, processes},
};

pub enum Found {
    Host(Client),
    /// A DSH is up, at this address if we can tell, but we have no login to it.
    NeedsLogin(Option<String>),
    Nothing,
}

impl Found {
    pub fn client(self) -> Option<Client> {
        if let Self::Host(client) = self { Some(client) } else { None }
    }

    /// The host, or why there is none to use.
    pub fn required(self) -> Result<Client> {
        match self {
            Self::Host(client) => Ok(client),
            Self::NeedsLogin(Some(address)) => Err(error!(NeedsLogin, place = address)),
            Self::NeedsLogin(None) => Err(error!(NeedsLogin, place = say!("host.this-home"))),
            Self::Nothing => Err(error!(NoHost)),
        }
    }
}

/// Where the plugin leaves `<pid>.json` for each running host.
pub fn discovery_folder(setup: &Setup) -> PathBuf {
    setup.homes.dsh.join("dsh-revive/hosts")
}

/// Looks without starting or saving anything. `holders` are the processes with locks in this home.
pub async fn find(setup: &Setup, holders: &[u32]) -> Result<Found> {
    let mut refused_on = None;
    let announced: Vec<_> = discovered(setup).into_iter().map(|host| host.url).collect();
    if let Some(url) = &setup.launch_url {
        match Client::log_in(url.expose_secret()).await {
            // It left its URL in this home, which proves as much as asking after sessions would.
            Ok(client) if announced.iter().any(|it| it == url.expose_secret()) => {
                return Ok(Found::Host(client));
            }
            Ok(client) => return serving_this_home(setup, client).await.map(Found::Host),
            // The token died with its process, but a saved cookie may still be good.
            Err(error) if error.is(Code::LoginRefused) => {
                refused_on = Some(Login::parse_url(url.expose_secret())?.authority().to_owned());
            }
            Err(error) if error.is(Code::HostLost) => {}
            Err(error) => return Err(error),
        }
    }
    for url in announced.into_iter().chain(managed::unclaimed_launch_url(setup)) {
        if let Ok(client) = Client::log_in(&url).await {
            return Ok(Found::Host(client));
        }
    }
    if let Some(login) = Login::load(setup) {
        match Client::resume(login).await {
            Ok(client) => return Ok(Found::Host(client)),
            // A host that has hung is still there, and neither a login nor a rival would help.
            Err(error) if error.is(Code::HostSilent) => return Err(error),
            Err(_) => {}
        }
    }
    if refused_on.is_some() {
        return Ok(Found::NeedsLogin(refused_on));
    }
    if managed::pid(setup).is_some() {
        return Ok(Found::Nothing);
    }
    // A host that has opened no session yet holds no lock, and shows only in the process table.
    let running = processes::running_on(&setup.homes.dsh).into_iter().map(|process| process.pid);
    for pid in holders.iter().copied().chain(running) {
        // We hold a session's lock ourselves while we repair it.
        if pid == std::process::id() {
            continue;
        }
        match platform::listening_addresses(pid).as_deref() {
            Some([address, ..]) => return Ok(Found::NeedsLogin(Some(as_typed(*address)))),
            // A TUI, a headless or an SDK run holds its own session, and has no URL to ask for.
            Some([]) => {}
            None if pid != 0 && !platform::is_alive(pid) => {}
            None => return Ok(Found::NeedsLogin(None)),
        }
    }
    let port = setup.config.port;
    if port != 0 && asks_for_login(port).await {
        return Ok(Found::NeedsLogin(Some(as_typed((Ipv4Addr::LOCALHOST, port).into()))));
    }
    Ok(Found::Nothing)
}

/// An address as a browser on this machine would be given it.
fn as_typed(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    address.to_string()
}

/// How long to wait before the next [`find`], which reads the process table. A host mostly comes
/// back soon or not for long.
pub fn next_look(waiting_since: Instant) -> Duration {
    Duration::from_secs(if waiting_since.elapsed() < Duration::from_secs(20) { 1 } else { 5 })
}

/// Logs in with a pasted launch URL, if its host serves this home.
pub async fn connect(setup: &Setup, pasted: &str) -> Result<Client> {
    serving_this_home(setup, Client::log_in(pasted).await?).await
}

/// A host that runs the plugin.
#[derive(Deserialize)]
pub struct Discovery {
    pub pid: u32,
    pub url: String,
    /// Where its copy of the plugin lies.
    pub folder: Option<PathBuf>,
}

/// A killed host leaves its file, and its token must not go to whoever has the port now.
pub fn discovered(setup: &Setup) -> Vec<Discovery> {
    let entries = fs::read_dir(discovery_folder(setup)).into_iter().flatten().flatten();
    let hosts = entries.filter_map(|entry| files::read_json::<Discovery>(&entry.path()));
    hosts.filter(|host| platform::is_alive(host.pid)).collect()
}

/// Asks after a few small sessions, since the host's own list takes seconds in a large home.
async fn serving_this_home(setup: &Setup, client: Client) -> Result<Client> {
    let root = setup.homes.sessions.clone();
    let mut logs = crate::off_thread(move || layout::discover(&root).0).await;
    logs.retain(|log| !log.format.is_too_new() && log.stamp.size > 0);
    logs.sort_by_key(|log| log.stamp.size);
    // DSH hides a damaged log, and those are often the smallest, so the sample is spread out.
    let sample = logs.iter().take(2).chain(logs.iter().skip(2).step_by(logs.len() / 4 + 1));
    let mut unknown = false;
    for log in sample {
        match client.knows(&log.id()).await {
            Ok(false) => unknown = true,
            Err(error) if error.is(Code::HostBroken) || error.is(Code::HostLost) => return Err(error),
            _ => return Ok(client),
        }
    }
    if unknown {
        return Err(error!(OtherHome, address = client.address(), home = setup.homes.dsh.display()));
    }
    Ok(client)
}
