//! The settings that the plugin's row and DSH's settings page can give, under the plugin's names.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toml_edit::{Item, TableLike};

use crate::{
    Result,
    control::Mode,
    state::{Config, Setup},
};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    /// Blank stands for the usual prompt.
    resume_prompt: Option<String>,
    pause_mode: Option<Mode>,
    auto_revive_on_startup: Option<bool>,
    startup_delay_ms: Option<u32>,
    scan_ttl_ms: Option<u32>,
}

impl Settings {
    pub fn apply(&self, config: &mut Config) {
        if let Some(prompt) = &self.resume_prompt {
            config.resume_prompt = Some(prompt.clone()).filter(|it| !it.trim().is_empty());
        }
        config.pause_mode = self.pause_mode.unwrap_or(config.pause_mode);
        config.startup_delay = self.startup_delay_ms.map_or(config.startup_delay, Into::into);
        config.plugin.auto_revive = self.auto_revive_on_startup.unwrap_or(config.plugin.auto_revive);
        config.plugin.scan_ttl = self.scan_ttl_ms.map_or(config.plugin.scan_ttl, Into::into);
    }

    /// What is in force with this row, and which of it the row fixes.
    pub fn describe(&self, setup: &Setup) -> Result<Value> {
        let file = setup.dirs.config_file();
        let mut config = Config::load(&file)?;
        self.apply(&mut config);
        let in_force = Self {
            resume_prompt: Some(config.resume_prompt.unwrap_or_default()),
            pause_mode: Some(config.pause_mode),
            auto_revive_on_startup: Some(config.plugin.auto_revive),
            startup_delay_ms: config.startup_delay.try_into().ok(),
            scan_ttl_ms: config.plugin.scan_ttl.try_into().ok(),
        };
        Ok(json!({"values": in_force, "row": self, "file": setup.dirs.abbreviate(&file.to_string_lossy())}))
    }

    /// Writes the settings that are given to `config.toml`, and leaves the rest of it alone.
    pub fn save(&self, setup: &Setup) -> Result<()> {
        let span =
            |ms: u32| if ms.is_multiple_of(1000) { format!("{}s", ms / 1000) } else { format!("{ms}ms") };
        Config::edit(&setup.dirs.config_file(), |document| {
            let top = document.as_table_mut();
            match self.resume_prompt.as_deref() {
                Some(blank) if blank.trim().is_empty() => drop(top.remove("resume_prompt")),
                prompt => set(top, "resume_prompt", prompt),
            }
            set(top, "pause_mode", self.pause_mode.map(|mode| mode.to_string()));
            set(top, "startup_delay", self.startup_delay_ms.map(span));
            let mut unwritten = toml_edit::Table::new();
            unwritten.set_implicit(true);
            if let Some(plugin) = top.entry("plugin").or_insert(Item::Table(unwritten)).as_table_like_mut() {
                set(plugin, "auto_revive", self.auto_revive_on_startup);
                set(plugin, "scan_ttl", self.scan_ttl_ms.map(span));
            }
        })
    }
}

/// Keeps the comments around the old value.
fn set(table: &mut dyn TableLike, key: &str, value: Option<impl Into<toml_edit::Value>>) {
    let Some(mut value) = value.map(Into::into) else { return };
    let item = table.entry(key).or_insert(Item::None);
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(value);
}
