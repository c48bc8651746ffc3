//! Looks at a project's git state. A repository can name programs for git to run, and none is run.

use std::{
    io::Read,
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    time::Duration,
};

const PATIENCE: Duration = Duration::from_secs(5);
const LONGEST_OUTPUT: u64 = 1 << 20;

pub enum Git {
    NoRepository,
    /// Git is missing or slow, or will not look at this repository.
    Unknown,
    CallResult {
        branch: String,
        changes: Vec<String>,
    },
}

pub fn look(directory: &Path) -> Git {
    if !directory.ancestors().any(|folder| folder.join(".git").exists()) {
        return Git::NoRepository;
    }
    let status = status(directory).unwrap_or_default();
    let mut lines = status.lines();
    match lines.next().and_then(|first| first.strip_prefix("## ")) {
        Some(branch) => {
            Git::CallResult { branch: branch.to_owned(), changes: lines.map(str::to_owned).collect() }
        }
        None => Git::Unknown,
    }
}

fn status(directory: &Path) -> Option<String> {
    // To compare a file, git passes it through the filter that its attributes name.
    let names =
        String::from_utf8(run(git(directory).args(["config", "--list", "--name-only", "-z"]))?).ok()?;
    let mut status = git(directory);
    for filter in names.split('\0').filter(|name| name.starts_with("filter.")) {
        // Such a name cannot be overridden with `-c`.
        if filter.contains('=') {
            return None;
        }
        status.arg("-c").arg(format!("{filter}="));
    }
    // Each submodule has a configuration of its own.
    status.args(["status", "--porcelain", "--branch", "--ignore-submodules=all", "--no-renames"]);
    Some(String::from_utf8_lossy(&run(&mut status)?).into_owned())
}

fn git(directory: &Path) -> Command {
    let mut git = Command::new("git");
    git.env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"GIT_")));
    // A partial clone would fetch what it lacks, through a transport that it configures.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env("LC_ALL", "C");
    git.args(["--no-optional-locks", "--no-pager", "-C"]).arg(directory);
    git.args(["-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", "-c", "core.quotePath=false"]);
    git
}

fn run(command: &mut Command) -> Option<Vec<u8>> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let (stdout, (done, finished)) = (child.stdout.take()?, mpsc::channel());
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        done.send(stdout.take(LONGEST_OUTPUT).read_to_end(&mut bytes).map(|_| bytes))
    });
    let output = finished.recv_timeout(PATIENCE).ok().and_then(Result::ok);
    if output.is_none() {
        let _ = child.kill();
    }
    child.wait().ok()?.success().then_some(output?)
}
