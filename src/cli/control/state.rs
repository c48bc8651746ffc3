use super::{Exit, Target, report};
use crate::{Result, control, state::Setup};

pub async fn run(setup: &Setup, target: Target, json: bool) -> Result<Exit> {
    let state = control::state(setup, &target.full_id(setup).await?).await?;
    report(json, &state.json(), &state)
}
