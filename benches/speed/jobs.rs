//! Every other command that reads a home, on a small one and a large one.

use std::{process::Stdio, thread::sleep, time::Duration};

use dsh_revive::lab::Lab;

use crate::{
    floor,
    homes::Homes,
    measure::{Subject, by_turns, cpu_row, row, time},
    support::{Place, copy_folder},
};

pub fn on_growing_homes(homes: &Homes) {
    for name in ["small", "tenfold"] {
        let home = homes.get(name);
        let subject = Subject::on(&home);
        let (longest, _) = floor::logs(&home.join("sessions")).into_iter().max_by_key(|log| log.1).unwrap();
        let id = longest.parent().unwrap().file_name().unwrap().to_str().unwrap();
        let run = |command: &str| {
            let args: Vec<_> = command.split(' ').map(|word| if word == "ID" { id } else { word }).collect();
            time(subject.command(&args))
        };
        for command in ["show ID --tail", "revive --all --dry-run", "handover ID", "state ID"] {
            let times = by_turns(|| run(command), || subject.list());
            row(&format!("`{command}`, `{name}`"), times, "cached `list`", "");
        }
        for command in ["list --no-cache", "list text:nowhere", "repair --all --dry-run"] {
            let times = by_turns(|| run(command), || subject.floor("--decode"));
            row(&format!("`{command}`, `{name}`"), times, "floor", "");
        }
    }
}

pub fn idle_watch(homes: &Homes) {
    let lab = Lab::new().unwrap();
    copy_folder(&homes.get("many").join("sessions"), &lab.setup.homes.sessions);
    // Nothing is this recent, so nothing is revived.
    lab.configure("[watch]\nmax_age = \"1s\"");
    let mut watch = lab.binary().arg("watch").stdout(Stdio::null()).spawn().unwrap();
    let idle = |state: &str| {
        // It looks for a host more often at first.
        sleep(Duration::from_secs(20));
        cpu_row(&format!("idle `watch` for 30 s, `many`, {state}"), watch.id(), || {
            sleep(Duration::from_secs(30))
        });
    };
    idle("DSH down");
    lab.run(&["host", "start"]).exits(0);
    idle("DSH up");
    watch.kill().unwrap();
    watch.wait().unwrap();
}
