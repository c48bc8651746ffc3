//! Turns DSH's rows into transcript entries.

use super::{
    data::{self, Facts},
    row::{Row, Type},
};
use crate::session::{Activity, Ending, Entry, Role};

/// What a row adds to a transcript. Context that DSH injects for the model stays out.
pub fn entries(row: &Row<'_>) -> Vec<Entry> {
    read(row).unwrap_or_default()
}

fn read(row: &Row<'_>) -> Option<Vec<Entry>> {
    let entry = |role, text| Entry::new(role, Some(row.time), text);
    let only = match row.r#type {
        Type::UserMessage | Type::ToolResult if row.is_replacement() => return None,
        Type::UserMessage => match row.parse_data::<data::Message>()? {
            message if message.is_from_user() => entry(Role::User, message.text()),
            message if &*message.source.kind == "goal" => entry(Role::Notice, say!("transcript.goal-round")),
            message => entry(Role::Notice, message.source.summary?.into_string()),
        },
        Type::AssistantMessage => {
            let blocks = row.parse_data::<data::Said>()?.message.blocks().into_iter();
            let said = blocks.filter(|block| !block.text.trim().is_empty()).filter_map(|block| match &*block
                .r#type
            {
                "text" => Some(entry(Role::Assistant, block.text.into_string())),
                "reasoning" => Some(entry(Role::Reasoning, block.text.into_string())),
                _ => None,
            });
            return Some(said.collect());
        }
        Type::ToolCall => {
            let call: data::Call = row.parse_data()?;
            Entry {
                tool: Some(call.name.into_string()),
                call_id: Some(call.call_id.into_string()),
                ..entry(Role::ToolCall, call.arguments.into_string())
            }
        }
        Type::ToolResult => {
            let message = row.parse_data::<data::Said>()?.message;
            let (text, failed) = message.outcome();
            let call_id = message.source.call_id.map(|id| id.into_string());
            Entry { call_id, failed, ..entry(Role::ToolResult, text) }
        }
        Type::CompactionSummary => {
            let summary = data::text_of(row.parse_data::<Facts>()?.summary);
            Entry::compaction(Some(row.time), &summary)
        }
        Type::TurnEnd => {
            let text = match row.parse_data::<data::TurnEnd>()?.ending(Activity::default) {
                Ending::Interrupted(_) => say!("transcript.interrupted"),
                ending => say!("transcript.ended", cause = ending.cause()?),
            };
            Entry { failed: true, ..entry(Role::Notice, text) }
        }
        _ => return None,
    };
    Some(vec![only])
}
