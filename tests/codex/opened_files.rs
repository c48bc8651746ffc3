//! Which of Codex's files are opened, as Linux reports it.

use std::{
    fs,
    path::Path,
    sync::mpsc,
    time::{Duration, SystemTime},
};

use notify::Watcher;

use crate::support::{
    Home, Place, contents,
    rollout::{Rollout, listed},
    write,
};

#[test]
fn only_rollouts_and_the_index_are_opened_and_a_held_lock_means_running() {
    let home = Home::new();
    let codex = home.user().join(".codex");
    let path = Rollout::new("s", Path::new("/tmp")).ask("Fix the build").save(&home);
    for name in
        ["auth.json", "config.toml", "state_5.sqlite", "thread-writer-locks/s.lock", "session_index.jsonl"]
    {
        write(&codex.join(name), b"{}");
    }
    let (before, lock) =
        (contents(&codex), fs::File::open(codex.join("thread-writer-locks/s.lock")).unwrap());
    lock.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let (sender, events) = mpsc::channel();
    let config = notify::Config::default().with_event_kinds(notify::EventKindMask::ALL);
    let mut watcher = notify::RecommendedWatcher::new(sender, config).unwrap();
    watcher.watch(&codex, notify::RecursiveMode::Recursive).unwrap();

    assert_eq!(listed(&home, "s")["verdict"], "killed-mid-turn");
    lock.lock().unwrap();
    assert_eq!(listed(&home, "s")["verdict"], "running");
    home.run(&["handover", "s"]).exits(0);
    home.run(&["handover", "s", "--start", "--yes"]).exits(2).says("still running");

    let last = codex.join("last");
    fs::write(&last, "").unwrap();
    let paths =
        std::iter::repeat_with(|| events.recv_timeout(Duration::from_secs(60)).unwrap().unwrap().paths);
    let mut opened: Vec<_> =
        paths.flatten().take_while(|path| *path != last).filter(|path| path.is_file()).collect();
    opened.sort();
    opened.dedup();
    assert_eq!(opened, [codex.join("session_index.jsonl"), path]);
    fs::remove_file(last).unwrap();
    assert_eq!(contents(&codex), before);
}
