//! DSH logs the results of parallel calls in order, and an abort discards those not logged yet.

use dsh_revive::{
    lab::{Reply, wait_until},
    session::Verdict,
};

use crate::rig::{Rig, assert_has, beside};

/// How many calls DSH runs at once.
const POOL: usize = 10;

/// Pauses while the pool is full. Its first call then makes room for one that must be held.
fn pause_between_calls(rig: &Rig, job: &str) -> String {
    let pool = (1..POOL).fold(beside(Reply::default(), job, 1200), |reply, _| beside(reply, job, 1600));
    let id = rig.start(vec![beside(beside(pool, "late", 0), "late", 0)]);
    wait_until("a full pool", || (rig.trace(job).len() >= POOL).then_some(())).unwrap();
    rig.run(&["pause", &id]).exits(0).says("Still running");
    id
}

#[test]
fn a_pause_between_parallel_calls_loses_no_result() {
    let mut rig = Rig::new();
    for ending in ["cancel", "message", "early-message", "skip", "crash"] {
        let id = pause_between_calls(&rig, ending);
        if ending != "early-message" {
            rig.await_stage(&id, "held");
        }
        match ending {
            "cancel" => drop(rig.run(&["cancel", &id]).exits(0)),
            "skip" => drop(rig.run(&["resume", &id, "--skip"]).exits(0)),
            "crash" => {
                // The next call is held as soon as the first ends, while the rest of the pool still runs.
                wait_until("the pool to finish", || (rig.trace(ending).len() == 2 * POOL).then_some(()))
                    .unwrap();
                rig.witness();
                rig.restart();
            }
            _ => {}
        }
        if ending != "skip" {
            rig.prompt(&id, "Then this", vec![]);
        }
        let results = rig.request(&id, 2).tool_results;
        assert_eq!(
            results.iter().filter(|it| it.contains("is done")).count(),
            POOL,
            "{ending}: {results:#?}"
        );
        rig.reaches(&id, Verdict::Completed);
        assert!(rig.trace("late").is_empty(), "{ending}");
    }

    let id = pause_between_calls(&rig, "rerun");
    rig.await_stage(&id, "held");
    rig.run(&["resume", &id, "--rerun"]).exits(0);
    assert!(rig.request(&id, 2).tool_results.iter().all(|it| it.contains("is done")));
    assert_eq!(rig.trace("late").len(), 4);
}

#[test]
fn a_call_that_another_plugin_is_still_checking_is_held() {
    let rig = Rig::new();
    let id = rig.start(vec![beside(beside(Reply::default(), "first", 300), "slow-to-check", 0)]);
    wait_until("the check", || rig.trace("check").pop()).unwrap();
    rig.run(&["pause", &id]).exits(0);
    assert_has(rig.await_stage(&id, "held")["pause"]["tools"][0]["gist"].to_string(), "slow-to-check");
    assert!(rig.trace("slow-to-check").is_empty());
    rig.prompt(&id, "Then this", vec![]);
    assert_has(&rig.request(&id, 2).tool_results[0], "first is done");
}
