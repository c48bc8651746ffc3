//! Turns that do not simply start, work and end.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{
    Home,
    rollout::{Generation, Rollout, listed, texts},
};

fn done(generation: Generation) -> Rollout {
    Rollout::of(generation, "s", Path::new("/tmp")).turn("Fix the build", "Fixed.")
}

fn verdict(rollout: Rollout) -> Value {
    let home = Home::new();
    rollout.save(&home);
    listed(&home, "s")["verdict"].clone()
}

/// Codex 0.130 logs neither the prompt nor the error, and a migration adds neither.
#[test]
fn a_compaction_that_failed_before_its_turn_is_not_completed() {
    for generation in [Generation::Marked, Generation::Paginated] {
        assert_eq!(verdict(done(generation).start("b").end("b")), "error");
        assert_eq!(verdict(done(generation).ask("More").limit().start("b").end("b")), "usage-limit");
    }
}

#[test]
fn a_turn_killed_before_its_prompt_was_logged_is_not_completed() {
    let done = done(Generation::Paginated);
    assert_eq!(verdict(done.clone().start("b")), "killed-mid-turn");
    assert_eq!(verdict(done.ask("More").limit().start("b")), "usage-limit");
}

#[test]
fn the_late_end_of_one_turn_does_not_close_the_next() {
    let overtaken = || done(Generation::Paginated).start("a").script("c", "work()").start("b");
    let end = json!({"turn_id": "a", "last_agent_message": "Done."});
    let ended = overtaken().event("task_complete", end);
    assert_eq!(verdict(ended.clone().script("d", "work()")), "killed-mid-turn");
    assert_eq!(verdict(ended.row("compacted", "{}").end("b")), "completed");
    let stopped = overtaken().script("d", "work()").event("turn_aborted", json!({"turn_id": "a"}));
    assert_eq!(verdict(stopped), "killed-mid-turn");
}

fn reviewed(findings: Value) -> Rollout {
    let prompt = json!({"message": "Review the diff"});
    (done(Generation::Marked).start("reviewer"))
        .event("user_message", prompt.clone())
        .event("user_message", prompt)
        .event("exited_review_mode", json!({"review_output": findings}))
        .event("agent_message", json!({"message": "Its report"}))
        .response("message", json!({"role": "assistant"}))
        .end("review")
}

#[test]
fn a_review_that_broke_off_is_not_completed() {
    assert_eq!(verdict(reviewed(Value::Null)), "error");
    assert_eq!(verdict(reviewed(json!({"findings": []}))), "completed");
}

#[test]
fn the_prompt_of_a_review_is_not_counted_or_shown_twice() {
    let (home, rollout) = (Home::new(), reviewed(json!({})));
    rollout.save(&home);
    assert_eq!(listed(&home, "s")["user_messages"], 2);
    assert_eq!(texts(&home, "s"), ["Fix the build", "Fixed.", "Review the diff", "Its report"]);
    rollout.undo(1).save(&home);
    assert_eq!(texts(&home, "s"), ["Fix the build", "Fixed."]);
}
