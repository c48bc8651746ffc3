use std::process::Stdio;

use serde_json::json;

use crate::support::{Home, Place, Ran, contents, deadline::Timed, log::Log};

#[test]
fn no_home_and_an_empty_one_say_where_we_looked() {
    let home = Home::new();
    home.run(&["list"]).exits(0).says("No DSH home found").says(".dsh/sessions");
    std::fs::create_dir(home.dsh_home()).unwrap();
    home.run(&["revive", "--all"]).exits(0).says("No DSH sessions in");
    assert_eq!(
        home.run(&["list", "--json"]).exits(0).json(),
        json!({"schema": 1, "sessions": [], "problems": []})
    );
    home.run(&[]).exits(2).says("needs a terminal");
}

#[test]
fn a_listed_session_has_every_promised_field() {
    let home = Home::new();
    let path = Log::at("session-1", 1_798_879_811_000)
        .ask("Migrate")
        .answer("Now")
        .call("c", "./migrate.sh")
        .title("Migrate and seed")
        .save(&home);
    let promised = json!({
        "id": "session-1", "source": "dsh", "kind": "root", "parent": null, "archived": false, "live": false,
        "verdict": "killed-mid-turn", "cause": "during bash: ./migrate.sh", "revivable": true, "health": "ok",
        "title": "Migrate and seed", "provider": "deepseek-official", "model": "deepseek-flash", "preset": "standard",
        "cwd": "/tmp", "created_at": "2027-01-02T08:50:11Z", "last_active_at": "2027-01-02T08:50:11Z",
        "user_messages": 1, "tokens": 1000, "path": path,
    });
    let session = home.listed("session-1");
    promised
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(session.get(name), Some(value), "{name}"));
    home.run(&["list"])
        .says("session-1  killed-mid-turn  Migrate and seed  /tmp       -       disk   2027-01-02 08:50");
}

#[test]
fn show_takes_any_unambiguous_part_of_an_id_and_ends_with_how_to_open() {
    let home = Home::new();
    Log::new("session-abc")
        .ask("Migrate")
        .answer("Now")
        .call("c", "ls")
        .result("c", &"line\n".repeat(30))
        .save(&home);
    Log::new("session-abd").save(&home);
    home.run(&["show", "ab"]).exits(2).says("2 sessions");
    home.run(&["show", "zz"]).exits(2).says("dsh-revive list");
    let shown =
        home.run(&["show", "BC"]).exits(0).says("you        Migrate").says("tool       bash: ls").stdout;
    assert_eq!(shown.matches("line").count(), 12);
    assert!(shown.trim_end().ends_with("dsh-revive revive session-abc"));
    for args in [&["show", "abc", "--json"][..], &["show", "abc", "--json", "--tail"]] {
        let roles: Vec<_> = home.run(args).json()["transcript"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["role"].clone())
            .collect();
        assert_eq!(roles, ["user", "assistant", "tool-call", "tool-result"]);
    }
}

#[test]
fn bulk_flags_choose_sessions_and_looking_writes_nothing() {
    let home = Home::new();
    Log::new("killed").with("agentPreset", json!(null)).ask("Go").save(&home);
    Log::new("stopped").ask("Go").stop().save(&home);
    Log::at("old", 1_000_000).ask("Go").save(&home);
    let before = contents(&home.dsh_home());
    let planned = |flags: &[&str]| {
        let plan = home.run(&[&["revive", "--all", "--dry-run", "--json"], flags].concat()).exits(0).json();
        plan["sessions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["id"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(planned(&[]), "killed");
    assert_eq!(planned(&["--verdict", "aborted"]), "stopped");
    assert_eq!(planned(&["--since", "99999d", "--except", "killed"]), "old");
    assert_eq!(planned(&["--since", "1m"]), "");
    home.run(&["revive", "killed", "--dry-run"]).exits(0).says("gets the default preset's tools");
    home.run(&["revive"]).exits(2);
    home.run(&["revive", "killed", "--prompt", " "]).exits(2).says("blank");
    home.run(&["show", "killed"]).exits(0);
    assert_eq!(contents(&home.dsh_home()), before);
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let home = Home::new();
    (0..400).fold(Log::new("s"), |log, _| log.turn("Go", &"word ".repeat(200))).save(&home);
    for args in [&["show", "s"][..], &["show", "s", "--json"], &["list"], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran: Ran =
            home.binary().args(args).stdout(writer).stderr(Stdio::piped()).timed_output().unwrap().into();
        assert_eq!(ran.exits(0).stderr, "");
    }
}

#[test]
fn completions_and_man_pages_cover_the_commands() {
    let home = Home::new();
    home.run(&["completions", "zsh"]).exits(0).says("--dry-run");
    home.run(&["man", home.user().to_str().unwrap()]).exits(0);
    assert!(std::fs::read_to_string(home.user().join("dsh-revive-revive.1")).unwrap().contains("verdict"));
}

#[test]
fn every_sentence_has_both_languages_with_the_same_places() {
    fn check(key: &str, table: &toml::Table) {
        let Some(english) = table.get("en") else {
            return table
                .iter()
                .filter_map(|(name, it)| Some((name, it.as_table()?)))
                .for_each(|(name, it)| check(name, it));
        };
        let places = |text: &toml::Value| -> std::collections::BTreeSet<String> {
            let rests = text.as_str().unwrap().split("%{").skip(1);
            rests.map(|rest| rest.split('}').next().unwrap().to_owned()).filter(|name| name != "n").collect()
        };
        assert_eq!(places(english), places(table.get("zh").expect(key)), "{key}");
    }
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let locales: Vec<toml::Table> = contents(&root.join("locales"))
        .into_values()
        .map(|bytes| toml::from_slice(&bytes).unwrap())
        .collect();
    locales.iter().for_each(|table| check("", table));

    let used = regex::Regex::new(r#"\b(say|count|error)!\(\s*"([^"]+)""#).unwrap();
    for source in contents(&root.join("src")).into_values() {
        for (_, [with, key]) in
            used.captures_iter(str::from_utf8(&source).unwrap()).map(|found| found.extract())
        {
            let key = match with {
                "error" => format!("error.{key}"),
                "count" => format!("{key}.many"),
                _ => key.to_owned(),
            };
            let defined = locales.iter().filter(|table| {
                key.split('.').try_fold(*table, |table, part| table.get(part)?.as_table()).is_some()
            });
            assert_eq!(defined.count(), 1, "{key} must be defined once");
        }
    }
}

#[test]
fn sessions_that_are_left_out_are_grouped_by_their_reason() {
    let home = Home::new();
    (0..30).for_each(|n| drop(Log::new(&format!("stopped{n}")).ask("Go").stop().save(&home)));
    let printed =
        home.run(&["revive", "--all", "--dry-run"]).exits(0).says("30 left out").says("and 25 more");
    assert_eq!(printed.stdout.matches("stopped on purpose").count(), 1);
    home.run(&["revive", "--all", "--dry-run", "--verdict", "stopped"])
        .exits(0)
        .says("30 sessions to revive");
}
