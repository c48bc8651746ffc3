//! What a brief tells, in order of priority.

use std::{cmp::Reverse, path::Path};

use super::{
    calls::{BriefCall, CallResult, Purpose},
    dotenv::{self, Masker},
    excerpt::{Style, excerpt, tokens_of_rules},
    facts::{Event, Facts, Run},
    git::{self, Git},
    packing::{Item, Quote, Section, inline},
};
use crate::session::{Role, Session, ToolCall, Verdict};

const LATEST_COMMANDS: usize = 12;

const MOST_STATUS_LINES: usize = 60;

pub struct SectionWriter<'a> {
    pub session: &'a Session,
    pub facts: &'a Facts,
    pub masker: &'a Masker,
    pub locale: &'static str,
    pub budget: usize,
}

/// Items that stand in the order of need.
fn in_order(mut items: Vec<Item>) -> Vec<Item> {
    for (place, item) in items.iter_mut().enumerate() {
        item.place = place;
    }
    items
}

/// Items that stand oldest first, and are needed newest first.
fn newest_first(items: Vec<Item>) -> Vec<Item> {
    let mut items = in_order(items);
    items.reverse();
    items
}

fn bullet(text: impl std::fmt::Display) -> Item {
    Item { lead: format!("- {text}"), ..Item::default() }
}

impl SectionWriter<'_> {
    pub fn sections(&self) -> Vec<Section> {
        let facts = self.facts;
        let requests = &self.facts.requests;
        vec![
            self.section("goal", 14, self.goal(), 0),
            self.section("rules", 22, self.rules(), requests.count),
            self.section("stopped", 5, self.why_it_stopped(), 0),
            self.section("request", 9, self.request(), 0),
            self.section("undelivered", 4, self.undelivered(), 0),
            self.section("progress", 10, self.progress(), 0),
            self.section("plan", 6, self.plan(), 0),
            self.section("files", 7, self.files(), facts.files.len() + facts.files_forgotten),
            self.section("commands", 16, self.commands(), facts.commands_run),
            self.section("unknown", 4, self.unknown(), 0),
            self.section("directory", 7, self.directory(), 0),
            self.section("transcript", 0, self.transcript(), facts.events),
        ]
    }

    fn section(&self, name: &str, share: usize, items: Vec<Item>, total: usize) -> Section {
        Section {
            heading: self.word(name),
            share,
            total: total.max(items.len()),
            is_unbroken: name == "transcript",
            items,
        }
    }

    fn word(&self, key: &str) -> String {
        say!(format!("brief.{key}"), locale = self.locale)
    }

    fn code(&self, text: &str) -> String {
        inline(&self.masker.safe(text), 240)
    }

    fn quote(&self, role: Role, text: &str, usual: usize) -> Option<Quote> {
        let (speaker, style) = match role {
            Role::User => ("user", Style::Words),
            Role::Undelivered => ("never-delivered", Style::Words),
            Role::Assistant => ("agent", Style::Words),
            Role::Reasoning => ("reasoning", Style::Words),
            Role::Notice => ("note", Style::Words),
            Role::ToolCall | Role::ToolResult => ("output", Style::Output),
        };
        let text = if style == Style::Output { &dotenv::mask_printed(text) } else { text };
        Some(Quote { speaker, style, text: self.masker.safe(text).trim_end().to_owned(), usual })
    }

    fn said(&self, role: Role, text: &str, usual: usize) -> Item {
        Item { quote: self.quote(role, text, usual), ..Item::default() }
    }

    fn goal(&self) -> Vec<Item> {
        match &self.facts.requests.goal {
            Some(text) => vec![self.said(Role::User, text, usize::MAX)],
            None => Vec::new(),
        }
    }

    /// Rules come before the other messages. The first set the terms and the last correct them,
    /// so it is those between that are missed when room runs out.
    fn rules(&self) -> Vec<Item> {
        let requests = &self.facts.requests;
        let mut ruling = requests.ruling.iter();
        let mut others = requests.others.iter();
        let mut items = Vec::new();
        for turn in 0..self.budget / 8 {
            let rule = if turn % 2 == 0 { ruling.next_back() } else { ruling.next() };
            let Some((&place, text)) = rule.or_else(|| others.next_back()) else { break };
            let mut item = self.said(Role::User, text, 0);
            if let Some(quote) = &mut item.quote {
                quote.usual = tokens_of_rules(&quote.text).min(self.budget / 10).max(60);
            }
            items.push(Item { place, ..item });
        }
        items
    }

    fn why_it_stopped(&self) -> Vec<Item> {
        let session = self.session;
        let verdict = inline(session.verdict_word(), 40);
        let first = bullet(match session.cause() {
            Some(cause) if session.verdict() != Verdict::Completed => {
                format!("{verdict}: {}", self.code(&cause))
            }
            _ => verdict,
        });
        let mut items = vec![first];
        if let Some(damage) = &session.damage {
            items.push(bullet(format!("{}: {}", self.word("damaged"), self.code(&damage.to_string()))));
        }
        for end in session.loose_ends() {
            items.push(bullet(self.code(&end)));
        }
        in_order(items)
    }

    /// The last request, then the prompts that the agent has not seen.
    fn request(&self) -> Vec<Item> {
        let mut items = Vec::new();
        if let Some(text) = &self.facts.requests.last {
            items.push(self.said(Role::User, text, usize::MAX));
        }
        let work = &self.session.work;
        for prompt in work.unseen.iter().chain(&work.waiting) {
            if !prompt.is_resume_prompt() {
                let item = self.said(Role::User, &prompt.text, self.budget / 10);
                items.push(Item { lead: self.word("unseen"), ..item });
            }
        }
        in_order(items)
    }

    fn undelivered(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for text in &self.facts.undelivered {
            items.push(self.said(Role::Undelivered, text, self.budget / 20));
        }
        newest_first(items)
    }

    fn progress(&self) -> Vec<Item> {
        let usual = self.budget / 16;
        let mut items = Vec::new();
        if let Some(summary) = &self.facts.summary {
            items.push(Item { lead: self.word("summary"), ..self.said(Role::Assistant, summary, usual) });
        }
        for reply in &self.facts.replies {
            items.push(self.said(Role::Assistant, reply, usual.max(40)));
        }
        newest_first(items)
    }

    fn plan(&self) -> Vec<Item> {
        let mut steps = Vec::new();
        for (step, status) in self.facts.plan.iter().take(200) {
            let step = self.code(step);
            let line = match status.as_str() {
                "in_progress" => format!("[ ] {step} ({})", self.word("begun")),
                "completed" => format!("[x] {step}"),
                _ => format!("[ ] {step}"),
            };
            steps.push(bullet(line));
        }
        let mut items = in_order(steps);
        items.sort_by_key(|item| self.facts.plan[item.place].1 == "completed");
        items
    }

    fn files(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for (letter, path) in &self.facts.files {
            items.push(bullet(self.code(&format!("{letter} {path}"))));
        }
        newest_first(items)
    }

    fn call(&self, call: &BriefCall, status: CallResult) -> String {
        let what = match call.purpose {
            Purpose::Command => self.code(&call.text),
            _ => self.code(&ToolCall::new(&call.tool, &self.masker.safe(&call.text)).to_string()),
        };
        match status {
            CallResult::Done if call.purpose == Purpose::Command => {
                format!("{what}: {}", self.word("returned"))
            }
            CallResult::Done => what,
            CallResult::Exited(code) => format!("{what}: {} {code}", self.word("exit")),
            CallResult::Failed => format!("{what}: {}", self.word("failed")),
            CallResult::Unknown => format!("{what}: {}", self.word("no-result")),
            CallResult::NeverRan => format!("{what}: {}", self.word("never-ran")),
        }
    }

    /// The last failure, the last few commands, the other failures, then the rest.
    fn commands(&self) -> Vec<Item> {
        let Facts { commands, failures, .. } = self.facts;
        let first_latest = commands.len().saturating_sub(LATEST_COMMANDS);
        let mut items = Vec::new();
        for failure in failures {
            let is_among_latest =
                commands.range(first_latest..).any(|run| run.call.text == failure.call.text);
            if !is_among_latest {
                items.push(self.command(failure));
            }
        }
        for run in commands.range(first_latest..) {
            items.push(self.command(run));
        }
        let mut items = newest_first(items);
        let last_failure = items.iter().find(|item| item.quote.is_some()).map(|item| item.place);
        let count = items.len();
        items.sort_by_key(|item| {
            let is_last_failure = Some(item.place) == last_failure;
            let is_recent = item.place + 3 >= count;
            let is_failure = item.quote.is_some();
            Reverse((is_last_failure, is_recent, is_failure))
        });
        items
    }

    /// A command, with its output if it failed.
    fn command(&self, run: &Run) -> Item {
        let mut item = bullet(self.call(&run.call, run.status));
        if let Some(failure) = self.facts.failures.iter().find(|it| it.call.text == run.call.text) {
            let usual = (self.budget / 16).max(60);
            item.quote = self.quote(Role::ToolResult, &failure.output, usual);
        }
        item
    }

    fn unknown(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for call in &self.facts.open {
            let has_effect = !matches!(call.purpose, Purpose::Question | Purpose::Plan(_));
            if has_effect {
                items.push(bullet(self.call(call, CallResult::Unknown)));
            }
        }
        newest_first(items)
    }

    fn directory(&self) -> Vec<Item> {
        let Some(cwd) = self.session.directory() else { return vec![bullet(self.word("no-directory"))] };
        let place = |state: &str| bullet(format!("{}: {}", self.code(cwd), self.word(state)));
        if !Path::new(cwd).is_dir() {
            return vec![place("gone")];
        }
        let mut items = vec![place("exists")];
        match git::look(Path::new(cwd)) {
            Git::NoRepository => items.push(bullet(self.word("no-git"))),
            Git::Unknown => items.push(bullet(self.word("git-unknown"))),
            Git::CallResult { branch, changes } => {
                let branch = self.code(&branch);
                let n = changes.len();
                items.push(bullet(say!("brief.git", locale = self.locale, branch = branch, n = n)));
                for line in changes.iter().take(MOST_STATUS_LINES) {
                    items.push(bullet(self.code(line)));
                }
            }
        }
        in_order(items)
    }

    fn transcript(&self) -> Vec<Item> {
        let items = self.facts.recent.iter().map(|event| self.event(event)).collect();
        newest_first(items)
    }

    fn event(&self, event: &Event) -> Item {
        match event {
            Event::Said(Role::Reasoning, text) => {
                let gist = self.masker.safe(text.trim_start().lines().next().unwrap_or_default());
                self.said(Role::Reasoning, &excerpt(&gist, Style::Words, 50), 50)
            }
            Event::Said(role @ (Role::User | Role::Assistant), text) => self.said(*role, text, 250),
            Event::Said(role, text) => self.said(*role, text, 80),
            Event::Called(call, status, output) => {
                let says_more =
                    status.is_failure() || !matches!(call.purpose, Purpose::Edit(_) | Purpose::Plan(_));
                let quote = if says_more { self.quote(Role::ToolResult, output, 80) } else { None };
                Item { quote, ..bullet(self.call(call, *status)) }
            }
        }
    }
}
