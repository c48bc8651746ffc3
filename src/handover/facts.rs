//! All that a brief may tell, gathered in one pass and in bounded memory. Nothing here is masked
//! yet, except what only its place showed to be secret.

use std::{collections::VecDeque, rc::Rc};

use super::{
    calls::{BriefCall, CallResult, EACH_END, Purpose},
    dotenv,
    excerpt::clip,
    heading::is_brief,
    requests::Requests,
};
use crate::session::{Entry, Role, Special, UnapprovedCall};

const MOST_OPEN: usize = 200;
const MOST_COMMANDS: usize = 40;
const MOST_FAILURES: usize = 6;
const MOST_UNDELIVERED: usize = 10;
const MOST_FILES: usize = 1000;
const MOST_RECENT_BYTES: usize = 8 << 20;
/// An error can lie anywhere in a long output.
const EACH_END_OF_FAILURE: usize = 128 << 10;

pub enum Event {
    Said(Role, String),
    /// A call with its result, if it has one.
    Called(Rc<BriefCall>, CallResult, String),
}

impl Event {
    fn bytes(&self) -> usize {
        match self {
            Self::Said(_, text) => text.len(),
            Self::Called(call, _, output) => call.text.len() + output.len(),
        }
    }
}

pub struct Run {
    pub call: Rc<BriefCall>,
    pub status: CallResult,
    pub output: String,
}

/// Every list is oldest first.
#[derive(Default)]
pub struct Facts {
    pub requests: Requests,
    /// Prompts that were removed from the inbox, perhaps by their writer.
    pub undelivered: VecDeque<String>,
    pub replies: VecDeque<String>,
    /// What the last compaction kept of the turns before it.
    pub summary: Option<String>,
    pub plan: Vec<(String, String)>,
    pub files: VecDeque<(char, String)>,
    pub files_forgotten: usize,
    /// Each command once, as it last ran.
    pub commands: VecDeque<Run>,
    /// The commands whose last run failed, with their output.
    pub failures: VecDeque<Run>,
    pub commands_run: usize,
    pub open: VecDeque<Rc<BriefCall>>,
    pub recent: VecDeque<Event>,
    pub events: usize,
    pub dotenv: dotenv::Values,
    most_recent: usize,
    recent_bytes: usize,

    cwd: String,
}

impl Facts {
    /// `most_recent` is how many entries the brief could hold at the very most.
    pub fn new(cwd: &str, most_recent: usize) -> Self {
        Self { most_recent, cwd: format!("{}/", cwd.trim_end_matches('/')), ..Self::default() }
    }

    pub fn take(&mut self, entry: Entry) {
        match entry.role {
            Role::ToolCall => return self.called(entry),
            Role::ToolResult => return self.returned(&entry),
            Role::User if is_brief(&entry.text) => {
                self.requests.inherit(&entry.text);
                return self.happened(Event::Said(Role::Notice, clip(&entry.text, EACH_END)));
            }
            Role::User => self.requests.said(&entry.text),
            Role::Assistant => push_bounded(&mut self.replies, clip(&entry.text, EACH_END), 3),
            Role::Notice => {
                if let Some(Special::Summary(summary)) = &entry.special
                    && !summary.trim().is_empty()
                {
                    self.summary = Some(clip(summary, EACH_END));
                }
            }
            Role::Undelivered => {
                push_bounded(&mut self.undelivered, clip(&entry.text, EACH_END), MOST_UNDELIVERED)
            }
            Role::Reasoning => {}
        }
        self.happened(Event::Said(entry.role, clip(&entry.text, EACH_END)));
    }

    /// Calls that never ran have no outcome to be unsure of.
    pub fn forget_calls(&mut self, unapproved: &[UnapprovedCall]) {
        let never_ran = |call: &BriefCall| unapproved.iter().any(|it| it.id == call.id);
        self.open.retain(|call| !never_ran(call));
        for event in &mut self.recent {
            if let Event::Called(call, status, _) = event
                && never_ran(call)
            {
                *status = CallResult::NeverRan;
            }
        }
    }

    fn called(&mut self, entry: Entry) {
        let call = Rc::new(BriefCall::read(entry, &self.cwd, &mut self.dotenv));
        if let Purpose::Plan(steps) = &call.purpose {
            self.plan.clone_from(steps);
        }
        push_bounded(&mut self.open, call.clone(), MOST_OPEN);
        self.happened(Event::Called(call, CallResult::Unknown, String::new()));
    }

    fn returned(&mut self, result: &Entry) {
        let (status, output) = CallResult::of(result);
        let Some(at) = self.open.iter().rposition(|call| Some(&call.id) == result.call_id.as_ref()) else {
            return self.happened(Event::Said(Role::ToolResult, clip(output, EACH_END)));
        };
        let call = self.open[at].clone();
        let status = if status == CallResult::Done && call.is_silent_on_success {
            CallResult::Exited(0)
        } else {
            status
        };
        let output = if call.touches_dotenv { &self.dotenv.take_from_file(output) } else { output };
        if status != CallResult::Unknown {
            // A later run of a command tells what an earlier one that was cut off left open.
            let later = self.open.split_off(at).into_iter().skip(1);
            if call.purpose == Purpose::Command {
                self.open.retain(|earlier| earlier.text != call.text);
            }
            self.open.extend(later);
            self.finished(&call, status, output);
        }
        for event in self.recent.iter_mut().rev().take(MOST_OPEN) {
            if let Event::Called(other, known, shown) = event
                && Rc::ptr_eq(other, &call)
            {
                self.recent_bytes -= shown.len();
                *known = status;
                *shown = clip(output, EACH_END);
                self.recent_bytes += shown.len();
                break;
            }
        }
    }

    fn finished(&mut self, call: &Rc<BriefCall>, status: CallResult, output: &str) {
        match &call.purpose {
            Purpose::Command => {
                self.commands_run += 1;
                self.commands.retain(|run| run.call.text != call.text);
                self.failures.retain(|run| run.call.text != call.text);
                let run = Run { call: call.clone(), status, output: String::new() };
                push_bounded(&mut self.commands, run, MOST_COMMANDS);
                // A search that finds nothing fails too, and says nothing.
                if status.is_failure() && !output.trim().is_empty() {
                    let failure =
                        Run { call: call.clone(), status, output: clip(output, EACH_END_OF_FAILURE) };
                    push_bounded(&mut self.failures, failure, MOST_FAILURES);
                }
            }
            Purpose::Edit(changes) if !status.is_failure() => {
                for (letter, path) in changes.iter() {
                    self.changed(*letter, path);
                }
            }
            Purpose::Question if !status.is_failure() => {
                self.requests.answered(&format!("{}\n{output}", call.text));
            }
            _ => {}
        }
    }

    fn changed(&mut self, mut letter: char, path: &str) {
        let path = path.strip_prefix(&self.cwd).or(path.strip_prefix("./")).unwrap_or(path);
        if let Some(at) = self.files.iter().rposition(|file| file.1 == path) {
            let earlier = self.files.remove(at);
            if letter == 'M' && matches!(earlier, Some(('A', _))) {
                letter = 'A';
            }
        }
        if self.files.len() == MOST_FILES {
            self.files_forgotten += 1;
        }
        push_bounded(&mut self.files, (letter, clip(path, 1024)), MOST_FILES);
    }

    fn happened(&mut self, event: Event) {
        self.events += 1;
        self.recent_bytes += event.bytes();
        self.recent.push_back(event);
        while self.recent.len() > self.most_recent || self.recent_bytes > MOST_RECENT_BYTES {
            if let Some(oldest) = self.recent.pop_front() {
                self.recent_bytes -= oldest.bytes();
            }
        }
    }
}

fn push_bounded<T>(list: &mut VecDeque<T>, item: T, most: usize) {
    if list.len() == most {
        list.pop_front();
    }
    list.push_back(item);
}
