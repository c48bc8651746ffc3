//! Prompts that a crash left in the inbox, took out of it, or dropped.

use dsh_revive::{
    lab::{Lab, LabHost, wait_until},
    platform::{self, Signal},
    session::Verdict,
    state::journal::{Action, Record, Stage},
    store::frames::{Encoding, Piece, Reader},
};

use crate::support::{Place, prompts_seen, start_turn};

fn with_waiting(lab: &Lab, host: &LabHost, waiting: &[&str]) -> String {
    let id = start_turn(lab, host, "First", "minimal", None);
    waiting.iter().for_each(|text| lab.prompt(host, &id, text, vec![]).unwrap());
    lab.wait_for(&id, |it| it.work.waiting.len() == waiting.len()).unwrap();
    id
}

fn stop(lab: &Lab, host: &LabHost, id: &str) {
    lab.block_on(host.client.cancel(id)).unwrap();
    lab.wait_for(id, |it| it.verdict() == Verdict::PendingUserMessage).unwrap();
}

#[test]
fn waiting_prompts_run_once_and_stopped_work_is_not_told_to_continue() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let [killed, stopped] = [(); 2].map(|()| with_waiting(&lab, &host, &["Second", "Third"]));
    stop(&lab, &host, &stopped);
    lab.kill(&host);

    lab.run(&["revive", "--all", "--yes", "--wait"]).exits(0).says("1 revived").says("stopped on purpose");
    assert_eq!(prompts_seen(&lab, &killed), ["First", "Continue", "Second", "Third"]);
    assert_eq!(prompts_seen(&lab, &stopped), ["First"]);
    lab.run(&["revive", &stopped, "--wait", "--prompt", "Keep going"]).exits(0);
    assert_eq!(prompts_seen(&lab, &stopped), ["First", "Second", "Third"]);
}

#[test]
fn a_prompt_that_we_took_out_and_died_before_sending_is_still_run() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = with_waiting(&lab, &host, &["Second"]);
    stop(&lab, &host, &id);
    let work = lab.wait_for(&id, |_| true).unwrap().work;
    let intent = Record {
        request_id: Some("never-sent".into()),
        after: work.last_request,
        replaces: Some(work.waiting[0].id.clone()),
        ..Record::new(&id, Action::Revive, Stage::Intent, "Second")
    };
    lab.setup.journal().append(&intent).unwrap();
    lab.block_on(host.client.remove_waiting(&id, &work.waiting[0].id)).unwrap();
    lab.wait_for(&id, |it| it.work.waiting.first().is_some_and(|prompt| prompt.taken_out)).unwrap();
    lab.kill(&host);

    assert_eq!(lab.listed(&id)["verdict"], "pending-user-message");
    lab.run(&["revive", &id, "--wait"]).exits(0);
    assert_eq!(prompts_seen(&lab, &id), ["First", "Second"]);
}

#[test]
fn a_prompt_that_the_model_never_saw_is_given_to_it() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = start_turn(&lab, &host, "Add coupon rules", "minimal", None);
    lab.kill(&host);
    // Cut the real log where a kill just before its first step would have.
    let path = lab.wait_for(&id, |_| true).unwrap().path;
    let (file, mut reader) = (std::fs::File::open(&path).unwrap(), Reader::default());
    let mut pieces = reader.read(&file, Encoding::Zstd, 0..u64::MAX);
    let cut = loop {
        match pieces.next_piece().unwrap().unwrap() {
            Piece::Rows { start, bytes, .. } if String::from_utf8_lossy(bytes).contains("\"step/start\"") => {
                break start;
            }
            _ => {}
        }
    };
    std::fs::File::options().write(true).open(&path).unwrap().set_len(cut).unwrap();

    assert_eq!(lab.listed(&id)["cause"], "before the model saw your prompt");
    lab.run(&["revive", &id, "--wait"]).exits(0);
    let [only] = &prompts_seen(&lab, &id)[..] else { panic!("not one prompt") };
    assert!(only.ends_with("never reached you:\nAdd coupon rules"), "{only}");
}

#[test]
fn prompts_that_a_shutdown_dropped_are_shown_and_sent_only_on_request() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let [left, resent] = [(); 2].map(|()| with_waiting(&lab, &host, &["Publish it afterwards"]));
    platform::signal(host.pid, Signal::TERM);
    wait_until("the host to end", || (!platform::is_alive(host.pid)).then_some(())).unwrap();

    lab.run(&["revive", &left, "--wait"]).exits(0).says("Publish it afterwards");
    assert_eq!(prompts_seen(&lab, &left), ["First", "Continue"]);
    lab.run(&["revive", &resent, "--wait", "--resend-dropped"]).exits(0);
    assert!(prompts_seen(&lab, &resent)[1].ends_with("Publish it afterwards"));
}

#[test]
fn stopping_our_host_keeps_the_prompts_that_wait_in_it() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = with_waiting(&lab, &host, &["Second"]);
    stop(&lab, &host, &id);
    lab.kill(&host);
    let ours = lab.block_on(lab.home().host(dsh_revive::home::IfDown::Start(&|| {}))).unwrap();
    lab.block_on(ours.restore(&id)).unwrap();
    lab.run(&["host", "stop"]).exits(0);
    assert_eq!(lab.listed(&id)["waiting_prompts"], 1);
}

#[test]
fn a_prompt_that_the_user_deleted_under_us_stays_deleted() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = with_waiting(&lab, &host, &["Drop the database"]);
    stop(&lab, &host, &id);
    let work = lab.wait_for(&id, |_| true).unwrap().work;
    lab.block_on(host.client.remove_waiting(&id, &work.waiting[0].id)).unwrap();
    // What a revive leaves that finds the prompt gone when it comes to take it out.
    let record =
        |stage| Record { request_id: Some("ours".into()), ..Record::new(&id, Action::Revive, stage, "") };
    let intent = Record {
        after: work.last_request,
        replaces: Some(work.waiting[0].id.clone()),
        ..record(Stage::Intent)
    };
    [intent, record(Stage::Skipped)].iter().for_each(|it| lab.setup.journal().append(it).unwrap());
    assert_eq!(lab.wait_for(&id, |it| !it.work.dropped.is_empty()).unwrap().verdict(), Verdict::Aborted);
}

#[test]
fn editing_a_waiting_prompt_between_two_crashes_does_not_reuse_a_request() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = with_waiting(&lab, &host, &["Second", "Third"]);
    lab.kill(&host);
    lab.model.script(&id, vec![dsh_revive::lab::Reply::hang()]);
    lab.run(&["revive", &id]).exits(0);
    let third = lab.wait_for(&id, |it| it.work.waiting.len() == 1).unwrap().work.waiting.remove(0).id;
    let edit = serde_json::json!({"sessionId": id, "itemId": third, "action": {"kind": "edit", "content": [{"type": "text", "text": "Edited"}]}});
    let ours = lab.block_on(lab.home().host(dsh_revive::home::IfDown::Start(&|| {}))).unwrap();
    lab.block_on(ours.request("session/updateQueue", edit)).unwrap();
    lab.wait_for(&id, |it| it.work.waiting[0].text == "Edited").unwrap();
    lab.kill_own_host();

    lab.run(&["revive", &id, "--wait"]).exits(0);
    assert_eq!(prompts_seen(&lab, &id), ["First", "Continue", "Second", "Continue", "Edited"]);
}

#[test]
fn a_message_that_the_user_steers_in_is_followed_and_one_that_they_delete_is_not() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    host.client.login.save(&lab.setup).unwrap();
    for (action, exit, words) in [("steer", 0, "completed"), ("remove", 1, "removed")] {
        let id = lab.create(&host, "shop", "minimal", None).unwrap();
        lab.prompt(&host, &id, "First", vec![dsh_revive::lab::Reply::say("Slowly.").after(6000)]).unwrap();
        lab.wait_for(&id, |it| it.verdict() == Verdict::Running).unwrap();
        let sent = std::thread::scope(|scope| {
            let sending = scope.spawn(|| lab.run(&["send", &id, "Second", "--wait"]));
            let item = lab.wait_for(&id, |it| !it.work.waiting.is_empty()).unwrap().work.waiting.remove(0).id;
            let change = serde_json::json!({"sessionId": id, "itemId": item, "action": {"kind": action}});
            lab.block_on(host.client.request("session/updateQueue", change)).unwrap();
            sending.join().unwrap()
        });
        sent.exits(exit).says(words);
    }
}
