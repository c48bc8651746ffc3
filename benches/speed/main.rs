//! `cargo bench`: dsh-revive beside the floor and its peers, on homes that it makes itself.
//!
//! Name parts to run only those: `list odd codex jobs screen memory batch`. `--no-peers` leaves out the slow
//! peers, and `--homes DIR` uses the homes that are in a folder already. `docs/performance.md` has
//! the method.

#[path = "../../tests/support/mod.rs"]
mod support;

mod batch;
mod codex;
#[path = "../../tests/codex/codex_lab/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod codex_lab;
mod floor;
mod homes;
mod jobs;
mod listing;
mod measure;
mod peers;
mod screen;

use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
struct Args {
    parts: Vec<String>,
    #[arg(long)]
    homes: Option<PathBuf>,
    #[arg(long)]
    no_peers: bool,
    /// Be the floor for this folder of logs.
    #[arg(long, hide = true)]
    decode: Option<PathBuf>,
    /// Be the floor of a cached listing for this folder of logs.
    #[arg(long, hide = true)]
    stat: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let args = Args::parse();
    if let Some(root) = args.decode {
        return println!("{}", floor::count_rows(&root));
    }
    if let Some(root) = args.stat {
        return println!("{}", floor::logs(&root).len());
    }
    let wants = |part: &str| args.parts.is_empty() || args.parts.iter().any(|wanted| wanted == part);
    let homes = homes::Homes(
        args.homes.clone().unwrap_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("homes")),
    );
    println!("| Work | dsh-revive | Beside | Ratio | Target |\n|---|---|---|---|---|");
    if wants("list") {
        listing::usual_sizes(&homes, !args.no_peers);
    }
    if wants("odd") {
        listing::odd_shapes(&homes);
    }
    if wants("codex") {
        codex::listing(&homes, !args.no_peers);
        codex::giant(&homes);
    }
    if wants("jobs") {
        jobs::on_growing_homes(&homes);
    }
    if wants("screen") {
        screen::first_rows(&homes);
        screen::keys(&homes);
        screen::transcript(&homes);
        screen::features(&homes);
    }
    if wants("memory") {
        listing::memory(&homes);
        screen::memory_and_idling(&homes);
        jobs::idle_watch(&homes);
    }
    if wants("batch") {
        batch::fifty_revives();
    }
}
