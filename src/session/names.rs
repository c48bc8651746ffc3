//! Fuzzy matching of a word against a session's title, project and id.

use super::Session;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// The letters are there in order, with others between them.
    Fuzzy,
    Exact,
}

impl From<bool> for Fit {
    fn from(fits: bool) -> Self {
        if fits { Self::Exact } else { Self::No }
    }
}

/// Folded to lower case once, so that a keystroke costs no allocation for any session.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// The title, the project and the id, a line each.
    text: Box<str>,
    title_end: usize,
    id_start: usize,
    /// A bit for each kind of byte in the text, which rules most sessions out at a glance.
    bytes: u64,
}

fn kinds_of_byte(text: &str) -> u64 {
    text.bytes().fold(0, |kinds, byte| kinds | 1 << (byte % 61))
}

impl Names {
    pub fn of(session: &Session) -> Self {
        let mut text = session.title.as_deref().unwrap_or_default().to_lowercase();
        let title_end = text.len();
        text.extend(["\n", &session.project().unwrap_or_default().to_lowercase(), "\n"]);
        let id_start = text.len();
        text += &session.id.strip_prefix("session-").unwrap_or(&session.id).to_lowercase();
        Self { bytes: kinds_of_byte(&text), text: text.into(), title_end, id_start }
    }

    /// `word` is in lower case. Nearly any word is a fuzzy match of a UUID, so an id must hold it whole.
    pub(super) fn fit(&self, word: &str) -> Fit {
        let word = word.strip_prefix("session-").unwrap_or(word);
        let scatters = |name: &str| {
            let mut letters = name.chars();
            word.chars().all(|wanted| letters.any(|letter| letter == wanted))
        };
        if kinds_of_byte(word) & !self.bytes != 0 {
            Fit::No
        } else if self.text.contains(word) {
            Fit::Exact
        } else if scatters(&self.text[..self.title_end])
            || scatters(&self.text[self.title_end..self.id_start])
        {
            Fit::Fuzzy
        } else {
            Fit::No
        }
    }
}
