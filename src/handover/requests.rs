//! What the user said, kept within a bound that rules and corrections are the last to feel.

use std::collections::{BTreeMap, HashMap, HashSet};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use xxhash_rust::xxh3::xxh3_64;

use super::excerpt::{clip, has_rule};

const EACH_END: usize = 32 << 10;
const MOST_BYTES: usize = 2 << 20;
const MOST_KEPT: usize = 4000;

#[derive(Default)]
pub struct Requests {
    pub goal: Option<String>,
    pub last: Option<String>,
    /// Those between, by their number: with a rule in them, and without.
    pub ruling: BTreeMap<usize, String>,
    pub others: BTreeMap<usize, String>,
    /// Of those between, with any that there was no room to keep.
    pub count: usize,
    /// By the hash of its text: a message said again is kept once, in its latest place.
    numbers: HashMap<u64, usize>,
    next_number: usize,
    bytes: usize,
}

/// "Continue" and its like, which say nothing of the work.
pub fn is_filler(text: &str) -> bool {
    const FILLERS: [&str; 19] = [
        "continue",
        "please continue",
        "go on",
        "go ahead",
        "carry on",
        "keep going",
        "proceed",
        "resume",
        "try again",
        "ok",
        "okay",
        "thanks",
        "hi",
        "hello",
        "继续",
        "请继续",
        "好的",
        "谢谢",
        "你好",
    ];
    let bare = text.trim_matches(|c: char| !c.is_alphanumeric());
    FILLERS.iter().any(|filler| filler.eq_ignore_ascii_case(bare))
}

impl Requests {
    /// Takes the goal, the rules and the last request of an earlier brief: its first blocks.
    pub fn inherit(&mut self, brief: &str) {
        let mut events = Parser::new(brief);
        let mut seen = HashSet::new();
        while let Some(event) = events.next() {
            let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(speaker))) = event else { continue };
            if &*speaker != "user" {
                break;
            }
            let texts = events
                .by_ref()
                .map_while(|it| if let Event::Text(text) = it { Some(text.into_string()) } else { None });
            let words: String = texts.collect();
            if seen.insert(xxh3_64(words.as_bytes())) {
                self.said(&words);
            }
        }
    }

    pub fn said(&mut self, text: &str) {
        if is_filler(text) {
            return;
        }
        let text = clip(text.trim(), EACH_END);
        if self.goal.is_none() {
            self.goal = Some(text);
        } else if let Some(earlier) = self.last.replace(text) {
            self.keep(has_rule(&earlier), earlier);
        }
    }

    /// An answer to the agent's question is a decision, however it is worded.
    pub fn answered(&mut self, text: &str) {
        self.keep(true, clip(text, EACH_END));
    }

    fn keep(&mut self, is_ruling: bool, text: String) {
        self.next_number += 1;
        match self.numbers.insert(xxh3_64(text.as_bytes()), self.next_number) {
            Some(earlier) => drop(self.take(earlier)),
            None => self.count += 1,
        }
        self.bytes += text.len();
        if is_ruling { &mut self.ruling } else { &mut self.others }.insert(self.next_number, text);
        while self.bytes > MOST_BYTES || self.numbers.len() > MOST_KEPT {
            // The first rules set the terms of the work, so it is those behind them that go.
            let spare =
                self.others.keys().next().or_else(|| self.ruling.keys().nth(self.ruling.len().min(40) / 2));
            let Some(text) = spare.copied().and_then(|number| self.take(number)) else { break };
            self.numbers.remove(&xxh3_64(text.as_bytes()));
        }
    }

    fn take(&mut self, number: usize) -> Option<String> {
        let text = self.others.remove(&number).or_else(|| self.ruling.remove(&number))?;
        self.bytes -= text.len();
        Some(text)
    }
}
