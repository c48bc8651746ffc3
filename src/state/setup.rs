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
        let found = BaseDirs::new().zip(ProjectDirs::from("", "", "dsh-revive"));
        let (base, ours) = found.ok_or_else(|| error!(NoUserHome))?;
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
        let path = path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| self.user.join(rest));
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
        let path =
            |name, configured: &Option<PathBuf>| variable(name).map(PathBuf::from).or(configured.clone());
        let dsh = dirs.expand(path("DSH_HOME", &config.dsh_home).unwrap_or("~/.dsh".into()));
        let codex = dirs.expand(path("CODEX_HOME", &config.codex_home).unwrap_or("~/.codex".into()));
        let moved = overrides.sessions_dir.clone().or(config.sessions_dir.clone());
        let sessions = moved.map_or_else(|| dsh.join("sessions"), |moved| dirs.expand(moved));
        config.dsh = path("DSH_REVIVE_DSH", &config.dsh);
        let text = |name| variable(name).map(|value| value.to_string_lossy().trim().to_owned());
        config.profile = text("DSH_REVIVE_PROFILE").or(config.profile);
        if let Some(port) = text("DSH_REVIVE_PORT") {
            config.port = port.parse().map_err(|_| error!(BadPort, text = port))?;
        }
        Ok(Self {
            homes: Homes { dsh, sessions, codex },
            dirs,
            config,
            use_cache: !overrides.no_cache,
            launch_url: text("DSH_REVIVE_URL").map(Into::into),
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
        let homes = std::fs::read_dir(self.homes_folder()).into_iter().flatten().flatten();
        homes.map(|home| Journal::at(home.path().join(JOURNAL))).collect()
    }

    pub fn cache_folder(&self, source: Source) -> Option<PathBuf> {
        self.use_cache.then(|| self.dirs.cache.join("scans").join(folder_for(self.homes.root(source))))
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
    env::var_os(name).filter(|value| !value.as_bytes().trim_ascii().is_empty())
}

/// The same folder however the home is spelled, and whether or not it exists yet.
fn folder_for(home: &Path) -> String {
    let resolved = home.ancestors().find_map(|ancestor| {
        let rest = home.strip_prefix(ancestor).ok()?;
        Some(ancestor.canonicalize().ok()?.components().chain(rest.components()).collect::<PathBuf>())
    });
    let path = resolved.as_deref().unwrap_or(home);
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_bytes()))
}
