//! Sets the stage for the scripts in `tests/page`, which drive DSH's page in Chromium.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use dsh_revive::{
    lab::{Lab, LabHost, Reply},
    session::Verdict,
};
use serde_json::{Value, json};

use crate::{
    codex::{STALLED, stage_codex},
    rig::{await_plugin, install_from_a_copy, lab_with_probe, work},
    support::{Place, rollout::Rollout, write},
};

fn scripts() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/page")
}

fn start_host(lab: &Lab) -> LabHost {
    let [dsh, fix] =
        [lab.setup.dsh().unwrap(), scripts().join("wheel-fix.yml")].map(|it| it.display().to_string());
    let command = vec![dsh, "web".into(), "--patch".into(), fix];
    lab.start_host_with(|setup| setup.config.host_command = command).unwrap()
}

/// A host with the plugin, after a crash that cut off three sessions. Gives one of those.
fn stage(lab: &Lab) -> (LabHost, String) {
    let crashing = start_host(lab);
    let workspace = json!({"request": {"path": lab.project("shop-api").unwrap()}});
    let workspace: Value = lab.block_on(crashing.client.call("workspace/create", workspace)).unwrap();
    let mut id = String::new();
    for task in ["Fix the flaky payment test", "Export orders as CSV", "Upgrade the mail library"] {
        let request = json!({"request": {"workspaceId": workspace["workspace"]["workspaceId"]}});
        let created: Value = lab.block_on(crashing.client.call("session/create", request)).unwrap();
        id = created["sessionId"].as_str().unwrap().to_owned();
        lab.model.title(task, task);
        lab.prompt(&crashing, &id, task, vec![Reply::hang(), Reply::hang()]).unwrap();
        lab.wait_for(&id, |it| it.verdict() == Verdict::Running && it.title.as_deref() == Some(task))
            .unwrap();
        dsh_revive::lab::wait_until(task, || lab.model.requests_of(&id).pop()).unwrap();
    }
    lab.kill(&crashing);
    stage_codex(lab);
    install_from_a_copy(lab);
    let host = start_host(lab);
    await_plugin(lab, &host);
    (host, id)
}

fn node(lab: &Lab, host: &LabHost, script: &str) -> Command {
    assert!(scripts().join("node_modules").is_dir(), "run `npm ci` in tests/page");
    let mut node = Command::new("node");
    node.arg(scripts().join(script)).env("LAB", lab.path()).env("LAUNCH_URL", host.launch_url());
    node
}

/// Long enough for a browser on a busy machine to pause first.
fn slowly(reply: Reply) -> Reply {
    reply.thinking("First I should check which migrations are still pending").paced(500)
}

#[test]
#[ignore = "needs Chromium and Node"]
fn each_button_tab_and_command_works_in_chromium() {
    let lab = lab_with_probe();
    let patch = lab.dsh_home().join("cordis.patch.yml");
    let row = "- id: dsh-revive\n  config: {scanTtlMs: 1000}\n";
    write(&patch, (fs::read_to_string(&patch).unwrap() + row).as_bytes());
    let (host, crashed) = stage(&lab);
    let late = Rollout::new("01a2d598-79c0-7b22-96ec-333333333333", &lab.path().join("docs"));
    let late = late.turn("<img src=x onerror=alert(1)> markup", "Done.");
    write(&late.path(&lab).with_extension("jsonl.later"), late.text().as_bytes());

    let hangs = || std::iter::repeat_n(Reply::hang(), 3);
    lab.model.script("Use the buttons", vec![slowly(work("first", 600_000)), Reply::hang()]);
    lab.model.script(
        "Use the commands",
        [slowly(work("dropped", 0)), slowly(work("kept", 0))].into_iter().chain(hangs()).collect(),
    );
    lab.model.script("Use the default", vec![work("forced", 600_000)]);
    let take_over = Reply::default().call("codex", json!({"action": "resume", "id": STALLED}));
    lab.model
        .script("Say hello again", vec![Reply::say("Hello."), take_over, Reply::say("I have the brief.")]);

    let mut node = node(&lab, &host, "page.test.js");
    assert!(node.env("CRASHED", crashed).env("LATE_ROLLOUT", late.path(&lab)).status().unwrap().success());
}

#[test]
#[ignore = "makes screenshots/page*.png; needs Chromium, Node and a CJK font"]
fn long_form_screenshots() {
    let lab = Lab::new().unwrap();
    let (host, _) = stage(&lab);
    let migrate = |words| slowly(Reply::say(words).bash("./migrate.sh --env staging"));
    for (prompt, title, reply) in [
        (
            "Run the migration",
            "Migrate and seed",
            migrate("Two migrations are pending. I will apply them now."),
        ),
        (
            "执行数据库迁移",
            "迁移并导入数据",
            migrate("还有两个迁移未执行，我现在执行它们。")
                .thinking("先确认还有哪些迁移没有执行")
                .after(4000),
        ),
        (
            "Is the staging deploy",
            "Staging deploy",
            Reply::say("It finished ten minutes ago, and its health check passes."),
        ),
    ] {
        lab.model.title(prompt, title);
        lab.model.script(prompt, vec![reply]);
    }
    assert!(node(&lab, &host, "screenshots.js").status().unwrap().success());
}
