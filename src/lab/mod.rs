//! The real DSH with a scripted model: one rig for the demo, the tests and the benchmarks.
//!
//! Everything lives in a scratch folder and on loopback. A host gets a dummy key and none of the
//! caller's environment, so no real key, proxy or setting can leak in.

pub mod demo;
pub mod install;
mod model;
mod script;
mod wire;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

pub use install::{PINNED_DSH, install, install_dsh};
pub use model::{Request, ScriptedModel};
pub use script::Reply;
use secrecy::ExposeSecret;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::{
    Error, Result,
    home::Home,
    host::{self, Client, Location, Mode},
    session::{Model, Session, Source},
    state::{Config, Dirs, Setup},
    store::Homes,
};

pub const PROVIDER: &str = "deepseek-official";
pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct Lab {
    pub model: ScriptedModel,
    /// As dsh-revive sees things when it runs in this lab.
    pub setup: Setup,
    runtime: Runtime,
    root: TempDir,
}

/// A host that the lab started, as a user would have: dsh-revive has no login to it.
#[derive(Clone)]
pub struct LabHost {
    pub client: Client,
    pub pid: u32,
    owner: Setup,
}

impl LabHost {
    pub fn launch_url(&self) -> &str {
        self.client.login.launch_url.expose_secret()
    }
}

impl Lab {
    /// With the pinned DSH, which is installed on first use.
    pub fn new() -> Result<Self> {
        Self::with_dsh(install_dsh(PINNED_DSH)?)
    }

    pub fn with_dsh(dsh: PathBuf) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("dsh-lab-").tempdir();
        let root = scratch.map_err(Error::writing(&std::env::temp_dir()))?;
        let user = root.path().canonicalize().map_err(Error::reading(root.path()))?;
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let model = runtime.block_on(ScriptedModel::serve())?;
        let home = user.join(".dsh");
        let environment = [
            ("PATH", std::env::var_os("PATH").unwrap_or_default()),
            ("HOME", user.clone().into()),
            ("LANG", "C.UTF-8".into()),
            // The PyPI build unpacks 80 MB on its first start, which labs can share.
            ("PKG_NATIVE_CACHE_PATH", install::folder()?.into()),
            ("DSH_HOME", home.clone().into()),
            ("DSH_TELEMETRY_DISABLED", "1".into()),
            ("DEEPSEEK_API_KEY", "dummy".into()),
            ("DEEPSEEK_BASE_URL", model.url().into()),
            ("DSH_REVIVE_DSH", dsh.clone().into()),
            ("DSH_REVIVE_PORT", "0".into()),
        ];
        let ours = |folder: &str| user.join(folder).join("dsh-revive");
        let setup = Setup {
            homes: Homes { sessions: home.join("sessions"), codex: user.join(".codex"), dsh: home },
            dirs: Dirs { config: ours(".config"), state: ours(".local/state"), cache: ours(".cache"), user },
            config: Config { dsh: Some(dsh), port: 0, ..Config::default() },
            use_cache: true,
            launch_url: None,
            host_environment: Some(
                environment.map(|(name, value): (_, OsString)| (name.to_owned(), value)).into(),
            ),
        };
        Ok(Self { model, setup, runtime, root })
    }

    /// The scratch folder, which is also the user's home directory here.
    pub fn path(&self) -> &Path {
        &self.setup.dirs.user
    }

    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    /// A command that runs inside the lab.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(self.setup.host_environment.iter().flatten().cloned())
            .current_dir(self.path());
        command
    }

    /// Makes DSH's own retries of a failed request take milliseconds, where they would take a quarter of a minute.
    pub fn retry_quickly(&self) -> Result<()> {
        let path = self.setup.homes.dsh.join("cordis.patch.yml");
        let mut patch = std::fs::read_to_string(&path).unwrap_or_default();
        patch += "- {id: llm-deepseek, config: {retryPolicy: {mode: normal, backoff: {initialDelayMs: 5, maxDelayMs: 10}}}}\n";
        crate::state::files::write(&path, patch.as_bytes())
    }

    pub fn start_host(&self) -> Result<LabHost> {
        self.start_host_with(|_| {})
    }

    /// `adjust` can set the port, the command or the environment of this host alone.
    pub fn start_host_with(&self, adjust: impl FnOnce(&mut Setup)) -> Result<LabHost> {
        let mut owner = self.setup.clone();
        owner.dirs.state = self.path().join("hosts").join(uuid::Uuid::new_v4().to_string());
        adjust(&mut owner);
        let client = self.block_on(host::managed::start(&owner))?;
        let pid = host::managed::pid(&owner).ok_or_else(|| client.lost())?;
        Ok(LabHost { client, pid, owner })
    }

    /// The host that dsh-revive started.
    pub fn own_host(&self) -> Result<LabHost> {
        let client = self.block_on(self.home().peek_host())?.required()?;
        let pid = host::managed::pid(&self.setup).ok_or_else(|| client.lost())?;
        Ok(LabHost { client, pid, owner: self.setup.clone() })
    }

    /// SIGKILL, with its tools.
    pub fn kill(&self, host: &LabHost) {
        host::managed::kill(host.pid);
        self.block_on(host::managed::has_gone(&host.owner));
    }

    /// SIGKILLs the host that dsh-revive started, if there is one.
    pub fn kill_own_host(&self) {
        if let Some(pid) = host::managed::pid(&self.setup) {
            host::managed::kill(pid);
            self.block_on(host::managed::has_gone(&self.setup));
        }
    }

    /// A project's directory, made if need be.
    pub fn project(&self, name: &str) -> Result<String> {
        let path = self.path().join(name);
        std::fs::create_dir_all(&path).map_err(Error::writing(&path))?;
        Ok(path.to_string_lossy().into_owned())
    }

    pub fn create(&self, host: &LabHost, project: &str, preset: &str, model: Option<&str>) -> Result<String> {
        let id =
            self.block_on(host.client.create(Location::Directory(&self.project(project)?), Some(preset)))?;
        if let Some(model) = model {
            let model = Model { provider: PROVIDER.to_owned(), model: model.to_owned() };
            self.block_on(host.client.select_model(&id, &model, None))?;
        }
        Ok(id)
    }

    /// Sends a prompt, to which the model gives these replies in turn.
    pub fn prompt(&self, host: &LabHost, id: &str, text: &str, replies: Vec<Reply>) -> Result<()> {
        self.model.script(id, replies);
        self.block_on(host.client.prompt(id, &uuid::Uuid::new_v4().to_string(), Mode::Queue, text))
    }

    /// A fresh look at the lab's home, as a new run of the program would have.
    pub fn home(&self) -> Home {
        Home::new(self.setup.clone())
    }

    pub fn sessions(&self) -> Vec<Session> {
        self.home().scan(&[Source::Dsh]).sessions
    }

    /// Waits until the session's log shows what `wanted` looks for.
    pub fn wait_for(&self, id: &str, wanted: impl Fn(&Session) -> bool) -> Result<Session> {
        wait_until(id, || self.sessions().into_iter().find(|session| session.id == id && wanted(session)))
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        self.kill_own_host();
        for state in std::fs::read_dir(self.root.path().join("hosts")).into_iter().flatten().flatten() {
            self.setup.dirs.state = state.path();
            self.kill_own_host();
        }
    }
}

/// Polls until `probe` gives something.
pub fn wait_until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match probe() {
            Some(found) => return Ok(found),
            None if Instant::now() > deadline => return Err(error!(LabTimeout, what = what)),
            None => std::thread::sleep(Duration::from_millis(40)),
        }
    }
}
