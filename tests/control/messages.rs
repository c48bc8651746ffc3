//! What a pause does to prompts: it drops none, and a new one ends it.

use dsh_revive::{
    host::Mode,
    lab::Reply,
    session::{Activity, Ending, Verdict},
};
use serde_json::json;

use crate::{
    rig::{Rig, after_thinking, assert_has, work},
    support::{Place, prompts_seen},
};

#[test]
fn a_new_message_ends_the_held_turn_and_starts_another() {
    let mut rig = Rig::new();
    let id = rig.held(work("held", 0));
    rig.run(&["send", &id, "Do this instead", "--wait"]).exits(0);
    rig.reaches(&id, Verdict::Completed);
    assert_eq!(prompts_seen(&rig.lab, &id), ["First", "Do this instead"]);
    assert_eq!((rig.trace("held").len(), rig.lab.wait_for(&id, |_| true).unwrap().turns), (0, 2));
    // The plugin woke it with a message of its own, which must not keep DSH from opening the log again.
    rig.restart();
    rig.run(&["send", &id, "And this", "--wait"]).exits(0);
    assert_eq!(prompts_seen(&rig.lab, &id), ["First", "Do this instead", "And this"]);
    assert_eq!(rig.lab.listed(&id)["health"], "ok");

    // A tool that was promised its time still gets it.
    for mode in [Mode::Queue, Mode::Steer] {
        let job = format!("{mode:?}");
        let id = rig.working(&job, 1500);
        rig.run(&["pause", &id]).exits(0);
        rig.lab.block_on(rig.host.client.prompt(&id, &job, mode, "Then this")).unwrap();
        rig.reaches(&id, Verdict::Completed);
        let last = rig.request(&id, 2);
        assert_eq!(last.prompts, ["First", "Then this"]);
        assert_has(&last.tool_results[0], "is done");
    }

    // One that is deleted again before then ends nothing.
    let id = rig.working("kept", 2500);
    rig.run(&["pause", &id]).exits(0);
    rig.prompt(&id, "A slip", vec![]);
    let slip = rig.lab.wait_for(&id, |it| !it.work.waiting.is_empty()).unwrap().work.waiting.remove(0).id;
    rig.lab.block_on(rig.host.client.remove_waiting(&id, &slip)).unwrap();
    rig.await_stage(&id, "held");

    // A plan under review only waits for the user, so nothing is left to finish.
    let id = rig.session();
    rig.slash(&id, "/plan").unwrap();
    rig.prompt(&id, "First", vec![Reply::default().call("exit_plan_mode", json!({"plan": "# A plan"}))]);
    rig.lab.wait_for(&id, |it| matches!(it.ending, Ending::Open(Activity::PlanReview))).unwrap();
    rig.run(&["pause", &id]).exits(0).says("Paused.").says("Waiting for you");
    rig.prompt(&id, "Plan something else", vec![]);
    assert_eq!(rig.request(&id, 2).prompts.last().unwrap(), "Plan something else");

    let id = rig.working("forced", 60_000);
    rig.run(&["pause", &id, "--mode", "force"]).exits(0);
    rig.prompt(&id, "Never mind", vec![]);
    rig.reaches(&id, Verdict::Completed);
    assert_eq!(rig.state(&id)["paused"], false);

    let remind = json!({"prompt": "Check the build", "title": "Build", "after_seconds": 4});
    let id = rig
        .start(vec![Reply::default().call("schedule_create", remind), after_thinking(work("reminded", 0))]);
    rig.request(&id, 2);
    rig.run(&["pause", &id]).exits(0);
    rig.await_stage(&id, "held");
    assert_has(rig.request(&id, 3).prompts.concat(), "Check the build");
    rig.reaches(&id, Verdict::Completed);
    assert!(rig.trace("reminded").is_empty());
}

#[test]
fn prompts_sent_before_the_pause_wait_for_it_and_run_once() {
    let rig = Rig::new();
    let id = rig.start(vec![after_thinking(Reply::say("That is all"))]);
    rig.prompt(&id, "Queued", vec![]);
    rig.run(&["pause", &id]).exits(0);
    rig.await_stage(&id, "held");
    rig.witness();
    assert_eq!(rig.requests(&id), 1);
    rig.run(&["resume", &id]).exits(0);
    assert_eq!(rig.request(&id, 2).prompts, ["First", "Queued"]);

    // The next step takes a steering prompt out of the inbox before it can be held.
    for ending in ["resume", "cancel"] {
        let id = rig.working(ending, 1200);
        rig.lab.block_on(rig.host.client.prompt(&id, ending, Mode::Steer, "Steered")).unwrap();
        rig.run(&["pause", &id]).exits(0);
        rig.await_stage(&id, "held");
        assert_eq!(rig.requests(&id), 1);
        rig.run(&[ending, &id]).exits(0);
        if ending == "cancel" {
            rig.prompt(&id, "Later", vec![]);
        }
        assert_eq!(rig.request(&id, 2).prompts[..2], ["First", "Steered"]);
    }

    // The probe keeps this prompt between the inbox and the log.
    let id = rig.session();
    rig.prompt(&id, "Slow to start", vec![]);
    dsh_revive::lab::wait_until("the step", || rig.trace("step").pop()).unwrap();
    rig.run(&["pause", &id, "--mode", "force"]).exits(0);
    rig.lab.wait_for(&id, |it| it.was_stopped_on_purpose()).unwrap();
    rig.run(&["resume", &id]).exits(0);
    assert_eq!(rig.request(&id, 1).prompts.concat().matches("Slow to start").count(), 1);
}
