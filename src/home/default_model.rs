//! Gives a session another model without changing the user's default, as DSH would.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::{sync::Mutex, time::sleep};

use super::{Home, SendLock};
use crate::{Result, host::Client, session::Model, state::files};

/// The user's default model, saved before it changes so that a later run can put it back.
#[derive(Serialize, Deserialize)]
struct SavedDefault {
    format: u32,
    /// The user's own part of the setting.
    before: Value,
    ours: Model,
}

/// One change at a time, or the second would take the first's model for the user's default.
static CHANGING: Mutex<()> = Mutex::const_new(());

impl Home {
    fn saved_default_file(&self) -> PathBuf {
        self.setup.state_file("default-model.json")
    }

    /// Switches one session's model. The caller's batch holds the [`SendLock`].
    pub async fn select_model(
        &self,
        client: &Client,
        id: &str,
        model: &Model,
        effort: Option<&str>,
    ) -> Result<()> {
        let _changing = CHANGING.lock().await;
        self.put_back(client).await?;
        let (_, before) = client.default_model().await?;
        files::write_json(
            &self.saved_default_file(),
            &SavedDefault { format: 1, before, ours: model.clone() },
        )?;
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
        self.put_back(client).await?;
        selected.map(drop)
    }

    /// Puts back the default that a killed run left changed.
    pub async fn put_default_model_back(&self, client: &Client, _lock: &SendLock) -> Result<()> {
        self.put_back(client).await
    }

    /// Puts it back unless a batch is at work, which does so itself.
    pub(super) async fn recover_default_model(&self, client: &Client) -> Result<()> {
        if self.saved_default_file().exists()
            && let Some(lock) = self.try_lock()?
        {
            self.put_default_model_back(client, &lock).await?;
        }
        Ok(())
    }

    async fn put_back(&self, client: &Client) -> Result<()> {
        let file = self.saved_default_file();
        let Some(saved) = files::read_json::<SavedDefault>(&file) else { return Ok(()) };
        let (in_force, users_part) = client.default_model().await?;
        // Any other default is one that the user has chosen since.
        if users_part != saved.before && Model::deserialize(&in_force).is_ok_and(|it| it == saved.ours) {
            client.set_default_model(&saved.before).await?;
        }
        files::remove(&file)
    }
}
