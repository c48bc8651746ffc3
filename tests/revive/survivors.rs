//! Commands that outlive a killed DSH.
#![cfg(target_os = "linux")]

use std::fs;

use dsh_revive::{
    host::managed,
    lab::{Lab, LabHost, Reply, wait_until},
    platform,
    session::Verdict,
};
use serde_json::json;

use crate::{
    batch::Running,
    support::{Place, complete_turn, kill_only_dsh, prompts_seen, slash},
};

/// A command that runs until `release` is called, or until its lab is gone.
pub fn until_released(name: &str) -> String {
    format!("touch {name}.runs; while [ -e {name}.runs ]; do sleep 0.1; done")
}

pub fn release(lab: &Lab, name: &str) {
    fs::remove_file(lab.path().join(format!("shop/{name}.runs"))).unwrap();
}

fn await_start(lab: &Lab, name: &str) {
    wait_until(name, || lab.path().join(format!("shop/{name}.runs")).exists().then_some(())).unwrap();
}

fn unsandboxed(lab: &Lab, host: &LabHost) -> String {
    let id = lab.create(host, "shop", "standard", None).unwrap();
    slash(lab, host, &id, "/permission danger-full-access");
    id
}

/// A session in the middle of a command that will outlive its host.
pub fn in_command(lab: &Lab, host: &LabHost, name: &str) -> String {
    let id = unsandboxed(lab, host);
    lab.prompt(host, &id, "Migrate", vec![Reply::say("Now.").bash(&until_released(name))]).unwrap();
    await_start(lab, name);
    lab.wait_for(&id, |it| !it.work.running_jobs.is_empty()).unwrap();
    id
}

fn with_job(lab: &Lab, host: &LabHost, name: &str) -> String {
    let id = unsandboxed(lab, host);
    let job = json!({"command": until_released(name), "description": "Serve", "run_in_background": true});
    complete_turn(lab, host, &id, "Serve", vec![Reply::say("Starting.").call("bash", job)]);
    await_start(lab, name);
    id
}

fn pid_of_survivor(lab: &Lab, id: &str) -> u32 {
    let survivors = lab.listed(id)["survivors"].clone();
    assert_eq!(survivors.as_array().unwrap().len(), 1, "{survivors}");
    survivors[0]["pid"].as_u64().unwrap() as u32
}

#[test]
fn a_surviving_call_holds_its_session_until_it_ends_is_stopped_or_is_overruled() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let [ends, stopped, overruled] =
        ["ends", "stopped", "overruled"].map(|name| in_command(&lab, &host, name));
    kill_only_dsh(host.pid);

    let listed = lab.listed(&ends);
    assert_eq!(
        (&listed["ready"], &listed["survivors"][0]["command"]),
        (&json!(false), &json!(until_released("ends")))
    );
    let pid = pid_of_survivor(&lab, &ends);
    lab.run(&["show", &ends]).says(&format!("still runs (pid {pid}, for "));
    lab.run(&["revive", "--all", "--yes", "--force"]).exits(0).says("3 left out").says("--stop-survivors");
    lab.run(&["revive", &ends]).exits(1).says("still runs");
    lab.run(&["handover", &ends, "--start"]).exits(2).says("still runs");

    let pid = pid_of_survivor(&lab, &stopped);
    lab.run(&["revive", &stopped, "--stop-survivors", "--dry-run"]).exits(0).says("stopped first");
    assert!(platform::is_alive(pid));
    lab.run(&["revive", &stopped, "--stop-survivors", "--wait"]).exits(0);
    assert!(!platform::is_alive(pid));
    assert!(prompts_seen(&lab, &stopped)[1].contains("I have stopped it"));

    let pid = pid_of_survivor(&lab, &overruled);
    lab.run(&["revive", &overruled, "--force", "--wait"]).exits(0);
    let told = &prompts_seen(&lab, &overruled)[1];
    assert!(told.contains(&format!("still running as pid {pid}")) && !told.contains("cut off"), "{told}");
    assert!(platform::is_alive(pid));

    lab.configure("startup_delay = 0\n");
    let mut watch = Running::start(&lab, &["watch"]);
    watch.says("Waiting with");
    assert_eq!(lab.model.requests_of(&ends).len(), 1);
    release(&lab, "ends");
    watch.says("1 revived");
    assert!(prompts_seen(&lab, &ends)[1].contains("outcome is unknown"));
}

#[test]
fn a_surviving_job_holds_nothing_and_the_model_is_told_that_it_runs() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = with_job(&lab, &host, "server");
    crate::support::hang_turn(&lab, &host, &id, "Test it", Vec::new());
    kill_only_dsh(host.pid);

    let pid = pid_of_survivor(&lab, &id);
    assert_eq!(lab.listed(&id)["survivors"][0]["kind"], "job");
    lab.run(&["revive", "--all", "--yes", "--wait"]).exits(0).says("1 revived");
    let told = prompts_seen(&lab, &id).pop().unwrap();
    assert!(told.contains(&format!("still running as pid {pid}")) && !told.contains("no longer"), "{told}");
}

#[test]
fn a_process_that_only_inherited_the_environment_is_no_survivor() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = unsandboxed(&lab, &host);
    let daemon = format!("setsid sh -c '{}' >/dev/null 2>&1 &", until_released("daemon"));
    // The shell becomes this script, so the process no longer shows the command as it was given.
    let script = lab.path().join("shop/migrate.sh");
    fs::write(&script, until_released("script")).unwrap();
    let replies =
        vec![Reply::default().bash(&daemon), Reply::default().bash("cd . && sh 'migrate.sh'").after(100)];
    lab.prompt(&host, &id, "Migrate", replies).unwrap();
    await_start(&lab, "daemon");
    await_start(&lab, "script");
    lab.wait_for(&id, |it| it.work.running_jobs.iter().any(|job| job.contains("migrate"))).unwrap();

    // An agent that restarts its own host leaves a call open whose process is the next DSH.
    let restarter = unsandboxed(&lab, &host);
    let dsh = lab.setup.dsh().unwrap();
    let restart =
        format!("{} web --no-open --port 0 > next.log 2>&1 & echo $! > next.pid; wait", dsh.display());
    lab.prompt(&host, &restarter, "Restart", vec![Reply::default().bash(&restart)]).unwrap();
    let read = |name| fs::read_to_string(lab.path().join("shop").join(name)).unwrap_or_default();
    wait_until("the next DSH", || read("next.log").contains("dsh web:").then_some(())).unwrap();
    kill_only_dsh(host.pid);
    let of_restarter = lab.listed(&restarter)["survivors"].clone();
    managed::kill(read("next.pid").trim().parse().unwrap());
    assert_eq!(of_restarter, json!([]));

    let pid = pid_of_survivor(&lab, &id);
    release(&lab, "script");
    wait_until("its end", || (!platform::is_alive(pid)).then_some(())).unwrap();
    let listed = lab.listed(&id);
    assert_eq!((&listed["survivors"], &listed["ready"]), (&json!([]), &json!(true)));
}

#[test]
fn host_stop_names_a_running_job_and_a_child_does_not_keep_a_dead_host_alive() {
    let lab = Lab::new().unwrap();
    let dsh = lab.setup.dsh().unwrap();
    let helper = until_released("../helper");
    lab.project("shop").unwrap();
    let launcher = format!("cd shop; ({helper}) & exec {} web \"$@\"", dsh.display());
    lab.configure(&format!("host_command = {}", json!(["sh", "-c", launcher, "sh"])));
    lab.run(&["host", "start"]).exits(0);
    kill_only_dsh(managed::pid(&lab.setup).unwrap());
    assert_eq!(lab.run(&["host", "status", "--json"]).json()["state"], "down");

    lab.run(&["host", "start"]).exits(0);
    let id = with_job(&lab, &lab.own_host().unwrap(), "server");
    assert_eq!(lab.wait_for(&id, |_| true).unwrap().verdict(), Verdict::Completed);
    lab.run(&["host", "stop"]).exits(2).says("server.runs").says("--force");
    lab.run(&["host", "stop", "--force"]).exits(0);
}
