//! What a session set out to do, without reading all of it.

use std::ops::ControlFlow;

use super::{calls::EACH_END, excerpt::clip, requests::is_filler};
use crate::{
    Error, Result,
    session::{Entry, Role, Session},
    store::{
        self,
        transcript::{Place, Progress},
    },
};

/// Past this many entries with no word from the user, there is taken to be none.
const FURTHEST_GOAL: usize = 500;

/// The first request. Show it with [`Entry::shown`].
pub fn goal(session: &Session, progress: &Progress) -> Result<Option<Entry>> {
    let mut transcript = store::open_transcript(session)?;
    let mut goal = None;
    let mut seen = 0;
    let read = transcript.each_entry(Place::default(), progress, &mut |_, entry| {
        seen += 1;
        if entry.role == Role::User && !is_filler(&entry.text) {
            goal = Some(Entry { text: clip(&entry.text, EACH_END), ..entry });
        }
        if goal.is_some() || seen > FURTHEST_GOAL {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    read.map_err(Error::reading(&session.path))?;
    Ok(goal)
}
