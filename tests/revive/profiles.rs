//! A conversation goes only where its user's own DSH would send it.
#![cfg(target_os = "linux")]

use dsh_revive::lab::{Lab, LabHost, Reply, ScriptedModel, wait_until};
use serde_json::json;

use crate::support::{Place, write};

/// Starts a host on the profile `work`, whose settings name another endpoint.
fn start_at_work(lab: &Lab, gateway: &ScriptedModel, more: &[&str]) -> LabHost {
    let dsh = lab.setup.dsh().unwrap().display().to_string();
    let patch = lab.dsh_home().join("profiles/work/cordis.patch.yml");
    if !patch.exists() {
        let command = [&*dsh, "--from-default-profile", "web", "--profile", "work"].map(str::to_owned);
        lab.kill(&lab.start_host_with(|setup| setup.config.host_command = command.into()).unwrap());
        write(
            &patch,
            format!("- {{id: llm-deepseek, config: {{baseURL: '{}'}}}}\n", gateway.url()).as_bytes(),
        );
    }
    let command = [&[&*dsh, "--profile", "work"], more].concat().into_iter().map(str::to_owned).collect();
    lab.start_host_with(|setup| setup.config.host_command = command).unwrap()
}

fn crash_at_work(lab: &Lab, gateway: &ScriptedModel) -> String {
    let host = start_at_work(lab, gateway, &[]);
    let id = lab.create(&host, "shop", "minimal", None).unwrap();
    gateway.script(&id, vec![Reply::hang()]);
    lab.prompt(&host, &id, "Private work", Vec::new()).unwrap();
    wait_until("the request", || gateway.requests().pop()).unwrap();
    lab.wait_for(&id, |it| it.model.is_some()).unwrap();
    lab.kill(&host);
    id
}

#[test]
fn a_host_on_another_profile_or_address_is_never_rivalled_and_the_users_profile_is_started() {
    let lab = Lab::new().unwrap();
    let gateway = lab.block_on(ScriptedModel::serve()).unwrap();
    let id = crash_at_work(&lab, &gateway);

    let host = start_at_work(&lab, &gateway, &["--host", "127.0.0.2"]);
    lab.run(&["revive", &id])
        .exits(2)
        .says("host connect")
        .says(&format!("127.0.0.2:{}", host.client.port()));
    lab.kill(&host);

    lab.run(&["revive", &id, "--wait"]).exits(0);
    assert_eq!((gateway.requests().len(), lab.model.requests().len()), (2, 0));
}

#[test]
fn with_several_profiles_the_user_is_asked_until_one_is_known() {
    let lab = Lab::new().unwrap();
    let gateway = lab.block_on(ScriptedModel::serve()).unwrap();
    let id = crash_at_work(&lab, &gateway);
    let boot_web =
        || lab.kill(&lab.start_host_with(|setup| setup.config.profile = Some("web".into())).unwrap());
    boot_web();

    lab.run(&["revive", &id]).exits(2).says("web, work").says("host start --profile");
    lab.run(&["host", "start", "--profile", "wrok"]).exits(2).says("It has: web, work");
    lab.run(&["host", "start", "--profile", "work"]).exits(0);
    lab.kill_own_host();
    lab.run(&["revive", &id, "--wait"]).exits(0);
    assert_eq!((gateway.requests().len(), lab.model.requests().len()), (2, 0));

    // The user has since run the other one.
    lab.kill_own_host();
    boot_web();
    lab.run(&["host", "start"]).exits(2).says("host start --profile");
    let host = start_at_work(&lab, &gateway, &[]);
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    lab.kill(&host);
    assert_eq!(lab.run(&["host", "start", "--json"]).exits(0).json()["started_by_us"], json!(true));
}

#[test]
fn a_dsh_that_does_not_listen_is_no_host() {
    let lab = Lab::new().unwrap();
    let mut command = lab.command(lab.setup.dsh().unwrap());
    let mut editor = command.args(["--profile", "acp"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    wait_until("its boot", || lab.dsh_home().join("profiles/acp/cordis.yml").exists().then_some(())).unwrap();
    let started = lab.run(&["host", "start", "--json"]);
    dsh_revive::host::managed::kill(editor.id());
    editor.wait().unwrap();
    assert_eq!(started.exits(0).json()["started_by_us"], true);
}
