//! The cache may only ever save time. Each test compares it with a fresh read.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use crate::support::{Home, Place, Ran, contents, deadline::output_of, log::Log, write};
use dsh_revive::store::{
    cache::Cache,
    dsh::fold::LogFold,
    frames::Encoding,
    pass::{Fold, Pass, Stamp},
};
use serde::{Deserialize, Serialize};

/// A file is trusted only once its times can no longer stand for two states of it.
fn let_settle() {
    std::thread::sleep(Duration::from_millis(40));
}

#[track_caller]
fn assert_true_to_disk(home: &Home, verdict: &str) {
    let_settle();
    let fresh = home.run(&["list", "--json", "--no-cache"]).exits(0);
    for _ in 0..2 {
        assert_eq!(home.run(&["list", "--json"]).exits(0).stdout, fresh.stdout);
    }
    assert_eq!(fresh.json()["sessions"][0]["verdict"], verdict);
}

fn append(path: &Path, bytes: &[u8]) {
    File::options().append(true).open(path).unwrap().write_all(bytes).unwrap();
}

fn cache_files(home: &Home) -> Vec<PathBuf> {
    contents(&home.user().join(".cache")).into_keys().collect()
}

#[test]
fn appends_torn_tails_truncation_and_migration_all_show() {
    let home = Home::new();
    let open = Log::new("s").with("version", 3).ask("Go");
    let done = open.clone().answer("Done").end(serde_json::json!({"kind": "completed"}));
    let (start, whole) = (open.framed(1), done.framed(1));
    let path = open.save_bytes(&home, &start);
    assert_true_to_disk(&home, "killed-mid-turn");
    append(&path, &whole[start.len()..whole.len() - 30]);
    assert_true_to_disk(&home, "killed-mid-turn");
    append(&path, &whole[whole.len() - 30..]);
    assert_true_to_disk(&home, "completed");
    File::options().write(true).open(&path).unwrap().set_len(start.len() as u64).unwrap();
    assert_true_to_disk(&home, "killed-mid-turn");
    Log::new("s").ask("Go").stop().save(&home);
    assert_true_to_disk(&home, "aborted");
}

#[test]
fn a_log_rewritten_in_place_shows_even_at_the_same_size_and_mtime() {
    let home = Home::new();
    let log = Log::new("s").ask("Go").title("Alpha");
    let path = log.path(&home.dsh_home(), Encoding::Plain);
    write(&path, log.text().as_bytes());
    assert_true_to_disk(&home, "killed-mid-turn");
    let modified = path.metadata().unwrap().modified().unwrap();
    write(&path, log.text().replace("Alpha", "Omega").as_bytes());
    File::open(&path).unwrap().set_modified(modified).unwrap();
    assert_eq!(home.listed("s")["title"], "Omega");

    // Longer as well as different, which must not pass for an append.
    write(&path, log.stop().text().replace("Alpha", "Gamma").as_bytes());
    assert_eq!(home.listed("s")["title"], "Gamma");
}

#[test]
fn damage_anywhere_in_a_long_log_that_has_also_grown_shows() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(5));
    let mut noise = || std::iter::repeat_with(|| random.alphanumeric()).take(40_000).collect::<String>();
    let log = (0..100).fold(Log::new("s"), |log, _| log.turn("Go", &noise()));
    let (start, mut whole) = (log.framed(1), log.clone().ask("More").framed(1));
    let path = log.save_bytes(&home, &start);
    let earlier = Pass::<LogFold>::read(&path, Encoding::Zstd, None).unwrap();
    for _ in 0..10 {
        let at = random.usize(1000..start.len());
        whole[at] ^= 0xFF;
        File::options().write(true).open(&path).unwrap().write_all(&whole).unwrap();
        let damage = |earlier| {
            let pass = Pass::<LogFold>::read(&path, Encoding::Zstd, earlier).unwrap();
            pass.fold.describe(Default::default()).damage
        };
        assert!(damage(None).is_some());
        assert_eq!(damage(Some(&earlier)), damage(None));
        whole[at] ^= 0xFF;
    }
}

#[test]
fn a_cache_that_is_corrupt_from_other_rules_or_unwritable_is_done_without() {
    let home = Home::new();
    Log::new("s").ask("Go").title("Alpha").save(&home);
    assert_true_to_disk(&home, "killed-mid-turn");
    let [shard] = &cache_files(&home)[..] else { panic!("not one shard") };
    let sound = fs::read(shard).unwrap();
    let mut forged = sound.clone();
    forged[memchr::memmem::find(&sound, b"Alpha").unwrap()] = b'X';
    // Whole and consistent, but sealed as a release with other rules would seal it.
    let other_rules =
        [&xxhash_rust::xxh3::xxh3_64_with_seed(&forged[8..], 1).to_le_bytes(), &forged[8..]].concat();
    for spoilt in [forged, other_rules, vec![0; sound.len()], sound[..sound.len() / 2].to_vec(), Vec::new()] {
        fs::write(shard, spoilt).unwrap();
        assert_eq!(home.listed("s")["title"], "Alpha");
    }
    fs::remove_dir_all(home.user().join(".cache")).unwrap();
    fs::write(home.user().join(".cache"), "not a folder").unwrap();
    assert_true_to_disk(&home, "killed-mid-turn");
}

#[test]
fn processes_that_fill_the_cache_at_once_agree() {
    let home = Home::new();
    (0..200).for_each(|n| drop(Log::new(&format!("s{n}")).ask("Go").save(&home)));
    let racers =
        [(); 4].map(|()| home.binary().args(["list", "--json"]).stdout(Stdio::piped()).spawn().unwrap());
    let answers = racers.map(|racer| Ran::from(output_of(racer)).exits(0).stdout);
    assert!(answers.iter().all(|answer| *answer == answers[0]));
    assert_true_to_disk(&home, "killed-mid-turn");
}

#[test]
fn an_unchanged_log_is_not_read_and_a_grown_one_only_from_where_we_left_off() {
    /// Counts the bytes that this process has given it, which saving forgets.
    #[derive(Clone, Default, Serialize, Deserialize)]
    struct Meter {
        #[serde(skip)]
        bytes: usize,
    }
    impl Fold for Meter {
        fn rows(&mut self, bytes: &[u8], _: Encoding, _: bool) {
            self.bytes += bytes.len();
        }
        fn damage(&mut self, _: dsh_revive::session::Damage) {}
    }
    let home = Home::new();
    let path = Log::new("s").turn("Go", "Done").save(&home);
    let bytes_read = || {
        let_settle();
        let mut cache = Cache::<Meter>::open(Some(home.user().join("cache")));
        let pass =
            cache.current(&path, &Stamp::of(&path.metadata().unwrap()), Encoding::Zstd, || true).unwrap();
        let was_kept = cache.get(&path).is_some_and(|kept| Arc::ptr_eq(kept, &pass));
        cache.keep(&path, &pass);
        cache.save();
        (!was_kept).then_some(pass.fold.bytes)
    };
    assert!(bytes_read().unwrap() > 500);
    assert_eq!(bytes_read(), None);
    append(&path, &crate::support::log::frame("one row\n"));
    assert_eq!(bytes_read(), Some(8));
}

#[test]
fn a_large_log_decoded_on_every_core_reads_as_on_one_and_its_damage_is_found() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(7));
    let mut noise = || std::iter::repeat_with(|| random.alphanumeric()).take(40_000).collect::<String>();
    let log = (0..700).fold(Log::new("s"), |log, _| log.turn("Go", &noise()));
    let mut bytes = log.framed(4);
    let read = |bytes: &[u8]| {
        let pass = Pass::<LogFold>::read(&log.save_bytes(&home, bytes), Encoding::Zstd, None).unwrap();
        pass.fold.describe(Default::default())
    };
    let session = read(&bytes);
    assert!(bytes.len() > 16 << 20);
    assert_eq!((session.user_messages, session.tokens, session.damage), (700, Some(700_000), None));
    bytes[10 << 20] ^= 1;
    let session = read(&bytes);
    assert!(matches!(session.damage, Some(dsh_revive::session::Damage::BadBytes { .. })));
    assert_eq!(session.tokens, Some(699_000));
}

#[test]
fn a_bit_that_flips_in_a_large_log_is_found_once_the_log_is_at_rest() {
    let home = Home::new();
    let mut random = fastrand::Rng::with_seed(1);
    let mut log = Log::new("s");
    for _ in 0..100 {
        log = log.turn("Go", &(0..85_000).map(|_| random.alphanumeric()).collect::<String>());
    }
    let sound = log.framed(8);
    assert!(sound.len() > 6_000_000);
    let title = log.title("Later").rows.pop().unwrap();
    for _ in 0..10 {
        let path = Log::new("s").save_bytes(&home, &sound);
        let_settle();
        assert_eq!(home.listed("s")["health"], "ok");
        let at = random.usize(1000..sound.len());
        let file = std::fs::File::options().write(true).open(&path).unwrap();
        std::os::unix::fs::FileExt::write_all_at(&file, &[sound[at] ^ 0x10], at as u64).unwrap();
        append(&path, &crate::support::log::frame(&title));
        assert_eq!(home.listed("s")["health"], "damaged", "byte {at}");
    }
}
