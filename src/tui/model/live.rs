//! The live pane: each revive as it happens.

use crate::{
    revive::{Notice, Outcome, Update},
    session::{Failure, Millis, ToolCall},
};

/// Only the end of a reply is on screen, so only that much is kept.
const KEPT_BYTES: usize = 4096;
const KEPT_ROWS: usize = 1000;

#[derive(Default)]
pub struct Live {
    pub rows: Vec<LiveRow>,
    pub cursor: usize,
    pub notice: Option<Notice>,
    /// The address of a host that we started, to be mentioned on leaving.
    pub started_host: Option<String>,
}

pub struct LiveRow {
    pub id: String,
    pub name: String,
    pub status: LiveState,
    /// The end of what the model is saying, or last said.
    pub words: String,
    pub is_reasoning: bool,
    pub is_paused: bool,
    pub began_at: Millis,
    pub ended_at: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LiveState {
    Queued,
    /// Work ahead of the revive, such as a repair.
    Preparing(String),
    Restoring,
    Sent,
    Answering,
    Tool(ToolCall),
    Asking(Option<String>),
    Retrying(Failure),
    /// Its log is mended, and it needs no prompt.
    Repaired,
    Done(Outcome),
}

impl LiveRow {
    pub fn is_over(&self) -> bool {
        matches!(self.status, LiveState::Done(_) | LiveState::Repaired)
    }

    pub fn is_unsent(&self) -> bool {
        matches!(self.status, LiveState::Queued | LiveState::Preparing(_) | LiveState::Restoring)
    }

    pub fn is_moving(&self) -> bool {
        !self.is_over() && !self.is_paused && !matches!(self.status, LiveState::Asking(_) | LiveState::Queued)
    }

    fn hear(&mut self, words: &str, is_reasoning: bool) {
        if std::mem::replace(&mut self.is_reasoning, is_reasoning) != is_reasoning {
            self.words.clear();
        }
        self.words += words;
        if self.words.len() > 2 * KEPT_BYTES {
            // Masked first, or the cut could leave the end of a key that no pattern knows.
            let masked = crate::session::mask(&self.words);
            self.words =
                masked[masked.ceil_char_boundary(masked.len().saturating_sub(KEPT_BYTES))..].to_owned();
        }
        self.status = LiveState::Answering;
    }
}

impl Live {
    pub fn add(&mut self, id: &str, name: String, now: Millis) {
        let excess = self.rows.len() >= KEPT_ROWS;
        self.rows.retain(|row| row.id != id && !(excess && row.is_over()));
        let id = id.to_owned();
        let words = String::new();
        // New work goes above what is over, and below what is under way.
        let at = self.rows.iter().rposition(|row| !row.is_over()).map_or(0, |last| last + 1);
        let row = LiveRow {
            id,
            name,
            status: LiveState::Queued,
            words,
            is_reasoning: false,
            is_paused: false,
            began_at: now,
            ended_at: None,
        };
        self.rows.insert(at, row);
        self.cursor = self.cursor.min(self.rows.len() - 1);
    }

    pub fn row(&mut self, id: &str) -> Option<&mut LiveRow> {
        self.rows.iter_mut().find(|row| row.id == id)
    }

    pub fn set(&mut self, id: &str, status: LiveState) {
        if let Some(row) = self.row(id) {
            row.status = status;
        }
    }

    pub fn clear_finished(&mut self) {
        self.rows.retain(|row| !row.is_over());
        self.cursor = 0;
    }

    pub fn unsent(&self) -> usize {
        self.rows.iter().filter(|row| row.is_unsent()).count()
    }

    pub fn update(&mut self, id: &str, update: Update, now: Millis) {
        let Some(row) = self.row(id) else { return };
        match update {
            Update::Queued => row.status = LiveState::Queued,
            Update::Restoring => (row.status, row.began_at) = (LiveState::Restoring, now),
            Update::Sent => row.status = LiveState::Sent,
            Update::Answering | Update::ToolDone { .. } => row.status = LiveState::Answering,
            Update::Attempt => row.words.clear(),
            Update::Text(words) => row.hear(&words, false),
            Update::Reasoning(words) => row.hear(&words, true),
            Update::Tool(call) => row.status = LiveState::Tool(call),
            Update::Asking(tool) => row.status = LiveState::Asking(tool),
            Update::Retrying(failure) => row.status = LiveState::Retrying(failure),
            Update::Done(outcome) => (row.status, row.ended_at) = (LiveState::Done(outcome), Some(now)),
            Update::Committed | Update::Warning(_) => {}
        }
        if matches!(self.notice, Some(Notice::Waiting(_)))
            && self.rows.iter().all(|row| row.status != LiveState::Queued)
        {
            self.notice = None;
        }
    }
}
