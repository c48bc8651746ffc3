//! Safe pauses, which hold a turn open.

use crate::{
    rig::{Rig, after_thinking, assert_has, beside, work},
    support::{Place, deadline::next_ask},
};
use dsh_revive::{
    control::{self, Decision, Mode, Stage},
    host::{
        Mux,
        asks::{Answer, AskEvent, Asks},
    },
    lab::{Reply, wait_until},
    session::Verdict,
};
use serde_json::json;

#[test]
fn a_held_tool_is_run_or_skipped_as_the_user_chooses() {
    let rig = Rig::new();
    let id = rig.held(work("rerun", 0));
    assert_eq!(rig.lab.listed(&id)["verdict"], "paused");
    rig.run(&["resume", &id]).exits(1).says("Held before it started: work").says("--rerun");
    rig.run(&["revive", &id]).exits(1).says("It is paused");
    assert!(rig.trace("rerun").is_empty());
    rig.run(&["resume", &id, "--rerun"]).exits(0);
    rig.reaches(&id, Verdict::Completed);
    assert_eq!(rig.trace("rerun"), ["started", "finished"]);
    assert_eq!(rig.request(&id, 2).prompts, ["First"]);
    rig.run(&["history"]).says("pause").says("resume");
    rig.run(&["resume", &id]).exits(0).says("not paused");
    rig.run(&["pause", &id]).exits(0).says("no turn under way");

    let id = rig.held(work("skipped", 0).call("work", json!({"job": "next", "ms": 0})));
    rig.run(&["resume", &id, "--skip"]).exits(0);
    let results = rig.request(&id, 2).tool_results;
    assert_has(&results[0], "chose to skip this call");
    assert_has(&results[1], "skipped an earlier call");
    rig.reaches(&id, Verdict::Completed);
    assert!(rig.trace("skipped").is_empty() && rig.trace("next").is_empty());

    let id = rig.held(work("cancelled", 0));
    rig.run(&["cancel", &id]).exits(0);
    rig.reaches(&id, Verdict::Aborted);
    let stopped = rig.held(work("stopped", 0));
    rig.lab.block_on(rig.host.client.cancel(&stopped)).unwrap();
    rig.reaches(&stopped, Verdict::Aborted);
    assert!(rig.trace("cancelled").is_empty() && rig.trace("stopped").is_empty());
}

#[test]
fn running_tools_finish_and_safe_stop_cuts_only_reasoning() {
    let rig = Rig::new();
    for mode in ["safe-wait", "safe-stop"] {
        let id = rig.working(mode, 1500);
        rig.run(&["pause", &id, "--mode", mode]).exits(0).says("Still running: work");
        assert_eq!(rig.await_stage(&id, "held")["pause"]["needs_choice"], false);
        rig.witness();
        assert_eq!((rig.trace(mode).len(), rig.requests(&id)), (2, 1));
        rig.run(&["resume", &id]).exits(0);
        assert_has(&rig.request(&id, 2).tool_results[0], "is done");
    }

    // The default is read afresh for each pause.
    rig.lab.configure("pause_mode = 'Safe Stop'");
    let id = rig.start(vec![Reply::hang()]);
    let paused = rig.run(&["pause", &id, "--json"]).exits(0).json();
    assert_eq!((&paused["status"], &paused["pause"]["stage"]), (&json!("idle"), &json!("stopped")));
    rig.reaches(&id, Verdict::Paused);
    rig.run(&["resume", &id]).exits(0);
    assert_has(&rig.request(&id, 2).prompts[1], "do not repeat work");
    rig.reaches(&id, Verdict::Completed);

    // With nothing left to hold, the turn finishes and the pause lapses.
    let id = rig.start(vec![after_thinking(Reply::say("All done"))]);
    rig.run(&["pause", &id, "--mode", "safe-wait"]).exits(0);
    rig.reaches(&id, Verdict::Completed);
    assert_eq!(rig.state(&id)["paused"], false);
}

#[test]
fn parallel_calls_and_open_approvals_are_held_too() {
    let rig = Rig::new();
    let calls = beside(beside(Reply::default(), "slow", 1500), "quick", 0)
        .call("work", json!({"job": "last", "ms": 0}));
    let id = rig.start(vec![calls]);
    wait_until("the quick call", || rig.trace("quick").get(1).cloned()).unwrap();
    rig.run(&["pause", &id]).exits(0);
    let tools = rig.await_stage(&id, "held")["pause"]["tools"].clone();
    assert_has(tools[0]["gist"].to_string(), "last");
    assert_eq!(
        (rig.trace("slow").len(), rig.trace("last").len(), tools.as_array().unwrap().len()),
        (2, 0, 1)
    );
    rig.run(&["resume", &id, "--rerun"]).exits(0);
    rig.reaches(&id, Verdict::Completed);
    assert_eq!(["slow", "quick", "last"].map(|job| rig.trace(job).len()), [2, 2, 2]);

    let id = rig.held(beside(beside(Reply::default(), "one", 0), "two", 0));
    assert!(rig.trace("one").is_empty() && rig.trace("two").is_empty());
    rig.run(&["resume", &id, "--rerun"]).exits(0);
    assert_eq!(rig.request(&id, 2).tool_results.len(), 2);

    for (choice, lines) in [("--rerun", 2), ("--skip", 0)] {
        let id = rig.start(vec![Reply::default().call("work_if_allowed", json!({"job": choice, "ms": 0}))]);
        approve_while_paused(&rig, &id);
        assert!(rig.trace(choice).is_empty());
        rig.run(&["resume", &id, choice]).exits(0);
        rig.reaches(&id, Verdict::Completed);
        assert_eq!(rig.trace(choice).len(), lines);
    }
}

fn approve_while_paused(rig: &Rig, id: &str) {
    let mux = rig.lab.block_on(Mux::connect(&rig.host.client)).unwrap();
    let mut asks = Asks::listen(&mux);
    let AskEvent::Asked(ask) = next_ask(&rig.lab, &mut asks) else { panic!("nothing was asked") };
    rig.run(&["pause", id]).exits(0).says("Paused.").says("Waiting for you");
    rig.lab.block_on(ask.answer(&rig.host.client, Answer::Allow)).unwrap();
    wait_until("the hold", || (rig.state(id)["pause"]["needs_choice"] == true).then_some(())).unwrap();
    rig.witness();
}

#[test]
#[ignore = "needs bubblewrap"]
fn dshs_own_shell_is_held_after_its_approval_and_stopped_by_force() {
    let rig = Rig::new();
    let file = |name: &str| rig.lab.path().join("shop").join(name);
    let id = rig.start(vec![Reply::default().bash_outside_sandbox("touch approved", "It needs the network")]);
    approve_while_paused(&rig, &id);
    assert!(!file("approved").exists());
    rig.run(&["resume", &id, "--rerun"]).exits(0);
    rig.reaches(&id, Verdict::Completed);
    assert!(file("approved").exists());

    let id = rig.start(vec![Reply::default().bash("touch begun; sleep 2; touch ended")]);
    wait_until("the command", || file("begun").exists().then_some(())).unwrap();
    rig.run(&["pause", &id, "--mode", "force"]).exits(0).says("Interrupted: bash: touch begun");
    let later = rig.start(vec![Reply::default().bash("sleep 2")]);
    rig.reaches(&later, Verdict::Completed);
    assert!(!file("ended").exists());
    assert_eq!((rig.lab.listed(&id)["verdict"].as_str(), rig.requests(&id)), (Some("paused"), 1));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_running_program_finishes_with_its_calls_and_the_next_is_held() {
    let rig = Rig::new();
    let program =
        |reply: Reply, code: &str| reply.call("run_code", json!({"code": code, "description": "Work"}));
    let first = "await tools.work({job: 'one', ms: 1500}); await tools.work_if_allowed({job: 'two', ms: 0})";
    let second = "console.log(await tools.revive_sessions({action: 'list'}))";
    let id = rig.lab.create(&rig.host, "shop", "ptc", None).unwrap();
    let mux = rig.lab.block_on(Mux::connect(&rig.host.client)).unwrap();
    let mut asks = Asks::listen(&mux);
    rig.prompt(&id, "First", vec![program(program(Reply::default(), first), second)]);
    wait_until("the program", || rig.trace("one").pop()).unwrap();
    rig.run(&["pause", &id]).exits(0).says("Still running: run_code").says("goes on calling tools");
    let AskEvent::Asked(ask) = next_ask(&rig.lab, &mut asks) else { panic!("nothing was asked") };
    rig.lab.block_on(ask.answer(&rig.host.client, Answer::Allow)).unwrap();
    assert_eq!(rig.await_stage(&id, "held")["pause"]["needs_choice"], true);
    assert_eq!(rig.trace("two"), ["started", "finished"]);
    rig.run(&["resume", &id, "--rerun"]).exits(0);
    assert_has(&rig.request(&id, 2).tool_results[1], "No session is ready");
}

/// DSH's own `write` tool, with the pause sent ever closer to the end of the model's reply.
#[test]
fn a_safe_wait_keeps_the_tool_from_starting_in_50_tries_of_50() {
    let rig = Rig::new();
    let home = &rig.lab.home();
    let id = rig.session();
    let (mut kept, mut tries) = (0, 0);
    while kept < 50 {
        tries += 1;
        let (file, asked) = (rig.lab.path().join(format!("shop/{tries}.txt")), rig.requests(&id));
        let write = Reply::default().call("write", json!({"file_path": file, "content": "x"}));
        rig.prompt(&id, "Write it", vec![write.after(400 - 5 * kept), Reply::hang()]);
        rig.request(&id, asked + 1);
        let paused =
            rig.lab.block_on(control::pause(home, &id, Some(Mode::SafeWait))).unwrap().pause.unwrap();
        // On a busy machine the tool can be under way before the pause is even sent. That is no try.
        let came_late =
            file.exists() || paused.tools.iter().any(|tool| tool.state == control::CallState::Running);
        let held = || {
            rig.lab.block_on(control::state(home, &id)).unwrap().pause.filter(|it| it.stage != Stage::Pausing)
        };
        if !came_late {
            assert!(wait_until("the hold", held).unwrap().needs_choice());
            rig.lab.block_on(control::resume(home, &id, Some(Decision::Skip))).unwrap();
            assert_has(rig.request(&id, asked + 2).tool_results.last().unwrap(), "skip this call");
            assert!(!file.exists(), "try {tries}");
            kept += 1;
        } else {
            rig.lab.block_on(control::resume(home, &id, Some(Decision::Skip))).unwrap();
            rig.request(&id, asked + 2);
        }
        rig.lab.block_on(control::cancel(home, &id)).unwrap();
        assert!(tries < 100, "the pauses keep coming late");
    }
    println!("{kept} kept, {} sent too late", tries - kept);
}
