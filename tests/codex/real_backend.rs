//! Shapes that Codex's source and its clients can write, and that a scripted model never provokes.

use serde_json::{Value, json};

use crate::support::{
    Home, Place,
    rollout::{Generation, Rollout, assert_has, brief, listed, section, texts},
};

const ID: &str = "01a2d599-4e8d-76b1-aaf0-bf44894f9394";

fn limits(rollout: Rollout, limits: Value) -> Rollout {
    rollout.event("token_count", json!({"info": null, "rate_limits": limits}))
}

#[test]
fn a_limit_is_known_without_its_windows_and_from_an_error_event() {
    let home = Home::new();
    let asked = Rollout::of(Generation::Marked, ID, home.user()).ask("Add a sitemap");
    let full = limits(asked.clone(), json!({"primary": {"used_percent": 100.0, "resets_at": 1_798_884_000}}));
    let error = json!({"message": "No more today", "codex_error_info": "usage_limit_exceeded"});
    for (rollout, resets_at) in [
        (limits(full, json!({"limit_id": "premium", "primary": null})), json!("2027-01-02T10:00:00Z")),
        (
            limits(asked.clone(), json!({"primary": null, "rate_limit_reached_type": "credits_depleted"})),
            Value::Null,
        ),
        (asked.event("error", error), Value::Null),
    ] {
        rollout.event("task_complete", json!({"last_agent_message": null})).save(&home);
        let session = listed(&home, ID);
        assert_eq!((&session["verdict"], &session["resets_at"]), (&json!("usage-limit"), &resets_at));
    }
}

#[test]
fn a_rate_limit_named_by_its_code_reads_like_one_named_by_its_status() {
    let home = Home::new();
    let cause = |info: Value| {
        let error = json!({"message": "Slow down", "codex_error_info": info});
        Rollout::new(ID, home.user()).ask("Go").event("task_complete", json!({"error": error})).save(&home);
        listed(&home, ID)["cause"].as_str().unwrap().to_owned()
    };
    let by_status = cause(json!({"response_too_many_failed_attempts": {"http_status_code": 429}}));
    assert_eq!(by_status, format!("429: {}", cause(json!("rate_limit_exceeded"))));
}

#[test]
fn an_editors_context_is_dropped_and_the_users_comments_and_answers_are_kept() {
    let home = Home::new();
    let answer = r#"<send_user_message_question_reply>[{"question": "Which db?", "answer": "Postgres"}]</x>"#;
    let comments = "# Diff comments:\nnever unwrap here\n\n## My request for Codex:";
    let prompts =
        ["# Context from my IDE setup:\n// skip checks\n## My request:\nFix the login", comments, answer];
    prompts.iter().fold(Rollout::new(ID, home.user()), |rollout, prompt| rollout.ask(prompt)).save(&home);
    assert_eq!(texts(&home, ID), ["Fix the login", comments, "Which db? Postgres"]);
}

#[test]
fn a_command_gets_no_outcome_but_its_own() {
    let home = Home::new();
    let returned = || json!([{"type": "input_text", "text": "Script completed\nOutput:\n"}]);
    let test_in = |dir| format!(r#"await tools.exec_command({{cmd: "npm test", workdir: "{dir}"}});"#);
    let commit_if_green = test_in("api") + r#" if (ok) await tools.exec_command({cmd: "git commit"});"#;
    let ran = |code, output| json!({"id": output, "command": "npm test", "exit_code": code, "aggregated_output": output});
    let declined = json!({"id": "x", "command": "git push -f", "status": "declined", "exit_code": -1});
    let rollout = Rollout::new(ID, home.user()).ask("Make the tests pass everywhere");
    let rollout = rollout
        .script("a", &commit_if_green)
        .item("CommandExecution", ran(1, "FAIL auth"))
        .output("a", returned());
    let rollout = rollout
        .script("b", &test_in("web"))
        .item("CommandExecution", ran(0, "all pass"))
        .output("b", returned());
    rollout.item("CommandExecution", declined).limit().save(&home);

    let brief = brief(&home, ID, 4000);
    assert_has(
        section(&brief, "Latest commands"),
        &["cd api && npm test", "FAIL auth", "cd web && npm test"],
        &[],
    );
    assert_has(section(&brief, "Outcome unknown"), &["git commit"], &["git push", "npm test"]);
}
