//! Backups, undo, kills and full disks.

use std::{
    fs,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use crate::{
    corpus::CORPUS,
    frames::Frames,
    support::{BINARY, Home, Place, Ran, contents, deadline::Timed, terminal::Terminal, write},
};

fn with_zero_tail(log: &Frames) -> Vec<u8> {
    [log.bytes(), vec![0; 100]].concat()
}

#[test]
fn looking_and_refusing_change_no_byte() {
    let (home, log) = (Home::new(), &CORPUS.plain);
    log.save_bytes(&home, &with_zero_tail(log));
    CORPUS.compacted.save(&home);
    let before = contents(&home.dsh_home());
    home.run(&["doctor"]).exits(1);
    home.run(&["repair", "--all", "--dry-run"]).exits(0).says("A repair keeps 5 turns and 5 prompts");
    home.run(&["repair", "--all"]).exits(2).says("--yes");
    home.run(&["repair", &CORPUS.compacted.id()]).exits(0).says("left as it is");
    home.run(&["repair", &log.id(), "--undo"]).exits(2).says("No repair of");
    assert!(contents(&home.dsh_home()) == before);
}

#[test]
fn every_change_of_files_is_backed_up_outside_the_home_and_undone_exactly() {
    let home = Home::new();
    let named = |id| CORPUS.plain.named(id);
    let shorter = |id| named(id).without(8..);
    let elsewhere =
        |id: &str| home.dsh_home().join("sessions/--elsewhere--").join(id).join("session.v4.jsonl.zstd");
    named("tail").save_bytes(&home, &with_zero_tail(&named("tail")));
    write(&shorter("longer-twin").save(&home).with_extension(""), named("longer-twin").0.concat().as_bytes());
    write(
        &named("shorter-twin").save(&home).with_extension(""),
        shorter("shorter-twin").0.concat().as_bytes(),
    );
    write(&named("only-plain").path(&home).with_extension(""), named("only-plain").0.concat().as_bytes());
    write(&elsewhere("moved"), &with_zero_tail(&named("moved")));
    write(&elsewhere("moved").with_file_name("notes.txt"), b"mine");
    shorter("copied").save(&home);
    write(&elsewhere("copied"), &named("copied").bytes());
    write(&named("misnamed").path(&home).with_file_name("session.v3.jsonl.zstd"), &named("misnamed").bytes());
    let before = contents(&home.dsh_home());

    let ran = home.run(&["repair", "--all", "--yes", "--json"]).exits(0);
    let ids = ["tail", "longer-twin", "shorter-twin", "only-plain", "moved", "copied", "misnamed"];
    let mut after = contents(&home.dsh_home());
    for id in ids {
        assert!(
            Frames::decode(&after.remove(&named(id).path(&home)).expect(id)).0.concat()
                == named(id).0.concat()
        );
    }
    assert_eq!(
        after.into_keys().collect::<Vec<_>>(),
        [named("moved").path(&home).with_file_name("notes.txt")]
    );
    assert!(ran.events("repaired").iter().all(|it| it["backup"].as_str().unwrap().contains(".local/state")));
    home.run(&["history"]).exits(0).says("repair").says("wrong-encoding");

    home.run(&["repair", "--all", "--undo", "--yes"]).exits(0);
    assert!(contents(&home.dsh_home()) == before);
}

#[test]
fn a_newer_log_is_set_aside_only_when_that_is_asked_for() {
    let (home, log) = (Home::new(), &CORPUS.plain);
    let older = log.clone().without(8..).save(&home);
    let newer = log.replacing(r#""version":4"#, r#""version":5"#).save(&home);
    let before = contents(&home.dsh_home());
    home.run(&["doctor"]).says("That is no damage").says("--set-aside-newer");
    home.run(&["repair", "--all", "--yes"]).exits(1);
    home.run(&["repair", &log.id(), "--yes"]).exits(1).says("--set-aside-newer");
    assert!(contents(&home.dsh_home()) == before);
    home.run(&["repair", &log.id(), "--set-aside-newer"]).exits(0).says("only the newer log holds");
    assert!(!newer.exists() && fs::read(&older).unwrap() == before[&older]);
    home.run(&["repair", &log.id(), "--undo"]).exits(0);
    assert!(contents(&home.dsh_home()) == before);
}

#[test]
fn undo_asks_before_it_discards_turns_and_keeps_a_copy_of_them() {
    let (home, log) = (Home::new(), &CORPUS.plain);
    let damaged = with_zero_tail(&log.clone().without(log.find(&["mark-birch"])..));
    let path = log.save_bytes(&home, &damaged);
    home.run(&["repair", &log.id()]).exits(0);
    log.save(&home);
    home.run(&["repair", &log.id(), "--undo"]).exits(2).says("discards 4 turns");
    let mut terminal = Terminal::run(home.binary().args(["repair", &log.id(), "--undo"]), 120, 20);
    assert_eq!(terminal.shows("[y/N]").press("n\r").exit_code(), 0);
    assert!(fs::read(&path).unwrap() == log.bytes());

    let undone = home.run(&["repair", &log.id(), "--undo", "--yes", "--json"]).exits(0).events("undone");
    assert!(fs::read(&path).unwrap() == damaged);
    assert!(
        contents(undone[0]["backup"].as_str().unwrap().as_ref()).values().any(|copy| *copy == log.bytes())
    );
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_log_or_the_new() {
    let (home, log) = (Home::new(), &CORPUS.compacted);
    let (old, new) = (with_zero_tail(log), log.bytes());
    let path = log.save_bytes(&home, &old);
    let began = Instant::now();
    home.run(&["repair", &log.id()]).exits(0);
    let whole = began.elapsed() + Duration::from_millis(10);
    for step in 0..40 {
        log.save_bytes(&home, &old);
        let mut repair = home.binary().args(["repair", &log.id()]).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole * step / 40);
        repair.kill().and_then(|()| repair.wait()).unwrap();
        assert!([&old, &new].contains(&&fs::read(&path).unwrap()));
        home.run(&["repair", &log.id()]).exits(0);
        assert!(fs::read(&path).unwrap() == new);
        home.run(&["repair", &log.id(), "--undo"]).exits(0);
        assert!(fs::read(&path).unwrap() == old);
    }
}

#[test]
fn a_disk_that_fills_up_leaves_the_old_log_and_no_litter() {
    let (home, log) = (Home::new(), &CORPUS.plain);
    // The smaller limit stops the mended log, and the larger only the backup.
    log.save_bytes(&home, &[log.bytes(), vec![0; 1 << 20]].concat());
    let before = contents(&home.dsh_home());
    for blocks in [4, 500] {
        let mut limited = Command::new("/bin/sh");
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" repair --all --yes");
        limited
            .args(["-c", &script, BINARY])
            .env_clear()
            .env("HOME", home.user())
            .env("DSH_REVIVE_PORT", "0");
        Ran::from(limited.timed_output().unwrap()).exits(1).says("File too large");
        assert!(contents(&home.dsh_home()) == before);
        assert!(contents(&home.user().join(".local/state")).is_empty());
    }
}
