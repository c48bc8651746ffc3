//! Whether the plugin is installed, up to date and loaded.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use serde::Serialize;
use serde_json::{Value, json};

use super::{embedded, patch::Patch};
use crate::{
    Result, host,
    state::{Setup, files},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Installed {
    No,
    Current,
    /// From another release, damaged, or pointing at a program that has moved.
    Outdated,
    /// By `dsh plugin add`, which also upgrades and removes it.
    ByDsh,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installation {
    pub installed: Installed,
    pub folder: Option<PathBuf>,
    /// The pids of the hosts that run it.
    pub loaded_in: Vec<u32>,
}

pub(super) fn patch(setup: &Setup) -> Result<Patch> {
    Patch::read(&setup.homes.dsh.join("cordis.patch.yml"))
}

/// Holds each copy of the plugin, and the discovery files.
pub(super) fn our_folder(setup: &Setup) -> PathBuf {
    setup.homes.dsh.join("dsh-revive")
}

/// It reads a few small files, and changes nothing.
pub fn status(setup: &Setup) -> Result<Installation> {
    let folder = patch(setup)?.folder()?.map(|name| our_folder(setup).join(name));
    let installed = match &folder {
        Some(folder) if embedded::is_in(folder) && embedded::finds_binary(folder) => Installed::Current,
        Some(_) => Installed::Outdated,
        None if is_a_bundle(setup) => Installed::ByDsh,
        None => Installed::No,
    };
    let name = folder.as_deref().and_then(Path::file_name);
    let mut loaded_in = Vec::new();
    for host in host::discovered(setup) {
        let loaded = host.folder.as_deref().and_then(Path::file_name);
        if name.is_none() || loaded == name {
            loaded_in.push(host.pid);
        }
    }
    Ok(Installation { installed, folder, loaded_in })
}

fn is_a_bundle(setup: &Setup) -> bool {
    let Ok(profiles) = fs::read_dir(setup.homes.dsh.join("profiles")) else { return false };
    for profile in profiles.flatten() {
        let Some(manifest) = files::read_json::<Value>(&profile.path().join("package.json")) else {
            continue;
        };
        if let Some(bundles) = manifest["dsh"]["profile"]["bundles"].as_array()
            && bundles.contains(&json!("dsh-revive"))
        {
            return true;
        }
    }
    false
}

impl fmt::Display for Installation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let installed = match self.installed {
            Installed::No => return out.write_str(&say!("plugin.absent")),
            Installed::Current => say!("plugin.current"),
            Installed::Outdated => say!("plugin.outdated"),
            Installed::ByDsh => say!("plugin.by-dsh"),
        };
        let pids: Vec<_> = self.loaded_in.iter().map(u32::to_string).collect();
        let loaded = if pids.is_empty() {
            say!("plugin.not-loaded")
        } else {
            say!("plugin.loaded", pids = pids.join(", "))
        };
        write!(out, "{installed}\n{loaded}")
    }
}
