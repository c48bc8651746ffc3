use std::{path::Path, sync::mpsc, time::Duration};

use dsh_revive::{
    home::{Change, Follower},
    lab::{Lab, Reply},
    session::{Source, Verdict},
};

use crate::support::{
    Place, contents,
    rollout::{Rollout, listed},
    terminal::Terminal,
};

#[test]
fn the_real_dsh_takes_the_work_over_and_a_second_hand_over_asks_first() {
    let lab = Lab::new().unwrap();
    let project = lab.project("笔记 app").unwrap();
    Rollout::new("stalled", Path::new(&project)).ask("Add tags to the notes").limit().save(&lab);
    let before = contents(&lab.setup.homes.codex);
    let start = |more: &[&str]| lab.run(&[&["handover", "stalled", "--start"], more].concat());

    start(&["--preset", "nope"]).exits(2).says("It has: standard").says("host stop");
    start(&["--model", "deepseek-official/nope"]).exits(2).says("has no model");
    assert!(lab.list().is_empty() && listed(&lab, "stalled")["handed_over_to"].is_null());

    lab.model.script("Add tags", vec![Reply::say("Picking up the tags.")]);
    let chosen = ["--preset", "minimal", "--model", "deepseek-official/deepseek-v4-pro", "--wait", "--json"];
    let ran = start(&chosen).exits(0).says("Picking up the tags.");
    let id = ran.events("created")[0]["id"].as_str().unwrap().to_owned();
    let [request] = &lab.model.requests_of(&id)[..] else { panic!("not exactly one request") };
    assert_eq!(request.model, "deepseek-v4-pro");
    assert_eq!(request.prompts.concat().trim(), ran.json()["brief"].as_str().unwrap().trim());
    let new = lab.wait_for(&id, |session| session.verdict() == Verdict::Completed).unwrap();
    assert_eq!([new.title.unwrap(), new.cwd.unwrap()], ["Add tags to the notes (from Codex)", &project]);
    assert_eq!(new.preset.unwrap(), "minimal");
    assert_eq!(listed(&lab, "stalled")["handed_over_to"], id);
    lab.run(&["list", "--source", "codex"]).says("handed over");

    start(&[]).exits(2).says("already handed over").says("--yes");
    let mut terminal = Terminal::run(lab.binary().args(["handover", "stalled", "--start"]), 200, 20);
    assert_eq!(terminal.shows("again?").press("n\r").shows("Nothing was sent").exit_code(), 0);
    assert_eq!(lab.list().len(), 1);

    // A refused turn is a failure, but the new session has the brief and can be revived.
    lab.model.script("Add tags", vec![Reply::http(402)]);
    let second = start(&["--yes", "--json"]).exits(1).events("created").remove(0);
    assert_eq!(lab.model.requests_of(second["id"].as_str().unwrap())[0].model, "deepseek-flash");
    assert_eq!(listed(&lab, "stalled")["handed_over_to"], second["id"]);

    // A DSH session passes its preset and model on.
    let third =
        lab.run(&["handover", &id, "--start", "--wait", "--json"]).exits(0).events("created").remove(0);
    let passed_on = lab.model.requests_of(third["id"].as_str().unwrap()).remove(0);
    assert_eq!((passed_on.model, &passed_on.tools), ("deepseek-v4-pro".to_owned(), &request.tools));
    assert_eq!(lab.listed(&id)["handed_over_to"], third["id"]);

    start(&["--yes", "--write", "--wait"]).exits(0).says("RESUME.md").says("Created").says("completed");
    assert_eq!(contents(&lab.setup.homes.codex), before);
}

#[test]
fn the_list_follows_a_codex_home_from_before_it_exists() {
    let (lab, (sender, changes)) = (Lab::new().unwrap(), mpsc::channel());
    let _follower = Follower::start(lab.home(), Source::Codex, move |change| drop(sender.send(change)));
    let shows = |wanted: &[Verdict]| loop {
        if let Change::All(scan) = changes.recv_timeout(Duration::from_secs(20)).unwrap()
            && scan.sessions.iter().map(|it| it.verdict()).eq(wanted.iter().copied())
        {
            break;
        }
    };
    shows(&[]);
    let rollout = Rollout::new("s", lab.path()).turn("One", "1");
    rollout.save(&lab);
    shows(&[Verdict::Completed]);
    let path = rollout.ask("Two").limit().save(&lab);
    shows(&[Verdict::UsageLimit]);
    std::fs::remove_dir_all(path.parent().unwrap()).unwrap();
    shows(&[]);
}
