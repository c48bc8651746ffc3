//! Sub-agents, jobs and goals that a crash leaves behind.

use dsh_revive::{
    lab::{Lab, LabHost, Reply, wait_until},
    session::{Kind, Verdict},
};
use serde_json::json;

use crate::support::{Place, prompts_seen};

fn with_child(lab: &Lab, host: &LabHost, task: &str, then: Reply) -> (String, String) {
    let parent = lab.create(host, "shop", "standard", None).unwrap();
    lab.model.script(task, vec![Reply::hang()]);
    lab.prompt(host, &parent, "Delegate", vec![Reply::say("Handing off.").subagent("Helper", task), then])
        .unwrap();
    let is_child = |it: &dsh_revive::session::Session| {
        it.kind == Kind::Subagent && it.parent.as_ref() == Some(&parent) && it.model.is_some()
    };
    let child = wait_until("the sub-agent", || lab.sessions().into_iter().find(is_child)).unwrap().id;
    wait_until("both to ask", || {
        (lab.model.requests_of(&parent).len() + lab.model.requests_of(&child).len() == 3).then_some(())
    })
    .unwrap();
    (parent, child)
}

#[test]
fn a_killed_sub_agent_comes_back_through_its_parent() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let (idle, idle_child) = with_child(&lab, &host, "Time the queries", Reply::say("I will wait."));
    let (busy, busy_child) = with_child(&lab, &host, "Read the tests", Reply::hang());
    lab.wait_for(&idle, |it| it.verdict() == Verdict::Completed).unwrap();
    lab.kill(&host);
    let listed = lab.listed(&idle);
    assert_eq!((&listed["verdict"], &listed["ready"]), (&json!("completed"), &json!(true)));
    assert_eq!(lab.listed(&idle_child)["ready"], false);

    for (parent, child) in [(&idle, &idle_child), (&busy, &busy_child)] {
        let plan = |first, second| lab.run(&["revive", first, second, "--dry-run", "--json"]).json();
        assert_eq!(plan(child, parent), plan(parent, child));
    }

    lab.run(&["revive", "--all", "--yes", "--wait"]).exits(0).says("3 revived");
    for child in [&idle_child, &busy_child] {
        assert_eq!(prompts_seen(&lab, child)[1..], ["Continue"]);
        lab.wait_for(child, |it| it.verdict() == Verdict::Completed).unwrap();
    }
    wait_until("the child's report", || {
        prompts_seen(&lab, &idle).into_iter().find(|it| it.contains(&idle_child))
    })
    .unwrap();
    assert!(!prompts_seen(&lab, &idle).iter().any(|prompt| prompt.starts_with("Continue")));
    assert!(prompts_seen(&lab, &busy)[1].contains(&format!("sub-agent {busy_child}")));
}

#[test]
fn a_disarmed_goal_is_armed_again() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = lab.create(&host, "shop", "standard", None).unwrap();
    lab.model.script(&id, vec![Reply::hang(), Reply::say("Carrying on."), Reply::hang()]);
    lab.block_on(host.client.command(&id, "/goal No lint warnings")).unwrap();
    wait_until("the first round", || lab.model.requests_of(&id).pop()).unwrap();
    lab.kill(&host);

    lab.run(&["revive", &id]).exits(0).says("re-armed: No lint warnings");
    let round = wait_until("the next round", || lab.model.requests_of(&id).get(2).cloned()).unwrap();
    assert!(round.prompts.last().unwrap().contains("No lint warnings"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_parent_is_told_of_the_job_that_it_lost() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = lab.create(&host, "shop", "standard", None).unwrap();
    let job = json!({"command": "sleep 600 # load test", "description": "Load", "run_in_background": true});
    lab.prompt(&host, &id, "Load test", vec![Reply::say("Starting.").call("bash", job)]).unwrap();
    lab.wait_for(&id, |it| it.verdict() == Verdict::Completed).unwrap();
    assert_eq!(lab.listed(&id)["revivable"], false);
    lab.kill(&host);

    assert_eq!(
        lab.listed(&id)["loose_ends"],
        json!(["its background job was killed: sleep 600 # load test"])
    );
    lab.run(&["revive", &id, "--wait"]).exits(0);
    assert!(prompts_seen(&lab, &id)[1].ends_with("will not report: sleep 600 # load test"));
    lab.wait_for(&id, |it| !it.is_revivable()).unwrap();
}
