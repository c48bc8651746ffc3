//! Reads the rows that change a session's settings, for a scan, a repair and a hand-over alike.

use serde::Deserialize;

use super::row::{Row, Type};
use crate::{
    session::{PlanMode, Sandbox, Settings},
    store::json::Text,
};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Change<'a> {
    mode: Text<'a>,
    preset: Text<'a>,
    active: bool,
    cwd: Option<Text<'a>>,
    /// A command's name, and what followed it.
    name: Text<'a>,
    args: Text<'a>,
}

/// Rows of other types change nothing.
pub fn apply(settings: &mut Settings, row: &Row<'_>) {
    let change = || row.parse_data::<Change>().unwrap_or_default();
    match row.r#type {
        Type::SandboxMode => settings.sandbox = Some(Sandbox::named(&change().mode)),
        Type::PermissionPreset => settings.permission_preset = Some(change().preset.into_string()),
        Type::PlanMode if change().active => settings.plan_mode = PlanMode::On,
        Type::PlanMode => settings.plan_mode = PlanMode::Off,
        Type::DirectoryChange => settings.entered = change().cwd.map(Text::into_string),
        Type::CommandRun => {
            let command = change();
            if &*command.name == "plan" {
                settings.plan_mode = after_plan_command(settings.plan_mode, &command.args);
            }
        }
        _ => {}
    }
}

fn after_plan_command(mode: PlanMode, args: &str) -> PlanMode {
    match (mode, args.trim()) {
        (PlanMode::On, _) => PlanMode::On,
        (_, "off") => PlanMode::Off,
        _ => PlanMode::Requested,
    }
}
