use super::{Exit, Target, report};
use crate::{Result, control, home::Home, json::StateJson};

pub async fn run(home: &Home, target: Target, json: bool) -> Result<Exit> {
    let state = control::state(home, &target.full_id(home).await?).await?;
    report(json, StateJson::new(&state), &state)
}
