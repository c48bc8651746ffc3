//! What `doctor` says of the set-up, and of logs that no repair helps.

use dsh_revive::lab::Lab;

use crate::{
    corpus::CORPUS,
    support::{Home, Place, write},
};

#[test]
fn a_sound_set_up_has_no_fault() {
    let lab = Lab::new().unwrap();
    CORPUS.roots().iter().for_each(|log| drop(log.save(&lab)));
    lab.run(&["doctor"]).exits(0).says("DSH 0.2.1").says("6 sessions in").says("Checked 6 logs: no damage");
}

#[test]
fn a_broken_config_a_missing_dsh_and_a_stray_log_are_reported_with_the_logs() {
    let home = Home::new();
    home.configure("port = 0\nmax_age = \"soon\"\n");
    write(&CORPUS.plain.save(&home).parent().unwrap().with_file_name("old.jsonl"), b"");
    let report = home.run(&["doctor", "--json"]).exits(1).json();
    let faults = report["setup"].as_array().unwrap().iter().filter(|it| it["status"] == "fault");
    assert_eq!(faults.map(|it| it["check"].as_str().unwrap()).collect::<Vec<_>>(), ["config", "dsh", "home"]);
    assert_eq!(report["checked"], 1);
}

#[test]
fn like_faults_are_grouped_and_text_from_logs_stays_text() {
    let home = Home::new();
    for n in 0..5 {
        CORPUS.plain.named(&format!("a b {n}")).replacing("request/context", "evil\u{9b}2J/type").save(&home);
    }
    let ran = home.run(&["doctor"]).exits(1).says("2 more are like that").says("repair -- 'a b 0'");
    assert!(!ran.stdout.contains('\u{9b}'));
    assert_eq!(home.run(&["doctor", "--json"]).json()["groups"].as_array().unwrap().len(), 1);
    home.run(&["doctor", "--language", "zh", "a b 4"]).says("修复将保留 5 轮对话");
}

#[test]
fn logs_that_stop_the_host_and_need_a_choice_are_left_for_the_user_to_move() {
    let (home, log) = (Home::new(), &CORPUS.plain);
    log.save(&home);
    log.replacing(&log.cwd(), "/another/project").save(&home);
    log.named("first").save_bytes(&home, &log.named("second").bytes());
    log.named("second").save_bytes(&home, &log.named("first").bytes());
    let before = crate::support::contents(&home.dsh_home());
    home.run(&["doctor"]).exits(1).says("Two projects").says("another session's log").says("out of its home");
    home.run(&["repair", "--all", "--yes"]).exits(1);
    assert!(crate::support::contents(&home.dsh_home()) == before);
}

#[test]
fn logs_past_repair_get_a_true_reason_and_hide_no_other() {
    let home = Home::new();
    let named = |id| CORPUS.plain.named(id);
    named("empty").save_bytes(&home, b"");
    named("zeros").save_bytes(&home, &[0; 5000]);
    named("future").replacing(r#""version":4"#, r#""version":9"#).save(&home);
    let homeless = named("homeless").replacing(&CORPUS.plain.cwd(), "/nowhere");
    homeless.save_bytes(&home, &homeless.clone().without(..6).bytes());
    named("mendable").save_bytes(&home, &named("mendable").without(5..6).bytes());
    let report = home.run(&["doctor", "--json"]).exits(1).json();
    let remedy = |id| {
        report["sessions"].as_array().unwrap().iter().find(|it| it["id"] == id).unwrap()["remedy"].clone()
    };
    assert_eq!(
        ["empty", "zeros", "future", "homeless"].map(remedy),
        ["nothing", "nothing", "upgrade", "hand-over"]
    );
    let ran = home.run(&["repair", "--all", "--yes", "--json"]).exits(1);
    assert_eq!((ran.events("repaired").len(), ran.events("failed").len()), (1, 3));
}
