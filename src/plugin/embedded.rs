//! The plugin's files, which the binary carries, and a copy of them on disk.

use std::{fs, path::Path};

use serde_json::json;

use crate::{Result, state::files};

macro_rules! embed {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("../../plugin/", $name)))),+] };
}

const FILES: &[(&str, &str)] = embed![
    "package.json",
    "cordis.patch.yml",
    "index.js",
    "browser/client.js",
    "browser/client.codex.js",
    "browser/client.kit.js",
    "browser/client.revive.js",
    "browser/client.settings.js",
    "browser/client.style.js",
    "browser/client.task.js",
    "host/binary.js",
    "host/commands.js",
    "host/discovery.js",
    "host/files.js",
    "host/gates.js",
    "host/guarded.js",
    "host/options.js",
    "host/page.js",
    "host/relay.js",
    "host/routes.js",
    "host/service.js",
    "host/step.js",
    "host/task.js",
    "host/tools.js",
    "host/words.js",
];

/// Tells the plugin where this program is, since DSH's PATH may not.
const INSTALLED: &str = "installed.json";

pub fn unpack(folder: &Path) -> Result<()> {
    for (name, text) in FILES {
        files::write(&folder.join(name), text.as_bytes())?;
    }
    point_at_us(folder)
}

pub fn point_at_us(folder: &Path) -> Result<()> {
    let binary = std::env::current_exe()?;
    files::write_json(&folder.join(INSTALLED), &json!({"format": 1, "binary": binary.to_string_lossy()}))
}

/// Whether the folder holds exactly this release's plugin.
pub fn is_in(folder: &Path) -> bool {
    FILES.iter().all(|(name, text)| fs::read(folder.join(name)).is_ok_and(|bytes| bytes == text.as_bytes()))
}

/// Whether the program that this copy calls is still there.
pub fn finds_binary(folder: &Path) -> bool {
    let installed = files::read_json::<serde_json::Value>(&folder.join(INSTALLED)).unwrap_or_default();
    installed["binary"].as_str().is_some_and(|binary| Path::new(binary).is_file())
}

#[test]
fn every_script_of_the_plugin_is_embedded() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("plugin");
    let scripts = walkdir::WalkDir::new(&root).into_iter().flatten().map(|entry| entry.path().to_owned());
    for script in scripts.filter(|path| path.extension().is_some_and(|it| it == "js")) {
        assert!(FILES.iter().any(|(name, _)| root.join(name) == script), "{}", script.display());
    }
}
