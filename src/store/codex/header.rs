//! Whose a rollout is, and where its history lies.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::row::{self, Row};
use crate::session::{Kind, Millis};

/// The first `session_meta`. A fork or a sub-agent copies its parent's behind its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Header {
    pub id: String,
    pub kind: Kind,
    pub parent: Option<String>,
    pub agent: Option<String>,
    pub cwd: Option<String>,
    pub provider: Option<String>,
    pub created_at: Option<Millis>,
    /// The oldest generation wrote local time and called it UTC.
    pub time_is_local: bool,
    pub paginated: bool,
    pub base: Option<Base>,
    /// A sub-agent's rows below this ordinal are its parent's.
    pub own_from: u64,
}

/// The file in which a fork's or a revert's history lies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Base {
    /// Codex calls it a thread, but it is the last id in the file's name.
    #[serde(rename = "thread_id")]
    pub rollout: String,
    #[serde(rename = "end_ordinal_exclusive")]
    pub end: u64,
}

impl Header {
    pub fn read(row: &Row<'_>) -> Option<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Meta {
            id: String,
            timestamp: Option<String>,
            cwd: Option<String>,
            source: Value,
            forked_from_id: Option<String>,
            parent_thread_id: Option<String>,
            agent_path: Option<String>,
            model_provider: Option<String>,
            history_mode: Option<String>,
            history_base: Option<Base>,
            subagent_history_start_ordinal: Option<u64>,
        }
        let meta = row.read::<Meta>().filter(|meta| !meta.id.is_empty())?;
        let spawner = meta.source["subagent"]["thread_spawn"]["parent_thread_id"].as_str().map(str::to_owned);
        Some(Self {
            id: meta.id,
            kind: match (meta.source.get("subagent").or(meta.source.get("internal")), &meta.forked_from_id) {
                (Some(_), _) => Kind::Subagent,
                (_, Some(_)) => Kind::Fork,
                _ => Kind::Root,
            },
            parent: meta.parent_thread_id.or(spawner).or(meta.forked_from_id),
            agent: meta.agent_path,
            cwd: meta.cwd,
            provider: meta.model_provider,
            created_at: meta.timestamp.and_then(|text| row::parse_time(text.as_bytes())),
            time_is_local: row.is_bare(),
            paginated: meta.history_mode.as_deref() == Some("paginated"),
            base: meta.history_base,
            own_from: meta.subagent_history_start_ordinal.unwrap_or(0),
        })
    }

    pub fn disowns(&self, row: &Row<'_>) -> bool {
        row.ordinal.is_some_and(|ordinal| ordinal < self.own_from)
    }
}
