//! Starts a process for each of the plugin's requests, on the host's behalf.
//!
//! Node starts a process by copying its whole memory map, and stands still meanwhile. So the host
//! starts only this, once. `plugin/host/relay.js` is the other end.

use std::{
    collections::HashMap,
    io::{self, BufRead, Write},
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    thread::Scope,
};

use serde::Deserialize;
use serde_json::json;

use crate::{
    Result,
    platform::{self, Signal},
};

/// One line of input. A number that comes again with no job calls its job off.
#[derive(Deserialize)]
struct Order {
    n: u64,
    job: Option<Job>,
}

#[derive(Deserialize)]
struct Job {
    /// This program, wherever the latest install has put it.
    program: String,
    language: String,
    request: String,
}

/// The pid of each job under way.
#[derive(Default)]
struct Running(Mutex<HashMap<u64, u32>>);

impl Running {
    fn lock(&self) -> MutexGuard<'_, HashMap<u64, u32>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn end(&self, wanted: impl Fn(u64) -> bool) {
        for (n, pid) in self.lock().iter() {
            if wanted(*n) {
                platform::signal(*pid, Signal::TERM);
            }
        }
    }
}

/// Runs until the host closes our input, or dies.
pub fn relay() -> Result<()> {
    let running = &Running::default();
    std::thread::scope(|scope| {
        let served = serve(scope, running);
        running.end(|_| true);
        served
    })
}

/// Reads orders, and gives each job a thread that replies when it ends.
fn serve<'scope>(scope: &'scope Scope<'scope, '_>, running: &'scope Running) -> Result<()> {
    for line in io::stdin().lock().lines() {
        let Order { n, job } =
            serde_json::from_str(&line?).map_err(|cause| error!(BadRequest, cause = cause))?;
        let Some(Job { program, language, request }) = job else {
            running.end(|other| other == n);
            continue;
        };
        let mut command = Command::new(program);
        command.args(["plugin", "ask", "--json", "--language", &language]);
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        if let Ok(child) = &started {
            running.lock().insert(n, child.id());
        }
        scope.spawn(move || {
            let outcome = match started {
                Ok(child) => ask(child, &request, n, running),
                Err(cause) => Err(cause),
            };
            reply(n, outcome);
        });
    }
    Ok(())
}

/// Gives job `n` its request, and waits for its status and output.
fn ask(
    mut child: Child,
    request: &str,
    n: u64,
    running: &Running,
) -> io::Result<(ExitStatus, Option<String>)> {
    if let Some(mut input) = child.stdin.take() {
        // One that refuses early has closed its input, and says why in its output.
        let _ = input.write_all(request.as_bytes());
    }
    let output = child.stdout.take().map(io::read_to_string).transpose();
    running.lock().remove(&n);
    Ok((child.wait()?, output?))
}

fn reply(n: u64, outcome: io::Result<(ExitStatus, Option<String>)>) {
    let reply = match outcome {
        Ok((status, output)) if status.success() => json!({"n": n, "output": output}),
        Ok((status, output)) => json!({"n": n, "output": output, "fault": status.to_string()}),
        Err(cause) => json!({"n": n, "fault": cause.to_string()}),
    };
    let _ = writeln!(io::stdout().lock(), "{reply}");
}
