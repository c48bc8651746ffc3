//! Turns Codex's rows into transcript entries. Context that Codex injects for the model stays out.

use super::{
    data::{self, Said},
    row::{Row, Type},
    tools::Tools,
};
use crate::session::{Entry, Role};

#[derive(Default)]
pub struct Entries {
    tools: Tools,
    objective: Option<String>,
}

impl Entries {
    /// What a row adds to the transcript, given the rows before it.
    pub fn of(&mut self, row: &Row<'_>) -> Vec<Entry> {
        let mut entries = self.undated(row).unwrap_or_default();
        for entry in entries.iter_mut() {
            entry.at = row.at();
        }
        entries
    }

    fn undated(&mut self, row: &Row<'_>) -> Option<Vec<Entry>> {
        match row.r#type {
            Type::Call => Some(self.tools.called(&row.read()?)),
            Type::Output => Some(self.tools.returned(&row.read()?, row.ordinal.is_some())),
            Type::Command | Type::FileChange => Some(self.tools.ran(row.read()?)),
            _ => {
                let entry = self.words(row)?;
                if entry.text.trim().is_empty() { None } else { Some(vec![entry]) }
            }
        }
    }

    fn words(&mut self, row: &Row<'_>) -> Option<Entry> {
        let (role, text) = match row.r#type {
            Type::Prompt => {
                let text = row.read::<Said>()?.prompt();
                if text.trim().is_empty() {
                    (Role::User, say!("codex.attachment"))
                } else {
                    (Role::User, text)
                }
            }
            Type::Reply | Type::ProposedPlan => (Role::Assistant, row.read::<Said>()?.text()),
            Type::Message if row.is_bare() => bare_message(row.read()?)?,
            Type::Reasoning => (Role::Reasoning, data::join(row.read::<data::Reasoning>()?.summary)),
            Type::AgentReport => (Role::Notice, row.read::<Said>()?.text()),
            Type::Goal => {
                // The row is written again whenever the goal's use of tokens is.
                let goal = row.read::<data::GoalUpdated>()?.goal;
                let before = self.objective.replace(goal.objective.clone());
                let is_new = match before {
                    Some(before) => before != goal.objective,
                    None => goal.tokens_used == 0,
                };
                if !is_new {
                    return None;
                }
                (Role::User, goal.objective)
            }
            Type::Compacted => {
                let message = row.read::<Said>()?.text();
                let summary = match message.split_once('\n') {
                    Some((_preamble, summary)) => summary,
                    None => &message,
                };
                return Some(Entry::compaction(None, summary));
            }
            Type::TurnAborted => return Some(ended(&say!("cause.codex-stop"))),
            Type::TurnComplete => return Some(ended(&row.read::<data::TurnComplete>()?.error?.message)),
            _ => return None,
        };
        Some(Entry::new(role, None, text))
    }
}

/// A prompt or a reply of the oldest generation.
fn bare_message(said: Said<'_>) -> Option<(Role, String)> {
    match &*said.role {
        "assistant" => Some((Role::Assistant, said.text())),
        "user" => {
            let text = said.prompt();
            if data::is_injected(&text) { None } else { Some((Role::User, text)) }
        }
        _ => None,
    }
}

fn ended(cause: &str) -> Entry {
    Entry { failed: true, ..Entry::new(Role::Notice, None, say!("transcript.ended", cause = cause)) }
}
