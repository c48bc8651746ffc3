//! Logs of formats v0 and v3, written and judged by the DSH of their day.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use dsh_revive::{
    lab::{Lab, Reply, install_dsh},
    repair::{Trial, mend_bytes},
    session::Verdict,
};
use serde_json::{Value, json};

use crate::{
    corpus::PROJECT,
    frames::{Frames, marks},
    harm::{at_random, editing, second_stream, with_closers},
    support::{Place, contents, terminal::Terminal},
};

/// These releases can resume a session only through the Agent Client Protocol.
struct Agent {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Agent {
    fn start(lab: &Lab) -> Self {
        let mut command = lab.command(lab.setup.dsh().unwrap());
        let mut process =
            command.args(["--profile", "acp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut agent = Self { replies: BufReader::new(process.stdout.take().unwrap()), process };
        agent.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}})).unwrap();
        agent
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(self.process.stdin.as_ref().unwrap(), "{request}").unwrap();
        let lines = (&mut self.replies).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()));
        let reply = lines.flatten().find(|it| it["method"].is_null()).expect("DSH exited");
        reply.get("result").cloned().ok_or(reply)
    }

    fn resume(&mut self, id: &str) -> Result<Value, Value> {
        self.call("session/resume", json!({"sessionId": id, "cwd": PROJECT, "mcpServers": []}))
    }

    fn prompt(&mut self, id: &str, text: &str) {
        let ended =
            self.call("session/prompt", json!({"sessionId": id, "prompt": [{"type": "text", "text": text}]}));
        assert_eq!(ended.expect(id)["stopReason"], "end_turn", "{id}");
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        dsh_revive::host::managed::kill(self.process.id());
        let _ = self.process.wait();
    }
}

fn written_by(lab: &Lab) -> Frames {
    let mut agent = Agent::start(lab);
    let created =
        agent.call("session/new", json!({"cwd": lab.project(PROJECT).unwrap(), "mcpServers": []})).unwrap();
    let id = created["sessionId"].as_str().unwrap();
    for prompt in ["Read mark-apple", "Test mark-birch", "Fix mark-cedar"] {
        let reading =
            Reply::say("I will read that file now.").call("read", json!({"file_path": "absent.txt"}));
        lab.model.script("mark-apple", vec![reading, Reply::say("It is not there, so I stop here.")]);
        agent.prompt(id, prompt);
    }
    agent.call("session/close", json!({"sessionId": id})).unwrap();
    Frames::read(&lab.wait_for(id, |it| it.turns == 3).unwrap().path)
}

type Harm<'a> = &'a dyn Fn(Frames) -> Vec<u8>;

fn is_mended_for(version: &str, format: u32) -> Frames {
    let lab = Lab::with_dsh(install_dsh(version).unwrap()).unwrap();
    let sound = written_by(&lab);
    assert_eq!(sound.header("version"), format);
    let losing = |log: Frames, words: &[&str]| log.clone().without(log.find(words)..=log.find(words)).bytes();
    let harms: [(&str, Harm); 7] = [
        ("closers", &|it| with_closers(&it, it.find(&["tool/call"]) + 1).bytes()),
        ("branch", &|it| {
            Frames([it.0.clone(), second_stream(&it, it.find(&["mark-cedar"]))].concat()).bytes()
        }),
        ("lost-call", &|it| losing(it, &["tool/call"])),
        ("lost-result", &|it| losing(it, &["tool/result"])),
        ("lost-prompt", &|it| losing(it.row_by_row(), &["user/message", "mark-birch"])),
        ("no-header", &|it| it.without(..1).bytes()),
        ("zero-tail", &|it| [it.bytes(), vec![0; 4096]].concat()),
    ];
    for (id, harm) in harms {
        sound.named(id).save_bytes(&lab, &harm(sound.named(id)));
    }
    let random = (0..).map(|seed| (seed, sound.named(&format!("seed-{seed}")))).filter_map(|(seed, log)| {
        let bytes = at_random(&log, seed);
        let is_mendable = bytes.starts_with(&log.encoded()[0])
            && matches!(mend_bytes(&bytes, &log.id(), PROJECT).unwrap(), Trial::Mended { .. });
        is_mendable.then(|| (log.save_bytes(&lab, &bytes), log.id()).1)
    });
    let random: Vec<_> = random.take(12).collect();
    lab.run(&["repair", "--all", "--yes"]).exits(0).says("too old to be asked");

    let mut agent = Agent::start(&lab);
    for id in harms.iter().map(|it| it.0).chain(random.iter().map(String::as_str)) {
        agent.resume(id).expect(id);
        agent.prompt(id, "What now?");
        let reached = marks(&lab.model.requests().pop().unwrap().prompts.concat()).join(" ");
        assert!(id.starts_with("seed") || reached.starts_with("apple birch cedar"), "{id}: {reached}");
    }
    assert_eq!(lab.run(&["doctor", "--json"]).json()["damaged"], 0);
    sound
}

#[test]
fn v3_is_mended_for_the_dsh_that_wrote_it_and_handed_over_by_one_that_cannot_migrate() {
    let log = is_mended_for("0.1.5rc1", 3);
    let lab = Lab::new().unwrap();
    log.save(&lab);
    lab.run(&["doctor"]).exits(0).says("cannot migrate old logs").says("dsh-revive handover");
    log.save_bytes(&lab, &[log.bytes(), vec![0; 9]].concat());
    lab.run(&["repair", &log.id()]).exits(0).says("could not check it").says("dsh-revive handover");
}

#[test]
fn v0_is_mended_for_the_dsh_that_wrote_it_and_shapes_that_no_migration_takes_are_named() {
    let log = is_mended_for("0.1.2rc1", 0);
    let home = crate::support::Home::new();
    let sources = [
        ("advisor", json!({"kind": "advisor"})),
        ("memory", json!({"kind": "plugin", "plugin": "meow", "memory": 1})),
        ("summary", json!({"kind": "plugin", "plugin": "meow", "form": "recall", "summary": "x"})),
    ];
    for (id, source) in sources {
        editing(&log.named(id), &["user/message", "mark-birch"], |row| row["data"]["source"] = source)
            .save(&home);
        let before = contents(&home.dsh_home());
        home.run(&["repair", id])
            .exits(1)
            .says("migration refuses it")
            .says(&format!("{id}. That is no damage"));
        assert!(contents(&home.dsh_home()) == before);
    }

    // A packed row that repeats chunks which are already stored, and goes on past them.
    let mut rows = log.row_by_row();
    let at = rows.find(&["text-chunks"]);
    let mut start: Value = serde_json::from_str(&rows.0[at]).unwrap();
    start["data"]["texts"].as_array_mut().unwrap().truncate(2);
    start["data"]["dt"].as_array_mut().unwrap().truncate(1);
    rows.0.insert(at, format!("{start}\n"));
    let path = rows.save(&home);
    home.run(&["repair", &log.id()]).exits(0).says("written twice").says("Lost: nothing");
    let words = |log: &Frames| {
        log.rows()
            .iter()
            .filter_map(|row| row["data"]["texts"].as_array().cloned())
            .flatten()
            .collect::<Vec<_>>()
    };
    assert_eq!(words(&Frames::read(&path)), words(&log));
}

#[test]
fn a_log_that_is_newer_than_the_installed_dsh_is_no_damage() {
    let lab = Lab::with_dsh(install_dsh("0.1.5rc1").unwrap()).unwrap();
    crate::corpus::CORPUS.plain.save(&lab);
    lab.run(&["doctor"]).exits(1).says("newer than the installed DSH 0.1.5").says("no damage");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn a_dsh_that_takes_no_lock_is_running_until_it_dies_whoever_starts_next() {
    let lab = Lab::with_dsh(install_dsh("0.1.2rc1").unwrap()).unwrap();
    lab.model.rule(|_| Some(Reply::hang()));
    let mut agent = Agent::start(&lab);
    let created =
        agent.call("session/new", json!({"cwd": lab.project(PROJECT).unwrap(), "mcpServers": []})).unwrap();
    let id = created["sessionId"].as_str().unwrap();
    let params = json!({"sessionId": id, "prompt": [{"type": "text", "text": "Go"}]});
    let request = json!({"jsonrpc": "2.0", "id": 2, "method": "session/prompt", "params": params});
    writeln!(agent.process.stdin.as_ref().unwrap(), "{request}").unwrap();
    assert_eq!(lab.wait_for(id, |it| it.model.is_some()).unwrap().verdict(), Verdict::Running);

    let log = lab.wait_for(id, |_| true).unwrap().path;
    std::fs::File::options().append(true).open(&log).unwrap().write_all(&[0; 64]).unwrap();
    lab.run(&["repair", id]).exits(1).says("has it loaded");

    let mut dashboard = Terminal::run(&lab.binary(), 100, 24);
    dashboard.shows("1 running");
    drop(agent);
    dashboard.shows("1 session was cut off");
    let _next = Agent::start(&lab);
    lab.run(&["repair", id]).exits(0);
    assert_eq!(lab.listed(id)["verdict"], "killed-mid-turn");
}
