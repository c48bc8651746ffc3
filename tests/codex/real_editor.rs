//! What Codex's terminal and editors do to a session, done through the real server behind them.

use std::{
    fs,
    io::{BufRead, BufReader, Lines, Write},
    process::{Child, ChildStdout, Stdio},
};

use crate::{
    codex_lab::{CodexLab, DIRECT_MODEL, Step},
    support::{
        Home, Place,
        rollout::{assert_has, brief, list, listed, section},
    },
};
use dsh_revive::{host, lab::wait_until};
use serde_json::{Value, json};

/// Dropping it kills Codex, as a crash would.
struct Editor<'a> {
    lab: &'a CodexLab,
    codex: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl<'a> Editor<'a> {
    fn open(lab: &'a CodexLab) -> Self {
        let mut command = lab.command();
        command.arg("app-server").current_dir(lab.home.parent().unwrap());
        let mut codex =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut editor = Self { lab, lines: BufReader::new(codex.stdout.take().unwrap()).lines(), codex };
        let client = json!({"name": "editor", "version": "1"});
        editor.ask("initialize", json!({"clientInfo": client, "capabilities": {"experimentalApi": true}}));
        editor
    }

    fn next(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        self.lines.by_ref().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).find(wanted).unwrap()
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let request = json!({"id": method, "method": method, "params": params});
        writeln!(self.codex.stdin.as_ref().unwrap(), "{request}").unwrap();
        let reply = self.next(|message| message["id"] == method);
        reply.get("result").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    /// Gives the id of the thread.
    fn thread(&mut self, method: &str, params: Value) -> String {
        self.ask(method, params)["thread"]["id"].as_str().unwrap().to_owned()
    }

    fn start(&mut self, config: Value) -> String {
        self.thread("thread/start", json!({"model": DIRECT_MODEL, "config": config}))
    }

    fn prompt(&mut self, thread: &str, text: &str, step: Step) {
        self.lab.script(vec![step]);
        self.ask("turn/start", json!({"threadId": thread, "input": [{"type": "text", "text": text}]}));
    }

    /// Gives the id of the turn.
    fn turn(&mut self, thread: &str, text: &str, step: Step) -> Value {
        self.prompt(thread, text, step);
        self.next(|message| message["method"] == "turn/completed")["params"]["turn"]["id"].clone()
    }

    fn stay_busy(&mut self, home: &Home, thread: &str) {
        self.prompt(thread, "Run the migration", Step::run("Migrating.", "sleep 600"));
        let is_busy = |it: &Value| it["id"] == thread && it["cause"] == "during shell: sleep 600";
        assert_eq!(
            wait_until("its call", || list(home).into_iter().find(is_busy)).unwrap()["verdict"],
            "running"
        );
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        host::managed::kill(self.codex.id());
        let _ = self.codex.wait();
    }
}

fn lab() -> (Home, CodexLab) {
    let home = Home::new();
    let lab = CodexLab::new(home.user()).unwrap();
    (home, lab)
}

#[test]
#[ignore = "needs Node"]
fn a_limit_in_the_compaction_before_a_turn_is_a_limit_and_its_prompt_is_in_the_brief() {
    let (home, lab) = lab();
    let mut editor = Editor::open(&lab);
    let id = editor.start(json!({"model_auto_compact_token_limit": 1}));
    editor.turn(&id, "Add a sitemap", Step::answer("Added."));
    editor.turn(&id, "Now add robots.txt", Step::Limit(7200));
    let session = listed(&home, &id);
    assert!(session["verdict"] == "usage-limit" && session["resets_at"].is_string(), "{session}");
    // Codex logs a turn's context only once the compaction is behind it.
    let rollout = fs::read_to_string(session["path"].as_str().unwrap()).unwrap();
    assert_eq!(rollout.matches(r#""type":"turn_context""#).count(), 1);
    assert_has(section(&brief(&home, &id, 2000), "Last request"), &["Now add robots.txt"], &[]);
}

#[test]
#[ignore = "needs Node"]
fn a_killed_turn_is_not_running_again_because_codex_reopened_its_session() {
    let (home, lab) = lab();
    let mut editor = Editor::open(&lab);
    let id = editor.start(json!({}));
    editor.stay_busy(&home, &id);
    drop(editor);
    wait_until("the kill", || (listed(&home, &id)["verdict"] == "killed-mid-turn").then_some(())).unwrap();

    let mut editor = Editor::open(&lab);
    editor.thread("thread/resume", json!({"threadId": id}));
    let session = listed(&home, &id);
    assert_eq!(json!([session["verdict"], session["live"]]), json!(["interrupted", true]));
    editor.prompt(&id, "Try again", Step::run("Migrating.", "sleep 600"));
    wait_until("the new turn", || (listed(&home, &id)["verdict"] == "running").then_some(())).unwrap();
}

#[test]
#[ignore = "needs Node"]
fn a_fork_made_in_the_middle_of_a_turn_is_not_completed() {
    let (home, lab) = lab();
    let mut editor = Editor::open(&lab);
    let id = editor.start(json!({}));
    editor.stay_busy(&home, &id);
    let fork = editor.thread("thread/fork", json!({"threadId": id}));
    assert_eq!([&fork, &id].map(|id| listed(&home, id)["verdict"].clone()), ["aborted", "running"]);
}

#[test]
#[ignore = "needs Node"]
fn a_revert_does_not_send_a_session_back_to_its_first_directory() {
    let (home, lab) = lab();
    let moved = home.user().join("worktree");
    fs::create_dir(&moved).unwrap();
    let mut editor = Editor::open(&lab);
    let id = editor.start(json!({}));
    editor.turn(&id, "Add a sitemap", Step::answer("Added."));
    editor.ask("thread/settings/update", json!({"threadId": id, "cwd": moved}));
    editor.turn(&id, "Port it to this branch", Step::Limit(7200));
    let undone = editor.turn(&id, "Delete it", Step::answer("Deleted."));
    editor.ask("thread/revert", json!({"threadId": id, "beforeTurnId": undone}));
    let session = listed(&home, &id);
    assert_eq!(json!([session["verdict"], session["cwd"]]), json!(["usage-limit", moved]));
    assert_has(&brief(&home, &id, 2000), &["Port it to this branch"], &["Delete"]);
}
