//! The model's `codex` tool.

use std::{fs, path::Path};

use dsh_revive::lab::Lab;
use serde_json::{Value, json};

use crate::{
    inside::call,
    rig::{Rig, assert_has},
    support::{contents, rollout::Rollout, write},
};

pub const STALLED: &str = "01a2d598-79c0-7b22-96ec-66360182d3e0";

/// Two projects: one with a session that hit its usage limit, one with an archived session.
pub fn stage_codex(lab: &Lab) {
    let [shop, docs] = ["shop-api", "docs"].map(|name| lab.project(name).unwrap());
    let rollout = |id: &str, project: &str| Rollout::new(id, Path::new(project));
    rollout(STALLED, &shop)
        .ask("Add rate limiting to the orders API")
        .command("rg -n 'Router::new' src", 0, "src/routes.rs:14")
        .answer("Each key now gets 100 requests a minute, from a token bucket in src/limit.rs.")
        .ask("Good. Return a Retry-After header too, and cover it with tests")
        .command("cargo test limit", 101, "1 failed")
        .limit()
        .save(lab);
    let paginate = rollout("01a2d598-79c0-7b22-96ec-111111111111", &shop);
    paginate.turn("Paginate the orders endpoint", "It takes a cursor now.").save(lab);
    let sitemap = rollout("01a2d598-79c0-7b22-96ec-222222222222", &docs).turn("Generate a sitemap", "Done.");
    let archived =
        lab.setup.homes.codex.join("archived_sessions").join(sitemap.path(lab).file_name().unwrap());
    write(&archived, sitemap.text().as_bytes());
}

#[test]
fn the_model_finds_previews_and_takes_over_a_codex_session() {
    let rig = Rig::new();
    let text = |arguments: Value| call(&rig, "codex", |_| arguments);
    assert_has(text(json!({"action": "list_projects"})), "No Codex sessions in");
    stage_codex(&rig.lab);
    let before = contents(&rig.lab.setup.homes.codex);
    let data = |arguments| {
        let blocks: Value = serde_json::from_str(&text(arguments)).unwrap();
        serde_json::from_str::<Value>(blocks[0]["text"].as_str().unwrap()).unwrap()
    };
    let projects = data(json!({"action": "list_projects"}))["projects"].clone();
    let shop = projects.as_array().unwrap().iter().find(|it| it["name"] == "shop-api").unwrap();
    assert_eq!((&shop["sessions"], &shop["unfinished"]), (&json!(2), &json!(1)));
    let of_shop = data(json!({"action": "list_sessions", "project": shop["project"]}));
    assert_eq!(of_shop["sessions"].as_array().unwrap().len(), 2);
    assert_eq!(data(json!({"action": "list_sessions", "query": "sitemap"}))["sessions"][0]["archived"], true);
    let shown = data(json!({"action": "show_session", "id": "0182d3e0"}));
    assert_eq!(shown["goal"], "Add rate limiting to the orders API");
    assert_has(text(json!({"action": "resume"})), "missing field `id`");
    assert_has(text(json!({"action": "resume", "id": STALLED})), "Retry-After");

    let file = rig.lab.path().join("shop-api/RESUME.md");
    assert!(!file.exists());
    assert_has(text(json!({"action": "resume_doc", "id": STALLED})), "RESUME.md");
    assert_has(fs::read_to_string(&file).unwrap(), "Retry-After");
    write(&file, b"My own CV");
    let continued = rig.page(&json!({"ask": "codex_continue", "id": STALLED}))["value"].clone();
    assert_has(continued["instruction"].to_string(), STALLED);
    assert_eq!((&continued["failed"], &*fs::read(&file).unwrap()), (&json!(true), &b"My own CV"[..]));
    assert_eq!(contents(&rig.lab.setup.homes.codex), before);
}

#[test]
fn the_model_cannot_take_over_a_codex_session_that_still_runs() {
    let rig = Rig::new();
    Rollout::new("busy", Path::new(&rig.lab.project("shop").unwrap())).ask("Fix the build").save(&rig.lab);
    let lock = rig.lab.setup.homes.codex.join("thread-writer-locks/busy.lock");
    write(&lock, b"");
    let lock = fs::File::open(lock).unwrap();
    lock.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    lock.lock().unwrap();
    for action in ["resume", "resume_doc"] {
        assert_has(call(&rig, "codex", |_| json!({"action": action, "id": "busy"})), "still running");
    }
    assert_eq!(rig.run(&["history", "--json"]).json()["records"], json!([]));
}
