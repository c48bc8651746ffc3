//! What a brief tells, in order of priority.

use std::path::Path;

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
fn in_order(items: impl IntoIterator<Item = Item>) -> Vec<Item> {
    items.into_iter().enumerate().map(|(place, item)| Item { place, ..item }).collect()
}

/// Items that stand oldest first, and are needed newest first.
fn newest_first(items: impl IntoIterator<Item = Item>) -> Vec<Item> {
    in_order(items).into_iter().rev().collect()
}

fn bullet(text: impl std::fmt::Display) -> Item {
    Item { lead: format!("- {text}"), ..Item::default() }
}

impl SectionWriter<'_> {
    pub fn sections(&self) -> Vec<Section> {
        let facts = self.facts;
        let requests = &self.facts.requests;
        let section = |name: &'static str, share, items: Vec<Item>, total: usize| Section {
            heading: self.word(name),
            share,
            total: total.max(items.len()),
            is_unbroken: name == "transcript",
            items,
        };
        let whole = |text: &String| self.said(Role::User, text, usize::MAX);
        vec![
            section("goal", 14, requests.goal.iter().map(whole).collect(), 0),
            section("rules", 22, self.rules(), requests.count),
            section("stopped", 5, self.why_it_stopped(), 0),
            section("request", 9, in_order(requests.last.iter().map(whole).chain(self.waiting())), 0),
            section("undelivered", 4, self.undelivered(), 0),
            section("progress", 10, self.progress(), 0),
            section("plan", 6, self.plan(), 0),
            section("files", 7, self.files(), facts.files.len() + facts.files_forgotten),
            section("commands", 16, self.commands(), facts.commands_run),
            section("unknown", 4, self.unknown(), 0),
            section("directory", 7, self.directory(), 0),
            section("transcript", 0, self.transcript(), facts.events),
        ]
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

    /// Rules come before the other messages. The first set the terms and the last correct them,
    /// so it is those between that are missed when room runs out.
    fn rules(&self) -> Vec<Item> {
        let requests = &self.facts.requests;
        let mut ruling = requests.ruling.iter();
        let mut turn = 0;
        let from_both_ends = std::iter::from_fn(|| {
            turn += 1;
            if turn % 2 == 0 { ruling.next() } else { ruling.next_back() }
        });
        let item = |(place, text): (&usize, &String)| {
            let mut item = self.said(Role::User, text, 0);
            if let Some(it) = &mut item.quote {
                it.usual = tokens_of_rules(&it.text).min(self.budget / 10).max(60);
            }
            Item { place: *place, ..item }
        };
        from_both_ends.chain(requests.others.iter().rev()).take(self.budget / 8).map(item).collect()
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
        let damage = session
            .damage
            .iter()
            .map(|it| format!("{}: {}", self.word("damaged"), self.code(&it.to_string())));
        let loose_ends = session.loose_ends().into_iter().map(|end| self.code(&end));
        in_order([first].into_iter().chain(damage.chain(loose_ends).map(bullet)))
    }

    fn waiting(&self) -> impl Iterator<Item = Item> {
        let work = &self.session.work;
        let prompts = work.unseen.iter().chain(&work.waiting).filter(|prompt| !prompt.is_resume_prompt());
        prompts
            .map(|it| Item { lead: self.word("unseen"), ..self.said(Role::User, &it.text, self.budget / 10) })
    }

    fn undelivered(&self) -> Vec<Item> {
        newest_first(
            self.facts.undelivered.iter().map(|text| self.said(Role::Undelivered, text, self.budget / 20)),
        )
    }

    fn progress(&self) -> Vec<Item> {
        let usual = self.budget / 16;
        let summary = self
            .facts
            .summary
            .iter()
            .map(|text| Item { lead: self.word("summary"), ..self.said(Role::Assistant, text, usual) });
        let replies = self.facts.replies.iter().map(|text| self.said(Role::Assistant, text, usual.max(40)));
        newest_first(summary.chain(replies))
    }

    fn plan(&self) -> Vec<Item> {
        let step = |(step, status): &(String, String)| match &**status {
            "in_progress" => bullet(format!("[ ] {} ({})", self.code(step), self.word("begun"))),
            "completed" => bullet(format!("[x] {}", self.code(step))),
            _ => bullet(format!("[ ] {}", self.code(step))),
        };
        let mut items = in_order(self.facts.plan.iter().take(200).map(step));
        items.sort_by_key(|item| self.facts.plan[item.place].1 == "completed");
        items
    }

    fn files(&self) -> Vec<Item> {
        newest_first(
            self.facts.files.iter().map(|(letter, path)| bullet(self.code(&format!("{letter} {path}")))),
        )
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
        let is_in = |list: &[&Run], run: &Run| list.iter().any(|it| it.call.text == run.call.text);
        let latest: Vec<_> = commands.iter().skip(commands.len().saturating_sub(LATEST_COMMANDS)).collect();
        let older = failures.iter().filter(|run| !is_in(&latest, run));
        let item = |run: &&Run| {
            let failure = failures.iter().find(|failure| failure.call.text == run.call.text);
            let usual = (self.budget / 16).max(60);
            let quote = failure.and_then(|failure| self.quote(Role::ToolResult, &failure.output, usual));
            Item { quote, ..bullet(self.call(&run.call, run.status)) }
        };
        let mut items =
            newest_first(older.chain(latest.iter().copied()).collect::<Vec<_>>().iter().map(item));
        let last_failure = items.iter().find(|item| item.quote.is_some()).map(|item| item.place);
        let count = items.len();
        items.sort_by_key(|it| (Some(it.place) != last_failure, it.place + 3 < count, it.quote.is_none()));
        items
    }

    fn unknown(&self) -> Vec<Item> {
        let has_effect =
            |call: &&std::rc::Rc<BriefCall>| !matches!(call.purpose, Purpose::Question | Purpose::Plan(_));
        let calls = self
            .facts
            .open
            .iter()
            .filter(has_effect)
            .map(|call| bullet(self.call(call, CallResult::Unknown)));
        newest_first(calls)
    }

    fn directory(&self) -> Vec<Item> {
        let Some(cwd) = self.session.directory() else { return vec![bullet(self.word("no-directory"))] };
        let place = |state: &str| bullet(format!("{}: {}", self.code(cwd), self.word(state)));
        if !Path::new(cwd).is_dir() {
            return vec![place("gone")];
        }
        let git = match git::look(Path::new(cwd)) {
            Git::NoRepository => vec![bullet(self.word("no-git"))],
            Git::Unknown => vec![bullet(self.word("git-unknown"))],
            Git::CallResult { branch, changes } => {
                let branch = self.code(&branch);
                let n = changes.len();
                let branch = bullet(say!("brief.git", locale = self.locale, branch = branch, n = n));
                let lines = changes.iter().take(MOST_STATUS_LINES).map(|line| bullet(self.code(line)));
                [branch].into_iter().chain(lines).collect()
            }
        };
        in_order([place("exists")].into_iter().chain(git))
    }

    fn transcript(&self) -> Vec<Item> {
        newest_first(self.facts.recent.iter().map(|event| match event {
            Event::Said(Role::Reasoning, text) => {
                let gist = self.masker.safe(text.trim_start().lines().next().unwrap_or_default());
                self.said(Role::Reasoning, &excerpt(&gist, Style::Words, 50), 50)
            }
            Event::Said(role @ (Role::User | Role::Assistant), text) => self.said(*role, text, 250),
            Event::Said(role, text) => self.said(*role, text, 80),
            Event::Called(call, status, output) => {
                let says_more =
                    status.is_failure() || !matches!(call.purpose, Purpose::Edit(_) | Purpose::Plan(_));
                let quote = says_more.then(|| self.quote(Role::ToolResult, output, 80)).flatten();
                Item { quote, ..bullet(self.call(call, *status)) }
            }
        }))
    }
}
