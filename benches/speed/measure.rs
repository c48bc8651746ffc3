//! Timing commands, and printing a row of the table.

use std::{
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use crate::support::{Home, Place};

pub const ROUNDS: usize = 9;

/// dsh-revive on one home, with a cache of its own that starts empty.
pub struct Subject<'a> {
    pub home: &'a Path,
    user: Home,
}

impl<'a> Subject<'a> {
    pub fn on(home: &'a Path) -> Self {
        let user = Home::new();
        // The homes are kept, and their sessions must not grow too old to be ready.
        user.configure("max_age = \"9999d\"");
        Self { home, user }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.user.binary();
        let is_codex =
            self.home.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"codex"));
        command.env(if is_codex { "CODEX_HOME" } else { "DSH_HOME" }, self.home).args(args);
        command
    }

    pub fn forget(&self) {
        let _ = std::fs::remove_dir_all(self.user.user().join(".cache"));
    }

    pub fn list(&self) -> Duration {
        time(self.command(&["list", "--json"]))
    }

    /// From an empty cache, and so with the cost of writing it.
    pub fn list_cold(&self) -> Duration {
        self.forget();
        self.list()
    }

    pub fn floor(&self, flag: &str) -> Duration {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.arg(flag).arg(self.home.join("sessions"));
        time(command)
    }
}

pub fn time(mut command: Command) -> Duration {
    let began = Instant::now();
    let output = command.stdout(Stdio::null()).output().unwrap();
    let took = began.elapsed();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    took
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// The medians of two things run by turns, after a round to warm the page cache.
pub fn by_turns(
    mut ours: impl FnMut() -> Duration,
    mut theirs: impl FnMut() -> Duration,
) -> (Duration, Duration) {
    let (ours, theirs): (Vec<_>, Vec<_>) =
        (0..=ROUNDS).map(|_| (ours(), theirs())).collect::<Vec<_>>().into_iter().skip(1).unzip();
    (median(ours), median(theirs))
}

/// In MB, by GNU time.
pub fn peak_memory(command: &Command) -> u64 {
    let mut timed = Command::new("/usr/bin/time");
    timed.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args()).env_clear();
    timed.envs(command.get_envs().map(|(name, value)| (name, value.unwrap_or_default())));
    let output = timed.stdout(Stdio::null()).output().expect("GNU time is not installed");
    assert!(output.status.success());
    String::from_utf8_lossy(&output.stderr).lines().last().unwrap().parse::<u64>().unwrap() / 1024
}

pub fn shown(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.2} s"),
        seconds @ 0.01.. => format!("{:.0} ms", seconds * 1e3),
        seconds => format!("{:.2} ms", seconds * 1e3),
    }
}

pub fn row(work: &str, (ours, theirs): (Duration, Duration), beside: &str, target: &str) {
    let ratio = ours.as_secs_f64() / theirs.as_secs_f64();
    let ratio = if ratio < 0.2 { format!("1/{:.0}", 1.0 / ratio) } else { format!("{ratio:.2}x") };
    println!("| {work} | {} | {beside}: {} | {ratio} | {target} |", shown(ours), shown(theirs));
}

/// One feature on a small home and on one a hundred times its size.
pub fn growth_row(work: &str, mut on: impl FnMut(&str) -> Duration) {
    let small = on("small");
    row(&format!("{work}, `tenfold`"), (on("tenfold"), small), "`small`", "");
}

/// The share of one core that a process takes while `work` runs.
pub fn cpu_row(name: &str, pid: u32, work: impl FnOnce()) {
    let process = procfs::process::Process::new(pid.cast_signed()).unwrap();
    let ticks = || process.stat().map(|stat| stat.utime + stat.stime).unwrap();
    let (began, before) = (Instant::now(), ticks());
    work();
    let seconds = (ticks() - before) as f64 / procfs::ticks_per_second() as f64;
    println!("| {name} | {:.2}% of a core | | | |", seconds / began.elapsed().as_secs_f64() * 100.0);
}

pub fn memory_row(work: &str, megabytes: u64) {
    println!("| peak memory, {work} | {megabytes} MB | | | 64 MB |");
}
