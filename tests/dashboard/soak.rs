//! Many sessions streaming into the dashboard for a long time.

use std::time::{Duration, Instant};

use dsh_revive::lab::{Lab, Reply};

use crate::support::{Place, crash, terminal::Terminal};

/// Gives the dashboard's memory in MB at each tenth of the time.
fn soak(sessions: usize, length: Duration) -> Vec<f64> {
    let lab = Lab::new().unwrap();
    crash(&lab, sessions);
    lab.model.rule(|request| {
        let words = "Some **words** and `code`, 还有中文。 ".repeat(60);
        Some(
            Reply::say(&words)
                .call("no_such_tool", serde_json::json!({"step": request.tool_results.len()}))
                .paced(100),
        )
    });
    let log = lab.path().join("debug.log");
    let mut terminal = Terminal::run(lab.binary().arg("--log").arg(&log), 160, 50);
    let all_running = format!("{sessions} running ─");
    terminal.shows("ready to revive").press("ary").shows(&all_running);

    let process = procfs::process::Process::new(terminal.pid().cast_signed()).unwrap();
    let (began, mut memory, mut waits) = (Instant::now(), Vec::new(), Vec::new());
    for tenth in 1..=10 {
        while began.elapsed() < length * tenth / 10 {
            let pressed = Instant::now();
            terminal.press(" k").shows("1 selected");
            waits.push(pressed.elapsed());
            terminal.press("\x1b").stops_showing("1 selected");
            terminal.raw.lock().unwrap().clear();
            terminal.frames.try_iter().for_each(drop);
            std::thread::sleep(Duration::from_millis(500));
        }
        memory.push(process.status().unwrap().vmrss.unwrap() as f64 / 1024.0);
    }
    terminal.shows(&all_running);
    assert!(!std::fs::read_to_string(log).unwrap().contains("socket closed"));
    waits.sort();
    let (median, slow) = (waits[waits.len() / 2], waits[waits.len() * 99 / 100]);
    println!(
        "{} model requests; MB {memory:.1?}; key to screen {median:?}, 99% within {slow:?}",
        lab.model.requests().len()
    );
    memory
}

#[test]
fn streaming_sessions_keep_their_socket_and_the_keys_working() {
    assert!(soak(8, Duration::from_secs(8)).iter().all(|megabytes| *megabytes < 64.0));
}

#[test]
#[ignore = "the long form takes 20 minutes"]
fn long_form_of_the_soak() {
    let memory = soak(50, Duration::from_secs(20 * 60));
    assert!(memory[9] < memory[2] * 1.25, "{memory:?}");
}
