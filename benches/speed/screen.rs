//! The dashboard, timed from outside through a pseudo-terminal.

use std::{
    fs::File,
    thread::sleep,
    time::{Duration, Instant, SystemTime},
};

use crate::{
    floor,
    homes::Homes,
    measure::{ROUNDS, Subject, cpu_row, growth_row, median, memory_row, row},
    peers,
    support::terminal::Terminal,
};

fn open(subject: &Subject<'_>) -> Terminal {
    Terminal::run(&subject.command(&[]), 120, 40)
}

fn settled(subject: &Subject<'_>) -> Terminal {
    let mut terminal = open(subject);
    terminal.shows("VERDICT").stops_showing("Reading logs");
    sleep(Duration::from_secs(2));
    terminal
}

/// From `began` to the end of the first frame whose text passes.
fn until_frame(terminal: &Terminal, began: Instant, passes: impl Fn(&str) -> bool) -> Duration {
    let mut frames =
        std::iter::repeat_with(|| terminal.frames.recv_timeout(Duration::from_secs(60)).unwrap());
    let first = frames.find(|_| passes(&terminal.text())).unwrap();
    // The screen may have been a frame ahead when it was read.
    terminal.frames.try_iter().next().unwrap_or(first) - began
}

pub fn first_rows(homes: &Homes) {
    let home = homes.get("many");
    let (subject, theirs) = (Subject::on(&home), peers::dsh_list(&home));
    for cached in [false, true] {
        let once = |_| {
            if cached {
                subject.list();
            } else {
                subject.forget();
            }
            let began = Instant::now();
            until_frame(&open(&subject), began, |text| text.contains("VERDICT"))
        };
        let work = format!("first rows on screen, `many`, {}", if cached { "cached" } else { "no cache" });
        row(&work, (median((0..ROUNDS).map(once).collect()), theirs), "DSH's own list", "1/20");
    }
}

pub fn keys(homes: &Homes) {
    let typing = "pay tes\x7f\x7f\x7f\x7f\x7f\x7f\x7fmigr\x7f\x7f\x7f\x7fe\x7f".repeat(3);
    for (work, first, keys) in
        [("searching", "/", typing), ("scrolling", "G", "kkkkkkkkkk\x15\x15\x04\x04".repeat(5))]
    {
        let [many, fifty] = ["many", "fifty"].map(|name| {
            let home = homes.get(name);
            let subject = Subject::on(&home);
            let mut terminal = settled(&subject);
            terminal.press(first);
            let press = |key: char| {
                sleep(Duration::from_millis(60));
                terminal.frames.try_iter().for_each(drop);
                let began = Instant::now();
                terminal.press(&key.to_string()).frames.recv().unwrap().saturating_duration_since(began)
            };
            median(keys.chars().map(press).collect())
        });
        row(&format!("key to frame, {work}, `many`"), (many, fifty), "50 sessions", "3x");
    }
}

pub fn transcript(homes: &Homes) {
    let [giant, usual] = ["giant", "usual"].map(|name| {
        let home = homes.get(name);
        let subject = Subject::on(&home);
        let mut terminal = settled(&subject);
        // The log with the most messages, so a long one.
        terminal.press("sGkkk\r").shows("MSGS").press("g");
        let once = |_| {
            sleep(Duration::from_millis(200));
            terminal.frames.try_iter().for_each(drop);
            let began = Instant::now();
            let is_full =
                |text: &str| !text.contains("VERDICT") && text.matches(char::is_alphabetic).count() > 300;
            let took = until_frame(terminal.press("\r"), began, is_full);
            terminal.press("q").shows("VERDICT");
            took
        };
        median((0..ROUNDS).map(once).collect())
    });
    row("transcript on screen, `giant`", (giant, usual), "a log of 7 MB", "");
}

/// From the key that asks for something to the frame that shows it.
pub fn features(homes: &Homes) {
    // What is pressed before, the timed keys, the words awaited, and the keys that lead back.
    let features = [
        ("sorting", "", "S", "ACTIVE", ""),
        ("grouping", "", "b", "VERDICT", ""),
        ("review of all that are ready", "a", "r", "Review", "\x1b"),
        ("moving in that review", "ar", "j", "Review", ""),
        ("brief of a long session", "sGkkk\rg", "t", "Goal", "\x1b"),
        ("`text:` search", "/text:nowhere-to-be-found", "\r", " 0 of ", "/x"),
    ];
    for (work, before, keys, words, back) in features {
        growth_row(&format!("dashboard: {work}"), |name| {
            let home = homes.get(name);
            let subject = Subject::on(&home);
            let mut terminal = settled(&subject);
            terminal.press(before);
            let once = |_| {
                sleep(Duration::from_millis(200));
                terminal.frames.try_iter().for_each(drop);
                let began = Instant::now();
                let took = until_frame(terminal.press(keys), began, |text| text.contains(words));
                terminal.press(back);
                took
            };
            median((0..ROUNDS).map(once).collect())
        });
    }
}

pub fn memory_and_idling(homes: &Homes) {
    for name in ["usual", "tenfold", "many", "giant"] {
        let home = homes.get(name);
        let (subject, log) = (Subject::on(&home), floor::logs(&home.join("sessions")).remove(0).0);
        // As often as DSH writes to the log of a session that is at work.
        let stream = |seconds: u32| {
            for _ in 0..seconds * 5 {
                File::open(&log).unwrap().set_modified(SystemTime::now()).unwrap();
                sleep(Duration::from_millis(200));
            }
        };
        let cold_and_warm = [(); 2].map(|()| {
            let mut terminal = settled(&subject);
            terminal.press("G/e\r\r").stops_showing("VERDICT").press("\x02\x02\x02g");
            stream(1);
            let status = procfs::process::Process::new(terminal.pid().cast_signed()).unwrap().status();
            (status.unwrap().vmhwm.unwrap() / 1024, terminal)
        });
        memory_row(&format!("dashboard, `{name}`"), cold_and_warm.iter().map(|run| run.0).max().unwrap());
        if name == "many" {
            let pid = cold_and_warm[1].1.pid();
            cpu_row("dashboard while a log changes five times a second, `many`", pid, || stream(10));
            cpu_row("idle dashboard for 30 s, `many`", pid, || sleep(Duration::from_secs(30)));
        }
    }
}
