//! A lab whose host runs the probe, and the plugin unless it is left out.

use std::{fs, path::PathBuf, time::Duration};

use crate::support::{BINARY, Place, Ran, deadline::Timed, write};
use dsh_revive::{
    host,
    lab::{Lab, LabHost, Reply, Request, wait_until},
    session::Verdict,
};
use serde_json::{Value, json};

pub struct Rig {
    pub lab: Lab,
    pub host: LabHost,
}

pub fn work(job: &str, ms: u64) -> Reply {
    Reply::default().call("work", json!({"job": job, "ms": ms}))
}

/// Adds a call that DSH runs in parallel with others of its kind.
pub fn beside(reply: Reply, job: &str, ms: u64) -> Reply {
    reply.call("work_beside", json!({"job": job, "ms": ms}))
}

/// Long enough for a pause to arrive first.
pub fn after_thinking(reply: Reply) -> Reply {
    reply.thinking("Let me plan this with some care").paced(150)
}

pub fn lab_with_probe() -> Lab {
    let lab = Lab::new().unwrap();
    write(&lab.dsh_home().join("probe.mjs"), include_bytes!("probe.js"));
    write(&lab.dsh_home().join("cordis.patch.yml"), b"- insert: [{id: probe, name: ./probe.mjs}]\n");
    lab
}

pub fn await_plugin(lab: &Lab, host: &LabHost) {
    wait_until("the plugin", || host::discovered(&lab.setup).into_iter().find(|it| it.pid == host.pid))
        .unwrap();
}

/// Gives a copy of the binary, which the plugin calls and the test may take away.
pub fn install_from_a_copy(lab: &Lab) -> PathBuf {
    let copy = lab.path().join("dsh-revive");
    fs::hard_link(BINARY, &copy).or_else(|_| fs::copy(BINARY, &copy).map(drop)).unwrap();
    Ran::from(lab.command(&copy).args(["plugin", "install"]).timed_output().unwrap()).exits(0);
    copy
}

impl Rig {
    pub fn new() -> Self {
        Self::in_lab(lab_with_probe())
    }

    pub fn in_lab(lab: Lab) -> Self {
        lab.run(&["plugin", "install"]).exits(0);
        let host = lab.start_host().unwrap();
        await_plugin(&lab, &host);
        Self { lab, host }
    }

    pub fn without_plugin() -> Self {
        Self::connected_to(lab_with_probe())
    }

    /// Logs in as a user without the plugin would.
    pub fn connected_to(lab: Lab) -> Self {
        let host = lab.start_host().unwrap();
        lab.run(&["host", "connect", host.launch_url()]).exits(0);
        Self { lab, host }
    }

    pub fn restart(&mut self) {
        self.lab.kill(&self.host);
        self.host = self.lab.start_host().unwrap();
        await_plugin(&self.lab, &self.host);
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.lab.run(args)
    }

    pub fn session(&self) -> String {
        self.lab.create(&self.host, "shop", "standard", None).unwrap()
    }

    /// A new session whose first request has reached the model.
    pub fn start(&self, replies: Vec<Reply>) -> String {
        let id = self.session();
        self.prompt(&id, "First", replies);
        self.request(&id, 1);
        id
    }

    pub fn prompt(&self, id: &str, text: &str, replies: Vec<Reply>) {
        self.lab.prompt(&self.host, id, text, replies).unwrap();
    }

    /// Waits for the session's nth request to the model.
    pub fn request(&self, id: &str, nth: usize) -> Request {
        wait_until("a request", || self.lab.model.requests_of(id).into_iter().nth(nth - 1)).unwrap()
    }

    pub fn requests(&self, id: &str) -> usize {
        self.lab.model.requests_of(id).len()
    }

    pub fn state(&self, id: &str) -> Value {
        self.run(&["state", id, "--json"]).exits(0).json()
    }

    pub fn await_stage(&self, id: &str, stage: &str) -> Value {
        wait_until(stage, || Some(self.state(id)).filter(|state| state["pause"]["stage"] == stage)).unwrap()
    }

    /// A session that a safe pause holds before these calls.
    pub fn held(&self, calls: Reply) -> String {
        let id = self.start(vec![after_thinking(calls)]);
        self.run(&["pause", &id]).exits(0);
        self.await_stage(&id, "held");
        id
    }

    /// A session in the middle of a tool.
    pub fn working(&self, job: &str, ms: u64) -> String {
        let id = self.start(vec![work(job, ms)]);
        wait_until(job, || self.trace(job).pop()).unwrap();
        id
    }

    /// Runs a whole turn with a tool in another session, until it is on disk. Whatever the host was
    /// going to do or write before that, it has.
    pub fn witness(&self) {
        let id = self.start(vec![work("witness", 0), Reply::say("Seen")]);
        self.reaches(&id, Verdict::Completed);
    }

    pub fn reaches(&self, id: &str, verdict: Verdict) {
        self.lab.wait_for(id, |session| session.verdict() == verdict).unwrap();
    }

    /// What the probe's tools did for this job.
    pub fn trace(&self, job: &str) -> Vec<String> {
        let trace = fs::read_to_string(self.lab.dsh_home().join("trace.txt")).unwrap_or_default();
        trace
            .lines()
            .filter_map(|line| line.strip_prefix(job)?.strip_prefix(' '))
            .map(str::to_owned)
            .collect()
    }

    /// What a slash command said, or the error that quotes its refusal.
    pub fn slash(&self, id: &str, line: &str) -> Result<String, String> {
        self.lab.block_on(self.host.client.command(id, line)).map_err(|error| error.message)
    }

    /// Asks as the page does.
    pub fn page(&self, request: &Value) -> Value {
        let posted = self.host.client.post("dsh-revive-page", request, Duration::from_secs(60));
        serde_json::from_slice(&self.lab.block_on(posted).unwrap().1).unwrap()
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, words: &str) {
    assert!(text.as_ref().contains(words), "no {words:?} in:\n{}", text.as_ref());
}
