//! The programs whose sessions we read, and what differs between them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    #[default]
    Dsh,
    Codex,
}

impl Source {
    pub const ALL: [Self; 2] = [Self::Dsh, Self::Codex];

    pub fn name(self) -> &'static str {
        match self {
            Self::Dsh => "DSH",
            Self::Codex => "Codex",
        }
    }

    /// Its sessions can be revived, written to, paused and repaired, and their models and presets
    /// are the host's. Those of any other source can only be handed over.
    pub fn is_served_by_host(self) -> bool {
        match self {
            Self::Dsh => true,
            Self::Codex => false,
        }
    }

    /// Codex logs Esc and a SIGTERM alike.
    pub fn logs_who_stopped(self) -> bool {
        match self {
            Self::Dsh => true,
            Self::Codex => false,
        }
    }

    /// Such ids differ only towards their end.
    pub fn has_ids_that_start_with_the_time(self) -> bool {
        match self {
            Self::Dsh => false,
            Self::Codex => true,
        }
    }

    /// What a transcript calls its agent.
    pub fn agent(self) -> String {
        match self {
            Self::Dsh => say!("role.assistant"),
            Self::Codex => "codex".to_owned(),
        }
    }
}
