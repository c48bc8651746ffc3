//! A place in a list of sessions, whether they are owned or shared with an earlier snapshot.

use std::{borrow::Borrow, sync::Arc};

use crate::session::Session;

/// A session that is copied only if it is shared and must change.
pub(super) trait Slot: Borrow<Session> {
    fn edit(&mut self) -> &mut Session;
}

impl Slot for Session {
    fn edit(&mut self) -> &mut Session {
        self
    }
}

impl Slot for Arc<Session> {
    fn edit(&mut self) -> &mut Session {
        Arc::make_mut(self)
    }
}
