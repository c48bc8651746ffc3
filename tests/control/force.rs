//! Pausing by force and cancelling, with the plugin and without.

use crate::{
    rig::{Rig, after_thinking, assert_has, work},
    support::{Place, deadline::next_ask, terminal::Terminal},
};
use dsh_revive::{
    host::{
        Mux,
        asks::{Answer, AskEvent, Asks},
    },
    lab::{Reply, wait_until},
    session::Verdict,
};

fn force_and_cancel(rig: &Rig) {
    for (choice, order) in [("--rerun", "then run it again: work"), ("--skip", "do not run it again: work")] {
        let id = rig.working(choice, 60_000);
        rig.prompt(&id, "Queued", vec![]);
        rig.run(&["pause", &id, "--mode", "force"]).exits(0).says("Interrupted: work");
        rig.lab.wait_for(&id, |it| it.paused && it.was_stopped_on_purpose()).unwrap();
        assert_eq!(rig.state(&id)["status"], "idle");
        rig.run(&["resume", &id]).exits(1).says("may have done part of its work");
        assert_eq!((rig.requests(&id), rig.trace(choice).len()), (1, 1));
        rig.run(&["resume", &id, choice]).exits(0);
        rig.reaches(&id, Verdict::Completed);
        let prompts = rig.request(&id, 2).prompts;
        assert_has(&prompts[1], order);
        assert_eq!(prompts[2..], ["Queued"]);
    }

    let mux = rig.lab.block_on(Mux::connect(&rig.host.client)).unwrap();
    let mut asks = Asks::listen(&mux);
    for is_allowed in [false, true] {
        let job = serde_json::json!({"job": "approval", "ms": 60_000});
        let id = rig.start(vec![Reply::default().call("work_if_allowed", job)]);
        let mut events = std::iter::repeat_with(|| next_ask(&rig.lab, &mut asks));
        let ask = events.find_map(|it| if let AskEvent::Asked(ask) = it { Some(ask) } else { None }).unwrap();
        rig.reaches(&id, Verdict::Running);
        if is_allowed {
            rig.lab.block_on(ask.answer(&rig.host.client, Answer::Allow)).unwrap();
            wait_until("the tool", || rig.trace("approval").pop()).unwrap();
        }
        let said = rig.run(&["pause", &id, "--mode", "force"]).exits(0).says("work_if_allowed").stdout;
        assert_eq!(said.contains("may have done part of its work"), is_allowed, "{said}");
    }

    let id = rig.working("cancelled", 60_000);
    rig.run(&["cancel", &id]).exits(0);
    rig.reaches(&id, Verdict::Aborted);
    rig.run(&["cancel", &id]).exits(0).says("no turn under way");
    assert_eq!(rig.run(&["cancel", &id, "--json"]).exits(0).json()["nothing_to_do"], true);

    let id = rig.start(vec![Reply::hang()]);
    rig.run(&["pause", &id, "--mode", "force"]).exits(0);
    rig.reaches(&id, Verdict::Paused);
    rig.run(&["cancel", &id]).exits(0);
    rig.reaches(&id, Verdict::Aborted);
    assert_eq!(rig.state(&id)["paused"], false);
}

#[test]
fn force_remembers_the_interrupted_tool_and_keeps_the_queue() {
    let rig = Rig::new();
    force_and_cancel(&rig);

    let id = rig.working("hurried", 60_000);
    rig.run(&["pause", &id]).exits(0).says("Still running");
    rig.run(&["plugin", "remove"]).exits(2).says("still pausing");
    rig.run(&["pause", &id, "--mode", "force"]).exits(0).says("Interrupted");
}

#[test]
fn without_the_plugin_force_and_cancel_work_and_a_safe_pause_offers_it() {
    let rig = Rig::without_plugin();
    force_and_cancel(&rig);

    let id = rig.start(vec![after_thinking(work("late", 0)).paced(2500)]);
    assert_eq!(rig.run(&["pause", &id, "--json"]).exits(2).json()["error"]["code"], "needs-plugin");
    let mut terminal = Terminal::run(rig.lab.binary().args(["pause", &id]), 120, 24);
    terminal.shows("Install it now");
    terminal.press("y\r");
    terminal.shows("Pausing");
    rig.await_stage(&id, "held");

    let mut terminal = Terminal::run(rig.lab.binary().args(["resume", &id]), 120, 24);
    terminal.shows("s to skip it");
    terminal.press("s\r");
    terminal.shows("Resumed, without the tool");
    rig.reaches(&id, Verdict::Completed);
    assert!(rig.trace("late").is_empty());
}

#[test]
fn a_sub_agent_works_on_and_its_report_waits_for_the_resume() {
    let rig = Rig::new();
    for mode in ["safe-wait", "force"] {
        let errand = format!("Errand {mode}");
        let child = format!("child-{mode}");
        rig.lab.model.script(&errand, vec![work(&child, 2500), Reply::say("The errand is run")]);
        let id = rig.start(vec![Reply::default().subagent("Errand", &errand), work(mode, 1500)]);
        dsh_revive::lab::wait_until(mode, || rig.trace(mode).pop()).unwrap();
        rig.run(&["pause", &id, "--mode", mode]).exits(0);
        let find = || rig.lab.sessions().into_iter().find(|it| it.parent.as_ref() == Some(&id));
        let child_id = dsh_revive::lab::wait_until("the sub-agent", find).unwrap().id;
        rig.run(&["pause", &child_id]).exits(2).says("only its parent");
        rig.reaches(&child_id, Verdict::Completed);
        rig.witness();
        assert_eq!((rig.trace(&child).len(), rig.requests(&id)), (2, 2));
        assert_eq!(rig.lab.listed(&id)["verdict"], "paused");
        rig.run(&["resume", &id, "--skip"]).exits(0);
        rig.reaches(&id, Verdict::Completed);
        assert_has(rig.lab.model.requests_of(&id).pop().unwrap().prompts.concat(), "The errand is run");
    }
}

#[test]
fn a_goal_is_held_between_its_rounds_and_armed_again_after_force() {
    let rig = Rig::new();
    let id = rig.session();
    rig.lab.model.script(
        &id,
        vec![after_thinking(Reply::say("One round")), Reply::hang(), Reply::say("On"), Reply::hang()],
    );
    rig.slash(&id, "/goal Make the tests pass").unwrap();
    rig.request(&id, 1);
    rig.run(&["pause", &id]).exits(0);
    rig.await_stage(&id, "held");
    rig.witness();
    assert_eq!(rig.requests(&id), 1);
    rig.run(&["resume", &id]).exits(0);
    rig.request(&id, 2);
    rig.run(&["pause", &id, "--mode", "force"]).exits(0);
    rig.run(&["resume", &id]).exits(0);
    assert_has(rig.request(&id, 4).prompts.last().unwrap(), "Make the tests pass");
}
