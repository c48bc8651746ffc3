//! Whether repairs need the host to restart, and who can do that.

use super::Diagnosis;
use crate::{
    host::{self, Found, own},
    platform,
    session::{Session, Verdict},
    state::Setup,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Restart {
    NotNeeded,
    /// The host is ours and idle, so stop, repair, start can be offered.
    Offer,
    /// The host is the user's, or at work. A session that it has loaded cannot be repaired yet.
    ByUser,
}

pub async fn is_host_up(setup: &Setup, sessions: &[Session]) -> bool {
    let holders = crate::revive::holders(sessions);
    own::pid(setup).is_some() || !matches!(host::find(setup, &holders).await, Ok(Found::Nothing))
}

/// Whether these repairs need a host to restart. `sessions` is every session of the home.
pub async fn restart_for(setup: &Setup, diagnoses: &[Diagnosis], sessions: &[Session]) -> Restart {
    let needing: Vec<_> = diagnoses.iter().filter(|it| it.needs_restart()).map(|it| &it.session).collect();
    if needing.is_empty() || !(needing.iter().any(|it| it.is_live()) || is_host_up(setup, sessions).await) {
        return Restart::NotNeeded;
    }
    let ours = own::pid(setup).map(platform::family).unwrap_or_default();
    let is_ours = |session: &Session| session.holder.is_some_and(|pid| pid == 0 || ours.contains(&pid));
    let is_busy = |it: &Session| is_ours(it) && matches!(it.verdict(), Verdict::Running | Verdict::Paused);
    let helps = !ours.is_empty() && needing.iter().any(|it| !it.is_live() || is_ours(it));
    if helps && !sessions.iter().any(is_busy) { Restart::Offer } else { Restart::ByUser }
}
