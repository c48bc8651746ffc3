//! Finds the commands that outlived their host, and stops them on request.
//!
//! DSH starts each command as the leader of a session of its own, with the DSH session's id in its
//! environment. All that the command starts inherits that id, so the id alone proves nothing.

use std::{cell::OnceCell, ffi::OsStr, path::Path, time::Duration};

use crate::{
    Result,
    platform::{self, Running, Signal},
    session::{CommandKind, Millis, OpenCommand, Session, Survivor, text, time},
    store::dsh::processes,
};

/// The system counts a process's age in hundredths of a second.
const CLOCK_SLACK: Millis = 25;
const STOP_PATIENCE: Duration = Duration::from_secs(5);

/// A process that some command of a DSH session may have started.
struct Candidate {
    session: String,
    process: Running,
}

/// Reads the process table when it is first needed, and only once.
pub(super) struct Finder<'a> {
    home: &'a Path,
    candidates: OnceCell<Vec<Candidate>>,
}

impl<'a> Finder<'a> {
    pub fn new(home: &'a Path) -> Self {
        Self { home, candidates: OnceCell::new() }
    }

    pub fn survivors_of(&self, session: &Session) -> Vec<Survivor> {
        let mut survivors: Vec<Survivor> = Vec::new();
        for open in &session.work.open_commands {
            let all = self.candidates.get_or_init(|| candidates(self.home));
            let is_free = |it: &&Candidate| survivors.iter().all(|taken| taken.pid != it.process.pid);
            let own = all.iter().filter(|it| it.session == session.id).filter(is_free);
            let found =
                own.clone().find(|it| it.runs(open)).or_else(|| own.clone().find(|it| it.began_as(open)));
            if let Some(found) = found {
                survivors.push(Survivor {
                    pid: found.process.pid,
                    kind: open.kind,
                    command: open.command.clone(),
                    started_at: found.process.started_at,
                });
            }
        }
        survivors
    }
}

/// A command that still runs is neither of unknown outcome nor lost.
pub(super) fn mark(session: &mut Session, survivors: Vec<Survivor>) {
    let work = &mut session.work;
    for survivor in &survivors {
        match survivor.kind {
            CommandKind::Call => {
                work.unknown_tools.retain(|call| call.gist != survivor.command);
                work.unapproved.retain(|unapproved| unapproved.call.gist != survivor.command);
            }
            CommandKind::Job => work.lost_jobs.retain(|label| *label != survivor.command),
        }
    }
    work.survivors = survivors;
}

/// The earliest first, since a command starts before all that it leads to.
fn candidates(home: &Path) -> Vec<Candidate> {
    let mut found = Vec::new();
    for process in platform::session_leaders() {
        let Some(session) = process.variables.get(OsStr::new("DSH_SESSION_ID")) else { continue };
        if processes::has_home(&process, home) {
            let session = session.to_string_lossy().into_owned();
            found.push(Candidate { session, process });
        }
    }
    if !found.is_empty() {
        let hosts: Vec<u32> = processes::running().iter().map(|host| host.pid).collect();
        // An agent may have started the next DSH, or us, from its own shell.
        let is_vital = |pid: &u32| hosts.contains(pid) || *pid == std::process::id();
        found.retain(|it| !hosts.contains(&it.process.parent));
        found.retain(|it| !platform::family(it.process.pid).iter().any(is_vital));
    }
    found.sort_by_key(|it| it.process.started_at);
    found
}

impl Candidate {
    /// Whether its arguments spell the command: given to a shell, or as a program or a script's own.
    fn runs(&self, open: &OpenCommand) -> bool {
        let arguments = &self.process.arguments;
        (0..arguments.len().min(4))
            .any(|skipped| text::brief(&arguments[skipped..].join(" "), 200) == open.command)
    }

    /// A shell becomes the last program of its command, which then shows only by its start and a word.
    fn began_as(&self, open: &OpenCommand) -> bool {
        let in_time =
            (open.started.start() - CLOCK_SLACK..=*open.started.end()).contains(&self.process.started_at);
        let words = self.process.arguments.iter().flat_map(|argument| argument.split([' ', '/']));
        let shares_word = words.filter(|word| word.len() > 2).any(|word| open.command.contains(word));
        in_time && (shares_word || open.command.ends_with('…'))
    }
}

/// Whether its pid still stands for the process that was found, and not for a later one.
pub fn still_runs(survivor: &Survivor) -> bool {
    let is_same = |process: &Running| (process.started_at - survivor.started_at).abs() < time::SECOND;
    platform::session_leaders().iter().any(|process| process.pid == survivor.pid && is_same(process))
}

/// Ends a survivor with all that it started: politely, and then by force. It blocks meanwhile.
pub fn stop(survivor: &Survivor) -> Result<()> {
    let family = platform::family(survivor.pid);
    for signal in [Signal::TERM, Signal::KILL] {
        platform::signal_group(survivor.pid, signal);
        for member in &family {
            platform::signal(*member, signal);
        }
        if platform::await_end(&family, STOP_PATIENCE) {
            return Ok(());
        }
    }
    Err(error!(SurvivorLingers, survivor = survivor))
}
