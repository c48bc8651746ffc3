//! A session's stream, read for the traces of one prompt.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::tracker::{self, Tracker};
use crate::{Result, host::follow::Following};

/// The stream, and what it has shown of the prompt so far.
pub struct Trail {
    pub tracker: Tracker,
    pub following: Following,
}

/// What else the stream showed during a wait for the prompt.
pub struct Meanwhile {
    pub turn_started: bool,
}

impl Trail {
    pub async fn await_arrival(&mut self, patience: Duration) -> Result<Meanwhile> {
        await_arrival(&mut self.tracker, &mut self.following, patience).await
    }
}

/// Reads on until the prompt shows up, or the backlog is read and patience has run out.
pub async fn await_arrival(
    tracker: &mut Tracker,
    following: &mut Following,
    patience: Duration,
) -> Result<Meanwhile> {
    let deadline = Instant::now() + patience;
    let mut turn_started = false;
    while !tracker.has_arrived() && (following.has_backlog() || Instant::now() < deadline) {
        let Ok(live) = timeout_at(deadline, following.next()).await else { break };
        let live = live?;
        turn_started |= tracker::starts_turn(&live);
        tracker.see(live, &mut |_| {});
    }
    Ok(Meanwhile { turn_started })
}
