//! What the test suites share: running the binary, writing logs, and driving a terminal.
// Each suite is a crate of its own, and uses only a part of this.
#![allow(dead_code)]

pub mod deadline;
pub mod log;
pub mod rollout;
pub mod terminal;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    time::Duration,
};

use dsh_revive::{
    lab::{Lab, LabHost, Reply, wait_until},
    platform::{self, Signal},
    session::Verdict,
    state::{Config, Dirs, Setup},
    store::Homes,
};
use serde_json::Value;
use tempfile::TempDir;

use self::deadline::Timed;

pub const BINARY: &str = env!("CARGO_BIN_EXE_dsh-revive");

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(words), "no {words:?} in:\n{all}");
        self
    }

    pub fn json(&self) -> Value {
        self.lines().remove(0)
    }

    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    pub fn events(&self, event: &str) -> Vec<Value> {
        self.lines().into_iter().filter(|line| line["event"] == event).collect()
    }
}

/// Somewhere that dsh-revive can run: a [`Home`] on disk alone, or a [`Lab`] with the real DSH.
pub trait Place {
    fn binary(&self) -> Command;
    fn user(&self) -> &Path;

    fn run(&self, args: &[&str]) -> Ran {
        self.binary().args(args).stdin(Stdio::null()).timed_output().unwrap().into()
    }

    fn list(&self) -> Vec<Value> {
        self.run(&["list", "--json"]).exits(0).json()["sessions"].as_array().unwrap().clone()
    }

    fn listed(&self, id: &str) -> Value {
        self.list().into_iter().find(|session| session["id"] == id).expect(id)
    }

    fn dsh_home(&self) -> PathBuf {
        self.user().join(".dsh")
    }

    fn configure(&self, toml: &str) {
        write(&self.user().join(".config/dsh-revive/config.toml"), toml.as_bytes());
    }
}

impl Place for Lab {
    fn binary(&self) -> Command {
        self.command(BINARY)
    }

    fn user(&self) -> &Path {
        self.path()
    }
}

/// A user's home directory with no DSH installed.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// For the library, whatever the environment of the tests says.
    pub fn setup(&self) -> Setup {
        let folder = |name| self.user().join(name);
        Setup {
            homes: Homes { dsh: self.dsh_home(), sessions: folder(".dsh/sessions"), codex: folder(".codex") },
            dirs: Dirs {
                user: folder(""),
                config: folder("config"),
                state: folder("state"),
                cache: folder("cache"),
            },
            config: Config::default(),
            use_cache: false,
            launch_url: None,
            host_environment: None,
        }
    }
}

impl Place for Home {
    fn binary(&self) -> Command {
        let mut command = Command::new(BINARY);
        command.env_clear().env("HOME", self.user()).env("DSH_REVIVE_PORT", "0").env("TZ", "UTC");
        command
    }

    fn user(&self) -> &Path {
        self.0.path()
    }
}

pub fn write(path: &Path, bytes: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// Every file under a folder with its bytes, to show that nothing changed.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(|file| (file.path().to_owned(), fs::read(file.path()).unwrap())).collect()
}

pub fn copy_folder(from: &Path, to: &Path) {
    for (path, bytes) in contents(from) {
        write(&to.join(path.strip_prefix(from).unwrap()), &bytes);
    }
}

/// A folder of the logs that real programs wrote, which are kept beside the project.
pub fn shared_logs(folder: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/logs").join(folder);
    path.canonicalize().unwrap_or_else(|_| panic!("{} is missing", path.display()))
}

pub fn expected_rows(folder: &Path) -> Vec<BTreeMap<String, String>> {
    let text = fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
    let heads = lines.next().unwrap();
    lines.map(|cells| heads.clone().zip(cells).collect()).collect()
}

/// Starts a session whose first turn hangs in the model's answer.
pub fn start_turn(lab: &Lab, host: &LabHost, prompt: &str, preset: &str, model: Option<&str>) -> String {
    let id = lab.create(host, "shop", preset, model).unwrap();
    lab.prompt(host, &id, prompt, vec![Reply::hang()]).unwrap();
    wait_until("the first request", || lab.model.requests_of(&id).pop()).unwrap();
    lab.wait_for(&id, |session| session.verdict() == Verdict::Running && session.model.is_some()).unwrap();
    id
}

/// Leaves sessions whose real host was killed in the middle of their turns.
pub fn crash(lab: &Lab, count: usize) -> Vec<String> {
    let host = lab.start_host().unwrap();
    let ids =
        (0..count).map(|n| start_turn(lab, &host, &format!("Task number {n}"), "minimal", None)).collect();
    lab.kill(&host);
    ids
}

/// The prompts that the model's last request for a session carried.
pub fn prompts_seen(lab: &Lab, id: &str) -> Vec<String> {
    lab.model.requests_of(id).pop().map(|request| request.prompts).unwrap_or_default()
}

/// Kills only DSH, as the kernel does when memory runs out. Its unsandboxed commands live on.
pub fn kill_only_dsh(pid: u32) {
    platform::signal(pid, Signal::KILL);
    assert!(platform::await_end(&[pid], Duration::from_secs(60)));
}

/// Ends a host as Ctrl-C or a shutdown does.
pub fn end_host(host: &LabHost, signal: Signal) {
    platform::signal(host.pid, signal);
    assert!(platform::await_end(&[host.pid], Duration::from_secs(60)));
}

pub fn slash(lab: &Lab, host: &LabHost, id: &str, line: &str) {
    lab.block_on(host.client.command(id, line)).unwrap();
}

pub fn call_host(lab: &Lab, host: &LabHost, method: &str, request: Value) -> Value {
    lab.block_on(host.client.call(method, serde_json::json!({"request": request}))).unwrap()
}

/// Runs one whole turn.
pub fn complete_turn(lab: &Lab, host: &LabHost, id: &str, prompt: &str, replies: Vec<Reply>) {
    let before = lab.sessions().iter().find(|it| it.id == id).map_or(0, |it| it.turns);
    lab.prompt(host, id, prompt, replies).unwrap();
    lab.wait_for(id, |it| it.turns > before && it.verdict() == Verdict::Completed).unwrap();
}

/// Starts a turn that hangs in the model's answer, after these replies.
pub fn hang_turn(lab: &Lab, host: &LabHost, id: &str, prompt: &str, mut replies: Vec<Reply>) {
    replies.push(Reply::hang());
    let requests = lab.model.requests_of(id).len() + replies.len();
    lab.prompt(host, id, prompt, replies).unwrap();
    wait_until("the last request", || lab.model.requests_of(id).get(requests - 1).cloned()).unwrap();
    lab.wait_for(id, |session| session.verdict() == Verdict::Running && session.model.is_some()).unwrap();
}

/// Makes the wheel's workspace calls work in every host of the lab.
pub fn fix_wheel(lab: &Lab) {
    write(&lab.dsh_home().join("cordis.patch.yml"), include_bytes!("../page/wheel-fix.yml"));
}

/// Teaches the lab's DSH an event type, as a newer release would know one, and writes it in each turn.
pub fn teach_event(lab: &Lab) {
    write(&lab.dsh_home().join("newer.mjs"), include_bytes!("newer.js"));
    write(&lab.dsh_home().join("cordis.patch.yml"), b"- insert: [{id: newer, name: ./newer.mjs}]\n");
}
