//! A pause outlives its host.

use std::{fs, os::unix::fs::PermissionsExt, sync::mpsc, time::Duration};

use crate::{
    rig::{Rig, assert_has, lab_with_probe, work},
    support::{Place, crash, deadline::Timed, write},
};
use dsh_revive::{
    control,
    home::{Change, Follower},
    lab::{Reply, wait_until},
    platform::{self, Signal},
    session::{Source, Verdict},
    state::pause::{self, Mode, Pause, Stage},
};
use serde_json::json;

#[test]
fn after_a_crash_a_paused_session_is_left_alone_and_still_resumes() {
    let mut rig = Rig::new();
    let [held, cancelled, messaged] = ["held", "cancelled", "messaged"].map(|job| rig.held(work(job, 0)));
    let landing = rig.working("landing", 60_000);
    rig.run(&["pause", &landing]).exits(0);
    let record = rig.lab.dsh_home().join(format!("task-control/{held}.pause.json"));
    assert_eq!(fs::metadata(&record).unwrap().permissions().mode() & 0o777, 0o600);
    rig.lab.kill(&rig.host);

    assert!(rig.lab.list().iter().all(|it| it["verdict"] == "paused" && it["ready"] == false));
    assert_eq!(rig.state(&held)["status"], "offline");
    rig.run(&["state", &landing]).exits(0).says("Interrupted: work").says("part of its work");
    rig.run(&["cancel", &cancelled]).exits(0);
    rig.run(&["revive", "--all", "--yes"]).exits(0).says("Nothing to revive");

    rig.restart();
    rig.run(&["watch", "--once"]).exits(0);
    assert_eq!(rig.lab.model.requests().len(), 4);
    assert_eq!(rig.lab.listed(&cancelled)["verdict"], "aborted");
    // Opening it makes DSH close the turn as interrupted, with the outcome of its tool unknown.
    assert_has(rig.slash(&held, "/resume").unwrap(), "Held before it started");
    assert_has(rig.slash(&held, "/resume confirm rerun").unwrap(), "Resumed");
    let prompt = &rig.request(&held, 2).prompts[1];
    assert_has(prompt, "never started");
    assert!(!prompt.contains("unknown") && !prompt.contains("interrupted"), "{prompt}");
    rig.reaches(&held, Verdict::Completed);
    assert!(!record.exists());
    rig.prompt(&messaged, "Something else", vec![Reply::hang()]);
    rig.reaches(&messaged, Verdict::Running);

    // A clean shutdown keeps a pause too, and a resume starts the host that it needs.
    let shut_down = rig.start(vec![Reply::hang()]);
    ["Deleted", "Edited"].iter().for_each(|text| rig.prompt(&shut_down, text, vec![]));
    rig.run(&["pause", &shut_down]).exits(0);
    let waiting = rig.lab.wait_for(&shut_down, |it| it.work.waiting.len() == 2).unwrap().work.waiting;
    let edit = json!({"kind": "edit", "content": [{"type": "text", "text": "Queued"}]});
    let edit = json!({"sessionId": shut_down, "itemId": waiting[1].id, "action": edit});
    rig.lab.block_on(rig.host.client.request("session/updateQueue", edit)).unwrap();
    rig.lab.block_on(rig.host.client.remove_waiting(&shut_down, &waiting[0].id)).unwrap();
    let queued =
        || Pause::of(&rig.lab.setup, &rig.lab.wait_for(&shut_down, |_| true).ok()?).map(|it| it.queued.len());
    wait_until("the record", || queued().filter(|n| *n == 1)).unwrap();
    let unloaded = rig.held(work("shut-down", 0));
    platform::signal(rig.host.pid, Signal::TERM);
    wait_until("the shutdown", || rig.lab.sessions().iter().all(|it| !it.is_live()).then_some(())).unwrap();
    rig.run(&["resume", &unloaded]).exits(1).says("Held before it started");
    rig.run(&["resume", &unloaded, "--skip"]).exits(0).says("DSH now runs at");
    assert_has(&rig.request(&unloaded, 2).prompts[1], "Skip it");
    rig.run(&["resume", &shut_down]).exits(0);
    let prompts = rig.request(&shut_down, 2).prompts.concat();
    assert_eq!((prompts.matches("Queued").count(), prompts.matches("Deleted").count()), (1, 0), "{prompts}");
    assert!(["held", "cancelled", "messaged", "shut-down"].iter().all(|job| rig.trace(job).is_empty()));
}

#[test]
fn records_can_be_moved_or_spoilt_and_refresh_a_live_list() {
    let lab = lab_with_probe();
    let id = crash(&lab, 1).remove(0);
    let (tell, told) = mpsc::channel();
    let _follower = Follower::start(lab.home(), Source::Dsh, move |change| {
        if let Change::All(scan) = change {
            let _ = tell.send(scan.sessions[0].verdict());
        }
    });
    let reads = |verdict| while told.recv_timeout(Duration::from_secs(20)).unwrap() != verdict {};
    reads(Verdict::KilledMidTurn);
    Pause::new(Mode::Force, Stage::Stopped).save(&lab.setup, &id).unwrap();
    reads(Verdict::Paused);
    assert_eq!(control::paused(&lab.setup, &lab.sessions()[0]).unwrap().mode, Mode::Force);

    let moved = lab.path().join("elsewhere");
    fs::rename(pause::folder(&lab.setup), &moved).unwrap();
    reads(Verdict::KilledMidTurn);
    write(&moved.join(format!("{id}.pause.json")), b"{\"format\": 1, \"mo");
    let listed = lab
        .binary()
        .env("DSH_TASK_CONTROL_STATE_DIR", &moved)
        .args(["list", "--json"])
        .timed_output()
        .unwrap();
    assert_has(String::from_utf8(listed.stdout).unwrap(), r#""verdict":"paused""#);
}

#[test]
fn a_skip_holds_when_the_resumed_turn_fails_or_crashes() {
    let mut rig = Rig::new();
    let [fails, crashes] = ["fails", "crashes"].map(|job| rig.held(work(job, 0)));
    rig.restart();
    rig.lab.model.script(&fails, vec![Reply::http(400)]);
    rig.lab.model.script(&crashes, vec![Reply::hang()]);
    rig.run(&["resume", &fails, "--skip"]).exits(2);
    rig.reaches(&fails, Verdict::Error);
    rig.run(&["resume", &crashes, "--skip"]).exits(0);
    rig.lab.wait_for(&crashes, |it| it.user_messages == 2).unwrap();
    rig.restart();

    rig.run(&["revive", "--all", "--yes", "--wait"]).exits(0).says("2 revived");
    for id in [fails, crashes] {
        let prompts = rig.request(&id, 3).prompts;
        assert_has(&prompts[1], "Skip it");
        assert_eq!(prompts[2], "Continue");
    }
}
