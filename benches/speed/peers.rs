//! The other ways to list sessions.

use std::{
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use dsh_revive::lab::{Lab, install};
use serde_json::json;

use crate::measure::{median, time};

/// Its first sync and export, and its next. It also builds a text index, which we do not.
pub fn agentsview(dsh_home: &Path) -> (Duration, Duration) {
    let (program, scratch) =
        (install("agentsview", "0.46.1").unwrap().join("agentsview"), tempfile::tempdir().unwrap());
    let run = |args: &str| {
        let mut command = Command::new(&program);
        command.env_clear().args(args.split(' ')).env("HOME", scratch.path());
        command
            .env("AGENTSVIEW_DATA_DIR", scratch.path().join("data"))
            .env("DEEPSEEK_HARNESS_SESSIONS_DIR", dsh_home.join("sessions"));
        command.envs([
            ("AGENTSVIEW_NO_DAEMON", "1"),
            ("AGENTSVIEW_TELEMETRY_ENABLED", "0"),
            ("AGENTSVIEW_DISABLE_UPDATE_CHECK", "1"),
        ]);
        time(command)
    };
    let list = || {
        run("sync")
            + run("export sessions --all --json --include-one-shot --include-automated --include-children")
    };
    (list(), list())
}

/// `session/list` on a host that is up already. It has no verdicts.
pub fn dsh_list(dsh_home: &Path) -> Duration {
    let lab = Lab::new().unwrap();
    crate::support::copy_folder(&dsh_home.join("sessions"), &lab.setup.homes.sessions);
    let host = lab.start_host().unwrap();
    let list = |_| {
        let began = Instant::now();
        lab.block_on(host.client.call::<serde::de::IgnoredAny>("session/list", json!({"_request": {}})))
            .unwrap();
        began.elapsed()
    };
    median((0..3).map(list).collect())
}

/// Lists a Codex home, from nothing or from its index. It also builds a text index, which we do not.
pub fn fast_resume(codex_home: &Path) -> impl Fn(bool) -> Duration + use<> {
    let (program, scratch) =
        (install("fast-resume", "2.14.0").unwrap().join("fr"), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(codex_home, scratch.path().join(".codex")).unwrap();
    move |rebuild| {
        let mut command = Command::new(&program);
        command.env_clear().env("HOME", scratch.path()).args(rebuild.then_some("--rebuild"));
        command.args(["--agent", "codex", "--json", "--all"]);
        time(command)
    }
}
