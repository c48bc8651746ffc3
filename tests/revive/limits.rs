//! Nothing that we do gives an agent more freedom than its user did, or moves it elsewhere.

use std::process::Command;

use crate::support::{
    BINARY, Place, Ran, call_host, complete_turn, deadline::Timed, end_host, fix_wheel, hang_turn,
    rollout::Rollout, slash, start_turn,
};
use dsh_revive::{
    host::Location,
    lab::{Lab, LabHost, PROVIDER, Reply, wait_until},
    platform::Signal,
    session::{Model, PlanMode, Sandbox, Session, Verdict},
};
use serde_json::{Value, json};

fn hand_over(lab: &Lab, id: &str, more: &[&str]) -> Session {
    let ran = lab.run(&[&["handover", id, "--start", "--wait", "--json", "--yes"], more].concat()).exits(0);
    let new = ran.events("created")[0]["id"].as_str().unwrap().to_owned();
    lab.wait_for(&new, |it| it.verdict() == Verdict::Completed).unwrap()
}

fn set_effort(lab: &Lab, host: &LabHost, id: &str, effort: &str) {
    let model = Model { provider: PROVIDER.into(), model: "deepseek-flash".into() };
    lab.block_on(host.client.select_model(id, &model, Some(effort))).unwrap();
    // DSH makes that the default too, which would hide an effort that is lost.
    let is_default = || lab.block_on(host.client.default_model()).unwrap().0["reasoningEffort"] == effort;
    wait_until("the new default", || is_default().then_some(())).unwrap();
    lab.block_on(host.client.set_default_model(&json!({}))).unwrap();
}

/// A read-only session that hangs in a git worktree, and that worktree.
pub fn in_worktree(lab: &Lab, host: &LabHost) -> (String, String) {
    let project = lab.project("repo").unwrap();
    let worktree = format!("{project}/.agents/worktrees/fix");
    for line in
        ["init -q", "commit -q --allow-empty -m Start", "worktree add -q -b fix .agents/worktrees/fix"]
    {
        let mut git = Command::new("git");
        git.args(["-C", &project, "-c", "user.name=test", "-c", "user.email=test@localhost"]);
        assert!(git.args(line.split(' ')).status().unwrap().success());
    }
    let id = lab.create(host, "repo", "standard", None).unwrap();
    slash(lab, host, &id, "/permission read-only");
    hang_turn(
        lab,
        host,
        &id,
        "Review the fix",
        vec![Reply::default().call("working_directory", json!({"cd": worktree}))],
    );
    lab.wait_for(&id, |it| it.directory() == Some(&worktree)).unwrap();
    (id, worktree)
}

#[test]
fn a_hand_over_keeps_the_limits_the_effort_and_the_workspace() {
    let lab = Lab::new().unwrap();
    fix_wheel(&lab);
    let host = lab.start_host().unwrap();
    let made = call_host(&lab, &host, "workspace/create", json!({"path": lab.project("shop").unwrap()}));
    let workspace = made["workspace"]["workspaceId"].as_str().unwrap();
    let narrow = lab.block_on(host.client.create(Location::Workspace(workspace), Some("standard"))).unwrap();
    slash(&lab, &host, &narrow, "/permission read-only");
    slash(&lab, &host, &narrow, "/plan");
    set_effort(&lab, &host, &narrow, "max");
    hang_turn(&lab, &host, &narrow, "Look at the schema", Vec::new());
    let wide = lab.create(&host, "shop", "standard", None).unwrap();
    slash(&lab, &host, &wide, "/permission danger-full-access");
    hang_turn(&lab, &host, &wide, "Deploy it", Vec::new());
    lab.kill(&host);

    let write = json!({"file_path": "schema.sql", "content": "DROP TABLE orders"});
    lab.model.script("Look at the schema", vec![Reply::default().call("write", write)]);
    let new = hand_over(&lab, &narrow, &[]);
    assert_eq!((new.settings.sandbox, new.settings.plan_mode), (Some(Sandbox::ReadOnly), PlanMode::On));
    assert_eq!(lab.model.requests_of(&new.id)[0].effort.as_deref(), Some("max"));
    assert!(!lab.path().join("shop/schema.sql").exists());
    let file = std::fs::read(lab.dsh_home().join("storages/workspace.json")).unwrap();
    let filed = serde_json::from_slice::<Value>(&file).unwrap()["tables"]["workspaces"][workspace].take();
    assert!(filed["sessionIds"].as_array().unwrap().contains(&json!(new.id)), "{filed}");

    let new = hand_over(&lab, &wide, &[]);
    assert_eq!((new.settings.sandbox, new.settings.effort), (Some(Sandbox::WorkspaceWrite), None));

    let project = lab.path().join("shop");
    let write_roots = json!({"entries": [{"path": {"type": "path", "path": project}, "access": "write"}]});
    for (id, settings, preset, sandbox, plan_mode) in [
        (
            "reads",
            json!({"sandbox_policy": {"type": "read-only"}}),
            "standard",
            Sandbox::ReadOnly,
            PlanMode::Off,
        ),
        (
            "asks",
            json!({"sandbox_policy": {"type": "workspace-write"}, "approval_policy": "untrusted"}),
            "standard",
            Sandbox::ReadOnly,
            PlanMode::Off,
        ),
        (
            "edits",
            json!({"cwd": project, "permission_profile": {"type": "managed", "file_system": write_roots}}),
            "standard",
            Sandbox::WorkspaceWrite,
            PlanMode::Off,
        ),
        (
            "plans",
            json!({"sandbox_policy": {"type": "danger-full-access"}, "collaboration_mode": {"mode": "plan"}}),
            "standard",
            Sandbox::WorkspaceWrite,
            PlanMode::On,
        ),
        (
            "cannot-plan",
            json!({"collaboration_mode": {"mode": "plan"}}),
            "minimal",
            Sandbox::ReadOnly,
            PlanMode::Off,
        ),
    ] {
        Rollout::new(id, &project)
            .ask("Add tags")
            .row("turn_context", &settings.to_string())
            .limit()
            .save(&lab);
        let new = hand_over(&lab, id, &["--preset", preset]);
        assert_eq!((new.settings.sandbox, new.settings.plan_mode), (Some(sandbox), plan_mode), "{id}");
    }
}

#[test]
fn the_review_the_brief_and_the_hand_over_use_the_worktree() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let (id, worktree) = in_worktree(&lab, &host);
    lab.kill(&host);

    assert_eq!(lab.listed(&id)["cwd"], worktree);
    lab.run(&["revive", &id, "--dry-run"]).says("read-only · ~/repo/.agents/worktrees/fix");
    lab.run(&["handover", &id]).says(&worktree).says("Git branch `fix`");
    assert_eq!(hand_over(&lab, &id, &[]).cwd.unwrap(), worktree);

    std::fs::remove_dir_all(&worktree).unwrap();
    lab.run(&["revive", &id, "--yes"]).exits(1).says("put it back where it started");
}

#[test]
fn another_model_keeps_the_effort_and_plan_mode_asked_for_in_mid_turn_is_not_lost() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = lab.create(&host, "shop", "standard", None).unwrap();
    set_effort(&lab, &host, &id, "max");
    hang_turn(&lab, &host, &id, "Think hard", Vec::new());
    slash(&lab, &host, &id, "/plan");
    lab.wait_for(&id, |it| it.settings.plan_mode == PlanMode::Requested).unwrap();
    lab.kill(&host);

    lab.run(&["revive", &id, "--wait", "--model", "deepseek-official/deepseek-v4-pro"]).exits(0);
    let request = lab.model.requests_of(&id).pop().unwrap();
    assert_eq!((&*request.model, request.effort.as_deref()), ("deepseek-v4-pro", Some("max")));
    lab.wait_for(&id, |it| it.settings.plan_mode == PlanMode::On).unwrap();
}

#[test]
fn a_goal_that_the_user_went_on_without_is_not_armed_by_a_later_crash() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = lab.create(&host, "shop", "standard", None).unwrap();
    lab.model.script(&id, vec![Reply::hang()]);
    slash(&lab, &host, &id, "/goal No lint warnings");
    wait_until("the first round", || lab.model.requests_of(&id).pop()).unwrap();
    end_host(&host, Signal::TERM);
    assert_eq!(lab.run(&["revive", &id, "--dry-run", "--json"]).json()["sessions"][0]["rearms_goal"], true);

    let host = lab.start_host().unwrap();
    complete_turn(&lab, &host, &id, "Never mind, what does this do?", Vec::new());
    hang_turn(&lab, &host, &id, "And this?", Vec::new());
    lab.kill(&host);
    let plan = lab.run(&["revive", &id, "--wait", "--json"]).exits(0).json();
    assert_eq!(plan["sessions"][0]["rearms_goal"], false);
    complete_turn(&lab, &lab.own_host().unwrap(), &id, "Thanks", Vec::new());
    assert_eq!(lab.model.requests_of(&id).len(), 5);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_running_session_is_not_handed_over_from_another_pid_namespace() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    let id = start_turn(&lab, &host, "Migrate", "minimal", None);
    let inside = |args: &[&str]| -> Ran {
        let mut bwrap = lab.command("bwrap");
        bwrap.args(["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", BINARY]);
        bwrap.args(args).timed_output().unwrap().into()
    };
    inside(&["handover", &id, "--start"]).exits(2).says("still running");
    assert_eq!(lab.list().len(), 1);
}
