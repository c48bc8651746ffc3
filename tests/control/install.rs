//! Installing, upgrading and removing the plugin.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use crate::{
    rig::{Rig, assert_has, await_plugin, install_from_a_copy, lab_with_probe, work},
    support::{BINARY, Home, Place, Ran, copy_folder, deadline::Timed, start_turn, write},
};
use dsh_revive::{
    host,
    lab::{Lab, Reply},
    session::Verdict,
};
use serde_json::{Value, json};

fn status(place: &impl Place) -> Value {
    place.run(&["plugin", "status", "--json"]).exits(0).json()
}

fn folder(place: &impl Place) -> PathBuf {
    status(place)["folder"].as_str().unwrap().into()
}

const THEIRS: &str = "- id: office-to-pdf # too slow\n  disabled: true\n";

#[test]
fn the_users_patch_file_comes_back_as_it_was() {
    let shapes = [
        "[]\n".to_owned(),
        "# Mine\n\n[ ] # nothing yet".to_owned(),
        format!("# Mine\n\n# Why\n{THEIRS}"),
        format!("\u{feff}---\n{THEIRS}\n# The end").replace('\n', "\r\n"),
        "  - id: indented\n    disabled: true".to_owned(),
    ];
    for text in shapes {
        let home = Home::new();
        let (real, patch) =
            (home.user().join("dotfiles/patch.yml"), home.dsh_home().join("cordis.patch.yml"));
        write(&real, text.as_bytes());
        fs::set_permissions(&real, fs::Permissions::from_mode(0o644)).unwrap();
        fs::create_dir(home.dsh_home()).unwrap();
        symlink(&real, &patch).unwrap();
        home.run(&["plugin", "install"]).exits(0).says("up to date");
        let installed = fs::read_to_string(&real).unwrap();
        assert_eq!(installed.matches("\r\n").count() > 5, text.contains("\r\n"), "{installed}");
        home.run(&["plugin", "install"]).exits(0);
        assert_eq!(fs::read_to_string(&real).unwrap(), installed);
        home.run(&["plugin", "remove"]).exits(0).says("is removed");
        assert_eq!(fs::read_to_string(&real).unwrap(), text);
        assert!(patch.is_symlink() && !home.dsh_home().join("dsh-revive").exists());
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o644);
    }
}

#[test]
fn a_patch_file_that_we_cannot_edit_is_left_alone() {
    let home = Home::new();
    let patch = home.dsh_home().join("cordis.patch.yml");
    home.run(&["plugin", "remove"]).exits(0);
    assert!(!home.dsh_home().exists());
    for text in ["[{id: a, disabled: true}]\n", "id: a\n", "# dsh-revive: begin\n- insert: []\n"] {
        write(&patch, text.as_bytes());
        home.run(&["plugin", "install"]).exits(2).says("cordis.patch.yml");
        assert_eq!(fs::read_to_string(&patch).unwrap(), text);
    }
}

#[test]
fn a_running_host_loads_upgrades_and_unloads_it() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = start_turn(&lab, &host, "Keep running", "minimal", None);
    lab.run(&["host", "status"]).says("no login");
    lab.run(&["plugin", "install"]).exits(0).says(&format!("DSH has loaded it (pid {})", host.pid));
    lab.run(&["host", "status"]).says("Connected");
    let discovery = host::discovery_folder(&lab.setup).join(format!("{}.json", host.pid));
    assert_eq!(fs::metadata(&discovery).unwrap().permissions().mode() & 0o777, 0o600);
    let rig = Rig { lab, host };
    for route in ["gate", "page"] {
        let url = format!("{}api/dsh-revive-{route}", rig.host.client.login.origin);
        let stranger = reqwest::Client::builder().no_proxy().build().unwrap();
        let reply =
            rig.lab.block_on(async { stranger.post(url).json(&json!({"ask": "badge"})).send().await });
        assert_eq!(reply.unwrap().status(), 401);
    }

    // An older release, to whose row the user has added an option.
    let (old, patch) = (folder(&rig.lab), rig.lab.dsh_home().join("cordis.patch.yml"));
    write(&old.join("host/words.js"), b"// older");
    let with_option = fs::read_to_string(&patch)
        .unwrap()
        .replace("index.js\n", "index.js\n      config: {scanTtlMs: 1234}\n");
    write(&patch, with_option.as_bytes());
    assert_eq!(status(&rig.lab)["installed"], "outdated");
    rig.run(&["plugin", "install"]).exits(0).says("DSH has loaded it");
    assert!(!old.exists());
    assert_eq!(rig.page(&json!({"ask": "settings"}))["value"]["values"]["scanTtlMs"], 1234);

    rig.run(&["plugin", "remove"]).exits(0);
    assert!(!patch.exists() && !discovery.exists());
    assert!(rig.slash(&id, "/revive list").is_err());
    rig.run(&["plugin", "install"]).exits(0);
    assert_has(rig.slash(&id, "/revive list").unwrap(), "No session is ready");
    assert_eq!(rig.lab.listed(&id)["verdict"], "running");
}

#[test]
fn a_missing_program_or_a_taken_name_costs_only_itself_and_removal_keeps_a_pause() {
    let lab = lab_with_probe();
    let rival = "export const inject = ['commands', 'tools']\nexport function apply(ctx) {\n\
        ctx.provide('taskControl', {})\n\
        ctx.commands.register({name: 'pause', description: 'Theirs', handler: () => ({kind: 'success', text: 'theirs'})})\n}";
    write(&lab.dsh_home().join("rival.mjs"), rival.as_bytes());
    let patch = "- insert: [{id: probe, name: ./probe.mjs}, {id: rival, name: ./rival.mjs}]\n";
    write(&lab.dsh_home().join("cordis.patch.yml"), patch.as_bytes());
    let host = lab.start_host().unwrap();
    let rig = Rig { lab, host };
    let id = rig.session();
    let copy = install_from_a_copy(&rig.lab);
    await_plugin(&rig.lab, &rig.host);
    assert_eq!(rig.slash(&id, "/pause").unwrap(), "theirs");
    assert_has(rig.slash(&id, "/resume list").unwrap(), "Recent sessions");

    fs::remove_file(&copy).unwrap();
    assert_has(rig.slash(&id, "/resume list").unwrap_err(), "dsh-revive plugin install");
    assert_eq!(rig.page(&json!({"ask": "badge"}))["error"]["code"], "no-binary");
    assert_eq!(status(&rig.lab)["installed"], "outdated");
    rig.run(&["plugin", "install"]).exits(0);
    assert_eq!(rig.page(&json!({"ask": "badge"}))["value"]["count"], 0);
    rig.lab.configure("pause_mode = 3");
    assert_has(rig.slash(&id, "/resume list").unwrap_err(), "config.toml, line 1");
    rig.lab.configure("");

    let held = rig.held(work("held", 0));
    rig.run(&["plugin", "remove"]).exits(0);
    rig.lab.wait_for(&held, |it| it.paused && it.was_stopped_on_purpose()).unwrap();
    rig.run(&["resume", &held, "--skip"]).exits(0);
    rig.reaches(&held, Verdict::Completed);
    assert!(rig.trace("held").is_empty());
}

/// `dsh plugin add` runs pnpm, which the page's tooling brings.
#[test]
#[ignore = "needs Chromium and Node"]
fn dsh_plugin_add_on_the_folder_works_too() {
    let mut lab = Lab::new().unwrap();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = [Path::new(BINARY).parent().unwrap().to_owned(), root.join("tests/page/node_modules/.bin")];
    let path =
        &mut lab.setup.host_environment.as_mut().unwrap().iter_mut().find(|it| it.0 == "PATH").unwrap().1;
    *path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(path))).unwrap();
    let copy = lab.path().join("plugin");
    copy_folder(&root.join("plugin"), &copy);
    let mut add = lab.command(lab.setup.dsh().unwrap());
    add.env("npm_config_offline", "true").env("npm_config_update_notifier", "false");
    Ran::from(add.args(["plugin", "--profile", "web", "add"]).arg(&copy).timed_output().unwrap()).exits(0);
    let host = lab.start_host().unwrap();
    await_plugin(&lab, &host);
    let rig = Rig { lab, host };
    assert_has(rig.slash(&rig.session(), "/revive list").unwrap(), "No session is ready");
    assert_eq!(status(&rig.lab)["installed"], "by-dsh");
    rig.run(&["plugin", "install"]).exits(2).says("dsh plugin add");
}

#[test]
fn a_headless_run_gets_the_tools_and_still_ends() {
    let lab = Lab::new().unwrap();
    lab.run(&["plugin", "install"]).exits(0);
    lab.model
        .script("What crashed", vec![Reply::default().call("revive_sessions", json!({"action": "list"}))]);
    let headless = lab.command(lab.setup.dsh().unwrap()).args(["headless", "What crashed"]).timed_output();
    Ran::from(headless.unwrap()).exits(0);
    assert_has(&lab.model.requests().pop().unwrap().tool_results[0], "No session is ready");
}
