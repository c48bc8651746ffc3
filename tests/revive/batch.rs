//! A batch that stops itself when something is wrong.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
};

use dsh_revive::{
    lab::{Lab, Reply, wait_until},
    platform::{self, Signal},
    session::Verdict,
};

use crate::support::{Place, contents, crash, prompts_seen};

/// A command that runs beside the test.
pub struct Running(pub Child, std::sync::mpsc::Receiver<String>);

impl Running {
    pub fn start(lab: &Lab, args: &[&str]) -> Self {
        let mut child = lab.binary().args(args).stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self(child, lines)
    }

    #[track_caller]
    pub fn says(&mut self, words: &str) -> &mut Self {
        let mut said = String::new();
        let deadline = std::time::Instant::now() + dsh_revive::lab::PATIENCE;
        while !said.contains(words) {
            match self.1.recv_timeout(deadline.saturating_duration_since(std::time::Instant::now())) {
                Ok(line) => said += &(line + "\n"),
                Err(why) => panic!("{why}, with no {words:?} in:\n{said}"),
            }
        }
        self
    }

    pub fn exit_code(&mut self) -> i32 {
        dsh_revive::lab::wait_until("the program to end", || self.0.try_wait().unwrap())
            .unwrap()
            .code()
            .unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn an_empty_balance_costs_one_turn_and_leaves_the_others_untouched() {
    let lab = Lab::new().unwrap();
    let ids = crash(&lab, 4);
    let before = contents(&lab.setup.homes.sessions);
    lab.model.rule(|_| Some(Reply::http(402)));
    lab.run(&["revive", "--all", "--yes"]).exits(1).says("Top up").says("1 failed · 3 not sent");
    assert_eq!(lab.model.requests().len(), ids.len() + 1);
    let spent = lab.model.requests().pop().unwrap().session;
    lab.wait_for(&spent, |it| it.verdict() == Verdict::Error).unwrap();
    let changed =
        contents(&lab.setup.homes.sessions).into_iter().filter(|(path, bytes)| before[path] != *bytes);
    assert_eq!(changed.count(), 1);

    lab.model.rule(|_| None);
    lab.run(&["revive", "--all", "--yes", "--wait"]).exits(0).says("4 revived");
}

#[test]
fn three_like_failures_in_a_row_halt_the_batch() {
    let lab = Lab::new().unwrap();
    let ids = crash(&lab, 5);
    lab.model.rule(|_| Some(Reply::http(400)));
    lab.run(&["revive", "--all", "--yes"])
        .exits(1)
        .says("Three sessions in a row")
        .says("3 failed · 2 not sent");
    assert_eq!(lab.model.requests().len(), ids.len() + 3);
}

#[test]
fn a_rate_limit_slows_the_batch_without_losing_anyone() {
    let lab = Lab::new().unwrap();
    let ids = crash(&lab, 3);
    lab.model.script(ids.last().unwrap(), vec![Reply::http(429)]);
    lab.run(&["revive", "--all", "--yes", "--wait"]).exits(0).says("slows down").says("3 revived");
}

#[test]
fn max_running_caps_turns_and_ctrl_c_reports_where_things_stand() {
    let lab = Lab::new().unwrap();
    let ids = crash(&lab, 4);
    lab.model.rule(|_| Some(Reply::hang()));
    let mut batch = Running::start(&lab, &["revive", "--all", "--yes", "--max-running", "2"]);
    batch.says("✓").says("✓");
    lab.run(&["revive", "--all", "--yes"]).exits(2).says("Another batch");
    platform::signal(batch.0.id(), Signal::INT);
    assert_eq!(batch.says("2 revived · 2 not sent").exit_code(), 1);
    assert_eq!(lab.model.requests().len(), ids.len() + 2);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn starts_wait_while_memory_is_short() {
    let lab = Lab::new().unwrap();
    let id = &crash(&lab, 1)[0];
    lab.configure("min_free_memory_mb = 999999999");
    Running::start(&lab, &["revive", id]).says("less free memory");
    assert_eq!(prompts_seen(&lab, id).len(), 1);
}

#[test]
fn the_command_line_says_who_is_waiting_and_answers_nothing() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let id = crate::support::start_turn(&lab, &host, "Pick a database", "standard", None);
    lab.kill(&host);
    lab.model.script(&id, vec![Reply::say("One thing.").ask("Which?", &["Postgres", "SQLite"])]);
    Running::start(&lab, &["revive", &id, "--wait"]).says("waits for you to answer a question");
    wait_until("the question in the log", || {
        (lab.listed(&id)["cause"] == "waiting for your answer to a question").then_some(())
    })
    .unwrap();
    assert_eq!(lab.listed(&id)["verdict"], "running");
}
