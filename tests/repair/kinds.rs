//! Each kind of damage, in logs with calls, retries, queues, compaction, forks and sub-agents.

use dsh_revive::lab::Lab;
use serde_json::json;

use crate::{
    corpus::{CORPUS, marks_reaching_the_model, repair_all},
    frames::Frames,
    harm::{closers, editing, second_stream, with_closers},
    support::{Home, Place, contents},
};

const ALL: &str = "apple birch cedar daisy elder";
const PROMPT: &str = r#"{"type":"user/message""#;
const REPLY: &str = r#"{"type":"assistant/message""#;
const CALL: &str = r#"{"type":"tool/call""#;
const RESULT: &str = r#"{"type":"tool/result""#;

fn losing(log: &Frames, words: &[&str]) -> Vec<u8> {
    log.clone().without(log.find(words)..=log.find(words)).bytes()
}

fn losing_row(log: &Frames, words: &[&str]) -> Vec<u8> {
    losing(&log.row_by_row(), words)
}

fn call_ids(log: &Frames) -> Vec<String> {
    log.rows().iter().filter_map(|row| Some(row["data"]["callId"].as_str()?.to_owned())).collect()
}

/// A name, the sound log, its damage, the fault that `doctor` names, and the marks that reach the model.
type Case = (&'static str, &'static Frames, fn(&Frames) -> Vec<u8>, &'static str, &'static str);

fn cases() -> Vec<Case> {
    let (plain, compacted, fork) = (&CORPUS.plain, &CORPUS.compacted, &CORPUS.fork);
    vec![
        ("closers", plain, |it| with_closers(it, it.find(&[CALL]) + 1).bytes(), "closers", ALL),
        (
            "second-stream",
            plain,
            |it| Frames([it.0.clone(), second_stream(it, it.find(&["mark-cedar"]))].concat()).bytes(),
            "branch",
            "apple birch cedar daisy elder othercedar otherdaisy otherelder",
        ),
        ("repeat", plain, |it| Frames([&it.0[..9], &it.0[5..]].concat()).bytes(), "repeat", ALL),
        ("lost-prompt", plain, |it| losing(it, &[PROMPT, "mark-birch"]), "gap", ALL),
        ("lost-system-prompt", plain, |it| losing(it, &["system/message"]), "gap", ALL),
        ("lost-insert", plain, |it| losing_row(it, &["spliced", "mark-daisy"]), "gap", ALL),
        (
            "lost-queued-turn",
            plain,
            |it| {
                let rows = it.row_by_row();
                let [from, until] =
                    [r#"{"turn":4}"#, r#"{"turn":5}"#].map(|turn| rows.find(&["turn/start", turn]));
                rows.without(from..until).bytes()
            },
            "gap",
            ALL,
        ),
        ("lost-reply", plain, |it| losing_row(it, &[REPLY, r#""turn":2"#]), "gap", ALL),
        ("lost-call", plain, |it| losing_row(it, &[CALL]), "gap", ALL),
        ("lost-result", plain, |it| losing_row(it, &[RESULT]), "gap", ALL),
        ("lost-retry", plain, |it| losing_row(it, &[r#""llm/retry""#]), "gap", ALL),
        (
            "bad-checksum",
            plain,
            |it| {
                let mut frames = it.encoded();
                *frames[it.find(&[CALL])].last_mut().unwrap() ^= 1;
                frames.concat()
            },
            "bad-bytes",
            ALL,
        ),
        ("zero-tail", plain, |it| [it.bytes(), vec![0; 4096]].concat(), "bad-bytes", ALL),
        ("no-header", plain, |it| it.clone().without(..1).bytes(), "no-header", ALL),
        (
            "stray-header-key",
            plain,
            |it| it.replacing(r#""isSeeded""#, r#""sandboxMode":"x","isSeeded""#).bytes(),
            "bad-header",
            ALL,
        ),
        ("one-frame", plain, |it| Frames(vec![it.0.concat()]).bytes(), "header-not-alone", ALL),
        (
            "split-rows",
            plain,
            |it| {
                let rows = it.0[1..].concat();
                let (first, second) = rows.split_at(rows.find("mark-birch").unwrap());
                Frames(vec![it.0[0].clone(), first.to_owned(), second.to_owned()]).bytes()
            },
            "split-row",
            ALL,
        ),
        (
            "saved-by-an-editor",
            plain,
            |it| format!("\u{feff}{}\r\n", it.0.concat().replace('\n', "\r\n")).into(),
            "not-compressed",
            ALL,
        ),
        (
            "unknown-event",
            plain,
            |it| it.replacing("request/context", "defend/detection").bytes(),
            "unknown-event",
            ALL,
        ),
        (
            "no-id",
            plain,
            |it| editing(it, &[PROMPT, "mark-birch"], |row| row["data"]["id"] = json!("")).bytes(),
            "missing-id",
            ALL,
        ),
        (
            "old-plugin",
            plain,
            |it| {
                editing(it, &[PROMPT, "mark-birch"], |row| {
                    row["data"]["source"] = json!({"kind": "plugin", "plugin": "memory"})
                })
                .bytes()
            },
            "malformed",
            ALL,
        ),
        (
            "empty-call-id",
            plain,
            |it| it.replacing(&format!("\"{}\"", call_ids(it)[0]), "\"\"").bytes(),
            "bad-call-id",
            ALL,
        ),
        (
            "repeated-call-id",
            plain,
            |it| it.replacing(&call_ids(it)[2], &call_ids(it)[1]).bytes(),
            "bad-call-id",
            ALL,
        ),
        (
            "half-character",
            plain,
            |it| it.replacing("Fixed.", r"Fixed \ud83d").bytes(),
            "half-character",
            ALL,
        ),
        (
            "dangling-call",
            plain,
            |it| {
                editing(it, &[RESULT], |row| *row = json!({"type": "plugin:note", "seq": row["seq"], "time": 1, "data": {}, "ignorable": true})).bytes()
            },
            "dangling-call",
            ALL,
        ),
        ("hole-under-summary", compacted, |it| losing(it, &[CALL]), "gap", "holly"),
        ("first-shadowed-lost", compacted, |it| losing_row(it, &[PROMPT, "mark-fern"]), "gap", "holly"),
        ("lost-compaction-start", compacted, |it| losing_row(it, &["compaction/start"]), "gap", "holly"),
        ("lost-compaction-end", compacted, |it| losing_row(it, &["compaction/end"]), "gap", "holly"),
        ("lost-summary", compacted, |it| losing(it, &["compaction/summary"]), "gap", "fern holly"),
        (
            "fork-without-marker",
            fork,
            |it| losing_row(it, &[r#""inherited":true"#]),
            "gap",
            "apple birch cedar daisy elder iris juniper",
        ),
        (
            "fork-without-header",
            fork,
            |it| it.clone().without(..1).bytes(),
            "no-header",
            "apple birch cedar daisy elder iris juniper",
        ),
        (
            "fork-with-inherited-branch",
            fork,
            |it| {
                let rows = it.row_by_row();
                let branch = second_stream(&rows, rows.find(&["mark-birch"]));
                Frames([&rows.0, &branch[..8]].concat()).bytes()
            },
            "branch",
            "apple birch cedar daisy elder iris juniper otherbirch",
        ),
        (
            "lost-round",
            &CORPUS.goal,
            |it| {
                let rows = it.row_by_row();
                let [from, until] = [r#""round":2"#, r#""round":3"#].map(|round| rows.find(&[round]));
                rows.without(from..until).bytes()
            },
            "gap",
            "oak",
        ),
        ("lost-goal", &CORPUS.goal, |it| losing_row(it, &["goal/change"]), "gap", "oak"),
        ("parent", &CORPUS.parent, |it| losing(it, &[CALL]), "gap", "kale lily"),
    ]
}

#[test]
fn every_kind_is_named_mended_and_carried_on_by_the_real_dsh() {
    let lab = Lab::new().unwrap();
    for (name, log, harm, ..) in cases() {
        log.named(name).save_bytes(&lab, &harm(&log.named(name)));
    }
    let child = CORPUS.child.save_bytes(&lab, &CORPUS.child.clone().without(..1).bytes());
    let report = lab.run(&["doctor", "--json"]).exits(1).json();
    for (name, _, _, fault, _) in cases() {
        let found = report["sessions"].as_array().unwrap().iter().find(|it| it["id"] == name).expect(name);
        assert!(found["faults"].as_array().unwrap().iter().any(|it| it["kind"] == fault), "{found}");
    }

    assert_eq!(repair_all(&lab).len(), cases().len() + 1);
    assert!(lab.list().iter().all(|session| session["health"] == "ok"));
    let once = contents(&lab.dsh_home());
    assert!(repair_all(&lab).is_empty());
    assert!(contents(&lab.dsh_home()) == once);
    for key in ["parentSession", "origin", "delegationDepth", "cwd"] {
        assert_eq!(Frames::read(&child).header(key), CORPUS.child.header(key));
    }

    let host = lab.start_host().unwrap();
    for (name, .., marks) in cases() {
        assert_eq!(marks_reaching_the_model(&lab, &host, name).join(" "), marks, "{name}");
    }
    lab.block_on(host.client.command("lost-round", "/goal clear")).unwrap();
    lab.block_on(host.client.command("lost-goal", "/goal Start afresh")).unwrap();
    let last = |id| lab.model.requests_of(id).pop().unwrap();
    assert_eq!(last("no-header").tools, last("closers").tools);
    assert_eq!(last("lost-reply").tool_results, last("closers").tool_results);
    assert!(last("lost-result").tool_results[0].contains("outcome is unknown"));
    let refilled = Frames::read(&CORPUS.plain.named("lost-system-prompt").path(&lab));
    assert!(refilled.rows().iter().any(
        |row| row["type"] == "system/message" && row["data"]["message"]["content"][0]["text"].is_string()
    ));
    lab.kill(&host);
    lab.run(&["doctor"]).exits(0);
}

#[test]
fn closers_at_any_place_go_and_leave_the_very_bytes_of_the_live_writer() {
    let home = Home::new();
    let mut sound = Vec::new();
    for (which, log) in CORPUS.roots().into_iter().enumerate() {
        for after in (2..log.0.len())
            .filter(|after| !log.0[*after].contains("interrupted") && !log.0[*after].contains("end-seed"))
        {
            let log = log.named(&format!("log-{which}-{after}"));
            let mut damaged = with_closers(&log, after);
            // The live writer may have got further before they arrive.
            if after % 2 == 0 && after + 2 < damaged.0.len() {
                damaged.0.swap(after, after + 1);
            }
            sound.push((damaged.save(&home), log));
        }
    }
    home.run(&["repair", "--all", "--yes"]).exits(0).says("the installed DSH could not check it");
    for (path, log) in sound {
        assert!(Frames::read(&path).0.concat() == log.0.concat(), "{}", log.id());
    }
}

#[test]
fn two_writers_that_take_turns_are_kept_one_after_the_other() {
    let (home, log) = (Home::new(), &CORPUS.plain);
    let from = log.find(&["mark-birch"]);
    let mut other = second_stream(log, from).into_iter();
    let mut frames = log.0[..from].to_vec();
    for pair in log.0[from..].chunks(3) {
        frames.extend(pair.iter().cloned().chain(other.next()));
    }
    frames.insert(from, closers(log, from));
    let path = Frames(frames).save(&home);
    home.run(&["repair", &log.id()]).exits(0).says("two branches");
    let mended = Frames::read(&path).0.concat();
    assert!(mended.starts_with(&log.0.concat()) && mended.contains("mark-otherbirch"));
}

#[test]
fn a_lost_header_gets_its_directory_from_the_one_that_fits_its_project() {
    let home = Home::new();
    let cwd = home.user().join("shop-api/数据");
    std::fs::create_dir_all(&cwd).unwrap();
    let log = CORPUS.plain.replacing(&CORPUS.plain.cwd(), cwd.to_str().unwrap());
    let path = log.save_bytes(&home, &log.clone().without(..log.find(&["mark-birch"])).bytes());
    home.run(&["repair", &log.id()]).exits(0).says("at the start of the log").says("made read-only");
    assert_eq!(Frames::read(&path).cwd(), log.cwd());
}

#[test]
fn the_rows_of_a_large_frame_that_fails_its_checksum_are_not_trusted() {
    let home = Home::new();
    let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(3 << 20).collect();
    let log = CORPUS.plain.replacing("Fixed.", &noise);
    let mut frames = log.encoded();
    *frames[log.find(&[&noise])].last_mut().unwrap() ^= 1;
    let path = log.save_bytes(&home, &frames.concat());
    home.run(&["repair", &log.id()]).exits(0).says("marked interrupted");
    assert!(!Frames::read(&path).0.concat().contains(&noise[..100]));
}
