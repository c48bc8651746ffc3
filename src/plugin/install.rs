//! Puts the plugin into a home, and takes it out, under a running host.

use std::{
    fs::{self, File},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use super::{
    Installation, Installed, embedded,
    status::{our_folder, patch, status},
};
use crate::{
    Error, Result,
    control::{self, Stage},
    home::Home,
    host::{self, Found},
    session::Session,
    state::{Setup, files},
};

/// A host takes about two seconds, and far longer on a busy machine.
const RELOAD_WAIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(50);
const COPY: &str = "plugin-";

/// Installs or upgrades. If a host is seen to be up, this returns once it has loaded the plugin.
pub async fn install(home: &Home) -> Result<Installation> {
    let setup = &home.setup;
    let _lock = lock(setup)?;
    let before = status(setup)?;
    if before.installed == Installed::ByDsh {
        return Err(error!(PluginByDsh));
    }
    let sessions = home.sessions().await;
    let host_is_up = !matches!(home.peek_host().await, Ok(Found::Nothing) | Err(_));
    let needs_loading = host_is_up && before.loaded_in.is_empty();
    if let Some(folder) = before.folder
        && embedded::is_in(&folder)
        && !needs_loading
    {
        embedded::point_at_us(&folder)?;
    } else {
        replace(setup, &sessions).await?;
    }
    if host_is_up && !comes_true(setup, is_loaded).await {
        return Err(error!(PluginNotLoaded, path = setup.homes.dsh.display()));
    }
    status(setup)
}

/// DSH caches code by its path, and keeps the old code of a row that is only edited. So the row is
/// taken away, and comes back under a folder that has never been used.
async fn replace(setup: &Setup, sessions: &[Session]) -> Result<()> {
    let name = format!("{COPY}{}-{:.8}", env!("CARGO_PKG_VERSION"), uuid::Uuid::new_v4().to_string());
    // A trial, so that a file that we cannot edit is refused before anything has changed.
    patch(setup)?.load_from(&name)?;
    check_unloadable(setup, sessions)?;
    embedded::unpack(&our_folder(setup).join(&name))?;
    if patch(setup)?.folder()?.is_some() {
        let mut parked = patch(setup)?;
        parked.park()?;
        parked.save()?;
        comes_true(setup, is_unloaded).await;
    }
    let mut loaded = patch(setup)?;
    loaded.load_from(&name)?;
    loaded.save()?;
    delete_copies(setup, Some(&name))
}

pub async fn remove(home: &Home) -> Result<Installation> {
    let setup = &home.setup;
    if status(setup)?.installed == Installed::ByDsh {
        return Err(error!(PluginByDsh));
    }
    if !our_folder(setup).exists() && patch(setup)?.folder()?.is_none() {
        return status(setup);
    }
    let _lock = lock(setup)?;
    let sessions = home.sessions().await;
    check_unloadable(setup, &sessions)?;
    // Resuming takes a login, and the discovery file is about to go.
    if sessions.iter().any(|session| session.paused)
        && let Ok(Found::Host(client)) = home.peek_host().await
    {
        client.login.save(setup)?;
    }
    let mut patch = patch(setup)?;
    patch.remove_row()?;
    patch.save()?;
    let has_unloaded = comes_true(setup, is_unloaded).await;
    delete_copies(setup, None)?;
    if !has_unloaded {
        return Err(error!(PluginLingers));
    }
    // Killed hosts leave their files.
    let _ = fs::remove_dir_all(host::discovery_folder(setup));
    let _ = fs::remove_dir(our_folder(setup));
    status(setup)
}

/// Unloading stops every paused turn, which would cut short a tool that was promised its time.
fn check_unloadable(setup: &Setup, sessions: &[Session]) -> Result<()> {
    for session in sessions {
        if session.paused
            && let Some(pause) = control::paused(setup, session)
            && pause.stage == Stage::Pausing
        {
            return Err(error!(PluginInUse, name = session.name()));
        }
    }
    Ok(())
}

fn lock(setup: &Setup) -> Result<File> {
    let folder = our_folder(setup);
    let opened = files::create_parent(&host::discovery_folder(setup)).and_then(File::open);
    let file = opened.map_err(Error::writing(&folder))?;
    if file.try_lock().is_err() {
        return Err(error!(PluginBusy));
    }
    Ok(file)
}

fn delete_copies(setup: &Setup, except: Option<&str>) -> Result<()> {
    let Ok(entries) = fs::read_dir(our_folder(setup)) else { return Ok(()) };
    for entry in entries.flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if name.starts_with(COPY) && Some(&*name) != except {
            let copy = entry.path();
            fs::remove_dir_all(&copy).map_err(Error::writing(&copy))?;
        }
    }
    Ok(())
}

fn is_loaded(setup: &Setup) -> bool {
    status(setup).is_ok_and(|now| !now.loaded_in.is_empty())
}

fn is_unloaded(setup: &Setup) -> bool {
    host::discovered(setup).is_empty()
}

async fn comes_true(setup: &Setup, test: fn(&Setup) -> bool) -> bool {
    let deadline = Instant::now() + RELOAD_WAIT;
    while !test(setup) && Instant::now() < deadline {
        sleep(POLL).await;
    }
    test(setup)
}
