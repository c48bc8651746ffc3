//! The hand-over screen: a brief, and the session that it is to start.

use std::sync::Arc;

use ratatui::text::Line;

use crate::{
    Error, Result,
    handover::{self, Brief, Target},
    session::Session,
    store::transcript::Progress,
};

pub struct Handover {
    pub session: Session,
    pub target: Target,
    /// Why it could not start when the screen opened.
    pub obstacle: Option<Error>,
    /// `None` while it is being made.
    pub brief: Option<Result<Brief>>,
    pub progress: Arc<Progress>,
    /// The user said yes before the brief was ready.
    pub is_confirmed: bool,
    /// The brief, wrapped for the screen.
    pub lines: Vec<Line<'static>>,
    pub scroll: usize,
}

impl Drop for Handover {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

impl Handover {
    pub fn new(session: Session) -> Self {
        let target = Target::default();
        let progress = Arc::default();
        Self {
            obstacle: handover::obstacle(&session),
            session,
            target,
            brief: None,
            progress,
            is_confirmed: false,
            lines: Vec::new(),
            scroll: 0,
        }
    }

    pub fn ready_brief(&self) -> Option<&Brief> {
        self.brief.as_ref()?.as_ref().ok()
    }
}
