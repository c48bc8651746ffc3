//! Feeds libFuzzer's bytes to the parser that `FUZZ_TARGET` names. `fuzz/run` builds and runs it.
#![no_main]

use std::{fs, ops::ControlFlow, path::PathBuf, sync::LazyLock};

use dsh_revive::{
    handover,
    json::SessionJson,
    repair::{Trial, mend_bytes},
    revive::{Choice, Item, Plan, Request},
    session::{NameIndex, Query, Readiness, Session, Source, text},
    store::{
        self, Homes,
        transcript::{Place, Progress},
    },
};

const DSH_LOG: &str = "sessions/--tmp--/s/session.v4.jsonl";
const ROLLOUT: &str =
    "sessions/2027/01/02/rollout-2027-01-02T08-00-00-01a2d599-2fc2-7653-a666-b0b50b96720a.jsonl";

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET"));
static HOME: LazyLock<PathBuf> = LazyLock::new(|| std::env::temp_dir().join("home"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match &**TARGET {
    "frames" => read(Source::Dsh, &format!("{DSH_LOG}.zstd"), bytes),
    "dsh-rows" => read(Source::Dsh, DSH_LOG, bytes),
    "codex-rows" => read(Source::Codex, ROLLOUT, bytes),
    "repair" => repair(bytes),
    "search" => search(&String::from_utf8_lossy(bytes)),
    other => panic!("there is no target {other}"),
});

fn readiness() -> Readiness {
    Readiness { now: 1_798_880_000_000, max_age: 1000, verdicts: Vec::new() }
}

/// Whatever a log holds, everything that is made from it is made, and is safe to print.
fn read(source: Source, name: &str, bytes: &[u8]) {
    let path = HOME.join(name);
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, bytes)).unwrap();
    let homes = Homes { dsh: HOME.clone(), sessions: HOME.join("sessions"), codex: HOME.clone() };
    let progress = Progress::default();
    for session in store::scanner(source, &homes, None).scan(None).sessions {
        serde_json::to_string(&SessionJson::new(&session, &readiness())).unwrap();
        let mut shown = vec![session.name(), session.short_id()];
        shown.extend(session.cause().into_iter().chain(session.unfinished_work()));
        let plan = Plan::draft(Request::Named(vec![&session]), &[&session], &Choice::default());
        shown.extend(plan.items.iter().flat_map(Item::notes));
        if let Ok(mut transcript) = store::open_transcript(&session) {
            let _ = transcript.page_before(Place::END, &progress);
            let _ = transcript.each_entry(Place::default(), &progress, &mut |_, entry| {
                shown.push(entry.shown());
                ControlFlow::Continue(())
            });
        }
        // With no directory, a brief runs no git.
        if let Ok(brief) = handover::brief(&Session { cwd: None, ..session }, 600, &progress) {
            assert!(brief.tokens <= 600);
            shown.push(brief.text);
        }
        assert!(!shown.iter().any(|text| text.contains(text::is_unsafe)), "{shown:?}");
    }
}

/// Random bytes would fail every checksum, so the input is rows, and a tab ends a frame.
fn repair(bytes: &[u8]) {
    let frames = bytes.split(|byte| *byte == b'\t').flat_map(|rows| zstd::bulk::compress(rows, 1).unwrap());
    let trial = mend_bytes(&frames.collect::<Vec<_>>(), "s", "/tmp").unwrap();
    if let Trial::Mended { faults_left, .. } = trial {
        assert!(faults_left.is_empty(), "{faults_left:?}");
    }
}

fn search(typed: &str) {
    let session = Session {
        id: "session-1".into(),
        title: Some(typed.chars().rev().collect()),
        cwd: Some(typed.into()),
        ..Session::default()
    };
    if let Ok(query) = Query::parse(typed) {
        NameIndex::of([&session]).iter().for_each(|names| _ = query.fit(&session, names, &readiness()));
    }
}
