//! Sound logs that the real DSH writes once for the whole suite, and its verdict on repaired ones.

use std::sync::LazyLock;

use dsh_revive::{
    lab::{Lab, LabHost, Reply, wait_until},
    session::{Kind, Session, Verdict},
};
use serde_json::{Value, json};

use crate::{
    frames::{Frames, marks},
    support::{Place, prompts_seen, start_turn},
};

/// It outlives each lab, since a session needs its directory to run.
pub const PROJECT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/repair-project");

pub struct Corpus {
    /// Five turns: calls one by one and side by side, a retry, and prompts that queued.
    pub plain: Frames,
    /// Two compactions among its turns, and the standard preset.
    pub compacted: Frames,
    pub fork: Frames,
    pub parent: Frames,
    pub child: Frames,
    /// A goal that ran three rounds.
    pub goal: Frames,
    /// Killed in its first turn, closed by the next host, and prompted again.
    pub restarted: Frames,
}

pub static CORPUS: LazyLock<Corpus> = LazyLock::new(write);

impl Corpus {
    /// Those that can be prompted.
    pub fn roots(&self) -> [&Frames; 6] {
        [&self.plain, &self.compacted, &self.fork, &self.parent, &self.restarted, &self.goal]
    }
}

fn is_idle(session: &Session) -> bool {
    session.verdict() == Verdict::Completed && session.work.waiting.is_empty()
}

pub fn turn(lab: &Lab, host: &LabHost, id: &str, prompt: &str, replies: Vec<Reply>) {
    let before = lab.wait_for(id, |_| true).unwrap().turns;
    lab.prompt(host, id, prompt, replies).unwrap();
    lab.wait_for(id, |it| it.turns > before && is_idle(it)).unwrap();
}

fn write() -> Corpus {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let looking = |reply: Reply| reply.call("working_directory", json!({}));
    let calls = |count| vec![(0..count).fold(Reply::say("Looking."), |reply, _| looking(reply))];

    let plain = lab.create(&host, PROJECT, "minimal", None).unwrap();
    turn(&lab, &host, &plain, "Read mark-apple", calls(1));
    turn(&lab, &host, &plain, "Test mark-birch", [vec![Reply::http(500)], calls(2)].concat());
    lab.prompt(&host, &plain, "Fix mark-cedar", vec![Reply::say("Fixed.").after(1500)]).unwrap();
    lab.prompt(&host, &plain, "Lint mark-daisy", calls(1)).unwrap();
    turn(&lab, &host, &plain, "Ship mark-elder", Vec::new());

    let compacted = lab.create(&host, PROJECT, "standard", None).unwrap();
    let long = || vec![Reply::say(&"A long answer, which a summary can shorten. ".repeat(40))];
    for prompt in ["Plan mark-fern", "Check mark-gorse"] {
        turn(&lab, &host, &compacted, prompt, [calls(1), long()].concat());
        turn(&lab, &host, &compacted, "Go on", long());
        lab.block_on(host.client.command(&compacted, "/compact")).unwrap();
    }
    turn(&lab, &host, &compacted, "Close mark-holly", calls(1));

    let forked: Value =
        lab.block_on(host.client.call("session/fork", json!({"request": {"sessionId": plain}}))).unwrap();
    let fork = forked["sessionId"].as_str().unwrap().to_owned();
    turn(&lab, &host, &fork, "Try mark-iris", calls(1));
    turn(&lab, &host, &fork, "Keep mark-juniper", Vec::new());

    let parent = lab.create(&host, PROJECT, "standard", None).unwrap();
    turn(
        &lab,
        &host,
        &parent,
        "Share mark-kale",
        vec![Reply::say("Asking.").subagent("Helper", "Count the files")],
    );
    let is_child = |it: &Session| it.kind == Kind::Subagent && is_idle(it);
    let child = wait_until("the sub-agent", || lab.sessions().into_iter().find(is_child)).unwrap().id;
    turn(&lab, &host, &parent, "Sum mark-lily", Vec::new());

    let goal = lab.create(&host, PROJECT, "standard", None).unwrap();
    let setting = Reply::say("Setting it.")
        .call("create_goal", json!({"objective": "No warnings", "max_goal_rounds": 3}));
    turn(&lab, &host, &goal, "Reach mark-oak", vec![setting]);
    lab.wait_for(&goal, |it| it.turns == 4 && is_idle(it)).unwrap();

    let restarted = start_turn(&lab, &host, "Build mark-maple", "minimal", None);
    lab.kill(&host);
    let host = lab.start_host().unwrap();
    turn(&lab, &host, &restarted, "Again mark-nettle", calls(2));
    lab.kill(&host);

    let read = |id: &str| Frames::read(&lab.wait_for(id, |_| true).unwrap().path);
    let restarted = read(&restarted);
    Corpus {
        plain: read(&plain),
        compacted: read(&compacted),
        fork: read(&fork),
        parent: read(&parent),
        child: read(&child),
        goal: read(&goal),
        restarted: restarted.replacing(&restarted.cwd(), PROJECT),
    }
}

/// Repairs everything in the lab, and gives what was said of each log that the installed DSH opened.
pub fn repair_all(lab: &Lab) -> Vec<Value> {
    let repaired = lab.run(&["repair", "--all", "--yes", "--json"]).exits(0).events("repaired");
    repaired.iter().for_each(|it| assert_eq!(it["checked_by_dsh"], true, "{it}"));
    repaired
}

/// Completes a turn in the real DSH, and gives the marks that reached the model in it.
pub fn marks_reaching_the_model(lab: &Lab, host: &LabHost, id: &str) -> Vec<String> {
    lab.prompt(host, id, "What now?", Vec::new()).unwrap_or_else(|why| panic!("{id}: {why}"));
    let was_asked = || prompts_seen(lab, id).iter().any(|prompt| prompt == "What now?");
    lab.wait_for(id, |it| is_idle(it) && was_asked()).unwrap();
    marks(&prompts_seen(lab, id).concat())
}
