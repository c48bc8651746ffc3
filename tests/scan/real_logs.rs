use serde_json::Value;

use crate::support::{Home, Place, Ran, contents, deadline::Timed, expected_rows, shared_logs};

fn list(dsh_home: &std::path::Path) -> Vec<Value> {
    let ran: Ran = Home::new()
        .binary()
        .env("DSH_HOME", dsh_home)
        .args(["list", "--json"])
        .timed_output()
        .unwrap()
        .into();
    ran.exits(0).json()["sessions"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs ../shared"]
fn every_real_session_gets_its_expected_row() {
    for folder in ["dsh", "dsh-long"].map(shared_logs) {
        let (rows, before) = (expected_rows(&folder), contents(&folder));
        for rows in rows.chunk_by(|a, b| a["version"] == b["version"]) {
            let sessions = list(&folder.join(&rows[0]["version"]));
            assert_eq!(sessions.len(), rows.len());
            for row in rows {
                let session = sessions.iter().find(|session| session["id"] == row["id"]).expect(&row["id"]);
                let cell = |name: &str| session[name].as_str().unwrap_or("-").to_owned();
                let model = format!("{}/{}", cell("provider"), cell("model")).replace("-/-", "-");
                let kind = if session["archived"] == true { "archived".to_owned() } else { cell("kind") };
                let expected =
                    ["verdict", "title", "provider/model", "preset", "kind"].map(|name| row[name].clone());
                assert_eq!(
                    [cell("verdict"), cell("title"), model, cell("preset"), kind],
                    expected,
                    "{}",
                    row["how"]
                );
                assert_eq!(session["health"], "ok", "{session}");
            }
        }
        assert_eq!(contents(&folder), before);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_scan_marks_every_real_damaged_log_and_keeps_its_neighbour() {
    let folder = shared_logs("dsh-damaged");
    for row in expected_rows(&folder) {
        let (damaged, healthy): (Vec<_>, Vec<_>) =
            list(&folder.join(&row["case"])).into_iter().partition(|it| it["id"] == row["id"]);
        assert_eq!((damaged.len(), healthy.len()), (1, 1), "{}", row["case"]);
        assert_eq!(healthy[0]["health"], "ok");
        // Only DSH can say whether an event that we do not know is damage.
        let is_marked = row["repairable"] != "not-needed" && row["case"] != "unknown-event";
        assert_eq!(damaged[0]["damage"].is_string(), is_marked, "{}", row["case"]);
    }
}
