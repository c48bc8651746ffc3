//! Repairing, handing over and pausing from the dashboard, against the real DSH.

use dsh_revive::{
    lab::{Lab, Reply, wait_until},
    session::{Source, Verdict},
};
use serde_json::json;

use crate::support::{
    Place, crash, log::Log, prompts_seen, rollout::Rollout, start_turn, terminal::Terminal,
};

#[test]
fn a_damaged_row_shows_its_diagnosis_and_is_repaired_then_revived() {
    let lab = Lab::new().unwrap();
    let id = &crash(&lab, 1)[0];
    let path = lab.wait_for(id, |_| true).unwrap().path;
    let damaged = [std::fs::read(&path).unwrap(), vec![0; 4096]].concat();
    std::fs::write(&path, &damaged).unwrap();

    let mut terminal = Terminal::run(&lab.binary(), 110, 30);
    terminal
        .shows("# damaged")
        .shows("A repair keeps")
        .press("r")
        .shows("y repair, then revive")
        .shows("It is sent exactly this");
    assert_eq!(std::fs::read(&path).unwrap(), damaged);
    terminal
        .press(" ")
        .shows("y repair ")
        .press(" ")
        .shows("Left out")
        .press(" ")
        .shows("y repair, then revive");
    terminal.press("y").shows("completed in").shows("✓ completed");
    assert_eq!(prompts_seen(&lab, id), ["Task number 0", "Continue"]);
}

#[test]
fn a_log_that_dsh_cannot_migrate_is_offered_a_hand_over() {
    let lab = Lab::new().unwrap();
    Log::new("old")
        .with("version", 3)
        .with("cwd", lab.project("wiki").unwrap())
        .ask("Add search to the wiki")
        .save(&lab);
    let mut terminal = Terminal::run(&lab.binary(), 110, 30);
    terminal
        .shows("✕ killed")
        .press("r")
        .shows("needs a hand-over")
        .press("y")
        .shows("The brief")
        .press("y")
        .shows("completed in");
    assert!(lab.model.requests()[0].prompts[0].contains("Add search to the wiki"));
}

#[test]
fn stalled_codex_work_goes_on_in_dsh_in_three_keys_and_a_second_time_asks() {
    let lab = Lab::new().unwrap();
    let project = std::path::PathBuf::from(lab.project("blog").unwrap());
    let id = "01a2d599-4e8d-76b1-aaf0-bf44894f9394";
    Rollout::new(id, &project)
        .turn("Sanitize the comments", "On it.")
        .ask("Keep the links")
        .limit()
        .save(&lab);
    lab.model.rule(|_| Some(Reply::say("Picking it up.")));

    let mut terminal = Terminal::run(&lab.binary(), 110, 30);
    terminal.shows("Codex 1").press("2").shows("! usage limit").shows("~/blog").shows("Keep the links");
    terminal.press("ry").shows("Picking it up.").shows("completed in").shows("→ handed over");
    let brief = lab.model.requests()[0].prompts.concat();
    assert!(brief.contains("Sanitize the comments") && brief.contains("Keep the links"), "{brief}");

    terminal
        .press("r")
        .shows("tokens")
        .press("w")
        .shows("RESUME.md")
        .press("p")
        .shows("minimal")
        .press("jjj\ry")
        .shows("y yes");
    assert!(project.join("RESUME.md").exists());
    terminal.press("y");
    let sessions = || lab.home().scan(&[Source::Dsh]).sessions;
    wait_until("the second session", || {
        sessions().into_iter().find(|it| it.preset.as_deref() == Some("minimal") && it.turns == 1)
    })
    .unwrap();
}

#[test]
fn a_safe_pause_offers_the_plugin_and_a_selection_is_paused_resumed_and_cancelled() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    let hanging = [(); 2].map(|()| start_turn(&lab, &host, "Think it over", "minimal", None));
    let mut terminal = Terminal::run(&lab.binary(), 110, 30);
    terminal
        .shows("2 running")
        .press("g  p")
        .shows("needs dsh-revive's plugin")
        .press("y")
        .shows("Done for 2");
    terminal
        .until("two paused rows", |it| it.text().matches("‖ paused").count() == 3)
        .press("x")
        .shows("Cancel these 2")
        .press("y");
    hanging.iter().for_each(|id| drop(lab.wait_for(id, |it| it.verdict() == Verdict::Aborted).unwrap()));

    let id = lab.create(&host, "shop", "standard", None).unwrap();
    let file = lab.path().join("shop/notes.txt");
    let write =
        Reply::say(&"word ".repeat(100)).call("write", json!({"file_path": file, "content": "x"})).paced(40);
    lab.prompt(&host, &id, "Write the notes", vec![write]).unwrap();
    wait_until("the request", || lab.model.requests_of(&id).pop()).unwrap();
    terminal
        .press("\x1b")
        .stops_showing("selected")
        .shows("1 running")
        .press("gp")
        .shows("Held before it started")
        .press("u")
        .shows("Stay paused");
    assert!(!file.exists());
    terminal.press("j\r");
    lab.wait_for(&id, |it| it.verdict() == Verdict::Completed).unwrap();
    assert!(file.exists());
}
