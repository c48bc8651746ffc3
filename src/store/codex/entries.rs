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
        let entries = match row.r#type {
            Type::Call => row.read().map(|call| self.tools.called(&call)),
            Type::Output => row.read().map(|output| self.tools.returned(&output, row.ordinal.is_some())),
            Type::Command | Type::FileChange => row.read().map(|ran| self.tools.ran(ran)),
            _ => self.words(row).filter(|entry| !entry.text.trim().is_empty()).map(|entry| vec![entry]),
        };
        let mut entries = entries.unwrap_or_default();
        for entry in entries.iter_mut() {
            entry.at = row.at();
        }
        entries
    }

    fn words(&mut self, row: &Row<'_>) -> Option<Entry> {
        let said = || row.read::<Said>();
        let (role, text) = match row.r#type {
            Type::Prompt => match said()?.prompt() {
                text if text.trim().is_empty() => (Role::User, say!("codex.attachment")),
                text => (Role::User, text),
            },
            Type::Reply | Type::ProposedPlan => (Role::Assistant, said()?.text()),
            Type::Message if row.is_bare() => match said()? {
                said if &*said.role == "assistant" => (Role::Assistant, said.text()),
                said if &*said.role == "user" => {
                    (Role::User, Some(said.prompt()).filter(|text| !data::is_injected(text))?)
                }
                _ => return None,
            },
            Type::Reasoning => (Role::Reasoning, data::join(row.read::<data::Reasoning>()?.summary)),
            Type::AgentReport => (Role::Notice, said()?.text()),
            Type::Goal => {
                // The row is written again whenever the goal's use of tokens is.
                let goal = row.read::<data::GoalUpdated>()?.goal;
                let before = self.objective.replace(goal.objective.clone());
                let is_new = before.map_or(goal.tokens_used == 0, |before| before != goal.objective);
                (Role::User, is_new.then_some(goal.objective)?)
            }
            Type::Compacted => {
                let message = said()?.text();
                let summary = message.split_once('\n').map_or(&*message, |(_preamble, summary)| summary);
                return Some(Entry::compaction(None, summary));
            }
            Type::TurnAborted => return Some(ended(&say!("cause.codex-stop"))),
            Type::TurnComplete => return Some(ended(&row.read::<data::TurnComplete>()?.error?.message)),
            _ => return None,
        };
        Some(Entry::new(role, None, text))
    }
}

fn ended(cause: &str) -> Entry {
    Entry { failed: true, ..Entry::new(Role::Notice, None, say!("transcript.ended", cause = cause)) }
}
