//! `watch` through errors that will pass, and through everything at once.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use dsh_revive::{
    lab::{Lab, Reply, wait_until},
    session::{Sandbox, Verdict},
};

use crate::{
    batch::Running,
    limits::in_worktree,
    on_purpose::finish_in_fork,
    support::{Place, crash, hang_turn, kill_only_dsh, prompts_seen, start_turn, teach_event},
};

const QUICK: &str = "startup_delay = 0\n[watch]\nretry_delay = \"100ms\"\n";

/// Answers 429 until the flag is cleared.
fn storm(lab: &Lab) -> Arc<AtomicBool> {
    let rages = Arc::new(AtomicBool::new(true));
    let flag = rages.clone();
    lab.model.rule(move |_| flag.load(Relaxed).then(|| Reply::http(429)));
    rages
}

fn await_failed_turns(lab: &Lab, count: u32) {
    let failed = || lab.sessions().iter().map(|it| it.failed_turns).sum::<u32>();
    wait_until("the failed turns", || (failed() >= count).then_some(())).unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn a_mixed_scene_comes_out_right_for_each_session() {
    let lab = Lab::new().unwrap();
    teach_event(&lab);
    lab.retry_quickly().unwrap();
    lab.configure(QUICK);
    let host = lab.start_host().unwrap();
    let migrating = crate::survivors::in_command(&lab, &host, "migrate");
    let (reviewing, worktree) = in_worktree(&lab, &host);
    let forked = lab.create(&host, "shop", "minimal", None).unwrap();
    crate::support::complete_turn(&lab, &host, &forked, "Start", Vec::new());
    hang_turn(&lab, &host, &forked, "Go on", Vec::new());
    finish_in_fork(&lab, &host, &forked);
    let plain = [(); 2].map(|()| start_turn(&lab, &host, "Plain work", "minimal", None));
    kill_only_dsh(host.pid);
    assert!(lab.sessions().iter().all(|it| it.has_unknown_event && !it.is_damaged()));

    let rages = storm(&lab);
    let mut watch = Running::start(&lab, &["watch", "--restart-host"]);
    watch.says("Waiting with");
    await_failed_turns(&lab, 4);
    let tried: Vec<_> = lab.sessions().into_iter().filter(|it| it.failed_turns > 0).collect();
    assert_eq!(tried.len(), 1, "one session tries for them all");
    rages.store(false, Relaxed);
    for id in plain.iter().chain([&reviewing]) {
        let done = lab.wait_for(id, |it| it.verdict() == Verdict::Completed).unwrap();
        assert!(done.turns == 2 || *id == tried[0].id);
    }
    let reviewed = lab.wait_for(&reviewing, |_| true).unwrap();
    assert_eq!(
        (reviewed.settings.sandbox, reviewed.directory()),
        (Some(Sandbox::ReadOnly), Some(&*worktree))
    );

    assert_eq!(prompts_seen(&lab, &migrating), ["Migrate"]);
    crate::survivors::release(&lab, "migrate");
    assert_eq!(lab.wait_for(&migrating, |it| it.verdict() == Verdict::Completed).unwrap().turns, 2);
    assert_eq!(prompts_seen(&lab, &forked), ["Start", "Go on"]);
}

#[test]
fn watch_gives_up_by_the_age_of_the_first_failure_and_once_reports_a_failure() {
    let lab = Lab::new().unwrap();
    lab.retry_quickly().unwrap();
    crash(&lab, 1);
    storm(&lab);
    lab.run(&["host", "start"]).exits(0);
    lab.run(&["watch", "--once"]).exits(1).says("1 failed");
    lab.configure(&format!("{QUICK}max_age = \"10s\"\n"));
    Running::start(&lab, &["watch"]).says("longer than watch.max_age");
}
