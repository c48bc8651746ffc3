//! `list` and `show` on the command line.

use std::{fs, io::Write, path::Path, time::Duration};

use crate::{
    floor,
    homes::Homes,
    measure::{ROUNDS, Subject, by_turns, median, memory_row, peak_memory, row, time},
    peers,
    support::{copy_folder, log::Log},
};

pub fn usual_sizes(homes: &Homes, with_peers: bool) {
    for (name, target) in [("usual", "1.5x"), ("many", "2x"), ("giant", "1.5x")] {
        let home = homes.get(name);
        let subject = Subject::on(&home);
        let work = format!("`list --json`, no cache, `{name}`");
        let (cold, floor) = by_turns(|| subject.list_cold(), || subject.floor("--decode"));
        row(&work, (cold, floor), "floor", target);
        if name == "giant" {
            row("`list --json`, a turn appended to `giant`", (after_append(&home), cold), "no cache", "1/50");
            continue;
        }
        let cached = format!("`list --json`, cached, `{name}`");
        let (warm, listing) = by_turns(|| subject.list(), || subject.floor("--stat"));
        row(&cached, (warm, listing), "listing and `stat`", if name == "many" { "2.5x" } else { "" });
        // On 10,000 sessions agentsview alone would take longer than all the rest.
        if with_peers && name == "usual" {
            let (first, again) = peers::agentsview(&home);
            row(&work, (cold, first), "agentsview", "1/2");
            row(&cached, (warm, again), "agentsview", "1/2");
        }
        if with_peers {
            row(&cached, (warm, peers::dsh_list(&home)), "DSH's own list", "1/2");
        }
    }
}

fn after_append(giant: &Path) -> Duration {
    let copy = tempfile::tempdir().unwrap();
    copy_folder(giant, copy.path());
    let (subject, log) = (Subject::on(copy.path()), floor::logs(&copy.path().join("sessions")).remove(0).0);
    // As its host would, since a log that nobody writes is read whole.
    let lock = fs::File::create(log.with_file_name("session.lock")).unwrap();
    lock.lock().unwrap();
    subject.list();
    let turn = Log::new("any").turn("One more thing", &"Done. ".repeat(500));
    let append = |_| {
        let frames = turn.rows.iter().flat_map(|row| crate::support::log::frame(row));
        fs::File::options().append(true).open(&log).unwrap().write_all(&frames.collect::<Vec<_>>()).unwrap();
        subject.list()
    };
    median((0..ROUNDS).map(append).collect())
}

pub fn odd_shapes(homes: &Homes) {
    let shapes = [
        ("one-frame", "one frame of 200 MB"),
        ("tiny-frames", "100,000 frames of one row"),
        ("long-row", "a row of 20 MB"),
        ("v0-chunks", "140 MB of v0 chunk rows"),
        ("projects", "5,000 sessions in 1,000 projects"),
    ];
    for (name, shape) in shapes {
        let home = homes.get(name);
        let subject = Subject::on(&home);
        row(
            &format!("`list --json`, no cache, {shape}"),
            by_turns(|| subject.list_cold(), || subject.floor("--decode")),
            "floor",
            "",
        );
    }
    let home = homes.get("usual");
    let subject = Subject::on(&home);
    let search = || time(subject.command(&["list", "--json", "text:nowhere-to-be-found"]));
    row("`list text:…`, `usual`", by_turns(search, || subject.floor("--decode")), "floor", "");
}

pub fn memory(homes: &Homes) {
    for name in ["usual", "many", "giant", "one-frame", "long-row"] {
        let home = homes.get(name);
        let subject = Subject::on(&home);
        let cold_and_warm = [(); 2].map(|()| peak_memory(&subject.command(&["list", "--json"])));
        memory_row(&format!("`list`, `{name}`"), cold_and_warm.into_iter().max().unwrap());
        if name == "giant" {
            memory_row("`show`, `giant`", peak_memory(&subject.command(&["show", "session-"])));
        }
    }
}
