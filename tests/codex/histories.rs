use std::{ops::ControlFlow, path::Path};

use dsh_revive::{
    handover,
    store::{
        Scanner,
        codex::{CodexScanner, CodexTranscript, LONGEST_CHAIN},
        transcript::{Place as Spot, Progress, Transcript},
    },
};
use serde_json::json;

use crate::support::{
    Home, Place,
    log::frame,
    rollout::{Generation, Rollout, assert_has, brief, list, listed, texts},
    write,
};

#[test]
fn forks_and_reverts_are_followed_across_files() {
    let home = Home::new();
    let first = Rollout::new("a", Path::new("/tmp")).turn("One", "1");
    let cut = first.next_ordinal;
    let packed = first.turn("Undone", "x");
    write(&packed.path(&home).with_extension("jsonl.zst"), &frame(&packed.text()));
    let second = Rollout::after("a_r1", "a", cut).ask("Two").limit();
    let cut = second.next_ordinal;
    second.turn("Undone too", "y").save(&home);
    Rollout::after("a_r2", "r1", cut).save(&home);
    Rollout::after("fork", "r1", cut).turn("Three", "3").save(&home);

    assert_eq!(list(&home).len(), 2);
    let facts = |id| {
        ["title", "verdict", "user_messages", "kind", "model"].map(|name| listed(&home, id)[name].clone())
    };
    assert_eq!(json!(facts("a")), json!(["One", "usage-limit", 2, "root", "gpt-test"]));
    assert_eq!(json!(facts("fork")), json!(["One", "completed", 3, "fork", "gpt-test"]));
    assert_has(&brief(&home, "fork", 2000), &["One", "Two", "Three"], &["Undone"]);
}

#[test]
fn what_the_parent_does_after_a_fork_is_not_the_forks() {
    let home = Home::new();
    let used = |tokens: u64| json!({"info": {"total_token_usage": {"total_tokens": tokens}}});
    let parent = Rollout::new("a", Path::new("/tmp")).turn("One", "1").event("token_count", used(10));
    Rollout::after("fork", "a", parent.next_ordinal).save(&home);
    parent.save(&home);
    assert_eq!(listed(&home, "fork")["tokens"], 10);
    // A goal starts turns with no prompt.
    parent.start("goal").command("ls", 0, "a").event("token_count", used(99)).limit().save(&home);
    let fork = listed(&home, "fork");
    assert_eq!(json!([fork["verdict"], fork["tokens"]]), json!(["completed", null]));
}

#[test]
fn an_undo_of_a_sub_agents_report_does_not_take_the_prompt_before_it() {
    let home = Home::new();
    let rollout = Rollout::of(Generation::Marked, "s", Path::new("/tmp")).turn("One", "1").turn("Two", "2");
    let rollout = rollout.response("agent_message", json!({"content": [{"text": "Report"}]}));
    rollout.row("inter_agent_communication", r#"{"content":"Older report"}"#).undo(2).save(&home);
    assert_eq!(texts(&home, "s"), ["One", "1", "Two", "2"]);
    assert_eq!(listed(&home, "s")["user_messages"], 2);
}

#[test]
fn a_history_that_is_lost_circular_or_endless_is_flagged_and_read_as_far_as_it_goes() {
    let home = Home::new();
    for (id, base) in [("orphan", "missing"), ("own", "own"), ("hen", "egg"), ("egg", "hen")] {
        Rollout::after(id, base, 0).turn(id, "Done.").save(&home);
    }
    Rollout::new("long", Path::new("/tmp")).turn("First", "1").save(&home);
    let link = |n: usize| {
        let base = if n == 1 { "long".to_owned() } else { format!("{:04}", n - 1) };
        Rollout::after(&format!("long_{n:04}"), &base, 100 * n as u64).turn("More", "2").save(&home)
    };
    (1..LONGEST_CHAIN).for_each(|n| drop(link(n)));
    assert_eq!(listed(&home, "long")["user_messages"], LONGEST_CHAIN);
    assert_eq!(texts(&home, "long")[0], "First");
    link(LONGEST_CHAIN);
    for session in list(&home) {
        assert_has(session["damage"].as_str().unwrap(), &["its history"], &[]);
        assert_eq!(session["verdict"], "completed");
    }
    assert_eq!(texts(&home, "hen"), ["hen", "Done."]);
    assert_eq!(texts(&home, "long").len(), 2 * LONGEST_CHAIN);
}

#[test]
fn an_undo_takes_back_its_turns_and_their_verdict() {
    for generation in [Generation::Unmarked, Generation::Marked] {
        let home = Home::new();
        let rollout = |id| Rollout::of(generation, id, Path::new("/tmp")).turn("One", "1");
        rollout("a").ask("Two").limit().turn("Three", "3").turn("Four", "4").undo(1).undo(1).save(&home);
        rollout("b").undo(5).turn("Afresh", "2").save(&home);
        assert_eq!(texts(&home, "a"), ["One", "1", "Two"]);
        assert_eq!(
            (&listed(&home, "a")["verdict"], &listed(&home, "a")["user_messages"]),
            (&json!("usage-limit"), &json!(2))
        );
        assert_eq!(listed(&home, "b")["title"], "Afresh");
        assert_eq!(texts(&home, "b"), ["Afresh", "2"]);
    }
}

#[test]
fn pages_from_either_end_make_up_the_whole_transcript() {
    let (home, progress, mut random) = (Home::new(), Progress::default(), fastrand::Rng::with_seed(7));
    let mut grow = |mut rollout: Rollout, undoes: bool| {
        for turn in 0..250 {
            let (id, output) = (format!("c{turn}"), "x ".repeat(random.usize(..3000)));
            let item = json!({"id": "i", "command": ["sh", "-c", "make"], "exit_code": 0, "aggregated_output": output});
            rollout = (rollout.ask(&format!("Step {turn}")).script(&id, "tools.exec_command({cmd: 'make'})"))
                .item("CommandExecution", item)
                .output(&id, "Script completed\nOutput:\n")
                .answer("Done.");
            if undoes && random.u8(..10) == 0 {
                rollout = rollout.undo(random.usize(1..4));
            }
        }
        rollout
    };
    let undone = grow(Rollout::of(Generation::Marked, "undone", Path::new("/tmp")), true).save(&home);
    let base = grow(Rollout::new("base", Path::new("/tmp")), false);
    write(&base.path(&home).with_extension("jsonl.zst"), &frame(&base.text()));
    let fork = grow(Rollout::after("fork", "base", base.next_ordinal / 2), false).save(&home);
    for path in [undone, fork] {
        let open = || CodexTranscript::open(&path).unwrap();
        let mut whole = Vec::new();
        let mut keep = |place, entry| {
            whole.push((place, entry));
            ControlFlow::Continue(())
        };
        open().each_entry(Spot::default(), &progress, &mut keep).unwrap();
        assert!(whole.len() > 600);
        let (mut transcript, mut backwards, mut before) = (open(), Vec::new(), Spot::END);
        loop {
            let page = transcript.page_before(before, &progress).unwrap();
            before = page.entries[0].0;
            backwards.splice(..0, page.entries);
            if page.at_start {
                break;
            }
        }
        let mut forwards = Vec::new();
        loop {
            let from = forwards.last().map_or(Spot::default(), |last: &(Spot, _)| last.0.next());
            let page = transcript.page_from(from, &progress).unwrap();
            forwards.extend(page.entries);
            if page.at_end {
                break;
            }
        }
        assert!(backwards == whole && forwards == whole);
    }
}

#[test]
fn the_goal_is_the_first_request() {
    let home = Home::new();
    let asked = "# Context from my IDE setup:\nOpen tabs: a.rs\n## My request for Codex:\nPort the parser";
    Rollout::new("s", home.user())
        .turn("hi", "Hello")
        .turn(asked, "Half done")
        .ask("Go")
        .command("ls", 0, "a")
        .save(&home);
    let session = CodexScanner::new(&home.user().join(".codex"), None).scan(None).sessions.remove(0);
    let goal = handover::goal(&session, &Progress::default()).unwrap();
    assert_eq!(goal.unwrap().text, "Port the parser");
}
