use super::{Exit, Target, report};
use crate::{Result, control, state::Setup};

pub async fn run(setup: &Setup, target: Target, json: bool) -> Result<Exit> {
    let id = target.full_id(setup).await?;
    let message = control::cancel(setup, &id).await?;
    report(json, &control::cancelled_json(&id, &message), &message)
}
