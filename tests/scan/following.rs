//! A follower describes only what has changed, and must still agree with a fresh look.

use std::{
    collections::HashMap,
    fs::{self, File},
    sync::{Arc, mpsc},
    time::Duration,
};

use dsh_revive::{
    home::{self, Change, Follower, Snapshot},
    session::{Session, Source},
    state::{
        Setup,
        journal::{Action, Record, Stage},
        pause::{self, Mode, Pause},
    },
    store::{dsh::layout::LOCK_FILE, frames::Encoding},
};
use serde_json::json;

use crate::support::{Home, Place, log::Log, write};

struct Following {
    setup: Setup,
    snapshots: mpsc::Receiver<Snapshot>,
    _follower: Follower,
}

impl Following {
    fn start(home: &Home) -> Self {
        let (tell, snapshots) = mpsc::channel();
        let follower = Follower::start(home::Home::new(home.setup()), Source::Dsh, move |change| {
            if let Change::All(snapshot) = change {
                let _ = tell.send(snapshot);
            }
        });
        Self { setup: home.setup(), snapshots, _follower: follower }
    }

    /// The next snapshot that agrees with the disk, in the order of the logs' paths.
    #[track_caller]
    fn caught_up(&self) -> Vec<Arc<Session>> {
        let mut fresh = Snapshot::from(home::Home::new(self.setup.clone()).scan(&[Source::Dsh])).sessions;
        fresh.sort_by(|a, b| a.path.cmp(&b.path));
        let mut seen = Vec::new();
        while let Ok(snapshot) = self.snapshots.recv_timeout(Duration::from_secs(20)) {
            seen = snapshot.sessions;
            seen.sort_by(|a, b| a.path.cmp(&b.path));
            if seen == fresh {
                return seen;
            }
        }
        panic!("the follower has {seen:#?}\nand the disk {fresh:#?}");
    }
}

#[test]
fn after_any_changes_it_agrees_with_a_fresh_look() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(11));
    let (following, setup, mut locks) = (Following::start(&home), home.setup(), HashMap::new());
    for round in 0..40 {
        for _ in 0..4 {
            let number = random.u8(..5);
            let id = format!("s{number}");
            let log = match number {
                0 | 1 => Log::new(&id).with("origin", "subagent").with("parentSession", "s2"),
                _ => Log::new(&id),
            };
            let path = log.path(&home.dsh_home(), Encoding::Zstd);
            match random.u8(..11) {
                0 | 1 => drop(log.ask("Go").save(&home)),
                2 => drop(log.turn("Go", "Done").save(&home)),
                3 => drop(log.with("version", 3).ask("Go").stop().save(&home)),
                4 => drop(fs::remove_file(&path)),
                5 => drop(fs::remove_dir_all(path.parent().unwrap())),
                6 if locks.remove(&id).is_none() => {
                    write(&path.with_file_name(LOCK_FILE), b"");
                    let lock = File::open(path.with_file_name(LOCK_FILE)).unwrap();
                    lock.lock().unwrap();
                    locks.insert(id, lock);
                }
                7 => {
                    let workspace = json!({"global": {"archivedSessionIds": [id]}}).to_string();
                    write(&home.dsh_home().join("storages/workspace.json"), workspace.as_bytes());
                }
                8 if fs::remove_file(pause::file(&setup, &id)).is_err() => {
                    Pause::new(Mode::Force, pause::Stage::Stopped).save(&setup, &id).unwrap();
                }
                9 => {
                    let record = Record::new(&id, Action::Handover, Stage::Sent, "");
                    setup.journal().append(&Record { link: Some(format!("new{round}")), ..record }).unwrap();
                }
                _ => {}
            }
        }
        Log::new("clock").ask("Go").title(&format!("Round {round}")).save(&home);
        following.caught_up();
    }
}

#[test]
fn sessions_that_have_not_changed_are_not_made_again() {
    let home = Home::new();
    Log::new("busy").ask("Go").save(&home);
    Log::new("quiet").with("cwd", "/usr/gone").ask("Go").save(&home);
    // A log that was written this instant is read again.
    std::thread::sleep(Duration::from_millis(40));
    let following = Following::start(&home);
    let before = following.caught_up();
    Log::new("busy").turn("Go", "Done").save(&home);
    let after = following.caught_up();
    assert!(before[0] != after[0] && Arc::ptr_eq(&before[1], &after[1]));
}
