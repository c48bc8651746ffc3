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

pub fn run(home: &Home, args: Args, json: bool) -> Result<Exit> {
    let setup = &home.setup;
    // The shell has taken the quotes off `text:"two words"`.
    let requote = |word: &String| match word.split_once(':') {
        Some(("text", phrase)) if !phrase.contains(['"', ':']) => format!("text:\"{phrase}\""),
        _ => word.clone(),
    };
    let query = Query::parse(&args.query.iter().map(requote).collect::<Vec<_>>().join(" "))?;
    let sources: &[Source] = match args.source {
        Sources::Dsh => &[Source::Dsh],
        Sources::Codex => &[Source::Codex],
        Sources::All => &Source::ALL,
    };
    let scan = home.scan(sources);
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

/// Spelled on every core and a slice at a time, so that the whole text is never in memory.
fn print_json(sessions: &[&Session], problems: &[Problem], readiness: &Readiness) -> io::Result<()> {
    let spell = |sessions: &[&Session]| {
        let mut text = Vec::with_capacity(sessions.len() << 10);
        for session in sessions {
            text.push(b',');
            serde_json::to_writer(&mut text, &SessionJson::new(session, readiness))?;
        }
        io::Result::Ok(text)
    };
    let mut out = output::stdout();
    let mut leading_commas = 1;
    out.write_all(br#"{"schema":1,"sessions":["#)?;
    for slice in sessions.chunks(1024) {
        for text in slice.par_chunks(64).map(spell).collect::<io::Result<Vec<_>>>()? {
            out.write_all(&text[std::mem::take(&mut leading_commas)..])?;
        }
    }
    writeln!(out, r#"],"problems":{}}}"#, serde_json::to_string(problems)?)?;
    out.flush()
}

fn print_table(setup: &Setup, sessions: &[&Session], now: i64) -> Result<()> {
    let on_terminal = io::stdout().is_terminal();
    let id =
        |id: &str, source| if on_terminal { crate::session::short_id(id, source) } else { text::line(id) };
    let when =
        |at: Option<i64>| cell(at.map(|at| if on_terminal { time::age(at, now) } else { time::local(at) }));
    let row = |session: &&Session| {
        let marks = [
            (session.archived, "archived"),
            (session.is_damaged(), "damaged"),
            (session.handed_to.is_some(), "handed over"),
        ];
        let marks = marks.iter().filter(|mark| mark.0).map(|mark| mark.1.to_owned());
        [
            id(&session.id, session.source),
            session.verdict_word().to_owned(),
            cell(session.title.as_ref()),
            cell(session.directory().map(|cwd| setup.dirs.abbreviate(cwd))),
            cell(session.parent.as_deref().map(|parent| id(parent, session.source))),
            if session.is_live() { "live" } else { "disk" }.to_owned(),
            when(session.created_at),
            when(session.last_active_at),
            marks.chain(session.cause()).collect::<Vec<_>>().join("; "),
        ]
    };
    let heads = ["ID", "VERDICT", "TITLE", "DIRECTORY", "PARENT", "WHERE", "CREATED", "ACTIVE", "CAUSE"];
    output::table(heads, &sessions.par_iter().map(row).collect::<Vec<_>>(), &[2, 3, 8])
}
