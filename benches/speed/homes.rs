//! Makes the benchmark's homes by multiplying logs that the real DSH writes. Frames stay as DSH
//! cut them, unless the shape of the frames is the point.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use crate::{
    codex_lab,
    support::{copy_folder, log::frame},
};
use dsh_revive::{
    lab::{Lab, Reply, demo, install_dsh},
    session::Verdict,
    store::{
        dsh::layout,
        frames::{Encoding, Piece, Reader},
    },
};
use regex::{Captures, Regex};
use serde_json::{Value, json};

pub struct Homes(pub PathBuf);

type Frames = Vec<String>;

const LONG: usize = 7_000_000;

impl Homes {
    /// Made on first use, and kept.
    pub fn get(&self, name: &str) -> PathBuf {
        let (home, draft) = (self.0.join(name), self.0.join("draft").join(name));
        if !home.exists() {
            eprintln!("Making the home `{name}`");
            let _ = fs::remove_dir_all(&draft);
            self.make(name, &draft);
            fs::rename(draft, &home).unwrap();
        }
        home
    }

    fn make(&self, name: &str, home: &Path) {
        let logs = |seed| {
            crate::floor::logs(&self.get(seed).join("sessions")).into_iter().map(|(path, _)| read(&path))
        };
        // A copy of a sub-agent would have no parent.
        let short = || logs("seed-short").filter(|log| !log[0].contains("subagent")).collect::<Vec<_>>();
        let long = |seed, bytes| lengthened(logs(seed).next().unwrap(), bytes);
        let mixed = |times: usize| {
            self.copies(home, &short(), 31 * times, 1);
            self.copies(home, &[long("seed-long", LONG).collect()], 4 * times, 1);
        };
        match name {
            "seed-short" => {
                record(home, Lab::new().unwrap(), |lab| demo::stage_crash(lab, |_| Ok(())).unwrap())
            }
            "seed-long" => record(home, Lab::new().unwrap(), long_session),
            "seed-v0" => record(home, Lab::with_dsh(install_dsh("0.1.2rc1").unwrap()).unwrap(), v0_session),
            "codex" => codex_lab::make_home(home, 3_000).unwrap(),
            "codex-giant" => drop(codex_lab::make_giant(home, 1_000_000_000).unwrap()),
            "fifty" => self.copies(home, &short(), 50, 1),
            "many" => self.copies(home, &short(), 10_000, 1),
            "projects" => self.copies(home, &short(), 5_000, 1_000),
            "small" => mixed(1),
            "usual" => mixed(10),
            "tenfold" => mixed(100),
            "giant" => write(home, long("seed-long", 1_000_000_000)),
            "v0-chunks" => self.copies(home, &[long("seed-v0", LONG).collect()], 20, 1),
            "one-frame" => {
                let mut frames = long("seed-long", 200_000_000);
                write(home, [frames.next().unwrap(), frames.collect()]);
            }
            "tiny-frames" => {
                let rows = long("seed-long", usize::MAX)
                    .flat_map(|text| text.split_inclusive('\n').map(str::to_owned).collect::<Vec<_>>());
                write(home, rows.take(100_000));
            }
            "long-row" => {
                let mut frames: Frames = long("seed-long", LONG).collect();
                let padding = json!(frames.concat().repeat(3)).to_string();
                let result =
                    frames.iter_mut().rfind(|text| text.contains(r#"{"type":"tool/result""#)).unwrap();
                let at = result.find(r#""text":"<path>"#).unwrap() + r#""text":""#.len();
                result.insert_str(at, &padding[1..padding[..20_000_000].rfind("\\n{").unwrap()]);
                write(home, frames);
            }
            _ => panic!("there is no home called {name}"),
        }
    }

    /// Each copy has an id and a title of its own, and a project that exists, so that it can be ready.
    fn copies(&self, home: &Path, originals: &[Frames], count: usize, projects: usize) {
        for (number, frames) in originals.iter().cycle().take(count).enumerate() {
            let header: Value = serde_json::from_str(&frames[0]).unwrap();
            let (old_id, old_cwd) = (header["id"].as_str().unwrap(), header["cwd"].as_str().unwrap());
            let project = Path::new(old_cwd).file_name().unwrap().display();
            let cwd = format!("{}/work/{project}-{}", self.0.display(), number % projects);
            fs::create_dir_all(&cwd).unwrap();
            let id = format!("session-{}", uuid::Uuid::new_v4());
            let title = format!(r#""data":{{"title":"{number} "#);
            write(
                home,
                frames.iter().map(|text| {
                    text.replace(old_id, &id).replace(old_cwd, &cwd).replace(r#""data":{"title":""#, &title)
                }),
            );
        }
    }
}

fn record(home: &Path, lab: Lab, work: impl Fn(&Lab)) {
    work(&lab);
    copy_folder(&lab.setup.homes.sessions, &home.join("sessions"));
}

/// The model reads this project's own source, a file or two a turn, and talks about it.
fn long_session(lab: &Lab) {
    let host = lab.start_host().unwrap();
    let id = lab.create(&host, "review", "standard", None).unwrap();
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &lab.path().join("review"));
    let files: Vec<_> = crate::support::contents(&lab.path().join("review"))
        .into_iter()
        .filter(|file| file.1.len() > 2000)
        .take(60)
        .collect();
    for (turn, pair) in files.chunks_exact(2).enumerate() {
        let prose = |at: usize| String::from_utf8_lossy(&pair[at].1[..1200]).into_owned();
        let read = |at: usize| Reply::say("Next file.").call("read", json!({"file_path": pair[at].0}));
        let replies = vec![read(0).thinking(&prose(0)), read(1), Reply::say(&prose(1))];
        lab.prompt(&host, &id, &format!("Review part {turn} of the code"), replies).unwrap();
        lab.wait_for(&id, |it| it.turns > turn as u64 && it.verdict() == Verdict::Completed).unwrap();
    }
    lab.kill(&host);
}

/// DSH 0.1.2 writes each chunk of a stream as a row. Of its profiles, the SDK's needs no patch.
fn v0_session(lab: &Lab) {
    use std::process::Stdio;
    let prose = include_str!("../../src/revive/plan/planner.rs");
    lab.model.rule(move |request| {
        Some(Reply::say(&prose[..1500 + 40 * request.prompts.len()]).thinking(&prose[3000..3600]))
    });
    let mut dsh = lab.command(lab.setup.dsh().unwrap());
    let mut dsh = dsh.args(["--profile", "sdk"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let call = |method: &str, params: Value| {
        writeln!(
            dsh.stdin.as_ref().unwrap(),
            "{}",
            json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
        )
        .unwrap();
    };
    call(
        "initialize",
        json!({"cwd": lab.project("review").unwrap(), "provider": "deepseek-official", "model": "deepseek-v4-flash"}),
    );
    std::thread::sleep(std::time::Duration::from_secs(10));
    for turn in 0..20 {
        let content = json!([{"type": "text", "text": format!("Review part {turn} of the code")}]);
        call("session/prompt", json!({"sessionId": "session-old", "contentBlocks": content}));
        lab.wait_for("session-old", |it| it.turns > turn && it.verdict() == Verdict::Completed).unwrap();
    }
    dsh.kill().unwrap();
    dsh.wait().unwrap();
}

pub fn read(log: &Path) -> Frames {
    let (file, mut reader, mut frames) = (File::open(log).unwrap(), Reader::default(), Vec::new());
    let mut pieces = reader.read(&file, Encoding::Zstd, 0..u64::MAX);
    while let Some(Piece::Rows { bytes, .. }) = pieces.next_piece().unwrap() {
        frames.push(String::from_utf8(bytes.to_vec()).unwrap());
    }
    frames
}

fn write(home: &Path, frames: impl IntoIterator<Item = String>) {
    let mut frames = frames.into_iter().peekable();
    let header: Value = serde_json::from_str(frames.peek().unwrap()).unwrap();
    let folder = home
        .join("sessions")
        .join(layout::project_name(header["cwd"].as_str()))
        .join(header["id"].as_str().unwrap());
    fs::create_dir_all(&folder).unwrap();
    File::create(folder.join(layout::LOCK_FILE)).unwrap();
    let name = layout::log_name(
        dsh_revive::session::Format(header["version"].as_u64().unwrap() as u32),
        Encoding::Zstd,
    );
    let mut file = BufWriter::new(File::create(folder.join(name)).unwrap());
    frames.for_each(|text| file.write_all(&frame(&text)).unwrap());
}

/// Repeats every turn after the first, with the counters moved on, up to a decoded size.
fn lengthened(frames: Frames, bytes: usize) -> impl Iterator<Item = String> {
    const TURN_END: &str = r#"{"type":"turn/end""#;
    let after_turn = |text: &String| text.find(TURN_END).map(|at| at + text[at..].find('\n').unwrap() + 1);
    let halves =
        |text: &String| <[&str; 2]>::from(text.split_at(after_turn(text).unwrap_or(0))).map(str::to_owned);
    let mut frames: Frames = frames.iter().flat_map(halves).filter(|text| !text.is_empty()).collect();
    frames.truncate(frames.iter().rposition(|text| text.contains(TURN_END)).unwrap() + 1);
    let lap = frames.split_off(frames.iter().position(|text| text.contains(TURN_END)).unwrap() + 1);
    let last_seq = |frames: &Frames| {
        serde_json::from_str::<Value>(frames.last().unwrap().lines().last().unwrap()).unwrap()["seq"]
            .as_u64()
            .unwrap()
    };
    let (events, turns) = (last_seq(&lap) - last_seq(&frames), lap.concat().matches(TURN_END).count() as u64);
    let counter = Regex::new(r#"("(?:seq0?|throughSeq|turn)":|"sourceEventSeqs":\[)(\d+)"#).unwrap();
    let laps = bytes.div_ceil(lap.concat().len()) as u64;
    frames.into_iter().chain((0..laps).flat_map(move |number| {
        let moved = |found: &Captures<'_>| {
            let step = if found[1].contains("turn") { turns } else { events };
            format!("{}{}", &found[1], found[2].parse::<u64>().unwrap() + number * step)
        };
        lap.iter().map(|text| counter.replace_all(text, moved).into_owned()).collect::<Vec<_>>()
    }))
}
