//! Which of a home's profiles to start.
//!
//! A provider's address is a setting of the profile, and a log does not name its profile. So a wrong
//! guess would send the conversation somewhere else, and where there is doubt the user is asked.

use std::{fs, path::Path};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Result, platform,
    session::{Millis, time},
    state::{Setup, files},
    store::{dsh::processes, pass::Stamp},
};

/// DSH makes this profile on first use.
pub const USUAL: &str = "web";
/// Only the desktop app can start this one.
const DESKTOP: &str = "desktop";
const WEB_BUNDLE: &str = "@deepseek-ai/dsh-web-app";
const PATCH: &str = "cordis.patch.yml";

struct Profile {
    name: String,
    serves_web: bool,
    /// Its own settings touch a model provider.
    has_providers: bool,
    /// It brings code that a fresh DSH lacks.
    has_plugins: bool,
    booted_at: Option<Millis>,
}

/// The profile of the last host that we started or logged in to.
#[derive(Serialize, Deserialize)]
struct LastUsed {
    format: u32,
    name: String,
    at: Millis,
}

impl Profile {
    fn read(folder: &Path) -> Option<Self> {
        let package: Value = files::read_json(&folder.join("package.json"))?;
        let bundles = package["dsh"]["profile"]["bundles"].as_array()?;
        let patch = fs::read_to_string(folder.join(PATCH)).unwrap_or_default();
        Some(Self {
            name: folder.file_name()?.to_str()?.to_owned(),
            serves_web: bundles.iter().any(|bundle| bundle == WEB_BUNDLE),
            has_providers: settings_in(&patch).any(|line| line.contains("llm-") || line.contains("baseURL")),
            has_plugins: adds_plugin(&patch) || depends_on_others(&package),
            // DSH writes this file each time that it boots.
            booted_at: Stamp::at(&folder.join("cordis.yml")).map(|stamp| stamp.modified_at()),
        })
    }

    fn is_startable(&self) -> bool {
        self.serves_web && self.name != DESKTOP
    }
}

/// Whether a `package.json` depends on any package but ours.
fn depends_on_others(package: &Value) -> bool {
    let Some(dependencies) = package["dependencies"].as_object() else { return false };
    dependencies.keys().any(|name| name != "dsh-revive")
}

/// The lines of a patch that are no comments.
fn settings_in(patch: &str) -> impl Iterator<Item = &str> {
    patch.lines().filter(|line| !line.trim_start().starts_with('#'))
}

/// A row that adds a plugin names its module.
fn adds_plugin(patch: &str) -> bool {
    settings_in(patch).any(|line| line.contains("name:") && !line.contains("dsh-revive"))
}

fn all(home: &Path) -> Vec<Profile> {
    let Ok(folders) = fs::read_dir(home.join("profiles")) else { return Vec::new() };
    let mut profiles = Vec::new();
    for folder in folders.flatten() {
        if let Some(profile) = Profile::read(&folder.path()) {
            profiles.push(profile);
        }
    }
    profiles.sort_by(|a, b| a.name.cmp(&b.name));
    profiles
}

/// The names that the user can choose among.
pub fn startable(setup: &Setup) -> Vec<String> {
    let mut names = Vec::new();
    for profile in all(&setup.homes.dsh) {
        if profile.is_startable() {
            names.push(profile.name);
        }
    }
    if !names.iter().any(|name| name == USUAL) {
        names.push(USUAL.to_owned());
    }
    names
}

/// Whether the user's DSH may know event types that a fresh one from the same executable does not.
pub fn may_know_more(home: &Path) -> bool {
    let patch = fs::read_to_string(home.join(PATCH)).unwrap_or_default();
    if adds_plugin(&patch) {
        return true;
    }
    all(home).iter().any(|profile| profile.has_plugins || profile.name == DESKTOP)
}

pub(super) fn choose(setup: &Setup) -> Result<String> {
    let choices = startable(setup);
    if let Some(name) = &setup.config.profile {
        if !choices.contains(name) {
            return Err(error!(UnknownProfile, name = name, known = choices.join(", ")));
        }
        return Ok(name.clone());
    }
    let mut used = all(&setup.homes.dsh);
    used.retain(|profile| profile.serves_web || profile.has_providers || profile.name == DESKTOP);
    match &used[..] {
        [] => return Ok(USUAL.to_owned()),
        [only] if only.is_startable() => return Ok(only.name.clone()),
        _ => {}
    }
    if let Some(last) = files::read_json::<LastUsed>(&setup.state_file("profile.json"))
        && choices.contains(&last.name)
        && used.iter().all(|other| other.name == last.name || other.booted_at < Some(last.at))
    {
        return Ok(last.name);
    }
    let names: Vec<_> = used.iter().map(|profile| profile.name.as_str()).collect();
    Err(error!(WhichProfile, used = names.join(", "), known = choices.join(", ")))
}

pub(super) fn remember(setup: &Setup, name: &str) -> Result<()> {
    let last = LastUsed { format: 1, name: name.to_owned(), at: time::now() };
    files::write_json(&setup.state_file("profile.json"), &last)
}

/// The profile of the DSH that listens on this port, if its arguments name one of several.
pub(super) fn listening_on(setup: &Setup, port: u16) -> Option<String> {
    let profiles = all(&setup.homes.dsh);
    if profiles.len() < 2 {
        return None;
    }
    let running = processes::running_on(&setup.homes.dsh);
    let host = running.iter().find(|process| listens_on(process.pid, port))?;
    for pair in host.arguments.windows(2) {
        let word = pair[1].trim_start_matches("--profile=");
        if pair[0] != "--from-default-profile" && profiles.iter().any(|profile| profile.name == word) {
            return Some(word.to_owned());
        }
    }
    None
}

fn listens_on(pid: u32, port: u16) -> bool {
    match platform::listening_ports(pid) {
        Some(ports) => ports.contains(&port),
        None => false,
    }
}
