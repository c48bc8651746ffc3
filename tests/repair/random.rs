//! Damage anywhere gives a log that passes every check and has every surviving prompt, or a refusal.

use std::collections::BTreeSet;

use dsh_revive::{
    lab::Lab,
    repair::{Trial, mend_bytes},
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::Value;

use crate::{
    corpus::{CORPUS, marks_reaching_the_model, repair_all},
    frames::{Frames, marks},
    harm,
    support::Place,
};

/// The marks of the prompts in those frames that still pass their checksum, found without the product.
fn surviving_marks(bytes: &[u8]) -> BTreeSet<String> {
    let frame_at = |at: usize| {
        let length = zstd::zstd_safe::find_frame_compressed_size(&bytes[at..]).ok()?;
        String::from_utf8(zstd::decode_all(&bytes[at..at + length]).ok()?).ok()
    };
    let text: String = memchr::memmem::find_iter(bytes, b"\x28\xB5\x2F\xFD").filter_map(frame_at).collect();
    let is_prompt =
        |line: &&str| ["user/message", "agent/inbox/spliced"].iter().any(|it| line[9..].starts_with(it));
    text.lines().filter(is_prompt).flat_map(marks).collect()
}

/// The marks that the model has been given or will be: in a message, in the inbox, or taken from it last.
fn kept_marks(log: &Frames) -> BTreeSet<String> {
    let (mut kept, mut inbox, mut taken) = (BTreeSet::new(), Vec::<Value>::new(), Vec::new());
    for row in log.rows() {
        let data = &row["data"];
        if row["type"] == "user/message" {
            kept.extend(marks(&data.to_string()));
        } else if row["type"] == "assistant/message" {
            taken.clear();
        } else if data["target"] == "next-turn" {
            let [start, count] =
                ["start", "removedCount"].map(|key| data[key].as_u64().unwrap_or(0) as usize);
            taken.extend(inbox.splice(start..start + count, data["inserted"].as_array().unwrap().clone()));
        }
    }
    kept.extend(marks(&Value::from([inbox, taken].concat()).to_string()));
    kept
}

fn outline(log: &Frames) -> String {
    let row = |row: &Value| format!("{} {} {:?}\n", row["seq"], row["type"], marks(&row.to_string()));
    log.rows().iter().map(row).collect()
}

fn config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn damage_anywhere_is_mended_with_every_surviving_prompt(which in 0..7usize, seed: u64) {
        let log = CORPUS.roots().get(which).copied().unwrap_or(&CORPUS.child);
        let damaged = harm::at_random(log, seed);
        let surviving = surviving_marks(&damaged);
        match mend_bytes(&damaged, &log.id(), &log.cwd()).unwrap() {
            Trial::Sound => {}
            // Only a log that has lost its header, and the rows that name its directory, is refused.
            Trial::Refused(why) => prop_assert!(!damaged.starts_with(&log.encoded()[0]), "{why}"),
            Trial::Mended { log, faults_left, faults } => {
                prop_assert_eq!(faults_left, []);
                let log = Frames::decode(&log);
prop_assert!(surviving.is_subset(&kept_marks(&log)), "{surviving:?} {faults:?} {}", outline(&log));
            }
        }
    }

    #[test]
    fn a_plain_log_with_any_bytes_changed_is_mended_or_refused(
        changes in prop::collection::vec((any::<prop::sample::Index>(), b' '..=b'~'), 1..40),
        which in 0..6usize,
    ) {
        let log = CORPUS.roots()[which];
        // Long lines are mostly prose, in which a changed byte breaks no rule.
        let mut text = log.0.concat().split_inclusive('\n').filter(|line| line.len() < 2000).collect::<String>().into_bytes();
        changes.iter().for_each(|(at, byte)| *at.get_mut(&mut text) = *byte);
        if let Trial::Mended { faults_left, .. } = mend_bytes(&text, &log.id(), &log.cwd()).unwrap() {
            prop_assert_eq!(faults_left, []);
        }
    }
}

#[test]
#[ignore = "a long run"]
fn long_form_the_judged_repairs_keep_every_surviving_prompt() {
    let lost = (1..=5).flat_map(|batch| batch * 1000..batch * 1000 + 200).filter_map(|seed| {
        let log = CORPUS.roots()[seed as usize % 6].named(&format!("seed-{seed}"));
        let damaged = harm::at_random(&log, seed);
        let Trial::Mended { log, faults, faults_left } = mend_bytes(&damaged, &log.id(), &log.cwd()).unwrap()
        else {
            return None;
        };
        let (log, surviving) = (Frames::decode(&log), surviving_marks(&damaged));
        let is_whole = faults_left.is_empty() && surviving.is_subset(&kept_marks(&log));
        (!is_whole).then(|| format!("{seed} {surviving:?} {faults:?} {faults_left:?} {}", outline(&log)))
    });
    assert_eq!(lost.take(3).collect::<String>(), "");
}

#[test]
fn sound_logs_are_sound_wherever_a_kill_cuts_them() {
    for log in CORPUS.roots().into_iter().chain([&CORPUS.child]) {
        let frames = log.encoded();
        // A fork is written with its inherited rows in one go.
        for count in 2..=frames.len() {
            let trial = mend_bytes(&frames[..count].concat(), &log.id(), &log.cwd()).unwrap();
            assert!(matches!(trial, Trial::Sound), "{count} frames of {}", log.0.concat());
        }
    }
}

/// Each is repaired by the binary, completes a turn in the real DSH, and is still sound after it.
fn judge(seeds: impl Iterator<Item = u64>, count: usize) {
    let lab = Lab::new().unwrap();
    let damaged = seeds.filter_map(|seed| {
        let log = CORPUS.roots()[seed as usize % 6].named(&format!("seed-{seed}"));
        let bytes = harm::at_random(&log, seed);
        let needs_repair = matches!(mend_bytes(&bytes, &log.id(), &log.cwd()).unwrap(), Trial::Mended { .. });
        needs_repair.then(|| (log.save_bytes(&lab, &bytes), log))
    });
    let damaged: Vec<_> = damaged.take(count).collect();
    assert_eq!(repair_all(&lab).len(), count);
    let host = lab.start_host().unwrap();
    for (path, log) in damaged {
        let mended = Frames::read(&path);
        let reached = marks_reaching_the_model(&lab, &host, &log.id());
        // A summary stands for what it shadows, and a prompt that was cut off unseen is for a revive to send.
        let logged: String =
            mended.0.concat().lines().filter(|it| it.starts_with(r#"{"type":"user/message""#)).collect();
        let is_compacted = logged.contains("compact-checkpoint");
        assert!(is_compacted || marks(&logged).iter().all(|mark| reached.contains(mark)), "{}", log.id());
    }
    lab.kill(&host);
    lab.run(&["doctor"]).exits(0);
}

#[test]
fn the_real_dsh_carries_on_from_random_repairs() {
    judge(0.., 25);
}

#[test]
#[ignore = "a long run"]
fn long_form_the_real_dsh_carries_on_from_500_random_repairs() {
    (1..=5).for_each(|batch| judge(batch * 1000.., 100));
}
