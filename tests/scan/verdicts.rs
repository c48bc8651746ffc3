use dsh_revive::{session::time, store::frames::Encoding};
use serde_json::{Value, json};

use crate::support::{Home, Place, log::Log, write};

fn listed(log: Log) -> Value {
    let home = Home::new();
    log.save(&home);
    home.list().remove(0)
}

#[track_caller]
fn assert_stands(log: Log, verdict: &str, cause: Option<&str>, ready: bool) {
    let session = listed(log);
    assert_eq!(
        (session["verdict"].as_str(), session["cause"].as_str(), session["ready"].as_bool()),
        (Some(verdict), cause, Some(ready))
    );
}

fn asked() -> Log {
    Log::new("s").ask("Go")
}

#[test]
fn an_open_turn_says_what_it_was_doing() {
    let killed = |log, cause| assert_stands(log, "killed-mid-turn", Some(cause), true);
    killed(asked(), "while the model was answering");
    killed(Log::new("s").take("Go"), "before the model saw your prompt");
    killed(asked().call("a", "ls").call("b", "./migrate.sh").result("a", ""), "during bash: ./migrate.sh");
    killed(
        asked().call("a", "date").row("approval/asked", json!({"callId": "a"})),
        "waiting for you to approve bash: date",
    );
    let failure = json!({"failure": {"code": "RATE_LIMIT", "status": 429}});
    killed(asked().row("llm/retry", failure), "waiting to retry after 429: rate limit");
}

#[test]
fn only_what_nobody_ended_on_purpose_is_ready() {
    assert_stands(asked().stop(), "aborted", Some("you pressed stop"), false);
    assert_stands(
        asked().queue("Next").stop(),
        "pending-user-message",
        Some("a prompt is waiting; you pressed stop"),
        false,
    );
    assert_stands(
        asked().end(json!({"kind": "aborted", "reason": {"kind": "disposed"}})),
        "aborted",
        Some("its host shut down"),
        true,
    );
    assert_stands(asked().end(json!({"kind": "disposed"})), "aborted", Some("its host shut down"), true);
    assert_stands(asked().fail("ACCOUNT_QUOTA", 402), "error", Some("402: balance empty"), true);
    assert_stands(asked().fail("QUOTA", 402), "error", Some("402: balance empty"), true);
    assert_stands(asked().fail("CONTEXT_WINDOW_EXCEEDED", 400), "error", Some("400: context full"), false);
    assert_eq!(listed(asked().end(json!({"kind": "blocked"})))["ready"], false);
    assert_eq!(
        listed(Log::at("s", time::now() - 8 * time::DAY).ask("Go"))["not_ready"],
        "last active more than 7 days ago"
    );
    assert!(listed(asked().with("cwd", "/no/such/place"))["not_ready"].as_str().unwrap().contains("is gone"));
}

#[test]
fn an_unknown_kind_of_end_is_shown_as_it_is_and_not_revived_unasked() {
    let session = listed(asked().end(json!({"kind": "hibernated"})));
    assert_eq!((&session["verdict"], &session["revivable"]), (&json!("hibernated"), &json!(false)));
}

#[test]
fn a_fork_owns_neither_its_parents_end_nor_its_prompts_nor_its_tokens() {
    let inherited = Log::new("s")
        .with("parentSession", "p")
        .turn("One", "Done")
        .ask("Two")
        .fail("QUOTA", 402)
        .queue("Three");
    let rows = inherited.rows.len();
    for fork in [
        inherited.clone().row("session/end-seed", json!({"inherited": true})),
        inherited.with("version", 0).with("seedLength", rows),
    ] {
        let session = listed(fork.clone());
        assert_eq!(
            [&session["verdict"], &session["kind"], &session["tokens"]],
            [&json!("empty"), &json!("fork"), &Value::Null]
        );
        assert_eq!(listed(fork.turn("Own", "Done"))["tokens"], 1000);
    }
}

#[test]
fn a_notice_in_the_inbox_and_a_summary_outside_a_turn_are_no_waiting_prompts() {
    let message = json!({"id": "n", "content": [], "source": {"kind": "compact-checkpoint"}});
    let splice = json!({"target": "next-step", "start": 0, "inserted": [message]});
    assert_stands(
        Log::new("s").turn("Go", "Done").row("agent/inbox/spliced", splice).row("user/message", message),
        "completed",
        None,
        false,
    );
}

#[test]
fn the_model_is_the_one_that_the_next_request_would_use() {
    let pick = json!({"provider": "deepseek-official", "model": "deepseek-v4-pro"});
    assert_eq!(listed(asked().fail("QUOTA", 402).row("model/selection", pick))["model"], "deepseek-v4-pro");
}

#[test]
fn the_highest_generation_wins_and_plain_logs_read_alike() {
    let home = Home::new();
    let done = Log::new("a:b").turn("Go", "Done");
    write(
        &done.path(&home.dsh_home(), Encoding::Plain),
        format!("{}{{\"type\":\"turn/st", done.text()).as_bytes(),
    );
    let old = Log::new("a:b").with("version", 3).ask("Go");
    write(&old.path(&home.dsh_home(), Encoding::Plain), old.text().as_bytes());
    let session = home.listed("a:b");
    assert_eq!((&session["verdict"], &session["health"]), (&json!("completed"), &json!("ok")));
}

#[test]
fn rows_spelled_in_another_order_read_alike() {
    let log = asked().answer("Now").call("a", "ls").result("a", "x").call("b", "make").title("Build");
    let mut respelled = log.clone();
    respelled.rows =
        log.rows.iter().map(|row| format!("{}\n", serde_json::from_str::<Value>(row).unwrap())).collect();
    let [mut usual, mut other] = [log, respelled].map(listed);
    (usual["path"], other["path"]) = (Value::Null, Value::Null);
    assert_eq!(usual, other);
}

#[test]
fn a_held_lock_makes_an_open_turn_running_and_an_archive_mark_holds_it_back() {
    let home = Home::new();
    let lock = std::fs::File::create(asked().save(&home).with_file_name("session.lock")).unwrap();
    assert_eq!(home.listed("s")["verdict"], "killed-mid-turn");
    lock.lock().unwrap();
    assert_eq!(home.listed("s")["verdict"], "running");
    lock.unlock().unwrap();
    write(&home.dsh_home().join("storages/workspace.json"), br#"{"global": {"archivedSessionIds": ["s"]}}"#);
    let session = home.listed("s");
    assert_eq!([&session["live"], &session["archived"], &session["ready"]], [false, true, false]);
}

#[test]
fn a_goal_is_a_loose_end_only_if_the_user_did_not_stop_it() {
    let goal = json!({"goal": {"objective": "No warnings", "phase": "active", "maxGoalRounds": 9}, "roundsStarted": 1});
    let with_goal = asked().row("goal/change", goal);
    assert_eq!(listed(with_goal.clone())["loose_ends"], json!(["its goal was disarmed: No warnings"]));
    assert_eq!(listed(with_goal.stop().ask("Something else"))["loose_ends"], json!([]));
}
