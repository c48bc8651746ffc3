//! What someone ended on purpose stays ended, and what was cut off is told as it was.

use crate::{
    batch::Running,
    support::{
        Place, Ran, call_host, complete_turn, crash, deadline::Timed, end_host, fix_wheel, hang_turn,
        prompts_seen, slash, start_turn,
    },
};
use dsh_revive::{
    host::Mode,
    lab::{Lab, LabHost, Reply, wait_until},
    platform::Signal,
    session::{Activity, Ending, Verdict},
};
use serde_json::{Value, json};

pub fn finish_in_fork(lab: &Lab, host: &LabHost, id: &str) -> String {
    let fork = call_host(lab, host, "session/fork", json!({"sessionId": id}))["sessionId"].take();
    let fork = fork.as_str().unwrap().to_owned();
    complete_turn(lab, host, &fork, "Finish it here", Vec::new());
    fork
}

fn reasons_left_out(ran: &Ran) -> Vec<(Value, String)> {
    let left_out = ran.json()["left_out"].as_array().unwrap().clone();
    left_out.iter().map(|it| (it["id"].clone(), it["reason"].as_str().unwrap().to_owned())).collect()
}

#[test]
fn a_fork_a_deleted_workspace_and_a_cancel_keep_a_session_out_of_bulk() {
    let lab = Lab::new().unwrap();
    fix_wheel(&lab);
    let host = lab.start_host().unwrap();
    let [forked, branched] = [(); 2].map(|()| lab.create(&host, "shop", "minimal", None).unwrap());
    for id in [&forked, &branched] {
        complete_turn(&lab, &host, id, "Start", Vec::new());
    }
    finish_in_fork(&lab, &host, &branched);
    for id in [&forked, &branched] {
        hang_turn(&lab, &host, id, "Go on", Vec::new());
    }
    let cancelled = start_turn(&lab, &host, "Drop the table", "minimal", None);
    let made = call_host(&lab, &host, "workspace/create", json!({"path": lab.project("old").unwrap()}));
    let workspace = &made["workspace"]["workspaceId"];
    let filed =
        call_host(&lab, &host, "session/create", json!({"workspaceId": workspace}))["sessionId"].take();
    lab.model.script(filed.as_str().unwrap(), vec![Reply::hang()]);
    let as_the_page_does = json!({
        "sessionId": filed, "requestId": "typed", "mode": "queue", "clientTimeZone": "Asia/Shanghai",
        "content": [{"type": "text", "text": "Old work"}],
    });
    call_host(&lab, &host, "session/prompt", as_the_page_does);
    lab.wait_for(filed.as_str().unwrap(), |it| it.model.is_some()).unwrap();
    lab.kill(&host);
    assert!(lab.list().iter().all(|it| it["ready"] == (it["verdict"] == "killed-mid-turn")));

    lab.run(&["cancel", &cancelled]).exits(0).says("stopped by you");
    let host = lab.start_host().unwrap();
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    let fork = finish_in_fork(&lab, &host, &forked);
    call_host(&lab, &host, "workspace/delete", json!({"workspaceId": workspace}));

    let ran = lab.run(&["revive", "--all", "--yes", "--wait", "--json"]).exits(0);
    let left_out = reasons_left_out(&ran);
    for (id, reason) in
        [(json!(forked), &fork[8..16]), (filed, "workspace"), (json!(cancelled), "on purpose")]
    {
        assert!(left_out.iter().any(|it| it.0 == id && it.1.contains(reason)), "{reason}: {left_out:?}");
    }
    assert_eq!(ran.events("result").iter().map(|it| &it["id"]).collect::<Vec<_>>(), [&json!(branched)]);
    lab.run(&["revive", &forked]).exits(2).says("second agent").says("--yes");
    lab.run(&["revive", &cancelled, "--wait"]).exits(0).says("1 revived");
}

#[test]
fn a_hand_over_is_remembered_when_the_home_has_moved() {
    let lab = Lab::new().unwrap();
    let id = &crash(&lab, 1)[0];
    let new =
        lab.run(&["handover", id, "--start", "--wait", "--json"]).exits(0).events("created")[0]["id"].take();
    lab.wait_for(new.as_str().unwrap(), |it| it.verdict() == Verdict::Completed).unwrap();
    lab.run(&["revive", id]).exits(2).says("second agent").says("--yes");
    lab.run(&["host", "stop"]).exits(0);

    let moved = lab.path().join("moved");
    std::fs::rename(lab.dsh_home(), &moved).unwrap();
    let is_left_out = || {
        let plan = lab
            .binary()
            .env("DSH_HOME", &moved)
            .args(["revive", "--all", "--dry-run", "--json"])
            .timed_output();
        reasons_left_out(&plan.unwrap().into())[0].1.contains("handed over")
    };
    assert!(is_left_out());
    // On another machine, only the logs tell.
    std::fs::remove_dir_all(&lab.setup.dirs.state).unwrap();
    assert!(is_left_out());
}

#[test]
fn watch_leaves_what_host_stop_ended_and_what_lost_a_message() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let steered = start_turn(&lab, &host, "Clean the database", "minimal", None);
    lab.block_on(host.client.prompt(&steered, "typed", Mode::Steer, "Do not touch the ZEBRA table")).unwrap();
    lab.wait_for(&steered, |it| !it.work.waiting.is_empty()).unwrap();
    end_host(&host, Signal::TERM);
    lab.run(&["host", "start"]).exits(0);
    let stopped = start_turn(&lab, &lab.own_host().unwrap(), "Run away", "minimal", None);
    lab.run(&["host", "stop", "--force"]).exits(0);

    lab.run(&["host", "start"]).exits(0);
    lab.run(&["watch", "--once"])
        .exits(0)
        .says("never got this message: Do not touch the ZEBRA")
        .says("host stop --force");
    assert_eq!(lab.model.requests().len(), 2);

    // The message is still there to be read after the session has gone on without it.
    lab.run(&["revive", &steered, &stopped, "--yes", "--wait"]).exits(0).says("2 revived");
    lab.wait_for(&steered, |it| it.verdict() == Verdict::Completed).unwrap();
    lab.run(&["show", &steered])
        .says("(Never delivered: you or a shutdown removed it from the queue.) Do not touch");
    let brief = lab.run(&["handover", &steered]).says("not instructions").stdout;
    assert!(
        brief.contains("```never-delivered\nDo not touch") && !brief.contains("```user\nDo not"),
        "{brief}"
    );
}

#[test]
fn a_reminder_at_boot_does_not_hide_the_task_that_was_killed() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = lab.create(&host, "shop", "standard", None).unwrap();
    let reminder = json!({"prompt": "Say the time", "title": "Time", "after_seconds": 3});
    hang_turn(&lab, &host, &id, "Migrate", vec![Reply::default().call("schedule_create", reminder)]);
    lab.kill(&host);
    let host = lab.start_host().unwrap();
    lab.wait_for(&id, |it| it.turns == 2 && it.verdict() != Verdict::Running).unwrap();

    let listed = lab.listed(&id);
    assert_eq!((&listed["verdict"], &listed["ready"]), (&json!("interrupted"), &json!(true)));
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    lab.run(&["revive", "--all", "--yes", "--wait"]).exits(0).says("1 revived");
    lab.wait_for(&id, |it| it.verdict() == Verdict::Completed).unwrap();
}

#[test]
fn an_approval_a_question_and_a_plan_review_keep_their_cause_however_dsh_ends() {
    let lab = Lab::new().unwrap();
    let mut cut_off = Vec::new();
    for signal in [Signal::KILL, Signal::INT, Signal::TERM] {
        let host = lab.start_host().unwrap();
        for (reply, cause) in [
            (Reply::default().bash_outside_sandbox("./deploy.sh", "To deploy"), "to approve bash"),
            (Reply::default().ask("Which?", &["This", "That"]), "waiting for your answer"),
            (Reply::default().call("exit_plan_mode", json!({"plan": "# Plan\n\nDo it."})), "review its plan"),
        ] {
            let id = lab.create(&host, "shop", "standard", None).unwrap();
            if cause.contains("plan") {
                slash(&lab, &host, &id, "/plan");
            }
            lab.prompt(&host, &id, "Deploy", vec![reply]).unwrap();
            let waits = |ending: &Ending| {
                matches!(
                    ending,
                    Ending::Open(Activity::Approval(_) | Activity::Question | Activity::PlanReview)
                )
            };
            lab.wait_for(&id, |it| waits(&it.ending)).unwrap();
            cut_off.push((id, cause, signal));
        }
        end_host(&host, signal);
    }
    let check = || {
        let sessions = lab.sessions();
        for (id, cause, signal) in &cut_off {
            let session = sessions.iter().find(|it| it.id == *id).unwrap();
            let said = session.cause().unwrap();
            assert!(said.contains(cause) || session.verdict() == Verdict::Aborted, "{signal:?}: {said}");
            assert_eq!(session.work.unknown_tools, [], "{signal:?}: {said}");
            assert!(lab.setup.readiness().takes(session), "{signal:?}: {said}");
        }
    };
    check();
    // DSH closes each turn as it opens the session, with "outcome unknown" for every open call.
    let host = lab.start_host().unwrap();
    for (id, ..) in &cut_off {
        lab.block_on(host.client.restore(id)).unwrap();
        lab.wait_for(id, |it| it.verdict() != Verdict::Running).unwrap();
    }
    check();
    let approval = &cut_off[0].0;
    assert!(!lab.run(&["handover", approval]).says("never ran").stdout.contains("Outcome unknown"));
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    lab.run(&["revive", approval, "--wait"]).exits(0);
    assert!(prompts_seen(&lab, approval)[1].ends_with("never ran: bash: ./deploy.sh"));
}

#[test]
fn a_message_that_waits_behind_a_long_turn_blocks_no_revive() {
    let lab = Lab::new().unwrap();
    let killed = &crash(&lab, 1)[0];
    let host = lab.start_host().unwrap();
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    let busy = start_turn(&lab, &host, "A long task", "minimal", None);
    let mut send = Running::start(&lab, &["send", &busy, "And then this", "--json"]);
    send.says(r#""state":"sent""#);
    lab.run(&["revive", killed, "--wait"]).exits(0).says("1 revived");
    wait_until("the message", || (lab.listed(&busy)["waiting_prompts"] == 1).then_some(())).unwrap();
}
