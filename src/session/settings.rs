//! How much freedom a session's user gave it, and how hard its model thinks.

use serde::{Deserialize, Serialize};

/// What a session's tools may write without asking. The words are DSH's and Codex's alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Sandbox {
    ReadOnly,
    WorkspaceWrite,
    DangerFullAccess,
}

impl Sandbox {
    /// A mode that we do not know could be any, so it counts as the narrowest.
    pub fn named(word: &str) -> Self {
        word.parse().unwrap_or(Self::ReadOnly)
    }

    pub fn narrower(self, other: Self) -> Self {
        match (self, other) {
            (Self::ReadOnly, _) | (_, Self::ReadOnly) => Self::ReadOnly,
            (Self::WorkspaceWrite, _) | (_, Self::WorkspaceWrite) => Self::WorkspaceWrite,
            (Self::DangerFullAccess, Self::DangerFullAccess) => Self::DangerFullAccess,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PlanMode {
    #[default]
    Off,
    /// Asked for in mid-turn. DSH keeps that in memory until the next step, so a crash loses it.
    Requested,
    On,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// `None` if the log does not say, which means DSH's default.
    pub sandbox: Option<Sandbox>,
    /// DSH's name for the sandbox and the way of approving, taken together.
    pub permission_preset: Option<String>,
    pub plan_mode: PlanMode,
    /// The reasoning effort, if it is not left to the model's default.
    pub effort: Option<String>,
    /// The directory that it last entered, such as a git worktree.
    pub entered: Option<String>,
}

impl Settings {
    pub fn only_plans(&self) -> bool {
        self.plan_mode != PlanMode::Off
    }

    /// Each setting that a person would want to see before the session runs.
    pub fn notable(&self) -> Vec<String> {
        let mut words = Vec::new();
        if let Some(sandbox @ (Sandbox::ReadOnly | Sandbox::DangerFullAccess)) = self.sandbox {
            words.push(sandbox.to_string());
        }
        if self.only_plans() {
            words.push(say!("plan.plan-mode"));
        }
        if let Some(effort) = &self.effort {
            words.push(say!("plan.effort", effort = effort));
        }
        words
    }
}
