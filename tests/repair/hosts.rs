//! Repairs beside a running host.

use std::fs;

use dsh_revive::{
    host::managed,
    lab::{Lab, Reply},
    session::Verdict,
};
use serde_json::json;

use crate::{
    corpus::{CORPUS, PROJECT, marks_reaching_the_model, turn},
    frames::Frames,
    harm::editing,
    support::{Place, contents, prompts_seen, write},
};

#[test]
fn a_session_that_the_users_host_has_loaded_is_left_alone() {
    let (lab, log) = (Lab::new().unwrap(), CORPUS.plain.replacing("Fixed.", r"Fixed \ud83d"));
    let path = log.save(&lab);
    let host = lab.start_host().unwrap();
    lab.block_on(host.client.restore(&log.id())).unwrap();
    let inode = |path| std::os::unix::fs::MetadataExt::ino(&fs::metadata(path).unwrap());
    let before = inode(&path);
    lab.run(&["doctor"]).exits(1).says("needs a restart");
    lab.run(&["repair", &log.id(), "--yes"]).exits(1).says("stop that DSH");
    assert_eq!(inode(&path), before);
    lab.kill(&host);
    lab.run(&["repair", &log.id()]).exits(0).says("The installed DSH opened");
}

#[test]
fn our_idle_host_is_stopped_and_started_for_a_log_that_breaks_it() {
    let (lab, log) = (Lab::new().unwrap(), &CORPUS.restarted);
    let cut = log.clone().without(log.find(&["interrupted"])..);
    write(
        &lab.dsh_home().join("sessions/--wrong--").join(log.id()).join("session.v4.jsonl.zstd"),
        &cut.bytes(),
    );
    lab.run(&["host", "start"]).exits(0);
    let broken = managed::pid(&lab.setup).unwrap();
    lab.run(&["doctor"]).exits(1).says("its session service is not").says("takes every other session down");
    lab.run(&["repair", &log.id()]).exits(2).says("stopped for the repair");
    assert_eq!(managed::pid(&lab.setup), Some(broken));

    lab.run(&["repair", &log.id(), "--yes"]).exits(0).says("dsh-revive revive");
    assert_ne!(managed::pid(&lab.setup).unwrap(), broken);
    lab.model.script(&log.id(), vec![Reply::hang()]);
    lab.run(&["revive", &log.id()]).exits(0);
    assert_eq!(prompts_seen(&lab, &log.id()), ["Build mark-maple", "Continue"]);

    // Now it is at work, and is not stopped.
    let working = managed::pid(&lab.setup);
    write(&CORPUS.plain.save(&lab).with_extension(""), b"");
    lab.run(&["repair", "--all", "--yes"]).exits(0).says("Restart DSH now");
    assert_eq!(managed::pid(&lab.setup), working);
}

#[test]
fn a_running_host_does_not_lay_its_old_summary_over_a_renumbered_log() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = lab.create(&host, PROJECT, "minimal", None).unwrap();
    for prompt in ["First mark-apple", "Second mark-birch"] {
        turn(&lab, &host, &id, prompt, Vec::new());
    }
    let summary = lab.dsh_home().join(format!("storages/session_projcache/sessions/{id}.json"));
    let early = dsh_revive::lab::wait_until("the summary", || {
        fs::read(&summary).ok().filter(|it| it.windows(12).any(|it| it == b"Second mark-"))
    })
    .unwrap();
    turn(&lab, &host, &id, "Third mark-cedar", Vec::new());
    let path = lab.wait_for(&id, |it| it.verdict() == Verdict::Completed).unwrap().path;
    lab.kill(&host);
    // The summary lags, as after a crash, and the lost rows move the third turn's start behind it.
    write(&summary, &early);
    let rows = Frames::read(&path).row_by_row();
    let (from, until) = (rows.find(&["request/header"]), rows.find(&["assistant/message"]));
    write(&path, &rows.without(from..until).bytes());

    let host = lab.start_host().unwrap();
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    lab.run(&["repair", &id]).exits(0);
    assert_eq!(marks_reaching_the_model(&lab, &host, &id), ["apple", "birch", "cedar"]);
    lab.run(&["doctor"]).exits(0);
}

#[test]
fn a_mended_log_that_dsh_still_refuses_replaces_nothing() {
    let lab = Lab::new().unwrap();
    let log = editing(&CORPUS.plain, &["request/header"], |row| {
        row["data"]["header"]["adapterDefaults"] = json!({"x": 1})
    });
    log.save_bytes(&lab, &[log.bytes(), vec![0; 9]].concat());
    let before = contents(&lab.dsh_home());
    lab.run(&["repair", &log.id()]).exits(1).says("refused the mended log").says("handover");
    assert!(contents(&lab.dsh_home()) == before);
}
