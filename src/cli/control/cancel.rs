use super::{Exit, Target, report, unless_nothing_to_do};
use crate::{Result, control, home::Home, json::CancelledJson};

pub async fn run(home: &Home, target: Target, json: bool) -> Result<Exit> {
    let id = target.full_id(home).await?;
    match control::cancel(home, &id).await {
        Ok(message) => report(json, CancelledJson { id: &id, message: &message }, &message),
        Err(why) => unless_nothing_to_do(home, &id, why, json).await,
    }
}
