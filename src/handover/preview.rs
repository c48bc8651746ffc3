//! The two ends of a session, without reading what lies between.

use std::ops::ControlFlow;

use super::{excerpt::clip, requests::is_filler};
use crate::{
    Error, Result,
    session::{Entry, Role, Session},
    store::{
        self,
        transcript::{Place, Progress},
    },
};

const EACH_END: usize = 8 << 10;
/// Past this many entries with no word from the user, there is taken to be none.
const FURTHEST_GOAL: usize = 500;

/// Show each with [`Entry::shown`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preview {
    pub goal: Option<Entry>,
    /// The user's or the agent's. `None` if the goal is the only one, or none is near the end.
    pub last_message: Option<Entry>,
}

pub fn preview(session: &Session, progress: &Progress) -> Result<Preview> {
    let (mut transcript, unreadable) = (store::open_transcript(session)?, Error::reading(&session.path));
    let (mut goal, mut seen) = (None, 0);
    let read = transcript.each_entry(Place::default(), progress, &mut |place, entry| {
        seen += 1;
        if entry.role == Role::User && !is_filler(&entry.text) {
            goal = Some((place, Entry { text: clip(&entry.text, EACH_END), ..entry }));
        }
        if goal.is_some() || seen > FURTHEST_GOAL {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    read.map_err(&unreadable)?;
    let end = transcript.page_before(Place::END, progress).map_err(&unreadable)?.entries;
    let last = end.into_iter().rfind(|(_, entry)| entry.is_message());
    let last = last.filter(|last| goal.as_ref().is_none_or(|goal| goal.0 != last.0));
    Ok(Preview { goal: goal.map(|it| it.1), last_message: last.map(|it| it.1) })
}
