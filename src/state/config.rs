//! The optional `config.toml`. `docs/config.md` describes every key.

use std::{
    collections::BTreeMap,
    fs,
    num::NonZeroUsize,
    ops::Range,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Deserializer, de};

use super::{pause, user_files};
use crate::{
    Error, Result,
    session::{Millis, time},
};

/// The smallest brief that can hold its own headings.
pub const LEAST_BUDGET: usize = 300;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub dsh_home: Option<PathBuf>,
    pub sessions_dir: Option<PathBuf>,
    pub codex_home: Option<PathBuf>,
    pub dsh: Option<PathBuf>,
    /// The profile of a host that we start. Left open, it is worked out from the home.
    pub profile: Option<String>,
    /// Replaces `dsh web`. We add `--no-open --port N`.
    pub host_command: Vec<String>,
    pub port: u16,
    #[serde(deserialize_with = "span")]
    pub host_wait: Millis,
    #[serde(deserialize_with = "some_text")]
    pub resume_prompt: Option<String>,
    #[serde(deserialize_with = "span")]
    pub max_age: Millis,
    #[serde(deserialize_with = "at_least_one")]
    pub max_running: Option<NonZeroUsize>,
    pub min_free_memory_mb: u64,
    #[serde(deserialize_with = "span")]
    pub startup_delay: Millis,
    pub watch: Watch,
    pub pause_mode: pause::Mode,
    pub plugin: Plugin,
    #[serde(deserialize_with = "budget")]
    pub handover_budget: usize,
    pub theme: Option<toml::Spanned<String>>,
    pub language: Language,
    pub mouse: bool,
    pub bell: bool,
    /// The keys of each action. The dashboard checks them, and names the line of a bad one.
    pub keys: BTreeMap<toml::Spanned<String>, Vec<String>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    #[serde(deserialize_with = "span")]
    pub max_age: Millis,
    #[serde(deserialize_with = "span")]
    pub retry_delay: Millis,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plugin {
    /// Whether a DSH that starts revives what is due, as `watch --once` does.
    pub auto_revive: bool,
    /// The greatest age of the count on the page's button.
    #[serde(deserialize_with = "span")]
    pub scan_ttl: Millis,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    Auto,
    En,
    #[serde(alias = "zh-CN")]
    Zh,
}

impl Language {
    /// Makes this the language of everything that the process says from now on.
    pub fn apply(self) {
        let is_chinese = match self {
            Self::Auto => is_locale_chinese(),
            Self::En => false,
            Self::Zh => true,
        };
        rust_i18n::set_locale(if is_chinese { "zh" } else { "en" });
    }
}

/// The first locale variable that has a value decides.
fn is_locale_chinese() -> bool {
    for name in ["LC_ALL", "LC_MESSAGES", "LANG"] {
        if let Ok(locale) = std::env::var(name)
            && !locale.is_empty()
        {
            return locale.starts_with("zh");
        }
    }
    false
}

impl Default for Config {
    fn default() -> Self {
        Self {
            dsh_home: None,
            sessions_dir: None,
            codex_home: None,
            dsh: None,
            profile: None,
            host_command: Vec::new(),
            port: 3080,
            host_wait: 10 * time::MINUTE,
            resume_prompt: None,
            max_age: 7 * time::DAY,
            max_running: None,
            min_free_memory_mb: 512,
            startup_delay: 5 * time::SECOND,
            watch: Watch::default(),
            pause_mode: pause::Mode::default(),
            plugin: Plugin::default(),
            handover_budget: 8000,
            theme: None,
            language: Language::Auto,
            mouse: true,
            bell: true,
            keys: BTreeMap::new(),
        }
    }
}

impl Default for Watch {
    fn default() -> Self {
        Self { max_age: time::DAY, retry_delay: 30 * time::SECOND }
    }
}

impl Default for Plugin {
    fn default() -> Self {
        Self { auto_revive: false, scan_ttl: 10 * time::SECOND }
    }
}

impl Config {
    /// Changes the file and keeps its comments. A change that would not load is not saved.
    pub fn edit(path: &Path, change: impl FnOnce(&mut toml_edit::DocumentMut)) -> Result<()> {
        let text = user_files::read(path)?.unwrap_or_default();
        let mut document = match text.parse::<toml_edit::DocumentMut>() {
            Ok(document) => document,
            Err(fault) => return Err(fault_at(path, start_of(fault.span()), fault.message())),
        };
        change(&mut document);
        let edited = document.to_string();
        if let Err(fault) = toml::from_str::<Self>(&edited) {
            return Err(error!(BadSetting, cause = fault.message()));
        }
        user_files::rewrite(path, edited.as_bytes())
    }

    pub fn load(path: &Path) -> Result<Self> {
        let text = user_files::read(path)?.unwrap_or_default();
        toml::from_str(&text).map_err(|fault| fault_at(path, start_of(fault.span()), fault.message()))
    }
}

fn start_of(span: Option<Range<usize>>) -> usize {
    span.unwrap_or_default().start
}

/// An error that names the line of a TOML file on which this byte lies.
pub fn fault_at(path: &Path, offset: usize, cause: &str) -> Error {
    let bytes = fs::read(path).unwrap_or_default();
    let line = 1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count();
    error!(Config, path = path.display(), line = line, cause = cause.trim_end_matches('.'))
}

/// `"2h"`, or a number of seconds.
pub fn span<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Millis, D::Error> {
    let typed = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        seconds => format!("{seconds}s"),
    };
    time::parse_span(&typed).map_err(de::Error::custom)
}

fn some_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let text = String::deserialize(deserializer)?;
    if text.trim().is_empty() {
        return Err(de::Error::custom(error!(BlankPrompt)));
    }
    Ok(Some(text))
}

fn at_least<'de, D: Deserializer<'de>>(least: usize, deserializer: D) -> Result<usize, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    if let Some(integer) = value.as_integer()
        && let Ok(number) = usize::try_from(integer)
        && number >= least
    {
        return Ok(number);
    }
    Err(de::Error::custom(error!(BadNumber, least = least)))
}

fn at_least_one<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<NonZeroUsize>, D::Error> {
    at_least(1, deserializer).map(NonZeroUsize::new)
}

fn budget<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    at_least(LEAST_BUDGET, deserializer)
}
