use std::io::{self, IsTerminal, Write};

use rayon::prelude::*;

use super::{
    Exit,
    output::{self, cell},
};
use crate::{
    Result,
    home::{self, Home},
    json::SessionJson,
    session::{Column, Order, Query, Readiness, Session, Source, text, time},
    state::Setup,
    store::Problem,
};

/// List every session with its verdict, newest first
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  dsh-revive list is:ready
  dsh-revive list payment verdict:killed,error since:2h
  dsh-revive list 'text:\"connection refused\"' dir:shop-api --json
  dsh-revive list -- -verdict:completed")]
pub struct Args {
    /// Fuzzy words, and the terms verdict: model: preset: dir: since: is: text:
    query: Vec<String>,
    #[arg(long, default_value = "dsh")]
    source: Sources,
    /// The column to sort by
    #[arg(long, default_value = "active")]
    sort: Column,
    #[arg(long)]
    reverse: bool,
    /// List at most this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sources {
    Dsh,
    Codex,
    All,
}

pub fn run(setup: &Setup, args: Args, json: bool) -> Result<Exit> {
    let words: Vec<_> = args.query.iter().map(|word| requote(word)).collect();
    let query = Query::parse(&words.join(" "))?;
    let sources: &[Source] = match args.source {
        Sources::Dsh => &[Source::Dsh],
        Sources::Codex => &[Source::Codex],
        Sources::All => &Source::ALL,
    };

    let scan = Home::new(setup.clone()).scan(sources);
    let readiness = setup.readiness();
    let mut found = home::matching(&scan.sessions, &query, &readiness);
    let order = Order { column: args.sort, reversed: args.reverse };
    found.par_sort_unstable_by(|a, b| order.compare(a, b));
    found.truncate(args.limit.unwrap_or(usize::MAX));

    if scan.sessions.is_empty() {
        for source in sources {
            output::note(home::nothing_found(setup, *source));
        }
    }
    if json {
        print_json(&found, &scan.problems, &readiness)?;
    } else {
        if !found.is_empty() {
            print_table(setup, &found, readiness.now)?;
        } else if !scan.sessions.is_empty() {
            output::note(say!("list.no-match", n = scan.sessions.len()));
        }
        for problem in &scan.problems {
            output::note(&problem.error);
        }
    }
    // The process is about to end, and freeing a large home costs a tenth of listing it.
    std::mem::forget(scan);
    Ok(Exit::Done)
}

/// Puts back the quotes that the shell has taken off `text:"two words"`.
fn requote(word: &str) -> String {
    match word.split_once(':') {
        Some(("text", phrase)) if !phrase.contains(['"', ':']) => format!("text:\"{phrase}\""),
        _ => word.to_owned(),
    }
}

/// The sessions as JSON, each after a comma.
fn spell(sessions: &[&Session], readiness: &Readiness) -> io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(sessions.len() << 10);
    for session in sessions {
        text.push(b',');
        serde_json::to_writer(&mut text, &SessionJson::new(session, readiness))?;
    }
    Ok(text)
}

/// Spelled on every core and a slice at a time, so that the whole text is never in memory.
fn print_json(sessions: &[&Session], problems: &[Problem], readiness: &Readiness) -> io::Result<()> {
    let mut out = output::stdout();
    let mut leading_commas = 1;
    out.write_all(br#"{"schema":1,"sessions":["#)?;
    for slice in sessions.chunks(1024) {
        let texts: io::Result<Vec<_>> = slice.par_chunks(64).map(|chunk| spell(chunk, readiness)).collect();
        for text in texts? {
            out.write_all(&text[leading_commas..])?;
            leading_commas = 0;
        }
    }
    writeln!(out, r#"],"problems":{}}}"#, serde_json::to_string(problems)?)?;
    out.flush()
}

fn print_table(setup: &Setup, sessions: &[&Session], now: i64) -> Result<()> {
    let on_terminal = io::stdout().is_terminal();
    let rows: Vec<_> = sessions.par_iter().map(|session| row(setup, session, now, on_terminal)).collect();
    let heads = ["ID", "VERDICT", "TITLE", "DIRECTORY", "PARENT", "WHERE", "CREATED", "ACTIVE", "CAUSE"];
    output::table(heads, &rows, &[2, 3, 8])
}

fn row(setup: &Setup, session: &Session, now: i64, on_terminal: bool) -> [String; 9] {
    let directory = session.directory().map(|cwd| setup.dirs.abbreviate(cwd));
    let parent = session.parent.as_deref().map(|id| shown_id(id, session.source, on_terminal));
    let place = if session.is_live() { "live" } else { "disk" };
    [
        shown_id(&session.id, session.source, on_terminal),
        session.verdict_word().to_owned(),
        cell(session.title.as_ref()),
        cell(directory),
        cell(parent),
        place.to_owned(),
        cell(shown_time(session.created_at, now, on_terminal)),
        cell(shown_time(session.last_active_at, now, on_terminal)),
        marks_and_cause(session),
    ]
}

fn shown_id(id: &str, source: Source, on_terminal: bool) -> String {
    if on_terminal { crate::session::short_id(id, source) } else { text::line(id) }
}

fn shown_time(at: Option<i64>, now: i64, on_terminal: bool) -> Option<String> {
    let at = at?;
    if on_terminal { Some(time::age(at, now)) } else { Some(time::local(at)) }
}

fn marks_and_cause(session: &Session) -> String {
    let mut parts = Vec::new();
    if session.archived {
        parts.push("archived".to_owned());
    }
    if session.is_damaged() {
        parts.push("damaged".to_owned());
    }
    if session.handed_to.is_some() {
        parts.push("handed over".to_owned());
    }
    if let Some(cause) = session.cause() {
        parts.push(cause);
    }
    parts.join("; ")
}
