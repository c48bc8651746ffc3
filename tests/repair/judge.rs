//! The user's own DSH says whether a log works, and a repair never makes a session wider.

use std::fs;

use dsh_revive::{
    lab::{Lab, PINNED_DSH, Reply},
    repair::{self, Doctor, Options},
    session::{PlanMode, Sandbox, Settings},
};
use serde_json::json;

use crate::{
    corpus::{CORPUS, PROJECT},
    frames::Frames,
    support::{
        Home, Place, complete_turn, contents, copy_folder, log::Log, shared_logs, slash, start_turn,
        teach_event, write,
    },
};

#[test]
fn a_log_that_the_users_dsh_opens_is_never_changed_and_one_that_it_refuses_is() {
    let lab = Lab::new().unwrap();
    teach_event(&lab);
    let host = lab.start_host().unwrap();
    let id = start_turn(&lab, &host, "Go", "minimal", None);
    lab.kill(&host);
    let logs = || contents(&lab.setup.homes.sessions);
    let before = logs();

    // With no host up, a fresh DSH refuses it, which proves nothing of the user's.
    lab.run(&["doctor"]).exits(0).says("no damage").says("only by your running DSH");
    lab.run(&["repair", "--all", "--yes"]).exits(0).says("Left alone");
    lab.run(&["repair", &id, "--yes"]).exits(1).says("host start");
    lab.run(&["host", "start"]).exits(0);
    let whole_home = contents(&lab.dsh_home());
    lab.run(&["doctor"]).exits(0).says("no damage");
    lab.run(&["repair", &id, "--yes"]).exits(0).says("is sound");
    lab.run(&["revive", "--all", "--dry-run"]).exits(0).says("1 session to revive");
    assert!(logs() == before && contents(&lab.dsh_home()) == whole_home);
    lab.run(&["host", "stop"]).exits(0);

    fs::remove_file(lab.dsh_home().join("cordis.patch.yml")).unwrap();
    lab.run(&["host", "start"]).exits(0);
    lab.run(&["revive", &id]).exits(1).says("cannot read");
    assert_eq!(lab.listed(&id)["health"], "ok");
    lab.run(&["doctor"]).exits(1).says("zeta/mode");
    assert_eq!(lab.listed(&id)["health"], "damaged");
    lab.run(&["repair", "--all", "--yes"]).exits(0).says("repaired");
    lab.run(&["revive", &id, "--wait"]).exits(0);
}

#[test]
fn with_no_dsh_to_ask_only_a_named_log_is_repaired_and_a_new_kind_of_fork_is_sound() {
    let home = Home::new();
    let path = CORPUS.plain.replacing("session/title\"", "zeta/title\"").save(&home);
    let id = CORPUS.plain.id();
    let before = fs::read(&path).unwrap();
    home.run(&["repair", "--all", "--yes"]).exits(0).says("Left alone");
    home.run(&["repair", &id]).exits(2).says("could not be asked");
    assert!(fs::read(&path).unwrap() == before);
    home.run(&["repair", &id, "--yes"]).exits(0).says("repaired");

    let orphan = CORPUS.fork.replacing(&format!(r#""parentSession":"{id}","#), "");
    orphan.save(&home);
    assert_eq!(home.run(&["doctor", &orphan.id(), "--json"]).json()["damaged"], 0);
}

#[test]
fn settings_in_a_lost_frame_are_inferred_or_else_made_narrowest() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = lab.create(&host, PROJECT, "standard", None).unwrap();
    let inner = lab.project(&format!("{PROJECT}/inner")).unwrap();
    slash(&lab, &host, &id, "/permission danger-full-access");
    complete_turn(&lab, &host, &id, "First", Vec::new());
    slash(&lab, &host, &id, "/permission");
    complete_turn(
        &lab,
        &host,
        &id,
        "Second",
        vec![Reply::default().call("working_directory", json!({"cd": inner}))],
    );
    slash(&lab, &host, &id, "/permission read-only");
    slash(&lab, &host, &id, "/plan");
    complete_turn(&lab, &host, &id, "Third", Vec::new());
    lab.kill(&host);
    let log = Frames::read(&lab.wait_for(&id, |_| true).unwrap().path).row_by_row();
    let narrowing = log.find(&["command/run", "read-only"]);
    let third = log.find(&["agent/inbox/spliced", "Third"]);
    let answer = third + log.0[third..].iter().position(|row| row.contains("\"assistant/message\"")).unwrap();
    let entering = log.find(&["working-directory/change", "inner"]);
    let asking = log.find(&["command/run", r#""args":"""#]);

    let repaired = |lab: &Lab, rows: usize, lost: std::ops::Range<usize>, words: &str| -> Settings {
        let mut frames = log.encoded();
        frames.truncate(rows);
        for frame in &mut frames[lost] {
            *frame.last_mut().unwrap() ^= 1;
        }
        log.save_bytes(lab, &frames.concat());
        lab.run(&["repair", &id]).exits(0).says("The installed DSH opened").says(words);
        lab.wait_for(&id, |_| true).unwrap().settings
    };
    let as_the_user_left_it = (Some(Sandbox::ReadOnly), PlanMode::On, Some(inner.clone()));
    let gist = |it: Settings| (it.sandbox, it.plan_mode, it.entered);
    let all = log.0.len();
    // First with DSH's summary beside the log, which a repair removes.
    assert_eq!(gist(repaired(&lab, all, narrowing..answer, "from what DSH said")), as_the_user_left_it);
    assert_eq!(gist(repaired(&lab, all, narrowing..third, "from what DSH said")), as_the_user_left_it);
    assert_eq!(gist(repaired(&lab, all, entering..entering + 1, "from what DSH said")), as_the_user_left_it);
    assert_eq!(gist(repaired(&lab, all, narrowing..answer, "It is made read-only")), as_the_user_left_it);
    assert_eq!(gist(repaired(&lab, third, narrowing..third, "It is put in plan mode")), as_the_user_left_it);
    // A later step that restates nothing shows that nothing had changed.
    let unchanged = repaired(&lab, narrowing, asking..asking + 2, "repaired");
    assert_eq!((unchanged.sandbox, unchanged.plan_mode), (Some(Sandbox::DangerFullAccess), PlanMode::Off));
}

#[test]
fn undo_asks_about_every_file_that_it_would_replace() {
    let home = Home::new();
    let old = Log::new("s").with("version", 3).save(&home);
    let new = old.with_file_name("session.v4.jsonl.zstd");
    write(&new, b"");
    home.run(&["repair", "s"]).exits(0).says("repaired");
    let written = (0..50).fold(Log::new("s"), |log, _| log.turn("Go", "Done")).framed(9);
    write(&new, &written);
    home.run(&["repair", "s", "--undo"]).exits(2).says("discards 50 turns");
    assert!(fs::read(&new).unwrap() == written);

    let mut setup = home.setup();
    setup.dirs.state = home.user().join(".local/state/dsh-revive");
    let undo = repair::Undo::plan(&setup, "s").unwrap();
    write(&new, &[written.clone(), crate::support::log::frame("\n")].concat());
    assert!(undo.run(&setup).unwrap_err().message.contains("changed meanwhile"));
}

#[test]
fn a_log_that_loses_more_after_the_plan_was_shown_is_left_alone() {
    let (lab, log) = (Lab::new().unwrap(), &CORPUS.plain);
    let (birch, daisy) = (log.find(&["mark-birch"]), log.find(&["mark-daisy"]));
    log.clone().without(daisy..=daisy).save(&lab);
    let doctor = lab.block_on(Doctor::new(&lab.home()));
    let shown = doctor.diagnose(&lab.sessions()[0], &Default::default()).unwrap();
    let worse = log.clone().without(daisy..=daisy).without(birch..=birch);
    let path = worse.save(&lab);
    let outcomes =
        lab.block_on(repair::repair(&doctor, vec![shown], Options::default(), &Default::default(), &drop));
    assert!(outcomes.unwrap().remove(0).result.unwrap_err().message.contains("would now lose"));
    assert!(fs::read(path).unwrap() == worse.bytes());
}

#[test]
#[ignore = "needs ../shared"]
fn an_old_log_is_not_replaced_by_a_copy_that_dsh_refuses() {
    let case = shared_logs("reports/v0-empty-call-id");
    let folder = format!("{}/dsh-on-node/{PINNED_DSH}", env!("CARGO_TARGET_TMPDIR"));
    let dsh = std::path::Path::new(&folder).join("dsh");
    if !dsh.exists() {
        let mut install = std::process::Command::new(shared_logs("../tools/dsh-on-node"));
        assert!(install.args([&folder, PINNED_DSH]).status().unwrap().success());
    }
    let lab = Lab::with_dsh(dsh).unwrap();
    copy_folder(&case, &lab.dsh_home());
    let before = contents(&lab.setup.homes.sessions);
    lab.run(&["repair", "--all", "--yes"]).exits(1).says("refused the mended log");
    assert!(contents(&lab.setup.homes.sessions) == before);
}
