use std::sync::{Arc, Mutex};

use dsh_revive::{
    host::managed,
    lab::{Lab, Reply, wait_until},
    session::{Verdict, time},
};

use crate::{
    batch::Running,
    support::{Place, crash, log::Log, prompts_seen},
};

const QUICK: &str = "startup_delay = 0\n[watch]\nretry_delay = \"200ms\"\n";

#[test]
fn watch_brings_the_host_back_and_revives_only_what_it_should() {
    let lab = Lab::new().unwrap();
    lab.configure(QUICK);
    let id = &crash(&lab, 1)[0];
    Log::at("old", time::now() - 2 * time::DAY).ask("Go").save(&lab);
    Log::new("headless").with("agentPreset", serde_json::Value::Null).ask("Go").save(&lab);
    Log::new("stopped").ask("Go").stop().save(&lab);
    Log::new("permanent").ask("Go").fail("INVALID_REQUEST", 400).save(&lab);
    lab.model.script(id, vec![Reply::hang()]);

    let mut watch = Running::start(&lab, &["watch", "--restart-host"]);
    watch.says("Reviving 1 session").says("1 revived");
    lab.kill_own_host();
    watch.says("The host has gone").says("Reviving 1 session").says("1 revived");
    lab.wait_for(id, |it| it.verdict() == Verdict::Completed).unwrap();
    assert_eq!(prompts_seen(&lab, id), ["Task number 0", "Continue", "Continue"]);

    lab.run(&["host", "stop"]).exits(0);
    watch.says("Waiting for a host");
    assert_eq!(managed::pid(&lab.setup), None);
}

#[test]
fn a_session_that_kills_the_host_is_given_up_and_the_others_finish() {
    let lab = Lab::new().unwrap();
    lab.configure(QUICK);
    let ids = crash(&lab, 3);
    // The oldest goes last, so the others are under way each time that it strikes.
    let (poison, setup, strikes) = (ids[0].clone(), lab.setup.clone(), Arc::new(Mutex::new(0)));
    let counted = strikes.clone();
    lab.model.rule(move |request| {
        if request.session != poison {
            return Some(Reply::say(&"word ".repeat(40)).paced(50));
        }
        *counted.lock().unwrap() += 1;
        let pid = managed::pid(&setup).unwrap();
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(300));
            managed::kill(pid);
        });
        Some(Reply::hang())
    });

    Running::start(&lab, &["watch", "--restart-host"]).says("Gave up on \"Task number 0\"");
    // The breaker is on disk, so a new watch gives up at once, and still finishes the others.
    let mut again = Running::start(&lab, &["watch", "--restart-host"]);
    again.says("Gave up on \"Task number 0\"");
    for id in &ids[1..] {
        lab.wait_for(id, |it| it.verdict() == Verdict::Completed).unwrap();
    }
    assert_eq!(*strikes.lock().unwrap(), 3);
}

#[test]
fn a_passing_error_is_retried_and_a_dead_key_costs_one_turn() {
    let lab = Lab::new().unwrap();
    lab.configure(QUICK);
    lab.retry_quickly().unwrap();
    let ids = crash(&lab, 3);
    lab.model.rule(|_| Some(Reply::http(401)));
    let mut watch = Running::start(&lab, &["watch", "--restart-host"]);
    watch.says("1 failed · 2 not sent");
    let spent = lab.model.requests().pop().unwrap().session;
    lab.wait_for(&spent, |it| it.verdict() == Verdict::Error).unwrap();
    lab.run(&["watch", "--once"]).exits(0);
    assert_eq!(lab.model.requests().len(), ids.len() + 1);

    // DSH tries six times itself before the turn fails.
    lab.model.script(&ids[0], vec![Reply::http(500); 6]);
    lab.model.rule(|_| None);
    lab.run(&["revive", &spent, "--wait"]).exits(0);
    wait_until("all to complete", || {
        lab.sessions().iter().all(|it| it.verdict() == Verdict::Completed).then_some(())
    })
    .unwrap();
    assert_eq!(prompts_seen(&lab, &ids[0]), ["Task number 0", "Continue", "Continue"]);
}
