//! Starts a process for each of the plugin's requests, on the host's behalf.
//!
//! Node starts a process by copying its whole memory map, and stands still meanwhile. So the host
//! starts only this, once. `plugin/host/relay.js` is the other end.

use std::{
    collections::HashMap,
    io::{self, BufRead, Write},
    process::{Command, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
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
        for (_, pid) in self.lock().iter().filter(|(n, _)| wanted(**n)) {
            platform::signal(*pid, Signal::TERM);
        }
    }
}

/// Runs until the host closes our input, or dies.
pub fn relay() -> Result<()> {
    let running = &Running::default();
    std::thread::scope(|scope| {
        let served = io::stdin().lock().lines().try_for_each(|line| {
            let Order { n, job } =
                serde_json::from_str(&line?).map_err(|cause| error!(BadRequest, cause = cause))?;
            let Some(Job { program, language, request }) = job else {
                running.end(|other| other == n);
                return Ok(());
            };
            let mut command = Command::new(program);
            command.args(["plugin", "ask", "--json", "--language", &language]);
            let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
            running.lock().extend(started.iter().map(|child| (n, child.id())));
            scope.spawn(move || {
                let outcome = started.and_then(|mut child| {
                    // One that refuses early has closed its input, and says why in its output.
                    let _ = child.stdin.take().map(|mut input| input.write_all(request.as_bytes()));
                    let output = child.stdout.take().map(io::read_to_string).transpose();
                    running.lock().remove(&n);
                    Ok((child.wait()?, output?))
                });
                let reply = match outcome {
                    Ok((status, output)) if status.success() => json!({"n": n, "output": output}),
                    Ok((status, output)) => json!({"n": n, "output": output, "fault": status.to_string()}),
                    Err(cause) => json!({"n": n, "fault": cause.to_string()}),
                };
                let _ = writeln!(io::stdout().lock(), "{reply}");
            });
            Ok(())
        });
        running.end(|_| true);
        served
    })
}
