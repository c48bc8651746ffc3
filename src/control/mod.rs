//! Pauses, resumes and cancels tasks. Each function takes a session's full id.

mod cancel;
mod gate;
mod pause;
mod paused;
mod resume;
mod state;
mod without_plugin;

pub use cancel::cancel;
pub use pause::pause;
pub use paused::{Paused, Tool, paused};
pub use resume::{Decision, Resumed, resume};
pub use state::{State, TurnStatus, state};

pub use crate::state::pause::{CallState, Mode, Stage};
use crate::{
    Code, Result,
    home::Home,
    session::{self, Session},
    state::journal::{self, Action, Record},
};

/// The session as it is on disk now.
async fn look(home: &Home, id: &str) -> Result<Session> {
    session::find(&home.sessions().await, id).cloned()
}

/// What has been done stays done, so a journal that cannot be written does not hide it.
fn note(home: &Home, id: &str, action: Action, outcome: Result<String, &crate::Error>) {
    let record = match outcome {
        Ok(detail) => Record::new(id, action, journal::Stage::Ended, &detail),
        // Nothing was tried, and the face goes on to offer the plugin.
        Err(error) if error.is(Code::NeedsPlugin) => return,
        Err(error) => Record::new(id, action, journal::Stage::Failed, &error.message),
    };
    if let Err(error) = home.setup.journal().append(&record) {
        tracing::warn!(%error, "the journal was not written");
    }
}
