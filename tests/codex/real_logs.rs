use std::path::Path;

use serde_json::Value;

use crate::support::{Home, Place, Ran, contents, deadline::Timed, expected_rows, shared_logs};

fn run(codex_home: &Path, args: &[&str]) -> Value {
    let mut command = Home::new().binary();
    let output =
        command.env("CODEX_HOME", codex_home).args(args).args(["--json", "--no-cache"]).timed_output();
    Ran::from(output.unwrap()).exits(0).json()
}

#[test]
#[ignore = "needs ../shared"]
fn every_real_session_gets_its_expected_row_and_transcript() {
    let folder = shared_logs("codex");
    let (rows, before) = (expected_rows(&folder), contents(&folder));
    for rows in rows.chunk_by(|a, b| a["version"] == b["version"]) {
        let home = folder.join(&rows[0]["version"]);
        let listed = run(&home, &["list", "--source", "codex"]);
        let sessions = listed["sessions"].as_array().unwrap();
        assert_eq!(sessions.len(), rows.len());
        for row in rows {
            let session = sessions.iter().find(|session| session["id"] == row["id"]).expect(&row["id"]);
            let (how, cell) = (&row["how_produced"], |name: &str| session[name].to_string().replace('"', ""));
            let verdict = match &*row["disk_shows"] {
                "killed" => "killed-mid-turn",
                "interrupted" => "aborted",
                "usage_limit" => "usage-limit",
                same => same,
            };
            assert_eq!([cell("verdict"), cell("health")], [verdict, "ok"], "{how}: {session}");
            for name in ["cwd", "user_messages", "archived"] {
                assert_eq!(cell(name), row[name], "{how}: {session}");
            }
            assert_eq!(cell("model"), if row["version"] == "0.29.0" { "null" } else { &row["model"] });
            assert!(
                session["title"].is_string() && (row["title"].is_empty() || cell("title") == row["title"])
            );
            if let Some((_, seconds)) = how.split_once("reset in ").filter(|_| verdict == "usage-limit") {
                let at = |name| cell(name).parse::<jiff::Timestamp>().unwrap().as_second();
                let expected: i64 = seconds.trim_end_matches(" s").parse().unwrap();
                assert!((at("resets_at") - at("last_active_at") - expected).abs() <= 60, "{session}");
            }

            let shown = run(&home, &["show", &row["id"]]);
            let prompts = shown["transcript"].as_array().unwrap().iter().filter(|it| it["role"] == "user");
            let goals = usize::from(how.contains("driven by a goal"));
            assert_eq!((prompts.count() - goals).to_string(), row["user_messages"], "{how}");
            assert!(!shown["transcript"].to_string().contains("environment_context"), "{how}");
        }
    }
    assert_eq!(contents(&folder), before);
}
