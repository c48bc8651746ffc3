use super::{Exit, Target, report, unless_nothing_to_do};
use crate::{Result, control, state::Setup};

pub async fn run(setup: &Setup, target: Target, json: bool) -> Result<Exit> {
    let id = target.full_id(setup).await?;
    match control::cancel(setup, &id).await {
        Ok(message) => report(json, &control::cancelled_json(&id, &message), &message),
        Err(why) => unless_nothing_to_do(setup, &id, why, json).await,
    }
}
