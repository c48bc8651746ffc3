use dsh_revive::{
    lab::{Lab, Reply},
    session::{Activity, Ending, Verdict},
};

use crate::support::{Place, contents, crash, prompts_seen, start_turn};

#[test]
fn killed_sessions_come_back_once_on_their_own_preset_tools_and_model() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let pairs =
        [("standard", "deepseek-v4-pro"), ("minimal", "deepseek-flash"), ("cordis", "deepseek-v4-pro")];
    let ids = pairs
        .map(|(preset, model)| start_turn(&lab, &host, "Fix the flaky checkout test", preset, Some(model)));
    let chinese = start_turn(&lab, &host, "修复结账测试", "minimal", None);
    assert!(lab.list().iter().all(|it| it["verdict"] == "running" && it["live"] == true));
    lab.kill(&host);
    assert!(lab.list().iter().all(|it| it["verdict"] == "killed-mid-turn" && it["ready"] == true));

    let before = contents(&lab.dsh_home());
    let plan = lab.run(&["revive", "--all", "--dry-run", "--json"]).exits(0).json();
    assert_eq!(plan["sessions"].as_array().unwrap().len(), 4);
    assert!(plan["context_tokens"].is_number());
    lab.run(&["revive", "--all"]).exits(2).says("--yes");
    assert_eq!(contents(&lab.dsh_home()), before);

    lab.run(&["revive", "--all", "--yes", "--wait"]).exits(0).says("4 revived").says("host stop");
    for (id, (preset, model)) in ids.iter().zip(pairs) {
        let [first, second] = &lab.model.requests_of(id)[..] else { panic!("not exactly one more request") };
        assert_eq!((&second.tools, &*second.model), (&first.tools, model));
        assert_eq!(second.prompts, ["Fix the flaky checkout test", "Continue"]);
        assert_eq!(
            lab.wait_for(id, |it| it.verdict() == Verdict::Completed).unwrap().preset.unwrap(),
            preset
        );
    }
    assert_eq!(prompts_seen(&lab, &chinese), ["修复结账测试", "继续"]);
    lab.wait_for(&chinese, |it| it.verdict() == Verdict::Completed).unwrap();
    lab.run(&["revive", "--all", "--yes"]).exits(0).says("Nothing to revive");

    let history = lab.run(&["history", &ids[0], "--json"]).json();
    let stages: Vec<_> =
        history["records"].as_array().unwrap().iter().map(|it| it["stage"].clone()).collect();
    assert_eq!(stages, ["intent", "sent", "answered", "ended"]);
}

#[test]
fn a_turn_goes_on_after_we_leave_and_is_not_prompted_again() {
    let lab = Lab::new().unwrap();
    let id = &crash(&lab, 1)[0];
    lab.model.script(id, vec![Reply::hang()]);
    lab.run(&["revive", &id[8..16], "--prompt", "Go on, carefully"]).exits(0).says("answering");
    lab.run(&["revive", id]).exits(0).says("running already");
    assert_eq!(lab.listed(id)["verdict"], "running");
    assert_eq!(prompts_seen(&lab, id), ["Task number 0", "Go on, carefully"]);
    lab.run(&["host", "stop"]).exits(2).says("--force");
    lab.run(&["host", "stop", "--force"]).exits(0);
    assert_eq!(lab.listed(id)["verdict"], "killed-mid-turn");
}

#[test]
fn another_model_is_used_and_the_users_default_is_kept() {
    let lab = Lab::new().unwrap();
    let ids = crash(&lab, 2);
    let host = lab.start_host().unwrap();
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    let before = lab.block_on(host.client.default_model()).unwrap();
    lab.run(&["revive", "--all", "--yes", "--model", "deepseek-official/nope"])
        .exits(2)
        .says("deepseek-v4-pro");
    lab.run(&["revive", "--all", "--yes", "--wait", "--model", "deepseek-official/deepseek-v4-pro"]).exits(0);
    assert!(ids.iter().all(|id| lab.model.requests_of(id)[1].model == "deepseek-v4-pro"));
    assert_eq!(lab.block_on(host.client.default_model()).unwrap(), before);

    // What a run leaves that is killed between choosing the model and putting the default back.
    let debt =
        r#"{"format":1,"before":{},"ours":{"provider":"deepseek-official","model":"deepseek-v4-pro"}}"#;
    std::fs::write(lab.setup.state_file("default-model.json"), debt).unwrap();
    lab.create(&host, "shop", "minimal", Some("deepseek-v4-pro")).unwrap();
    dsh_revive::lab::wait_until("the new default", || {
        (lab.block_on(host.client.default_model()).unwrap() != before).then_some(())
    })
    .unwrap();
    lab.run(&["host", "start"]).exits(0);
    assert_eq!(lab.block_on(host.client.default_model()).unwrap(), before);
}

#[test]
fn a_follow_up_message_is_sent_as_it_is() {
    let lab = Lab::new().unwrap();
    let id = &crash(&lab, 1)[0];
    lab.model.script(id, vec![Reply::say("Postgres it is.")]);
    lab.run(&["send", id, "Use Postgres", "--wait"]).exits(0).says("Postgres it is.");
    assert_eq!(prompts_seen(&lab, id), ["Task number 0", "Use Postgres"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_model_is_told_of_a_tool_whose_outcome_is_unknown() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = lab.create(&host, "shop", "standard", None).unwrap();
    lab.prompt(&host, &id, "Migrate", vec![Reply::say("Now.").bash("sleep 600 # migrate")]).unwrap();
    lab.wait_for(&id, |it| matches!(it.ending, Ending::Open(Activity::Tool(_)))).unwrap();
    lab.kill(&host);
    assert_eq!(lab.listed(&id)["cause"], "during bash: sleep 600 # migrate");

    // Merely viewing it closes the turn, which must not hide the tool.
    let host = lab.start_host().unwrap();
    lab.block_on(host.client.restore(&id)).unwrap();
    lab.wait_for(&id, |it| it.verdict() == Verdict::Interrupted).unwrap();
    assert_eq!(lab.listed(&id)["cause"], "during bash: sleep 600 # migrate");
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    lab.run(&["revive", &id, "--wait"]).exits(0);
    let sent = prompts_seen(&lab, &id).pop().unwrap();
    assert!(
        sent.starts_with("Continue\n\n")
            && sent.contains("outcome is unknown")
            && sent.ends_with("sleep 600 # migrate"),
        "{sent}"
    );
}
