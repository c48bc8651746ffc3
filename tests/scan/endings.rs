//! Rows that newer releases, other providers and expired accounts write.

use serde_json::{Value, json};

use crate::support::{Home, Place, log::Log};

#[test]
fn an_event_that_we_have_never_heard_of_is_no_damage() {
    let home = Home::new();
    Log::new("event").ask("Go").row("zeta/mode", json!({"mode": 7})).save(&home);
    Log::new("shape").ask("Go").row("model/selection", json!({"route": "fast"})).save(&home);
    for session in home.list() {
        assert_eq!((&session["health"], &session["ready"]), (&json!("ok"), &json!(true)), "{session}");
    }
}

#[test]
fn a_fork_that_names_no_parent_is_a_fork_and_carries_its_origin_on() {
    let home = Home::new();
    let origin = Log::new("origin").turn("Start", "Done");
    let fork = origin.clone().with("id", "fork").with("isSeeded", true).with("createdAt", origin.time + 1000);
    fork.row("session/end-seed", json!({"inherited": true})).turn("Finish it", "Done").save(&home);
    origin.ask("Go on").save(&home);
    assert_eq!(
        (&home.listed("fork")["kind"], &home.listed("fork")["health"]),
        (&json!("fork"), &json!("ok"))
    );
    assert_eq!(
        (&home.listed("origin")["forked_to"], &home.listed("origin")["ready"]),
        (&json!("fork"), &json!(false))
    );
}

#[test]
fn an_expired_account_is_no_stop_and_a_status_counts_in_any_words() {
    let listed = |reason: Value| {
        let home = Home::new();
        Log::new("s").ask("Go").end(reason).save(&home);
        home.listed("s")
    };
    let expired = listed(
        json!({"kind": "aborted", "reason": {"kind": "hook", "reason": "deepseek-account/signed-out"}}),
    );
    assert_eq!((&expired["verdict"], &expired["ready"]), (&json!("error"), &json!(true)));
    let other_hook = listed(json!({"kind": "aborted", "reason": {"kind": "hook", "reason": "policy"}}));
    assert_eq!(other_hook["ready"], false);
    let unpaid = listed(
        json!({"kind": "error", "error": {"code": "PI_AI_ERROR", "message": "402 Please add credit"}}),
    );
    assert_eq!(unpaid["cause"], "402: balance empty");
}

#[test]
fn an_empty_verdict_takes_nothing_and_a_usage_error_is_json_too() {
    let home = Home::new();
    Log::new("killed").ask("Go").save(&home);
    Log::new("stopped").ask("Go").stop().save(&home);
    let plan = |verdicts| home.run(&["revive", "--all", "--dry-run", "--json", "--verdict", verdicts]);
    for list in ["killed,", ",killed", "killed, ", "killed，"] {
        let sessions = plan(list).exits(0).json()["sessions"].take();
        assert_eq!(sessions.as_array().unwrap().iter().map(|it| &it["id"]).collect::<Vec<_>>(), ["killed"]);
    }
    for list in ["", " ", ","] {
        assert_eq!(plan(list).exits(2).json()["error"]["code"], "bad-verdict");
    }
    for arguments in [&["revive", "--json"][..], &["--json", "list", "--sort", "size"], &["frob", "--json"]] {
        assert_eq!(home.run(arguments).exits(2).json()["error"]["code"], "usage");
    }
    assert_eq!(home.run(&["revive"]).exits(2).stdout, "");
}
