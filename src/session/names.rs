//! Fuzzy matching of a word against sessions' titles, projects and ids.

use memchr::memmem::Finder;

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

/// The names of many sessions, in lower case and side by side in memory. A keystroke reads them
/// all, and would otherwise spend its time waiting for scattered strings.
#[derive(Clone, Debug, Default)]
pub struct NameIndex {
    /// Titles and projects.
    words: String,
    ids: String,
    spans: Vec<[Span; 3]>,
}

#[derive(Clone, Copy, Debug)]
struct Span {
    start: u32,
    end: u32,
    letters: Letters,
}

/// A bit for each letter and digit that a text holds, which rules most names out at a glance.
type Letters = u64;

fn letters(text: &str) -> Letters {
    let bit = |byte: u8| match byte {
        b'a'..=b'z' => byte - b'a',
        b'0'..=b'9' => 26 + byte - b'0',
        _ => 36 + byte % 28,
    };
    text.bytes().fold(0, |letters, byte| letters | 1 << bit(byte))
}

/// One session's place in an index.
#[derive(Clone, Copy)]
pub struct Names<'a>(&'a NameIndex, &'a [Span; 3]);

impl NameIndex {
    pub fn of<'a>(sessions: impl IntoIterator<Item = &'a Session>) -> Self {
        const LONGEST: usize = 1000;
        let add = |all: &mut String, name: &str| {
            let start = all.len();
            all.push_str(&name[..name.floor_char_boundary(LONGEST)].to_lowercase());
            Span { start: start as u32, end: all.len() as u32, letters: letters(&all[start..]) }
        };
        let mut index = Self::default();
        for session in sessions {
            let [title, project] = [session.title.as_deref(), session.project()]
                .map(|it| add(&mut index.words, it.unwrap_or_default()));
            index.spans.push([title, project, add(&mut index.ids, bare(&session.id))]);
        }
        index
    }

    pub fn iter(&self) -> impl Iterator<Item = Names<'_>> {
        self.spans.iter().map(|spans| Names(self, spans))
    }
}

/// Nearly every id starts alike, which says nothing.
fn bare(id: &str) -> &str {
    id.strip_prefix("session-").unwrap_or(id)
}

#[derive(Clone, Debug)]
pub(super) struct Word {
    chars: Vec<char>,
    letters: Letters,
    finder: Box<Finder<'static>>,
}

impl Word {
    /// `word` is in lower case.
    pub fn new(word: &str) -> Self {
        let word = bare(word);
        Self {
            chars: word.chars().collect(),
            letters: letters(word),
            finder: Box::new(Finder::new(word).into_owned()),
        }
    }

    /// Nearly any word is a fuzzy match of a UUID, so an id must hold it whole.
    pub fn fit(&self, Names(index, [title, project, id]): Names<'_>) -> Fit {
        let mut best = Fit::No;
        for (span, all, may_scatter) in
            [(title, &index.words, true), (project, &index.words, true), (id, &index.ids, false)]
        {
            if self.letters & !span.letters != 0 {
                continue;
            }
            let name = &all[span.start as usize..span.end as usize];
            let is_letter = matches!(self.chars[..], [only] if only.is_ascii_alphanumeric());
            if is_letter || self.finder.find(name.as_bytes()).is_some() {
                return Fit::Exact;
            }
            let mut rest = name.chars();
            if may_scatter && self.chars.iter().all(|wanted| rest.any(|letter| letter == *wanted)) {
                best = Fit::Fuzzy;
            }
        }
        best
    }
}
