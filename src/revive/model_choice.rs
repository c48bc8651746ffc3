//! Gives a session another model without changing the user's default, as DSH would.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::{sync::Mutex, time::sleep};

use crate::{
    Result,
    host::Client,
    session::Model,
    state::{Setup, files},
};

/// Written before the default changes, so that a later run can put it back if we are killed.
#[derive(Serialize, Deserialize)]
struct Debt {
    format: u32,
    /// The user's own part of the setting.
    before: Value,
    ours: Model,
}

/// One change at a time, or the second would take the first's model for the user's default.
static CHANGING: Mutex<()> = Mutex::const_new(());

fn debt_file(setup: &Setup) -> PathBuf {
    setup.state_file("default-model.json")
}

pub fn is_owed(setup: &Setup) -> bool {
    debt_file(setup).exists()
}

/// The caller holds the batch lock.
pub(super) async fn select(
    setup: &Setup,
    client: &Client,
    id: &str,
    model: &Model,
    effort: Option<&str>,
) -> Result<()> {
    let _changing = CHANGING.lock().await;
    put_back(setup, client).await?;
    let (_, before) = client.default_model().await?;
    files::write_json(&debt_file(setup), &Debt { format: 1, before, ours: model.clone() })?;
    let selected = client.select_model(id, model, effort).await;
    if let Ok(selected) = &selected {
        // DSH saves the default after it has replied.
        for _ in 0..100 {
            if client.default_model().await?.0 == *selected {
                break;
            }
            sleep(Duration::from_millis(30)).await;
        }
    }
    put_back(setup, client).await.and(selected.map(drop))
}

/// Settles what a killed run left, unless a batch is at work, which does so itself.
pub async fn recover(setup: &Setup, client: &Client) -> Result<()> {
    if !is_owed(setup) {
        return Ok(());
    }
    match super::batch::try_lock(setup)? {
        Some(_lock) => put_back(setup, client).await,
        None => Ok(()),
    }
}

pub(super) async fn put_back(setup: &Setup, client: &Client) -> Result<()> {
    let Some(debt) = files::read_json::<Debt>(&debt_file(setup)) else { return Ok(()) };
    let (in_force, users_part) = client.default_model().await?;
    // Any other default is one that the user has chosen since.
    if users_part != debt.before && Model::deserialize(&in_force).is_ok_and(|it| it == debt.ours) {
        client.set_default_model(&debt.before).await?;
    }
    files::remove(&debt_file(setup))
}
