use std::{
    io::{self, Write},
    ops::ControlFlow,
};

use super::{
    Exit,
    output::{self, cell},
};
use crate::{
    Error, Result,
    home::Home,
    json::{EntryJson, SessionJson},
    session::{Entry, NotReady, Role, Session, Source, text, time},
    state::Setup,
    store::{
        self,
        transcript::{Place, Progress},
    },
};

const OUTPUT_LINES: usize = 12;

/// Show a session's details and transcript
#[derive(clap::Args)]
pub struct Args {
    /// A full id, or any part of one that no other has
    id: String,
    /// Only the end of the transcript, which is instant at any size
    #[arg(long)]
    tail: bool,
    /// Print tool output whole, not just its first lines
    #[arg(long)]
    full: bool,
}

pub fn run(home: &Home, args: &Args, json: bool) -> Result<Exit> {
    let setup = &home.setup;
    let session = home.find(&args.id)?;
    let mut out = output::stdout();
    if json {
        print_json(&mut out, setup, &session, args.tail)?;
    } else {
        print_details(&mut out, setup, &session)?;
        each_entry(&session, args.tail, |entry| print_entry(&mut out, &session, &entry, args.full))?;
        writeln!(out, "\n{}", how_to_open(&session))?;
    }
    out.flush()?;
    Ok(Exit::Done)
}

fn print_json(out: &mut impl Write, setup: &Setup, session: &Session, tail: bool) -> Result<()> {
    let described =
        serde_json::to_string(&SessionJson::new(session, &setup.readiness())).map_err(io::Error::from)?;
    let open = serde_json::Value::from(how_to_open(session));
    write!(out, r#"{{"schema":1,"session":{described},"open":{open},"transcript":["#)?;
    let mut separator = "";
    each_entry(session, tail, |entry| {
        out.write_all(separator.as_bytes())?;
        separator = ",";
        serde_json::to_writer(&mut *out, &EntryJson::new(&entry))?;
        Ok(())
    })?;
    writeln!(out, "]}}")?;
    Ok(())
}

fn each_entry(session: &Session, tail: bool, mut print: impl FnMut(Entry) -> io::Result<()>) -> Result<()> {
    if session.damage.as_ref().is_some_and(|damage| damage.hides_everything()) {
        return Ok(());
    }
    let mut transcript = store::open_transcript(session)?;
    let progress = Progress::default();
    if tail {
        let page = transcript.page_before(Place::END, &progress).map_err(Error::reading(&session.path))?;
        for (_, entry) in page.entries {
            print(entry)?;
        }
        return Ok(());
    }
    let mut printed = Ok(());
    let mut visit = |_, entry| {
        printed = print(entry);
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    transcript.each_entry(Place::default(), &progress, &mut visit).map_err(Error::reading(&session.path))?;
    Ok(printed?)
}

fn print_details(out: &mut impl Write, setup: &Setup, session: &Session) -> Result<()> {
    let ready = match setup.readiness().why_not(session) {
        None => Some("yes".to_owned()),
        Some(NotReady::NotWanted) => None,
        Some(why_not) => Some(format!("no: {why_not}")),
    };
    let archived = if session.archived { ", archived" } else { "" };
    let place = if session.is_live() { "live in a running process" } else { "on disk" };
    let settings = session.settings.notable().join(", ");
    let mut facts = vec![
        ("Id", Some(session.id.clone())),
        ("Verdict", Some(session.verdict_word().to_owned())),
        ("Cause", session.cause()),
        ("Ready", ready),
        ("Damage", session.damage.as_ref().map(ToString::to_string)),
        ("Kind", Some(format!("{}{archived}", session.kind))),
        ("Parent", session.parent.clone()),
        ("Taken by", session.handed_to.clone().or(session.forked_to.clone())),
        ("Where", Some(place.to_owned())),
        ("Model", session.model.as_ref().map(ToString::to_string)),
        ("Preset", session.preset.clone()),
        ("Settings", if settings.is_empty() { None } else { Some(settings) }),
        ("Directory", session.directory().map(str::to_owned)),
        ("Created", session.created_at.map(time::local)),
        ("Active", session.last_active_at.map(time::local)),
        ("Messages", Some(session.user_messages.to_string())),
        ("Tokens", session.tokens.map(|tokens| tokens.to_string())),
        ("Log", Some(session.path.display().to_string())),
    ];
    for owed in session.unfinished_work() {
        facts.push(("Unfinished", Some(owed)));
    }
    writeln!(out, "{}\n", session.name())?;
    for (name, value) in facts {
        if value.is_some() {
            writeln!(out, "{name:<11}{}", cell(value))?;
        }
    }
    Ok(writeln!(out)?)
}

fn print_entry(out: &mut impl Write, session: &Session, entry: &Entry, full: bool) -> io::Result<()> {
    let is_cut = entry.role == Role::ToolResult && !full;
    let cut_at = memchr::memchr_iter(b'\n', entry.text.trim_end().as_bytes()).nth(OUTPUT_LINES - 1);
    let shown = match cut_at {
        Some(at) if is_cut => text::safe(&entry.text[..at]) + "\n…",
        _ => entry.shown(),
    };
    let mut label = entry.role.label(session.source);
    for line in shown.lines() {
        writeln!(out, "{}{line}", text::pad(&label, 11))?;
        label.clear();
    }
    Ok(())
}

fn how_to_open(session: &Session) -> String {
    let id = session.short_id();
    match session.source {
        Source::Codex => say!("show.open-codex", id = text::line(&session.id), short = id),
        Source::Dsh if session.damage.is_some() => say!("show.open-damaged", id = id),
        Source::Dsh if session.is_revivable() => say!("show.open-revivable", id = id, name = session.name()),
        Source::Dsh => say!("show.open", id = id, name = session.name()),
    }
}
