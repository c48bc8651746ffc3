//! Makes the pictures of the dashboard from real frames: the binary in a terminal, on a real DSH.
//!
//! `cargo test --test screenshots`. Needs rsvg-convert, DejaVu Sans Mono and Noto Sans CJK.

#[path = "../../tests/support/mod.rs"]
mod support;
mod svg;

use std::{path::Path, process::Command, thread::sleep, time::Duration};

use dsh_revive::lab::{Lab, demo};
use support::{Place, terminal::Terminal};
use svg::{DARK, LIGHT, Palette};

fn save(terminal: &Terminal, name: &str, palette: Palette) {
    sleep(Duration::from_millis(300));
    let drawing = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&drawing, svg::draw(&terminal.screen(), palette).unwrap()).unwrap();
    let picture = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("screenshots/{name}.png"));
    let converted =
        Command::new("rsvg-convert").args(["--zoom", "1.5", "-o"]).arg(&picture).arg(drawing.path()).status();
    assert!(converted.expect("rsvg-convert is not installed").success());
    println!("{}", picture.display());
}

fn main() {
    let lab = Lab::new().unwrap();
    demo::stage_crash(&lab, |_| Ok(())).unwrap();
    let open = |args: &[&str], columns, rows| Terminal::run(lab.binary().args(args), columns, rows);

    save(open(&["--theme", "mono"], 80, 24).shows("ready to revive").press("  "), "mono", DARK);
    save(open(&["--language", "zh"], 110, 30).shows("可以恢复").press("jj"), "chinese", DARK);
    save(
        open(&["--theme", "light"], 100, 12)
            .shows("ready to revive")
            .press("/migrate\r\r")
            .shows("order matters"),
        "transcript-light",
        LIGHT,
    );

    let mut terminal = open(&[], 132, 33);
    save(terminal.shows("ready to revive").press("ar").shows("Review"), "review", DARK);
    terminal.press("qaj    r").shows("4 sessions").press("y").shows("has a question").press("g");
    sleep(Duration::from_millis(900));
    save(&terminal, "dashboard", DARK);
}
