//! Pauses, resumes and cancels tasks. Each function takes a session's full id.

mod cancel;
mod gate;
mod outside;
mod pause;
mod paused;
mod resume;
mod state;

pub use cancel::{cancel, cancelled_json};
pub use pause::pause;
pub use paused::{Paused, Tool, paused};
pub use resume::{Choice, Resumed, resume};
pub use state::{State, Status, state};

pub use crate::state::pause::{CallState, Mode, Stage};
use crate::{
    Code, Result,
    session::{self, Session},
    state::{
        Setup,
        journal::{self, Action, Record},
    },
    survey,
};

/// The session as it is on disk now.
async fn look(setup: &Setup, id: &str) -> Result<Session> {
    session::find(&survey::dsh_sessions(setup).await, id).cloned()
}

/// What has been done stays done, so a journal that cannot be written does not hide it.
fn note(setup: &Setup, id: &str, action: Action, outcome: Result<String, &crate::Error>) {
    let record = match outcome {
        Ok(detail) => Record::new(id, action, journal::Stage::Ended, &detail),
        // Nothing was tried, and the face goes on to offer the plugin.
        Err(error) if error.is(Code::NeedsPlugin) => return,
        Err(error) => Record::new(id, action, journal::Stage::Failed, &error.message),
    };
    if let Err(error) = setup.journal().append(&record) {
        tracing::warn!(%error, "the journal was not written");
    }
}
