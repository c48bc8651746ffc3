//! A source's sessions, kept between changes so that a change costs only the sessions that it touches.

use std::{collections::HashMap, sync::Arc};

use super::Home;
use crate::{
    session::Session,
    store::{Problem, Rescan, Scan},
};

/// Every session as it stands. Those that have not changed are shared with the last snapshot.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub sessions: Vec<Arc<Session>>,
    pub problems: Vec<Problem>,
}

impl From<Scan> for Snapshot {
    fn from(Scan { sessions, problems }: Scan) -> Self {
        // `collect` would keep the room of the whole sessions for the pointers to them.
        let mut shared = Vec::with_capacity(sessions.len());
        shared.extend(sessions.into_iter().map(Arc::new));
        Self { sessions: shared, problems }
    }
}

/// A follower's sessions between two changes.
#[derive(Default)]
pub(super) struct KeptSessions {
    /// As the logs have them, with the overlay's marks but not its amendments.
    scanned: Snapshot,
}

impl KeptSessions {
    pub fn take(&mut self, rescan: Rescan) {
        match rescan {
            Rescan::All(scan) => self.scanned = scan.into(),
            Rescan::Changed(scan) => self.update(scan),
        }
    }

    fn update(&mut self, scan: Scan) {
        let by_log = |session: Session| (session.path.clone().into_os_string(), Arc::new(session));
        let mut changed: HashMap<_, _> = scan.sessions.into_iter().map(by_log).collect();
        for known in &mut self.scanned.sessions {
            if let Some(session) = changed.remove(known.path.as_os_str()) {
                *known = session;
            }
        }
        self.scanned.sessions.extend(changed.into_values());
        self.scanned.problems = scan.problems;
    }

    pub fn snapshot(&mut self, home: &Home) -> Snapshot {
        let overlay = home.overlay();
        overlay.mark(&mut self.scanned.sessions);
        let mut snapshot = self.scanned.clone();
        overlay.amend(&home.setup, &mut snapshot.sessions);
        snapshot.problems.extend(overlay.problem.clone());
        snapshot
    }
}
