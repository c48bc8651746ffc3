//! The real Codex CLI with a scripted model, on loopback and with none of the caller's environment.

mod homes;
mod model;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

pub use homes::{make_giant, make_home};
pub use model::Step;
use tokio::runtime::Runtime;

use dsh_revive::{
    Error, Result, host,
    lab::{install, wait_until},
    state::files,
};

pub const PINNED_CODEX: &str = "0.177.4";
/// It does everything through scripts, as most of Codex's models do.
pub const SCRIPTING_MODEL: &str = "gpt-6.2-sol";
/// It calls each tool directly.
pub const DIRECT_MODEL: &str = "gpt-5.5";

/// Codex looks up plugins, models and updates unless told not to.
const CONFIG: &str = r#"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
tools.update_plan.enabled = true

[features]
apps = false
plugins = false
remote_plugin = false
api_key_model_discovery = false
model_catalog_lookup = false
daemon_auto_start = false
daemon_updates = false
shell_snapshot = false

[model_providers.scripted]
name = "scripted"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"#;

/// Installs the pinned Codex from npm on first use. Callers in parallel wait for the first.
pub fn install_codex() -> Result<PathBuf> {
    let folder = install::folder()?.join(format!("codex-{PINNED_CODEX}"));
    let lock = fs::create_dir_all(&folder).and_then(|()| File::open(&folder));
    let _lock = lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(Error::writing(&folder))?;
    if !folder.join("package-lock.json").exists() {
        let package = format!("@openai/codex@{PINNED_CODEX}");
        install::run(Command::new("npm").args(["install", "--no-audit", &package, "--prefix"]).arg(&folder))?;
    }
    Ok(folder.join("node_modules/.bin/codex"))
}

pub struct CodexLab {
    pub home: PathBuf,
    user: PathBuf,
    codex: PathBuf,
    model: model::Model,
    _runtime: Runtime,
}

/// A turn that Codex is working on. Dropping it kills Codex and its tools, as a crash would.
pub struct Turn(Child);

impl Drop for Turn {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            host::managed::kill(self.0.id());
            let _ = self.0.wait();
        }
    }
}

impl CodexLab {
    /// Codex's home is `.codex` in `user`, a scratch folder.
    pub fn new(user: &Path) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (model, home) = (runtime.block_on(model::Model::serve())?, user.join(".codex"));
        files::write(
            &home.join("config.toml"),
            format!("{CONFIG}base_url = \"{}\"\n", model.url).as_bytes(),
        )?;
        Ok(Self { home, user: user.to_owned(), codex: install_codex()?, model, _runtime: runtime })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.codex);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", &self.user).env("CODEX_HOME", &self.home).env("LANG", "C.UTF-8");
        command.stdin(Stdio::null());
        command
    }

    /// Starts a session in `project`, or with `resume` goes on with the project's last.
    pub fn begin(
        &self,
        project: &Path,
        model: &str,
        resume: bool,
        prompt: &str,
        steps: Vec<Step>,
    ) -> Result<Turn> {
        self.model.script(steps);
        let mut command = self.command();
        command.arg("exec").args(if resume { &["resume", "--last"][..] } else { &[] });
        command.args(["--skip-git-repo-check", "--model", model, prompt]).current_dir(project);
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        child.map(Turn).map_err(Error::reading(&self.codex))
    }

    /// [`begin`](Self::begin), and waits until Codex has taken every step and left.
    pub fn run(
        &self,
        project: &Path,
        model: &str,
        resume: bool,
        prompt: &str,
        steps: Vec<Step>,
    ) -> Result<()> {
        let mut turn = self.begin(project, model, resume, prompt, steps)?;
        let status = wait_until("Codex", || turn.0.try_wait().ok()?)?;
        assert_eq!(self.model.steps_left(), 0, "Codex ended with {status} before its script did");
        Ok(())
    }

    /// What the model answers from now on, to a Codex started with [`command`](Self::command).
    pub fn script(&self, steps: Vec<Step>) {
        self.model.script(steps);
    }
}
