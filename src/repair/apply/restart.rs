//! Whether repairs need the host to restart, and who can do that.

use crate::{
    home::Home,
    host::{Found, managed},
    repair::Diagnosis,
    session::Session,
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

pub async fn is_host_up(home: &Home) -> bool {
    managed::pid(&home.setup).is_some() || !matches!(home.peek_host().await, Ok(Found::Nothing))
}

/// Whether these repairs need a host to restart. `sessions` is every session of the home.
pub async fn restart_for(home: &Home, diagnoses: &[Diagnosis], sessions: &[Session]) -> Restart {
    let needing: Vec<_> = diagnoses.iter().filter(|it| it.needs_restart()).map(|it| &it.session).collect();
    if needing.is_empty() || !(needing.iter().any(|it| it.is_live()) || is_host_up(home).await) {
        return Restart::NotNeeded;
    }
    let Some(loaded) = managed::pid(&home.setup).map(|host| managed::loaded_in(host, sessions)) else {
        return Restart::ByUser;
    };
    let helps = needing.iter().any(|it| !it.is_live() || loaded.iter().any(|ours| ours.path == it.path));
    if helps && !loaded.iter().any(|it| it.is_at_work()) { Restart::Offer } else { Restart::ByUser }
}
