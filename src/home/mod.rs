//! The front door to a DSH home: its sessions as they stand now, its journal and its host.

mod default_model;
mod follow;
mod host;
mod lock;
mod overlay;
mod search;
mod slot;
mod snapshot;
mod successors;
pub mod survivors;

use std::{
    borrow::Borrow,
    sync::{Arc, Mutex, PoisonError},
};

pub use follow::{Change, Follower};
pub use host::IfDown;
pub use lock::SendLock;
pub use search::{matching, mentions};
pub use snapshot::Snapshot;
use tokio::sync::watch;

use self::overlay::Overlay;
use crate::{
    Code, Result,
    session::{self, Session, Source},
    state::{Setup, journal::History},
    store::{
        self, Scan, Scanner,
        dsh::{
            DshScanner,
            layout::{self, LogFile},
        },
        pass::Stamp,
    },
};

/// One home, as every job and every face meets it. Its clones share what it has read.
#[derive(Clone)]
pub struct Home {
    pub setup: Setup,
    known: Arc<Known>,
}

/// What has been read so far, kept so that a second look costs only what has changed.
#[derive(Default)]
struct Known {
    /// Opened when a job first needs it.
    scanner: Mutex<Option<DshScanner>>,
    overlay: Mutex<Option<KeptOverlay>>,
    holders: watch::Sender<Vec<u32>>,
}

struct KeptOverlay {
    /// The stamps that the journals had when they were read.
    journals: Vec<Option<Stamp>>,
    overlay: Arc<Overlay>,
}

impl Drop for Known {
    /// A large cache is freed on a thread of its own, so that the command need not wait to end.
    fn drop(&mut self) {
        if let Ok(scanner) = self.scanner.get_mut()
            && let Some(scanner) = scanner.take()
        {
            std::thread::spawn(move || drop(scanner));
        }
    }
}

impl Home {
    pub fn new(setup: Setup) -> Self {
        Self { setup, known: Arc::default() }
    }

    /// Every session of these sources, in no order, for a face that looks once.
    pub fn scan(&self, sources: &[Source]) -> Scan {
        let mut all = Scan::default();
        for &source in sources {
            let mut scanner = store::scanner(source, &self.setup.homes, self.setup.cache_folder(source));
            let mut scan = self.scan_with(source, &mut *scanner);
            // Freeing a large cache takes as long as printing it, and nobody need wait for that.
            std::thread::spawn(move || drop(scanner));
            // Appending the smaller to the larger copies least.
            if scan.sessions.len() > all.sessions.len() {
                std::mem::swap(&mut all, &mut scan);
            }
            all.problems.append(&mut scan.problems);
            all.sessions.append(&mut scan.sessions);
        }
        let overlay = self.overlay();
        overlay.lay_over(&self.setup, &mut all.sessions);
        all.problems.extend(overlay.problem.clone());
        all
    }

    /// Every DSH session, for a job. The scanner is kept, since a job looks again before it acts.
    pub async fn sessions(&self) -> Vec<Session> {
        let home = self.clone();
        crate::off_thread(move || {
            let mut sessions = home.with_scanner(|scanner| home.scan_with(Source::Dsh, scanner)).sessions;
            home.overlay().lay_over(&home.setup, &mut sessions);
            sessions
        })
        .await
    }

    /// One DSH session as it is this moment, or `None` if its log is gone.
    pub async fn read_again(&self, session: &Session) -> Option<Session> {
        let home = self.clone();
        let directory = session.path.parent()?.to_owned();
        crate::off_thread(move || {
            let mut session = home.with_scanner(|scanner| scanner.read_one(&directory))?;
            home.overlay().lay_over(&home.setup, std::slice::from_mut(&mut session));
            Some(session)
        })
        .await
    }

    /// The session that a typed id names, in DSH or else in Codex.
    pub fn find(&self, typed: &str) -> Result<Session> {
        let find_in = |source| session::find(&self.scan(&[source]).sessions, typed).cloned();
        match find_in(Source::Dsh) {
            Err(error) if error.is(Code::NoSuchSession) => find_in(Source::Codex),
            found => found,
        }
    }

    /// The DSH session's id that a typed one names. No log is read, so a pause need not wait for a scan.
    pub fn full_id(&self, typed: &str) -> Result<String> {
        let logs = layout::discover_ids(&self.setup.homes.sessions, |id| session::is_part_of(id, typed));
        let ids: Vec<_> = logs.iter().map(LogFile::id).collect();
        session::find_by(&ids, |id| id, typed).cloned()
    }

    /// The journal by session, as it is now.
    pub async fn history(&self) -> Result<Arc<History>> {
        let home = self.clone();
        let overlay = crate::off_thread(move || home.overlay()).await;
        match &overlay.problem {
            Some(problem) => Err(problem.error.clone()),
            None => Ok(overlay.history.clone()),
        }
    }

    /// The processes that had sessions loaded when the home was last scanned or followed.
    pub fn holders(&self) -> Vec<u32> {
        self.known.holders.borrow().clone()
    }

    /// Changes whenever [`holders`](Self::holders) does.
    pub fn watch_holders(&self) -> watch::Receiver<Vec<u32>> {
        self.known.holders.subscribe()
    }

    fn remember_holders<S: Borrow<Session>>(&self, sessions: &[S]) {
        let mut holders: Vec<u32> = sessions.iter().filter_map(|session| session.borrow().holder).collect();
        holders.sort_unstable();
        holders.dedup();
        if holders != self.holders() {
            self.known.holders.send_replace(holders);
        }
    }

    fn scan_with(&self, source: Source, scanner: &mut dyn Scanner) -> Scan {
        let began = std::time::Instant::now();
        let scan = scanner.scan(None);
        scanner.save();
        tracing::info!(?source, sessions = scan.sessions.len(), took = ?began.elapsed(), "scanned");
        if source.is_served_by_host() {
            self.remember_holders(&scan.sessions);
        }
        scan
    }

    fn with_scanner<T>(&self, work: impl FnOnce(&mut DshScanner) -> T) -> T {
        let homes = &self.setup.homes;
        let open = || DshScanner::new(&homes.dsh, &homes.sessions, self.setup.cache_folder(Source::Dsh));
        let mut scanner = self.known.scanner.lock().unwrap_or_else(PoisonError::into_inner);
        work(scanner.get_or_insert_with(open))
    }

    /// Journals are only ever appended to, so they are read again only when a stamp has changed.
    fn overlay(&self) -> Arc<Overlay> {
        let mut journals = vec![Stamp::at(&self.setup.journal().path)];
        for journal in self.setup.all_journals() {
            journals.push(Stamp::at(&journal.path));
        }
        let mut kept = self.known.overlay.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kept) = &*kept
            && kept.journals == journals
            && kept.overlay.problem.is_none()
        {
            return kept.overlay.clone();
        }
        let overlay = Arc::new(Overlay::read(&self.setup));
        *kept = Some(KeptOverlay { journals, overlay: overlay.clone() });
        overlay
    }
}

/// What to tell someone whose home holds no session: where we looked, and what to do.
pub fn nothing_found(setup: &Setup, source: Source) -> String {
    let path = session::text::line(&setup.homes.root(source).to_string_lossy());
    match source {
        Source::Dsh if setup.homes.dsh.is_dir() => say!("empty.dsh", path = path),
        Source::Dsh => say!("empty.no-dsh-home", path = path),
        Source::Codex => say!("empty.codex", path = path),
    }
}
