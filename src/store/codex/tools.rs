//! Gives each command and patch one call and its result.
//!
//! Codex can tell of a step three times: in the call or script, in an item when it has run, and in
//! the call's output. The item is the surest, but old files have none and a kill leaves none.

use std::collections::VecDeque;

use super::{
    data,
    outcome::{Outcome, State},
    steps::Step,
};
use crate::session::{Entry, Role, Special};

/// An item or an output is matched with this many of the latest steps.
const REMEMBERED: usize = 128;

#[derive(Default)]
pub struct Tools {
    recent: VecDeque<Asked>,
}

struct Asked {
    /// Pairs its entries.
    id: String,
    /// The call whose output will tell of it next.
    call: String,
    in_script: bool,
    what: What,
    handle: Option<String>,
    has_item: bool,
    /// What its last result said.
    told: Option<State>,
}

#[derive(PartialEq)]
enum What {
    /// By its hash.
    Command(u64),
    Patch,
    Other,
}

impl What {
    fn is_command(&self) -> bool {
        matches!(self, Self::Command(_))
    }

    fn of(step: &Step) -> Self {
        match step {
            Step::Command { line, .. } => Self::Command(xxhash_rust::xxh3::xxh3_64(line.as_bytes())),
            Step::Patch { .. } => Self::Patch,
            _ => Self::Other,
        }
    }
}

impl Tools {
    pub fn called(&mut self, call: &data::CallPayload<'_>) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (index, step) in call.steps().into_iter().enumerate() {
            if let Step::Poll(handle) = &step
                && self.redirect(handle, call)
            {
                continue;
            }
            let id =
                if index == 0 { call.call_id.to_string() } else { format!("{}#{index}", &*call.call_id) };
            entries.push(call_entry(&id, &step));
            if self.recent.len() == REMEMBERED {
                self.recent.pop_front();
            }
            self.recent.push_back(Asked {
                id,
                call: call.call_id.to_string(),
                in_script: call.is_script(),
                what: What::of(&step),
                handle: None,
                has_item: false,
                told: None,
            });
        }
        entries
    }

    /// A poll is no step of its own: its output belongs to the steps that it waits for.
    fn redirect(&mut self, handle: &str, poll: &data::CallPayload<'_>) -> bool {
        let mut redirected = false;
        for asked in &mut self.recent {
            if asked.handle.as_deref() == Some(handle) {
                asked.call = poll.call_id.to_string();
                redirected = true;
            }
        }
        redirected
    }

    pub fn ran(&mut self, ran: data::Ran<'_>) -> Vec<Entry> {
        let step = Step::of_item(&ran);
        let what = What::of(&step);
        let state = match ran.exit_code {
            _ if ran.was_declined() => State::Failed,
            // What Codex reports of a process that it killed.
            Some(-1) => State::Interrupted,
            Some(code) => State::Exited(code),
            None if ran.failed() => State::Failed,
            None => State::Returned,
        };
        let outcome = Outcome { state, text: output_of(&ran) };
        let Some(asked) = self.step_of_item(&ran.id, &what) else {
            return vec![call_entry(&ran.id, &step), result_entry(&ran.id, outcome)];
        };
        asked.has_item = true;
        asked.settle(outcome).into_iter().collect()
    }

    /// The first step that fits in the newest call that has one, as an older call may have been killed.
    fn step_of_item(&mut self, id: &str, what: &What) -> Option<&mut Asked> {
        let newest = self.recent.iter().rfind(|asked| asked.fits_item(id, what))?;
        let call = newest.call.clone();
        self.recent.iter_mut().find(|asked| asked.call == call && asked.fits_item(id, what))
    }

    /// With `logs_items`, each command that ran to its end has left an item by now.
    pub fn returned(&mut self, output: &data::Output<'_>, logs_items: bool) -> Vec<Entry> {
        // Without a call it is context that Codex injected.
        let Some(call) = output.call_id.as_deref() else { return Vec::new() };
        let mut steps: Vec<_> = self.recent.iter_mut().filter(|asked| asked.call == call).collect();
        let parts = output.parts();
        let script_failed = parts.first().is_some_and(|first| first.starts_with("Script failed"));
        let all_over = steps.iter().all(|asked| asked.is_over());
        if !steps.is_empty() && all_over && !script_failed {
            return Vec::new();
        }
        let mut parts = parts.iter().map(|part| Outcome::read(part));
        let mut whole = parts.next().unwrap_or_default();
        let printed: Vec<_> = parts.collect();
        for part in &printed {
            if !whole.text.is_empty() {
                whole.text.push('\n');
            }
            whole.text += &part.text;
        }
        if all_over {
            return vec![result_entry(&format!("{call}#"), whole)];
        }
        // A script that printed a result for each of its commands has told how each came out.
        let mut results: Vec<_> = printed.into_iter().filter(|part| part.state != State::Returned).collect();
        let commands = steps.iter().filter(|asked| asked.what.is_command()).count();
        if results.len() != commands {
            results.clear();
        }
        let mut results = results.into_iter();
        let mut entries = Vec::new();
        for asked in &mut steps {
            let own = if asked.what.is_command() { results.next() } else { None };
            if asked.is_over() {
                continue;
            }
            // It was never reached, or it still runs. How the script ended says nothing of it.
            let is_untold =
                logs_items && asked.in_script && asked.what.is_command() && whole.state.is_final();
            let mut outcome = match own {
                Some(own) => own,
                None => Outcome {
                    state: if is_untold { State::Interrupted } else { whole.state.clone() },
                    text: std::mem::take(&mut whole.text),
                },
            };
            // A patch that applied leaves an item, or at the least says so.
            if asked.what == What::Patch
                && outcome.state == State::Returned
                && !outcome.text.contains("Success.")
            {
                outcome.state = State::Failed;
            }
            entries.extend(asked.settle(outcome));
        }
        entries
    }
}

impl Asked {
    fn is_over(&self) -> bool {
        self.told.as_ref().is_some_and(State::is_final)
    }

    /// Whether an item with this id may be telling of this step.
    fn fits_item(&self, id: &str, what: &What) -> bool {
        if self.has_item {
            return false;
        }
        if self.id == id {
            return true;
        }
        // A script can return while its command runs on, and then the item is the news.
        let awaited = !self.is_over() || matches!(self.told, Some(State::Exited(_)));
        self.in_script && self.what == *what && awaited
    }

    fn settle(&mut self, outcome: Outcome) -> Option<Entry> {
        if self.is_over() {
            return None;
        }
        let is_old_news = self.told.as_ref() == Some(&outcome.state);
        self.told = Some(outcome.state.clone());
        if let State::Running(handle) = &outcome.state {
            self.handle = Some(handle.clone());
        }
        if is_old_news && outcome.text.trim().is_empty() {
            return None;
        }
        Some(result_entry(&self.id, outcome))
    }
}

fn output_of(ran: &data::Ran<'_>) -> String {
    if let Some(output) = ran.aggregated_output.as_deref() {
        return output.to_owned();
    }
    let stdout = ran.stdout.as_deref().unwrap_or_default();
    let stderr = ran.stderr.as_deref().unwrap_or_default();
    [stdout, stderr].concat()
}

fn call_entry(id: &str, step: &Step) -> Entry {
    let (tool, arguments) = step.call();
    let entry = Entry::new(Role::ToolCall, None, arguments);
    Entry { tool: Some(tool.to_owned()), call_id: Some(id.to_owned()), ..entry }
}

fn result_entry(id: &str, outcome: Outcome) -> Entry {
    let failed = outcome.failed();
    let special = if outcome.is_unfinished() { Some(Special::Unfinished) } else { None };
    Entry {
        call_id: Some(id.to_owned()),
        failed,
        special,
        ..Entry::new(Role::ToolResult, None, outcome.into_text())
    }
}
