//! Fits sections of Markdown into a number of tokens.

use super::{
    estimate_tokens,
    excerpt::{Style, excerpt},
};
use crate::session::text;

/// A shorter excerpt says nothing.
const SHORTEST_QUOTE: usize = 20;

pub struct Section {
    pub heading: String,
    /// The most needed first.
    pub items: Vec<Item>,
    /// The part of the budget that is its own before any section gets more, in per cent.
    pub share: usize,
    /// How many items there would be with room for all.
    pub total: usize,
    /// A transcript with holes in it would mislead.
    pub is_unbroken: bool,
}

#[derive(Default)]
pub struct Item {
    /// Where it stands in its section.
    pub place: usize,
    /// Markdown on one line.
    pub lead: String,
    pub quote: Option<Quote>,
}

/// Text from a log, already masked. It is shown in a fence that nothing in it can close.
pub struct Quote {
    pub speaker: &'static str,
    pub text: String,
    pub style: Style,
    /// It is cut to this many tokens while room is short.
    pub usual: usize,
}

#[derive(Default)]
pub struct Packed {
    pub text: String,
    pub items: usize,
    tokens: usize,
}

/// Text from a log within a line, where no Markdown in it takes effect.
pub fn inline(masked: &str, cells: usize) -> String {
    let line = text::line(masked);
    let line = text::fit(line.trim(), cells);
    let ticks = "`".repeat(longest_ticks(&line) + 1);
    let space = if line.contains('`') { " " } else { "" };
    if line.is_empty() { String::new() } else { format!("{ticks}{space}{line}{space}{ticks}") }
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// The lead, then the text in a fence longer than any run of backticks in it.
fn fenced(lead: &str, speaker: &str, text: &str) -> String {
    let fence = "`".repeat(longest_ticks(text).max(2) + 1);
    format!("{lead}{fence}{speaker}\n{text}\n{fence}\n")
}

impl Item {
    fn render(&self, room: usize, stretch: usize) -> Option<String> {
        let lead = if self.lead.is_empty() { String::new() } else { format!("{}\n", self.lead) };
        let Some(quote) = &self.quote else {
            return Some(lead);
        };
        if quote.text.trim().is_empty() {
            return Some(lead);
        }
        let room = room.saturating_sub(estimate_tokens(&fenced(&lead, quote.speaker, "")) + 1);
        let tokens = room.min(quote.usual.saturating_mul(stretch));
        if tokens < SHORTEST_QUOTE && estimate_tokens(&quote.text) > tokens {
            return None;
        }
        Some(fenced(&lead, quote.speaker, &excerpt(&quote.text, quote.style, tokens)))
    }
}

impl Section {
    fn pack(&self, allowance: usize, stretch: usize) -> Packed {
        let heading = format!("\n## {}\n", self.heading);
        let mut tokens = estimate_tokens(&heading);
        let mut shown = Vec::new();
        for item in &self.items {
            let room = allowance.saturating_sub(tokens);
            if let Some(text) = item.render(room, stretch)
                && estimate_tokens(&text) <= room
            {
                tokens += estimate_tokens(&text);
                shown.push((item.place, text));
            } else if self.is_unbroken {
                break;
            }
        }
        if shown.is_empty() {
            return Packed::default();
        }
        shown.sort_by_key(|(place, _)| *place);
        let mut text = heading;
        for (_, item) in &shown {
            text += item;
        }
        Packed { text, items: shown.len(), tokens }
    }
}

/// One pass over the sections, in which each may grow.
struct Round {
    /// How many of its shares a section may take.
    shares: usize,
    /// How many times its usual length a quote may have.
    stretch: usize,
    /// The per cent of the budget that is open to a section with no share.
    unshared_percent: usize,
}

/// As good as no limit, and safe to multiply by.
const ANY: usize = 1000;

const ROUNDS: [Round; 6] = [
    // Every section gets its own share.
    Round { shares: 1, stretch: 1, unshared_percent: 0 },
    // More items, and a start for the sections with no share.
    Round { shares: 3, stretch: 1, unshared_percent: 20 },
    // All the items that fit.
    Round { shares: ANY, stretch: 1, unshared_percent: 0 },
    // Longer quotes.
    Round { shares: 3, stretch: 4, unshared_percent: 0 },
    // The sections with no share take what they can use.
    Round { shares: 0, stretch: 1, unshared_percent: 100 },
    // Whatever is left goes to whole quotes.
    Round { shares: ANY, stretch: ANY, unshared_percent: 100 },
];

/// `sections` are in order of priority. Each gets its share, so that a long goal cannot crowd out
/// the rest; then what is left goes round again, to more items and to longer quotes.
pub fn pack(sections: &[Section], budget: usize) -> Vec<Packed> {
    /// Under a small budget, a few sections that say something beat many that cannot.
    const LEAST_SHARE: usize = 70;

    let mut packed: Vec<Packed> = sections.iter().map(|_| Packed::default()).collect();
    let mut left = budget;
    for Round { shares, stretch, unshared_percent } in ROUNDS {
        for (section, packed) in sections.iter().zip(&mut packed) {
            let wanted = match section.share {
                0 => budget * unshared_percent / 100,
                share => (budget * share / 100).max(LEAST_SHARE) * shares,
            };
            if wanted <= packed.tokens || left == 0 {
                continue;
            }
            let tried = section.pack(wanted.min(packed.tokens + left), stretch);
            if (tried.items, tried.tokens) > (packed.items, packed.tokens) {
                left = left + packed.tokens - tried.tokens;
                *packed = tried;
            }
        }
    }
    packed
}
