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
            let mut unclaimed = Vec::new();
            for candidate in all {
                if candidate.session == session.id && !candidate.is_among(&survivors) {
                    unclaimed.push(candidate);
                }
            }
            if let Some(found) = best_match(&unclaimed, open) {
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

/// The first that spells the command out, or else the first that began as it.
fn best_match<'a>(candidates: &[&'a Candidate], open: &OpenCommand) -> Option<&'a Candidate> {
    if let Some(exact) = candidates.iter().find(|it| it.runs(open)) {
        return Some(exact);
    }
    candidates.iter().find(|it| it.began_as(open)).copied()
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
        found.retain(|it| !hosts.contains(&it.process.parent) && !it.leads_vital_process(&hosts));
    }
    found.sort_by_key(|it| it.process.started_at);
    found
}

impl Candidate {
    fn is_among(&self, survivors: &[Survivor]) -> bool {
        survivors.iter().any(|survivor| survivor.pid == self.process.pid)
    }

    /// Whether its family holds a host, or us. An agent may have started either from its own shell.
    fn leads_vital_process(&self, hosts: &[u32]) -> bool {
        let family = platform::family(self.process.pid);
        family.iter().any(|pid| hosts.contains(pid) || *pid == std::process::id())
    }

    /// Whether its arguments spell the command: given to a shell, or as a program or a script's own.
    fn runs(&self, open: &OpenCommand) -> bool {
        let arguments = &self.process.arguments;
        for skipped in 0..arguments.len().min(4) {
            let spelled = arguments[skipped..].join(" ");
            if text::brief(&spelled, 200) == open.command {
                return true;
            }
        }
        false
    }

    /// A shell becomes the last program of its command, which then shows only by its start and a word.
    fn began_as(&self, open: &OpenCommand) -> bool {
        let window = open.started.start() - CLOCK_SLACK..=*open.started.end();
        if !window.contains(&self.process.started_at) {
            return false;
        }
        self.shares_word_with(&open.command) || open.command.ends_with('…')
    }

    fn shares_word_with(&self, command: &str) -> bool {
        for argument in &self.process.arguments {
            for word in argument.split([' ', '/']) {
                if word.len() > 2 && command.contains(word) {
                    return true;
                }
            }
        }
        false
    }
}

/// Whether its pid still stands for the process that was found, and not for a later one.
pub fn still_runs(survivor: &Survivor) -> bool {
    for process in platform::session_leaders() {
        if process.pid == survivor.pid && (process.started_at - survivor.started_at).abs() < time::SECOND {
            return true;
        }
    }
    false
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
