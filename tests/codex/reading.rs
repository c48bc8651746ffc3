use std::{fs, path::Path};

use dsh_revive::{
    session::Verdict,
    store::{Rescan, Scanner, codex::CodexScanner},
};
use serde_json::json;

use crate::support::{
    Home, Place,
    log::frame,
    rollout::{GENERATIONS, Generation, Rollout, list, listed, texts},
    write,
};

fn begun(id: &str) -> Rollout {
    Rollout::new(id, Path::new("/tmp")).ask("Fix the build")
}

#[test]
fn each_generation_tells_as_much_as_it_recorded() {
    let expected = [
        ["completed", "unfinished", "unfinished"],
        ["completed", "unfinished", "usage-limit"],
        ["completed", "killed-mid-turn", "usage-limit"],
        ["completed", "killed-mid-turn", "usage-limit"],
    ];
    for (generation, verdicts) in GENERATIONS.into_iter().zip(expected) {
        let home = Home::new();
        let asked = |id| Rollout::of(generation, id, Path::new("/srv/笔记 app")).ask("<div> is broken");
        asked("done").answer("Fixed.").save(&home);
        asked("killed").call("c", "shell", json!({"command": ["bash", "-lc", "make"]})).save(&home);
        asked("limited").command("ls", 0, "a").limit().save(&home);
        let sessions = ["done", "killed", "limited"].map(|id| listed(&home, id));
        assert_eq!(sessions.each_ref().map(|it| it["verdict"].as_str().unwrap()), verdicts, "{generation:?}");
        for session in &sessions {
            assert_eq!([&session["title"], &session["cwd"]], ["<div> is broken", "/srv/笔记 app"]);
            assert_eq!((&session["user_messages"], &session["health"]), (&json!(1), &json!("ok")));
        }
        assert_eq!(texts(&home, "done"), ["<div> is broken", "Fixed."]);
        assert_eq!(sessions[2]["resets_at"] == "2027-01-02T10:00:00Z", generation != Generation::Bare);
        assert_eq!(sessions[1]["cause"] == "during shell: make", verdicts[1] == "killed-mid-turn");
    }
}

#[test]
fn only_the_last_turn_in_which_the_agent_worked_is_judged() {
    let home = Home::new();
    let aside = |rollout: Rollout| {
        let compacted = rollout.start("a").row("compacted", "{}").end("a");
        compacted.start("b").message("user", "<user_shell_command>ls</user_shell_command>").end("b")
    };
    aside(begun("limit").limit()).save(&home);
    aside(begun("compacted").answer("Done.")).save(&home);
    aside(begun("killed").script("c", "tools.exec_command({cmd: 'make'})")).save(&home);
    begun("resumed").script("c", "sleep()").turn("Go on", "Done.").save(&home);
    begun("stopped").event("turn_aborted", json!({"reason": "interrupted"})).save(&home);
    begun("silent").end("t").save(&home);
    let verdicts = ["limit", "compacted", "killed", "resumed", "stopped", "silent"]
        .map(|id| listed(&home, id)["verdict"].clone());
    assert_eq!(verdicts, ["usage-limit", "completed", "killed-mid-turn", "completed", "aborted", "error"]);
}

#[test]
fn a_reset_time_in_words_is_read_in_the_zone_of_the_writer() {
    let home = Home::new();
    for (words, at) in
        [("6:43 PM", "2027-01-02T10:43:00Z"), ("Jan 5th, 2027 12:16 AM", "2027-01-04T16:16:00Z")]
    {
        let error =
            json!({"message": format!("Try again at {words}."), "codex_error_info": "usage_limit_exceeded"});
        begun("s").event("task_complete", json!({"error": error})).save(&home);
        assert_eq!(listed(&home, "s")["resets_at"], at);
    }
}

#[test]
fn a_rollout_reads_the_same_however_it_was_saved() {
    for generation in GENERATIONS {
        let rollout = Rollout::of(generation, "s", Path::new("/tmp")).turn("One", "1").turn("Two", "2");
        let respaced = |row: &String| {
            let row: serde_json::Value = serde_json::from_str(row).unwrap();
            serde_json::to_string_pretty(&row).unwrap().replace('\n', " ") + "\n"
        };
        let text = rollout.text();
        let (crlf, blank) = (text.replace('\n', "\r\n"), format!("\n{}", text.replace('\n', "\n\n")));
        for saved in [
            format!("\u{feff}{text}"),
            crlf,
            blank,
            text.trim_end().to_owned(),
            rollout.rows.iter().map(respaced).collect(),
        ] {
            let home = Home::new();
            write(&rollout.path(&home), saved.as_bytes());
            let session = listed(&home, "s");
            assert_eq!(
                [&session["verdict"], &session["health"], &session["cwd"]],
                ["completed", "ok", "/tmp"]
            );
            assert_eq!(texts(&home, "s"), ["One", "1", "Two", "2"]);
        }
    }
}

#[test]
fn tokens_are_found_wherever_their_row_has_them_and_outlast_a_row_without() {
    let home = Home::new();
    let usage = json!({"a_null_first": null, "total_token_usage": {"total_tokens": 700}});
    begun("s").event("token_count", json!({"info": usage})).limit().save(&home);
    assert_eq!(listed(&home, "s")["tokens"], 700);
}

#[test]
fn faults_are_flagged_and_hide_nothing_else() {
    let home = Home::new();
    let stump = r#"{"timestamp":"2027-01-02T08:01:00.000Z","type":"response_item","payload":{"type":"reasoning","encr"#;
    let whole = |id| begun(id).answer("1").turn("Two", "2");
    let [mut cut, mut glued, mut unnumbered] = ["cut", "glued", "unnumbered"].map(whole);
    cut.rows.insert(6, stump.to_owned());
    glued.rows[6].insert_str(0, stump);
    let last = unnumbered.rows.pop().unwrap();
    unnumbered.rows.push(last.replace(&format!(r#""ordinal":{},"#, unnumbered.next_ordinal - 1), ""));
    let mut repeated = begun("repeated").answer("1");
    repeated.next_ordinal -= 1;
    for (rollout, health) in
        [(cut, "damaged"), (glued, "damaged"), (unnumbered, "ok"), (repeated.turn("Two", "2"), "damaged")]
    {
        rollout.save(&home);
        let session = listed(&home, &rollout.name);
        assert_eq!([&session["verdict"], &session["health"]], ["completed", health], "{session}");
        assert_eq!(texts(&home, &rollout.name), ["Fix the build", "1", "Two", "2"]);
    }
    write(&begun("torn").path(&home), (whole("torn").text() + stump).as_bytes());
    write(&begun("empty").path(&home), b"");
    write(&begun("noise").path(&home), b"\x00\xff\n[1]\n");
    fs::create_dir(begun("folder").path(&home)).unwrap();
    let verdicts = ["torn", "empty", "noise", "folder"].map(|id| listed(&home, id)["verdict"].clone());
    assert_eq!(verdicts, ["completed", "unreadable", "unreadable", "unreadable"]);
}

#[test]
fn packed_archived_and_named_sessions_are_each_listed_once() {
    let home = Home::new();
    let pack =
        |rollout: &Rollout| write(&rollout.path(&home).with_extension("jsonl.zst"), &frame(&rollout.text()));
    pack(&begun("packed").answer("Done."));
    pack(&begun("both"));
    begun("both").answer("Done.").save(&home);
    let old = begun("old").answer("Done.");
    write(
        &home.user().join(".codex/archived_sessions").join(old.path(&home).file_name().unwrap()),
        old.text().as_bytes(),
    );
    let index = "\u{feff}{\"id\":\"old\",\"thread_name\":\"First\"}\r\n{torn\n{\"id\":\"old\",\"thread_name\":\"Last\"}";
    write(&home.user().join(".codex/session_index.jsonl"), index.as_bytes());
    assert_eq!(list(&home).iter().map(|it| &it["verdict"]).collect::<Vec<_>>(), ["completed"; 3]);
    assert_eq!(
        (&listed(&home, "old")["title"], &listed(&home, "old")["archived"]),
        (&json!("Last"), &json!(true))
    );
    assert_eq!(texts(&home, "packed"), ["Fix the build", "Done."]);
}

#[test]
fn a_scanner_that_follows_a_growing_rollout_agrees_with_a_fresh_one() {
    let home = Home::new();
    let codex = home.user().join(".codex");
    let sessions = |(Rescan::All(scan) | Rescan::Changed(scan))| scan.sessions;
    for generation in GENERATIONS {
        let rollout =
            Rollout::of(generation, "s", Path::new("/tmp")).turn("One", "1").turn("Two", "2").undo(1);
        let text = rollout.clone().ask("Three").command("ls", 0, "a").limit().text();
        let changed = [rollout.path(&home)];
        let mut follower = CodexScanner::new(&codex, None);
        for end in (0..text.len()).step_by(61).chain([text.len()]) {
            write(&changed[0], &text.as_bytes()[..end]);
            let fresh = CodexScanner::new(&codex, None).scan(None).sessions;
            assert_eq!(sessions(follower.rescan(Some(&changed))), fresh);
            let mut cached = CodexScanner::new(&codex, Some(home.user().join("cache")));
            assert_eq!(cached.scan(None).sessions, fresh);
            cached.save();
        }
        assert_ne!(sessions(follower.rescan(Some(&[])))[0].verdict(), Verdict::Completed);
        fs::remove_file(&changed[0]).unwrap();
        assert_eq!(sessions(follower.rescan(Some(&changed))), []);
    }
}
