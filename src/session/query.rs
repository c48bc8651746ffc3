//! The search language that the dashboard and `list` share.

use super::{Fit, Kind, Millis, Names, Readiness, Session, Verdict, names::Word, time};
use crate::Result;

/// Every term must match. A comma inside a term offers alternatives, and `-` negates it.
#[derive(Clone, Debug, Default)]
pub struct Query {
    terms: Vec<(bool, Vec<Term>)>,
    /// Phrases to look for inside messages, in lower case. That takes reading the logs.
    pub phrases: Vec<String>,
}

#[derive(Clone, Debug)]
enum Term {
    Word(Word),
    Verdict(Vec<Verdict>),
    Model(String),
    Preset(String),
    Dir(String),
    Since(Millis),
    Is(Mark),
}

#[derive(Clone, Copy, Debug, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum Mark {
    Ready,
    Revivable,
    Live,
    Archived,
    Damaged,
    Fork,
    Subagent,
}

const LONGEST_QUERY: usize = 1000;
// Each also as a Chinese input method types it.
const COLONS: [char; 2] = [':', '：'];
const COMMAS: [char; 2] = [',', '，'];
const QUOTES: [char; 3] = ['"', '“', '”'];

impl Query {
    pub fn parse(typed: &str) -> Result<Self> {
        if typed.chars().count() > LONGEST_QUERY {
            return Err(error!(QueryTooLong, limit = LONGEST_QUERY));
        }
        let mut query = Self::default();
        for word in words(&typed.to_lowercase()) {
            let negated = word.len() > 1 && word.starts_with('-');
            let word = if negated { &word[1..] } else { &word[..] };
            let choices = match word.split_once(COLONS) {
                Some(("text", _)) if negated => return Err(error!(QueryNegatedText)),
                Some(("text", phrase)) => {
                    if !phrase.is_empty() {
                        query.phrases.push(phrase.to_owned());
                    }
                    continue;
                }
                Some((field @ ("verdict" | "model" | "preset" | "dir" | "since" | "is"), values)) => {
                    Term::choices(field, values)?
                }
                _ => vec![Term::Word(Word::new(word))],
            };
            if !choices.is_empty() {
                query.terms.push((negated, choices));
            }
        }
        Ok(query)
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty() && self.phrases.is_empty()
    }

    /// Tests everything but [`phrases`](Self::phrases).
    pub fn fit(&self, session: &Session, names: Names<'_>, readiness: &Readiness) -> Fit {
        let mut worst = Fit::Exact;
        for (negated, choices) in &self.terms {
            let best =
                choices.iter().map(|term| term.fit(session, names, readiness)).max().unwrap_or(Fit::No);
            // Leaving out all that a word fuzzily matches would hide far too much.
            let fit = if *negated { Fit::from(best != Fit::Exact) } else { best };
            worst = worst.min(fit);
            if worst == Fit::No {
                break;
            }
        }
        worst
    }
}

impl Term {
    /// One term for each of the values between commas.
    fn choices(field: &str, values: &str) -> Result<Vec<Self>> {
        let mut choices = Vec::new();
        for value in values.split(COMMAS) {
            if !value.is_empty() {
                choices.push(Self::field(field, value)?);
            }
        }
        Ok(choices)
    }

    fn field(field: &str, value: &str) -> Result<Self> {
        Ok(match field {
            "verdict" => Self::Verdict(Verdict::named(value)?),
            "model" => Self::Model(value.to_owned()),
            "preset" => Self::Preset(value.to_owned()),
            "dir" => Self::Dir(value.trim_start_matches('~').trim_end_matches('/').to_owned()),
            "since" => Self::Since(time::parse_span(value)?),
            _ => Self::Is(Mark::named(value)?),
        })
    }

    fn fit(&self, session: &Session, names: Names<'_>, readiness: &Readiness) -> Fit {
        Fit::from(match self {
            Self::Word(word) => return word.fit(names),
            Self::Verdict(verdicts) => verdicts.contains(&session.verdict()),
            Self::Model(part) if part.contains('/') => {
                session.model.as_ref().is_some_and(|model| contains(&model.to_string(), part))
            }
            Self::Model(part) => has(session.model_name(), part),
            Self::Preset(part) => has(session.preset.as_deref(), part),
            Self::Dir(part) => has(session.cwd.as_deref(), part) || has(session.directory(), part),
            Self::Since(length) => {
                session.last_active_at.is_some_and(|at| readiness.now.saturating_sub(at) <= *length)
            }
            Self::Is(Mark::Ready) => readiness.takes(session),
            Self::Is(Mark::Revivable) => session.is_revivable(),
            Self::Is(Mark::Live) => session.is_live(),
            Self::Is(Mark::Archived) => session.archived,
            Self::Is(Mark::Damaged) => session.is_damaged(),
            Self::Is(Mark::Fork) => session.kind == Kind::Fork,
            Self::Is(Mark::Subagent) => session.kind == Kind::Subagent,
        })
    }
}

impl Mark {
    fn named(word: &str) -> Result<Self> {
        if let Ok(mark) = word.parse() {
            return Ok(mark);
        }
        let known = <Self as strum::VariantNames>::VARIANTS.join(", ");
        Err(error!(QueryBadMark, word = word, known = known))
    }
}

fn has(text: Option<&str>, part: &str) -> bool {
    text.is_some_and(|text| contains(text, part))
}

/// `part` is in lower case already.
fn contains(text: &str, part: &str) -> bool {
    if text.is_ascii() && !text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.contains(part)
    } else {
        text.to_lowercase().contains(part)
    }
}

/// Splits at spaces outside double quotes. An open quote runs to the end, as while typing.
fn words(typed: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut quoted = false;
    for c in typed.chars() {
        if QUOTES.contains(&c) {
            quoted = !quoted;
        } else if quoted || !c.is_whitespace() {
            word.push(c);
        } else if !word.is_empty() {
            words.push(std::mem::take(&mut word));
        }
    }
    if !word.is_empty() {
        words.push(word);
    }
    words
}
