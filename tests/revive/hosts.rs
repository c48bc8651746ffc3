//! Finding a host, and what each of its refusals becomes.

use std::{io::Write, net::TcpListener};

use crate::support::{
    BINARY, Home, Place, Ran, contents, crash, deadline::Timed, log::Log, start_turn, terminal::Terminal,
};
use dsh_revive::{
    host::Login,
    lab::{Lab, Reply},
    platform::{self, Signal},
    session::Verdict,
};
use secrecy::ExposeSecret;

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn a_host_that_we_cannot_log_in_to_is_asked_for_and_never_rivalled() {
    let lab = Lab::new().unwrap();
    let ids = crash(&lab, 2);
    let host = lab.start_host().unwrap();
    let port = host.client.port();
    // It holds no lock yet. A stranger to its home knows it only by the port that both would use.
    lab.run(&["revive", &ids[0]]).exits(2).says("host connect").says(&format!("127.0.0.1:{port}"));
    let stranger = Home::new();
    assert_eq!(stranger.run(&["host", "status", "--json"]).json()["state"], "down");
    let mut on_its_port = stranger.binary();
    on_its_port.env("DSH_REVIVE_PORT", port.to_string()).args(["host", "start"]);
    Ran::from(on_its_port.timed_output().unwrap()).exits(2).says("host connect");
    lab.block_on(host.client.restore(&ids[1])).unwrap();
    lab.run(&["revive", &ids[0]]).exits(2).says(&format!("127.0.0.1:{port}"));
    assert_eq!(lab.run(&["host", "status", "--json"]).json()["state"], "needs-login");

    lab.run(&["host", "connect", &format!("http://127.0.0.1:{port}/?token=wrong")])
        .exits(2)
        .says("refused the login");
    lab.run(&["host", "connect", &format!("dsh web: {} ", host.launch_url())]).exits(0);
    lab.run(&["host", "stop"]).exits(2).says("did not start");

    // The saved cookie outlives the process.
    lab.kill(&host);
    lab.start_host_with(|setup| setup.config.port = port).unwrap();
    lab.run(&["revive", "--all", "--yes", "--wait"]).exits(0).says("2 revived");
    assert_eq!(lab.run(&["host", "status", "--json"]).json()["started_by_us"], false);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn the_users_host_is_not_taken_for_ours_when_both_are_up() {
    let lab = Lab::new().unwrap();
    assert_eq!(lab.run(&["host", "start", "--json"]).exits(0).json()["started_by_us"], true);
    let theirs = lab.start_host().unwrap();
    assert_eq!(lab.run(&["host", "connect", theirs.launch_url(), "--json"]).json()["started_by_us"], false);
    lab.run(&["host", "stop"]).exits(0).says("is stopped").says(&theirs.client.address());
}

#[test]
fn the_token_of_a_host_that_we_start_reaches_no_output_or_log() {
    let lab = Lab::new().unwrap();
    let id = &crash(&lab, 1)[0];
    let debug_log = lab.path().join("debug.log");
    let ran = lab.run(&["revive", id, "--wait", "--log", debug_log.to_str().unwrap()]).exits(0);
    let login = Login::load(&lab.setup).unwrap();
    let token = login.launch_url.expose_secret().rsplit('=').next().unwrap();
    let mut written = contents(&lab.setup.dirs.state);
    written.remove(&lab.setup.state_file("login.json")).unwrap();
    let debug_log = std::fs::read_to_string(debug_log).unwrap();
    for words in
        ["started", "scanned", "starting a host", "planned", "stage=intent", "session/prompt", "finished", id]
    {
        assert!(debug_log.contains(words), "no {words:?} in:\n{debug_log}");
    }
    assert!(!debug_log.contains("Task number") && !debug_log.contains("Continue"), "{debug_log}");
    let all = written.values().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    for text in all.chain([ran.stdout, ran.stderr, debug_log]) {
        assert!(!text.contains(token) && !text.contains(login.cookie.expose_secret()));
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn failures_that_can_be_known_are_predicted() {
    let lab = Lab::new().unwrap();
    let rival = lab.start_host().unwrap();
    let held = lab.create(&rival, "shop", "minimal", None).unwrap();
    lab.prompt(&rival, &held, "Write it", vec![Reply::http(402)]).unwrap();
    lab.wait_for(&held, |it| it.verdict() == Verdict::Error).unwrap();
    let host = lab.start_host().unwrap();
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    Log::new("no-preset").with("agentPreset", "reviewer").ask("Go").save(&lab);
    Log::new("no-model")
        .ask("Go")
        .row("model/selection", serde_json::json!({"provider": "deepseek-official", "model": "m"}))
        .save(&lab);

    let plan = lab.run(&["revive", &held, "no-preset", "no-model", "--dry-run", "--json"]).exits(0).json();
    let codes: Vec<_> =
        plan["sessions"].as_array().unwrap().iter().map(|it| it["error"]["code"].clone()).collect();
    assert_eq!(codes, ["held", "preset-gone", "model-gone"]);
    lab.run(&["revive", "--all", "--yes"]).exits(0).says("3 left out");
    let refused = lab.block_on(host.client.restore(&held)).unwrap_err();
    assert_eq!(refused.code, dsh_revive::Code::Held);
}

#[test]
fn a_host_without_a_key_and_a_host_of_another_home_are_explained() {
    let (lab, other) = (Lab::new().unwrap(), Lab::new().unwrap());
    let host = lab.start_host().unwrap();
    let id = start_turn(&lab, &host, "Go", "minimal", None);
    lab.kill(&host);
    lab.run(&["host", "connect", other.start_host().unwrap().launch_url()]).exits(2).says("does not serve");
    let keyless: Ran =
        lab.binary().env_remove("DEEPSEEK_API_KEY").args(["revive", &id]).timed_output().unwrap().into();
    keyless.exits(1).says("no API key");
}

/// Gives every request the same reply.
fn serve(headers: &'static str, body: &'static str) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let _ = std::io::Read::read(&mut socket, &mut [0; 4096]);
            let length = body.len();
            let _ = write!(
                socket,
                "HTTP/1.1 200 OK\r\n{headers}connection: close\r\ncontent-length: {length}\r\n\r\n{body}"
            );
        }
    });
    port
}

#[test]
fn a_server_that_logs_us_in_and_then_answers_nonsense_is_named_and_revives_nothing() {
    for body in ["", "\x1b[2J<html>", r#"{"result": {"value": [7]}}"#] {
        let home = Home::new();
        Log::new("killed").ask("Go").save(&home);
        let url = format!("http://127.0.0.1:{}/?token=x", serve("set-cookie: dsh-auth-x=y\r\n", body));
        let mut binary = home.binary();
        binary.env("DSH_REVIVE_URL", url);
        Terminal::run(&binary, 100, 24).shows("host trouble").press("H").shows("does not speak as DSH");
        Ran::from(binary.args(["revive", "killed"]).timed_output().unwrap())
            .exits(2)
            .says("does not speak as DSH");
        assert_eq!(home.run(&["history", "--json"]).json()["records"], serde_json::json!([]));
    }
}

#[test]
fn a_server_that_is_not_dsh_and_a_missing_dsh_are_named() {
    let home = Home::new();
    Log::new("killed").ask("Go").save(&home);
    home.run(&["revive", "killed"]).exits(2).says("DSH_REVIVE_DSH");
    home.run(&["host", "connect", "hello"]).exits(2).says("not a launch URL");

    let port = serve("", "hi");
    home.run(&["host", "connect", &format!("http://127.0.0.1:{port}/?token=x")])
        .exits(2)
        .says("does not speak as DSH");
    let busy: Ran = home
        .binary()
        .env("DSH_REVIVE_PORT", port.to_string())
        .args(["host", "start"])
        .timed_output()
        .unwrap()
        .into();
    busy.exits(2).says("is taken");
}

#[test]
fn a_host_that_has_hung_is_named_and_a_full_disk_sends_nothing() {
    let lab = Lab::new().unwrap();
    let id = &crash(&lab, 1)[0];
    let host = lab.start_host().unwrap();
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    platform::signal(host.pid, Signal::STOP);
    lab.run(&["host", "start"]).exits(2).says("does not answer");
    platform::signal(host.pid, Signal::CONT);

    // No file may grow, as on a full disk, so the intent cannot be written.
    let mut full = lab.command("sh");
    full.args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$0\" revive \"$1\"", BINARY, id]);
    Ran::from(full.timed_output().unwrap()).exits(2).says("free space");
    assert_eq!(lab.model.requests().len(), 1);
    lab.run(&["revive", id, "--wait"]).exits(0);
}
