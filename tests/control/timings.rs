//! Times the plugin and task control in homes of several sizes. `docs/plugin.md` has the command.

use std::{path::Path, time::Instant};

use dsh_revive::lab::Reply;
use serde_json::json;

use crate::{
    rig::{Rig, assert_has, lab_with_probe},
    support::{Place, copy_folder},
};

const ROUNDS: usize = 41;

/// In this order each finds the turn that it needs: its name, command line, slash command and answer.
/// There is no `/state`, so the probe calls the service.
const CONTROLS: [(&str, &str, &str, &str); 7] = [
    ("state", "state", r#"/service ["state", "ID"]"#, "Running."),
    ("pause", "pause", "/pause", "Pausing"),
    ("resume an open turn", "resume", "/resume", "Resumed."),
    ("cancel an open turn", "cancel", "/cancel", "Cancelled"),
    ("pause by force", "pause --mode force", "/pause force", "Paused."),
    ("resume a stopped turn", "resume", "/resume", "Resumed."),
    ("cancel a stopped turn", "cancel", "/cancel", "Cancelled"),
];

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn millis(job: impl FnOnce()) -> f64 {
    let began = Instant::now();
    job();
    began.elapsed().as_secs_f64() * 1000.0
}

#[test]
#[ignore = "a measurement; needs TIMED_HOMES"]
fn long_form_timings() {
    let homes = std::env::var_os("TIMED_HOMES").expect("TIMED_HOMES lists DSH homes to copy, as PATH would");
    std::env::split_paths(&homes).for_each(|home| time_in(&home));
}

fn time_in(home: &Path) {
    let lab = lab_with_probe();
    copy_folder(&home.join("sessions"), &lab.setup.homes.sessions);
    lab.configure("[plugin]\nscan_ttl = 0\n");
    println!("\n{} sessions", lab.list().len());
    let rig = Rig::in_lab(lab);
    // First, since the probe's timer for stalls keeps the host busy once it has started.
    time_controls(&rig);
    time_lists(&rig);
}

fn time_controls(rig: &Rig) {
    rig.lab.model.rule(|_| Some(Reply::hang()));
    let mut samples = CONTROLS.map(|_| [Vec::new(), Vec::new()]);
    let id = rig.session();
    for round in 0..2 * ROUNDS {
        let by_slash = round % 2 == 1;
        for ((name, command, slash, answer), times) in CONTROLS.iter().zip(&mut samples) {
            if matches!(*name, "state" | "pause by force") {
                let asked = rig.requests(&id);
                rig.prompt(&id, "Go on", vec![]);
                rig.request(&id, asked + 1);
            } else if *name == "cancel a stopped turn" {
                rig.slash(&id, "/pause force").unwrap();
            }
            let arguments: Vec<_> = command.split(' ').chain([&*id]).collect();
            times[usize::from(by_slash)].push(millis(|| {
                if by_slash {
                    assert_has(rig.slash(&id, &slash.replace("ID", &id)).unwrap(), answer);
                } else {
                    rig.run(&arguments).exits(0).says(answer);
                }
            }));
        }
    }
    for ((name, ..), times) in CONTROLS.iter().zip(samples) {
        let [command, slash] = times.map(median);
        println!("{name:<22}{command:6.1} ms by the command line {slash:6.1} ms by a slash command");
    }
}

fn time_lists(rig: &Rig) {
    let id = rig.session();
    let jobs: [(&str, &dyn Fn()); 4] = [
        ("list --json", &|| drop(rig.run(&["list", "--json"]).exits(0))),
        ("/revive list", &|| assert_has(rig.slash(&id, "/revive list").unwrap(), "ready")),
        ("badge", &|| assert!(rig.page(&json!({"ask": "badge"}))["value"]["count"].is_u64())),
        ("an empty command", &|| drop(rig.slash(&id, "/stall").unwrap())),
    ];
    // In turns, so that a busy moment slows each job alike.
    let mut samples = [(); 4].map(|()| (Vec::new(), Vec::new()));
    for _ in 0..ROUNDS {
        for ((_, job), (times, stalls)) in jobs.iter().zip(&mut samples) {
            rig.slash(&id, "/stall").unwrap();
            times.push(millis(job));
            stalls.push(rig.slash(&id, "/stall").unwrap().parse().unwrap());
        }
    }
    let list = median(samples[0].0.clone());
    for ((name, _), (times, stalls)) in jobs.iter().zip(samples) {
        let (time, stall) = (median(times), median(stalls));
        println!("{name:<22}{time:6.1} ms {:5.2}x   the host's longest stall: {stall:.1} ms", time / list);
    }
}
