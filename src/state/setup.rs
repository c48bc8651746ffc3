//! Flags, variables and `config.toml` folded into one value, so that nothing else asks which won.

use std::{
    env,
    ffi::OsString,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use directories::{BaseDirs, ProjectDirs};
use secrecy::SecretString;

use super::{Config, journal::Journal};
use crate::{
    Result,
    session::{Readiness, Source, time},
    store::Homes,
};

const JOURNAL: &str = "journal.jsonl";

/// Where our own files go.
#[derive(Clone, Debug)]
pub struct Dirs {
    pub user: PathBuf,
    pub config: PathBuf,
    pub state: PathBuf,
    pub cache: PathBuf,
}

impl Dirs {
    pub fn of_user() -> Result<Self> {
        let Some(base) = BaseDirs::new() else { return Err(error!(NoUserHome)) };
        let Some(ours) = ProjectDirs::from("", "", "dsh-revive") else { return Err(error!(NoUserHome)) };
        Ok(Self {
            user: base.home_dir().to_owned(),
            config: ours.config_dir().to_owned(),
            state: ours.state_dir().unwrap_or(ours.data_local_dir()).to_owned(),
            cache: ours.cache_dir().to_owned(),
        })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// A path as people write it, with `~` for their home directory.
    pub fn abbreviate(&self, path: &str) -> String {
        match Path::new(path).strip_prefix(&self.user) {
            Ok(rest) if self.user.parent().is_some() => Path::new("~").join(rest).display().to_string(),
            _ => path.to_owned(),
        }
    }

    fn expand(&self, path: PathBuf) -> PathBuf {
        let path = match path.strip_prefix("~") {
            Ok(rest) => self.user.join(rest),
            Err(_) => path,
        };
        std::path::absolute(&path).unwrap_or(path)
    }
}

/// What flags say.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub sessions_dir: Option<PathBuf>,
    pub no_cache: bool,
}

#[derive(Clone, Debug)]
pub struct Setup {
    pub homes: Homes,
    pub dirs: Dirs,
    pub config: Config,
    pub use_cache: bool,
    /// A launch URL from `DSH_REVIVE_URL`.
    pub launch_url: Option<SecretString>,
    /// The whole environment of a host that we start; `None` passes ours on.
    pub host_environment: Option<Vec<(String, OsString)>>,
}

impl Setup {
    pub fn from_environment(overrides: &Overrides) -> Result<Self> {
        let dirs = Dirs::of_user()?;
        let config = Config::load(&dirs.config_file())?;
        Self::with_config(dirs, config, overrides)
    }

    pub fn with_config(dirs: Dirs, mut config: Config, overrides: &Overrides) -> Result<Self> {
        let dsh = path_variable("DSH_HOME").or(config.dsh_home.clone());
        let dsh = dirs.expand(dsh.unwrap_or("~/.dsh".into()));
        let codex = path_variable("CODEX_HOME").or(config.codex_home.clone());
        let codex = dirs.expand(codex.unwrap_or("~/.codex".into()));
        let sessions = match overrides.sessions_dir.clone().or(config.sessions_dir.clone()) {
            Some(moved) => dirs.expand(moved),
            None => dsh.join("sessions"),
        };
        config.dsh = path_variable("DSH_REVIVE_DSH").or(config.dsh);
        config.profile = text_variable("DSH_REVIVE_PROFILE").or(config.profile);
        if let Some(port) = text_variable("DSH_REVIVE_PORT") {
            config.port = port.parse().map_err(|_| error!(BadPort, text = port))?;
        }
        Ok(Self {
            homes: Homes { dsh, sessions, codex },
            dirs,
            config,
            use_cache: !overrides.no_cache,
            launch_url: text_variable("DSH_REVIVE_URL").map(Into::into),
            host_environment: None,
        })
    }

    /// One of our files about this DSH home.
    pub fn state_file(&self, name: &str) -> PathBuf {
        self.homes_folder().join(folder_for(&self.homes.dsh)).join(name)
    }

    fn homes_folder(&self) -> PathBuf {
        self.dirs.state.join("homes")
    }

    /// The journals of every home that we have acted on.
    pub fn all_journals(&self) -> Vec<Journal> {
        let Ok(homes) = std::fs::read_dir(self.homes_folder()) else { return Vec::new() };
        homes.flatten().map(|home| Journal::at(home.path().join(JOURNAL))).collect()
    }

    pub fn cache_folder(&self, source: Source) -> Option<PathBuf> {
        if !self.use_cache {
            return None;
        }
        let folder = folder_for(self.homes.root(source));
        Some(self.dirs.cache.join("scans").join(folder))
    }

    pub fn journal(&self) -> Journal {
        Journal::at(self.state_file(JOURNAL))
    }

    pub fn readiness(&self) -> Readiness {
        Readiness { now: time::now(), max_age: self.config.max_age, verdicts: Vec::new() }
    }

    /// The `dsh` executable.
    pub fn dsh(&self) -> Result<PathBuf> {
        self.program(self.config.dsh.as_deref().unwrap_or(Path::new("dsh")))
    }

    pub fn program(&self, name: &Path) -> Result<PathBuf> {
        let named = if name.starts_with("~") { self.dirs.expand(name.into()) } else { name.into() };
        which::which(named).map_err(|_| error!(NoDsh, name = name.display()))
    }
}

/// Blank counts as unset, as it does for DSH.
fn variable(name: &str) -> Option<OsString> {
    let value = env::var_os(name)?;
    if value.as_bytes().trim_ascii().is_empty() {
        return None;
    }
    Some(value)
}

fn path_variable(name: &str) -> Option<PathBuf> {
    variable(name).map(PathBuf::from)
}

fn text_variable(name: &str) -> Option<String> {
    let value = variable(name)?;
    Some(value.to_string_lossy().trim().to_owned())
}

/// The same folder however the home is spelled, and whether or not it exists yet.
fn folder_for(home: &Path) -> String {
    let path = resolve(home);
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_bytes()))
}

/// A path with as much of it made canonical as exists.
fn resolve(path: &Path) -> PathBuf {
    for ancestor in path.ancestors() {
        if let Ok(rest) = path.strip_prefix(ancestor)
            && let Ok(canonical) = ancestor.canonicalize()
        {
            // `join` would add a slash for an empty rest.
            return canonical.components().chain(rest.components()).collect();
        }
    }
    path.to_owned()
}
