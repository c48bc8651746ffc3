//! The plugin's slash commands, tools, service and options.

use std::fs;

use dsh_revive::{lab::Reply, session::Verdict};
use serde_json::{Value, json};

use crate::{
    rig::{Rig, after_thinking, assert_has, await_plugin, lab_with_probe, work},
    support::{Place, crash, prompts_seen, start_turn, write},
};

/// What the model gets back when it calls a tool.
pub fn call(rig: &Rig, tool: &str, arguments: impl FnOnce(&str) -> Value) -> String {
    let id = rig.session();
    rig.prompt(&id, "Use the tool", vec![Reply::default().call(tool, arguments(&id))]);
    rig.request(&id, 2).tool_results.remove(0)
}

#[test]
fn commands_and_the_models_tool_list_and_revive() {
    let lab = lab_with_probe();
    let crashed = crash(&lab, 4);
    let rig = Rig::in_lab(lab);
    let id = rig.session();
    let listed = rig.slash(&id, "/revive list").unwrap();
    assert_has(&listed, "4 sessions are ready");
    assert_has(&listed, "Task number 2 · shop · killed-mid-turn");
    let recent = rig.slash(&id, "/resume").unwrap();
    assert!(recent.find("Task number 3").unwrap() < recent.find("Task number 0").unwrap(), "{recent}");
    assert_has(call(&rig, "revive_sessions", |_| json!({"action": "list"})), "4 sessions are ready");
    assert_has(call(&rig, "revive_sessions", |_| json!({"action": "burn"})), "unknown variant");
    assert_has(
        call(&rig, "revive_sessions", |me| json!({"action": "revive", "ids": [me]})),
        "cannot revive itself",
    );
    assert_has(rig.slash(&id, "/revive --all").unwrap_err(), "No session has");
    assert!(crashed.iter().all(|it| rig.requests(it) == 1));

    assert_has(rig.slash(&id, &format!("/revive {}", &crashed[0][8..16])).unwrap(), "1 revived");
    assert_has(
        call(&rig, "revive_sessions", |_| json!({"action": "revive", "ids": [crashed[1]]})),
        "1 revived",
    );
    assert_has(rig.slash(&id, "/revive").unwrap(), "2 revived");
    assert_has(call(&rig, "revive_sessions", |_| json!({"action": "revive"})), "Nothing to revive");
    assert!(crashed.iter().all(|it| prompts_seen(&rig.lab, it)[1..] == ["Continue"]));
}

#[test]
fn only_dshs_full_presets_get_the_models_tools() {
    let lab = lab_with_probe();
    let preset = |id, plugin| {
        let config = json!({"id": id, "plugins": [{"id": "only", "name": plugin}]});
        json!({"id": id, "name": "@deepseek-ai/dsh-agent-preset", "config": config})
    };
    let presets = json!([preset("reader", "@deepseek-ai/dsh-tool-fs"), preset("broken", "./gone.mjs")]);
    write(&lab.dsh_home().join("cordis.patch.yml"), format!("- insert: {presets}\n").as_bytes());
    let mut rig = Rig::connected_to(lab);
    let offered = rig.lab.block_on(rig.host.client.catalog()).unwrap().presets;
    assert_eq!(offered, ["standard", "ptc", "minimal", "cordis", "reader"]);
    let create = |rig: &Rig, preset| rig.lab.create(&rig.host, "shop", preset, None).unwrap();
    let tools = |rig: &Rig, id: &str| {
        let asked = rig.requests(id);
        rig.prompt(id, "Hello", vec![]);
        rig.request(id, asked + 1).tools
    };
    let ours =
        |tools: Vec<String>| tools.iter().filter(|it| *it == "codex" || *it == "revive_sessions").count();
    let loaded = create(&rig, "minimal");
    let before = tools(&rig, &loaded);
    rig.run(&["plugin", "install"]).exits(0);
    assert_eq!(tools(&rig, &loaded), before);
    assert_eq!(tools(&rig, &create(&rig, "minimal")), before);
    assert_eq!(["cordis", "reader"].map(|preset| ours(tools(&rig, &create(&rig, preset)))), [2, 0]);

    // A session that has not begun can still change its preset.
    for (from, to, count) in [("minimal", "standard", 2), ("standard", "minimal", 0)] {
        let id = create(&rig, from);
        let select = json!({"agentId": id, "agentPreset": to});
        rig.lab.block_on(rig.host.client.call::<Value>("agentPresets/select", select)).unwrap();
        assert_eq!(ours(tools(&rig, &id)), count);
    }

    let crashed = start_turn(&rig.lab, &rig.host, "Cut off", "minimal", None);
    rig.restart();
    rig.run(&["revive", &crashed]).exits(0);
    assert_eq!(rig.request(&crashed, 2).tools, before);
}

#[test]
fn a_host_on_another_address_is_found_and_paused() {
    let lab = lab_with_probe();
    lab.run(&["plugin", "install"]).exits(0);
    let dsh = lab.setup.dsh().unwrap().display().to_string();
    let command = [&*dsh, "web", "--host", "127.0.0.2"].map(str::to_owned).into();
    let host = lab.start_host_with(|setup| setup.config.host_command = command).unwrap();
    await_plugin(&lab, &host);
    Rig { lab, host }.held(work("held", 0));
}

#[test]
fn commands_and_the_service_pause_resume_and_cancel() {
    let rig = Rig::new();
    for pause in ["/pause", "/pause safe wait"] {
        let id = rig.start(vec![after_thinking(work("typed", 0))]);
        assert_has(rig.slash(&id, pause).unwrap(), "Pausing");
        rig.await_stage(&id, "held");
        assert_has(rig.slash(&id, "/resume list").unwrap(), "paused · this session");
        assert_has(rig.slash(&id, "/resume").unwrap(), "/resume confirm skip");
        assert_has(rig.slash(&id, "/resume confirm maybe").unwrap_err(), "Use /resume");
        rig.slash(&id, "/resume Confirm  SKIP").unwrap();
        rig.reaches(&id, Verdict::Completed);
    }
    for (pause, mode) in [("/pause safe stop", "safe-stop"), ("/pause force", "force")] {
        let id = rig.start(vec![Reply::hang(), Reply::hang()]);
        assert_has(rig.slash(&id, "/pause gently").unwrap_err(), "not a way to pause");
        rig.slash(&id, pause).unwrap();
        assert_eq!(rig.state(&id)["pause"]["mode"], mode);
        assert_eq!(rig.slash(&id, "/resume").unwrap(), "Resumed.");
        rig.slash(&id, "/cancel").unwrap();
        rig.reaches(&id, Verdict::Aborted);
    }

    let caller = rig.session();
    let service = |call: Value| {
        serde_json::from_str::<Value>(&rig.slash(&caller, &format!("/service {call}")).unwrap()).unwrap()
    };
    let id = rig.working("served", 60_000);
    assert_eq!(service(json!(["state", id]))["status"], "running");
    assert_eq!(service(json!(["state", caller]))["status"], "idle");
    assert_eq!(service(json!(["state", "session-unknown"]))["status"], "offline");
    assert_eq!(
        service(json!(["pause", id, {"mode": "safe", "reason": "stop"}]))["pause"]["mode"],
        "safe-stop"
    );
    assert_eq!(service(json!(["pause", id, {"mode": "force"}]))["pause"]["tools"][0]["state"], "interrupted");
    assert_eq!(service(json!(["resume", id]))["resumed"], false);
    rig.lab.model.script(&id, vec![Reply::hang()]);
    assert_eq!(service(json!(["resume", id, {"choice": "skip"}]))["resumed"], true);
    service(json!(["cancel", id]));
    assert_eq!(service(json!(["cancel", id]))["code"], "not-running");
    assert!(rig.trace("typed").is_empty());
}

#[test]
fn the_row_wins_over_saved_settings_and_start_up_revives_under_the_breaker() {
    let lab = lab_with_probe();
    lab.configure("# Mine\nresume_prompt = 'From the file' # why\nstartup_delay = 0\n");
    let row = "- insert: [{id: probe, name: ./probe.mjs}]\n- id: dsh-revive\n  config: {resumePrompt: From the row}\n";
    write(&lab.dsh_home().join("cordis.patch.yml"), row.as_bytes());
    let mut rig = Rig::in_lab(lab);
    let id = start_turn(&rig.lab, &rig.host, "Crashes its host", "minimal", None);
    rig.restart();
    rig.witness();
    assert_eq!(rig.requests(&id), 1);

    let save = |rig: &Rig, settings: Value| rig.page(&json!({"ask": "save_settings", "settings": settings}));
    assert_eq!(save(&rig, json!({"scanTtlMs": -1}))["error"]["code"], "bad-request");
    let saved =
        save(&rig, json!({"resumePrompt": "From the page", "autoReviveOnStartup": true, "scanTtlMs": 1500}));
    assert_eq!(saved["value"]["values"]["resumePrompt"], "From the row");
    assert_eq!(
        fs::read_to_string(rig.lab.setup.dirs.config_file()).unwrap(),
        "# Mine\nresume_prompt = \"From the page\" # why\nstartup_delay = 0\n\n[plugin]\nauto_revive = true\nscan_ttl = \"1500ms\"\n"
    );
    rig.lab.model.rule(|_| Some(Reply::hang()));
    for request in 2..=4 {
        rig.restart();
        assert_eq!(rig.request(&id, request).prompts.last().unwrap(), "From the row");
        rig.lab.wait_for(&id, |session| session.turns == request as u64).unwrap();
    }
    rig.restart();
    assert_eq!(rig.page(&json!({"ask": "badge"}))["value"]["count"], 1);
    rig.witness();
    assert_eq!(rig.requests(&id), 4);
}
