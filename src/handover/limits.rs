//! Gives the new session no more freedom than the old one had, or than DSH's default gives.

use std::path::Path;

use crate::{
    Result,
    host::Client,
    session::{Damage, PlanMode, Sandbox, Session, Settings},
};

/// The most that a session which takes over from this one may be allowed.
pub fn ceiling(from: &Session) -> Settings {
    let mut ceiling = Settings { entered: None, ..from.settings.clone() };
    if ceiling.only_plans() {
        ceiling.plan_mode = PlanMode::On;
    }
    // The lost rows may have narrowed it.
    let has_lost_rows =
        matches!(from.damage, Some(Damage::BadBytes { .. } | Damage::BadRow { .. } | Damage::SeqGap { .. }));
    // A sandbox is rooted where its session starts, so the old one could not write out there.
    let has_left_its_root = match (&from.settings.entered, &from.cwd) {
        (Some(entered), Some(root)) => !Path::new(entered).starts_with(root),
        _ => false,
    };
    if (has_lost_rows && from.source.is_served_by_host())
        || (has_left_its_root && ceiling.sandbox != Some(Sandbox::DangerFullAccess))
    {
        ceiling.sandbox = Some(Sandbox::ReadOnly);
    }
    ceiling
}

/// Narrows a new session to the ceiling, and gives its settings as the host then has them.
pub(super) async fn impose(client: &Client, id: &str, ceiling: &Settings) -> Result<Settings> {
    if ceiling.sandbox.is_none() && !ceiling.only_plans() {
        return Ok(ceiling.clone());
    }
    let default = client.settings_of_new(id).await?;
    let mut sandbox = sandbox_to_set(ceiling, &default);
    // A preset without plan mode comes nearest to it by writing nothing.
    if ceiling.only_plans() && client.command(id, "/plan").await.is_err() {
        sandbox = Some(Sandbox::ReadOnly);
    }
    if let Some(sandbox) = sandbox {
        client.command(id, &format!("/permission {sandbox}")).await?;
    }
    let now = client.settings_of_new(id).await?;
    if let Some(wanted) = sandbox
        && now.sandbox != Some(wanted)
    {
        return Err(error!(CannotNarrow, sandbox = wanted));
    }
    Ok(Settings { effort: ceiling.effort.clone(), ..now })
}

/// `None` if the default is narrow enough as it is.
fn sandbox_to_set(ceiling: &Settings, default: &Settings) -> Option<Sandbox> {
    let mut most = ceiling.sandbox?;
    let is_same_preset = ceiling.permission_preset == default.permission_preset;
    // A preset of another name has a way of approving that its sandbox does not show.
    let is_custom =
        |it: &Settings| it.permission_preset.as_ref().is_some_and(|name| name.parse::<Sandbox>().is_err());
    if is_custom(ceiling) && !is_same_preset {
        most = most.narrower(Sandbox::WorkspaceWrite);
    }
    let usual = default.sandbox.unwrap_or(Sandbox::DangerFullAccess);
    let wanted = most.narrower(usual);
    let approves_otherwise = is_custom(default) && !is_same_preset && most != Sandbox::DangerFullAccess;
    if wanted != usual || approves_otherwise { Some(wanted) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn preset(name: &str, sandbox: Sandbox) -> Settings {
        Settings { sandbox: Some(sandbox), permission_preset: Some(name.to_owned()), ..Settings::default() }
    }

    #[test]
    fn the_new_session_is_never_wider_than_the_old_or_the_default() {
        use Sandbox::{DangerFullAccess, ReadOnly, WorkspaceWrite};
        let [read, write, full] =
            [ReadOnly, WorkspaceWrite, DangerFullAccess].map(|it| preset(&it.to_string(), it));
        let reviewed = preset("auto", DangerFullAccess);
        for (old, default, set) in [
            (&read, &write, Some(ReadOnly)),
            (&write, &full, Some(WorkspaceWrite)),
            (&full, &write, None),
            (&write, &read, None),
            (&full, &reviewed, None),
            (&reviewed, &reviewed, None),
            (&reviewed, &full, Some(WorkspaceWrite)),
            (&write, &reviewed, Some(WorkspaceWrite)),
            (&Settings::default(), &full, None),
        ] {
            assert_eq!(sandbox_to_set(old, default), set, "{old:?} under {default:?}");
        }
    }

    #[test]
    fn a_directory_outside_the_old_sandbox_stays_unwritable() {
        let sandbox_in = |entered: &str| {
            let settings = Settings { entered: Some(entered.into()), ..preset("", Sandbox::WorkspaceWrite) };
            ceiling(&Session { cwd: Some("/shop".into()), settings, ..Session::default() }).sandbox
        };
        assert_eq!(sandbox_in("/shop/.agents/worktrees/fix"), Some(Sandbox::WorkspaceWrite));
        assert_eq!(sandbox_in("/shop-fix"), Some(Sandbox::ReadOnly));
    }
}
