//! The one way to a home's host: to look at it, or to act through it.

use super::Home;
use crate::{
    Result,
    host::{self, Client, Found, managed},
};

/// What [`Home::host`] does when no DSH is up.
#[derive(Clone, Copy)]
pub enum IfDown<'a> {
    Fail,
    /// Starts one, after calling this, since a start takes seconds.
    Start(&'a (dyn Fn() + Sync)),
}

impl Home {
    /// How the host stands. It starts nothing and saves nothing, so a dry run may call it.
    pub async fn peek_host(&self) -> Result<Found> {
        let holders = self.holders();
        let found = host::find(&self.setup, &holders).await;
        match &found {
            Ok(Found::Host(client)) => tracing::debug!(address = client.address(), "host found"),
            Ok(Found::NeedsLogin(address)) => tracing::debug!(?address, ?holders, "host needs a login"),
            Ok(Found::Nothing) => tracing::debug!(?holders, "no host"),
            Err(why) => tracing::warn!(code = %why.code, "host not usable"),
        }
        found
    }

    /// The host to act through: found or started, with its login saved and the default model put back.
    pub async fn host(&self, if_down: IfDown<'_>) -> Result<Client> {
        let client = match (self.peek_host().await?, if_down) {
            (Found::Nothing, IfDown::Start(announce)) => self.start_host(announce).await?,
            (found, _) => found.required()?,
        };
        self.adopt(&client).await?;
        Ok(client)
    }

    /// Starts again the host that [`stop_host`](Self::stop_host) stopped, whatever else is up.
    pub async fn restart_host(&self) -> Result<()> {
        self.adopt(&managed::start(&self.setup).await?).await
    }

    /// Like [`host`](Self::host), for the host whose launch URL the user has pasted.
    pub async fn connect(&self, pasted: &str) -> Result<Client> {
        let client = host::connect(&self.setup, pasted).await?;
        self.adopt(&client).await?;
        Ok(client)
    }

    /// Stops the host that we started. False if there is none.
    pub async fn stop_host(&self, force: bool) -> Result<bool> {
        managed::stop(&self.setup, &self.sessions().await, force).await
    }

    /// The last scan may be old, and a DSH that has taken a session since must not get a rival.
    async fn start_host(&self, announce: &(dyn Fn() + Sync)) -> Result<Client> {
        self.sessions().await;
        match self.peek_host().await? {
            Found::Nothing => {}
            found => return found.required(),
        }
        announce();
        tracing::info!(profile = self.setup.config.profile, port = self.setup.config.port, "starting a host");
        managed::start(&self.setup).await
    }

    /// Saves a host's login, and puts back a default model that a killed run left changed.
    pub async fn adopt(&self, client: &Client) -> Result<()> {
        managed::adopt(&self.setup, client)?;
        self.recover_default_model(client).await
    }
}
