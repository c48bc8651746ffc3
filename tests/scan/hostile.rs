//! Whatever is in a home, the scan ends, names the trouble, and lists the rest.

use std::{
    fs,
    io::Write,
    os::unix::{
        fs::{MetadataExt, symlink},
        process::CommandExt,
    },
    process::Command,
};

use serde_json::{Value, json};

use crate::support::{
    BINARY, Home, Place, Ran,
    deadline::Timed,
    log::{Log, frame},
    write,
};

/// Lists with at most 1 GB of data, beside a healthy session that must not suffer.
fn beside_healthy(spoil: impl Fn(&Home, &Log)) -> Value {
    let home = Home::new();
    Log::new("healthy").ask("Go").save(&home);
    spoil(&home, &Log::new("bad").turn("One", "Done").turn("Two", "Done"));
    let mut capped = Command::new("sh");
    capped
        .args(["-c", "ulimit -d 1000000 && exec \"$0\" list --json", BINARY])
        .env_clear()
        .env("HOME", home.user());
    let listing = Ran::from(capped.timed_output().unwrap()).exits(0).json();
    let of = |id: &str| {
        listing["sessions"].as_array().unwrap().iter().find(|it| it["id"] == id).cloned().unwrap_or_default()
    };
    assert_eq!(of("healthy")["ready"], true);
    json!({"bad": of("bad"), "problems": listing["problems"]})
}

#[track_caller]
fn assert_row(spoil: impl Fn(&Home, &Log), verdict: &str, damage: &str) {
    let bad = beside_healthy(spoil)["bad"].take();
    assert!(
        bad["verdict"] == verdict && bad["damage"].as_str().is_some_and(|it| it.contains(damage)),
        "{bad}"
    );
}

fn bytes(make: impl Fn(&Log) -> Vec<u8>) -> impl Fn(&Home, &Log) {
    move |home, log| drop(log.save_bytes(home, &make(log)))
}

#[test]
fn damaged_and_too_new_logs_are_rows_with_a_reason() {
    assert_row(bytes(|_| Vec::new()), "unreadable", "no row is left");
    assert_row(bytes(|_| vec![0; 9000]), "unreadable", "no row is left");
    assert_row(bytes(|log| [log.framed(3), vec![0; 4096]].concat()), "completed", "broken bytes");
    assert_row(bytes(|log| frame(&log.text())), "completed", "shares a frame");
    assert_row(bytes(|log| log.text().into_bytes()), "completed", "name and its compression");
    assert_row(bytes(|log| frame(&log.rows.concat())), "completed", "header is missing");
    assert_row(
        bytes(|log| [log.framed(3), frame(&log.rows[0])].concat()),
        "pending-user-message",
        "stands where",
    );

    assert_row(bytes(|log| log.clone().with("cwd", "/usr").framed(3)), "completed", "wrong directory");
    assert_row(|home, log| drop(log.clone().with("version", 5).save(home)), "unreadable", "format v5");
}

#[test]
fn half_a_character_is_read_and_marked() {
    let spoil = |log: &Log| {
        let mut log = log.clone().title("Half HALF");
        log.rows = log.rows.iter().map(|row| row.replace("HALF", r"\ud83d")).collect();
        log.framed(3)
    };
    let bad = beside_healthy(bytes(spoil))["bad"].take();
    assert!(
        bad["title"].as_str().unwrap().starts_with("Half \u{fffd}") && bad["health"] == "damaged",
        "{bad}"
    );
    let escaped = beside_healthy(bytes(|log| log.clone().title(r"the text \ud83d").framed(3)));
    assert_eq!(escaped["bad"]["health"], "ok");
}

#[test]
fn a_fifo_a_symlink_loop_and_a_stray_log_are_named_and_not_waited_on() {
    let replace = |with: fn(&std::path::Path)| {
        move |home: &Home, log: &Log| {
            let path = log.save(home);
            fs::remove_file(&path).unwrap();
            with(&path);
        }
    };
    assert_row(
        replace(|path| assert!(Command::new("mkfifo").arg(path).status().unwrap().success())),
        "unreadable",
        "not a regular file",
    );
    assert_row(replace(|path| symlink(path, path).unwrap()), "unreadable", "cannot be read");
    let found = beside_healthy(|home, _| {
        let sessions = home.dsh_home().join("sessions");
        symlink(sessions.join("loop"), sessions.join("loop")).unwrap();
        write(&sessions.join("--tmp--/session.jsonl.zstd"), b"");
        write(&home.dsh_home().join("storages/workspace.json"), &[0; 100]);
    });
    let mut codes: Vec<_> =
        found["problems"].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap()).collect();
    codes.sort_unstable();
    assert_eq!(codes, ["read", "read", "stray-log"]);
}

#[test]
fn logs_past_the_limits_are_refused_within_bounded_memory() {
    let bomb = |unit: Vec<u8>, times: usize| {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        (0..times).for_each(|_| encoder.write_all(&unit).unwrap());
        let bomb = encoder.finish().unwrap();
        bytes(move |log| [log.framed(3), bomb.repeat(50)].concat())
    };
    assert_row(bomb(vec![b'x'; 1 << 20], 200), "unreadable", "128 MB");
    assert_row(bomb([vec![b'x'; 1 << 20], vec![b'\n']].concat(), 100), "unreadable", "1,000 times");
    let nested = format!(
        "{{\"type\":\"session/title\",\"seq\":18,\"time\":1,\"data\":{{\"summary\":{}}}\n",
        "[{\"content\":".repeat(100_000)
    );
    assert_row(bytes(|log| [log.framed(3), frame(&nested)].concat()), "completed", "unreadable row");
    assert_row(
        bytes(|log| [log.framed(3), [0x28, 0xB5, 0x2F, 0xFD, 0xFF].repeat(200_000)].concat()),
        "completed",
        "broken bytes",
    );
}

#[test]
fn logs_that_vanish_during_a_scan_are_no_failure() {
    let home = Home::new();
    let paths: Vec<_> = (0..300).map(|n| Log::new(&format!("s{n}")).ask("Go").save(&home)).collect();
    let remover = std::thread::spawn(move || {
        for path in paths {
            fs::remove_dir_all(path.parent().unwrap()).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
    });
    while !remover.is_finished() {
        let listing = home.run(&["list", "--json", "--no-cache"]).exits(0).json();
        assert_eq!(listing["problems"], json!([]));
        assert!(listing["sessions"].as_array().unwrap().iter().all(|it| it["verdict"] == "killed-mid-turn"));
    }
}

#[test]
fn escapes_bidi_marks_and_keys_in_a_log_never_reach_the_terminal() {
    let (home, nasty) = (Home::new(), "\x1b]0;owned\x07\u{202e}\u{9b}2J API_KEY=sk-0123456789abcdefghijklmn");
    Log::new("s\x1b")
        .with("agentPreset", "\x1b[31m")
        .turn(nasty, nasty)
        .ask(nasty)
        .queue(nasty)
        .call("c", nasty)
        .title(nasty)
        .save(&home);
    for args in [&["list"][..], &["show", "s"], &["revive", "s", "--dry-run"]] {
        let printed = home.run(args).exits(0).says("owned").stdout;
        assert!(
            !printed.contains(['\x1b', '\x07', '\u{202e}', '\u{9b}']) && !printed.contains("0123456789"),
            "{printed:?}"
        );
        assert!(!home.run(&[args, &["--json"]].concat()).stdout.contains("0123456789"));
    }
}

#[test]
fn a_read_only_home_is_listed_and_a_forbidden_log_is_a_row() {
    let home = Home::new();
    Log::new("healthy").ask("Go").save(&home);
    let forbidden = Log::new("forbidden").ask("Go").save(&home);
    let binary = home.user().join("dsh-revive");
    let run = |program: &str, args: &[&std::ffi::OsStr]| {
        assert!(Command::new(program).args(args).status().unwrap().success())
    };
    run("cp", &[BINARY.as_ref(), binary.as_ref()]);
    run("chmod", &["-R".as_ref(), "a=rx".as_ref(), home.user().as_ref()]);
    run("chmod", &["0".as_ref(), forbidden.as_ref()]);
    let mut list = Command::new(binary);
    // Root may read anything.
    if home.user().metadata().unwrap().uid() == 0 {
        list.uid(65534);
    }
    let ran = Ran::from(list.arg("list").env_clear().env("HOME", home.user()).timed_output().unwrap());
    run("chmod", &["-R".as_ref(), "u=rwx".as_ref(), home.user().as_ref()]);
    ran.exits(0).says("killed-mid-turn").says("Permission denied");
}
