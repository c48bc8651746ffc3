//! Times what the page asks most against the cached `list`. `docs/plugin.md` has the command.

use std::{path::Path, time::Instant};

use serde_json::json;

use crate::{
    rig::{Rig, assert_has, lab_with_probe},
    support::{Place, copy_folder},
};

const ROUNDS: usize = 41;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

#[test]
#[ignore = "a measurement; needs TIMED_HOME"]
fn long_form_timings() {
    let home = std::env::var_os("TIMED_HOME").expect("TIMED_HOME names a DSH home to copy");
    let lab = lab_with_probe();
    copy_folder(&Path::new(&home).join("sessions"), &lab.setup.homes.sessions);
    lab.configure("[plugin]\nscan_ttl = 0\n");
    let rig = Rig::in_lab(lab);
    let id = rig.session();
    println!("{} sessions", rig.lab.list().len());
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
            let began = Instant::now();
            job();
            times.push(began.elapsed().as_secs_f64() * 1000.0);
            stalls.push(rig.slash(&id, "/stall").unwrap().parse().unwrap());
        }
    }
    let list = median(samples[0].0.clone());
    for ((name, _), (times, stalls)) in jobs.iter().zip(samples) {
        let (time, stall) = (median(times), median(stalls));
        println!("{name:<18}{time:6.1} ms {:5.2}x   the host's longest stall: {stall:.1} ms", time / list);
    }
}
