//! Reads what follows the name of a slash command.

use serde::Deserialize;
use serde_json::Value;

use super::{pause, said, sessions, state};
use crate::{
    Result,
    control::{self, Decision},
    home::Home,
};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Name {
    Revive,
    Resume,
    Pause,
    Cancel,
}

pub async fn run(home: &Home, name: Name, id: &str, input: &str) -> Result<Value> {
    let lowercase = input.to_lowercase();
    let words: Vec<_> = lowercase.split_whitespace().collect();
    let resume = async |choice| {
        Ok(said(control::resume(home, id, choice).await?.message(&say!("pause.choose-command"))))
    };
    match (name, &words[..]) {
        (Name::Revive, ["list"]) => Ok(said(sessions::revivable(home, None))),
        (Name::Revive, _) => {
            sessions::revive(home, &input.split_whitespace().collect::<Vec<_>>(), None).await
        }
        (Name::Resume, []) if state(home, id).await?.pause.is_some() => resume(None).await,
        (Name::Resume, [] | ["list"]) => Ok(said(sessions::recent(home, id))),
        (Name::Resume, ["confirm"]) => resume(None).await,
        (Name::Resume, ["confirm", "rerun"] | ["rerun"]) => resume(Some(Decision::Rerun)).await,
        (Name::Resume, ["confirm", "skip"] | ["skip"]) => resume(Some(Decision::Skip)).await,
        (Name::Resume, _) => Err(error!(ResumeUsage)),
        (Name::Pause, _) => pause(home, id, input).await.map(said),
        (Name::Cancel, []) => control::cancel(home, id).await.map(said),
        (Name::Cancel, _) => Err(error!(CancelUsage)),
    }
}
