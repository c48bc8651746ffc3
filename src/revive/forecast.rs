//! What a host and the process table say in advance about a revive. Asking changes nothing.

use std::borrow::Borrow;

use super::Item;
use crate::{
    Code, Error,
    host::{Catalog, Client},
    platform,
    session::Session,
};

#[derive(Clone, Debug, Default)]
pub struct Forecast {
    pub catalog: Option<Catalog>,
    /// Processes that hold sessions and are not the host that we would use.
    rivals: Vec<u32>,
    /// The sessions whose logs the host cannot read.
    refused: Vec<String>,
}

/// The processes that have any of these sessions loaded.
pub fn holders<S: Borrow<Session>>(sessions: &[S]) -> Vec<u32> {
    let mut holders: Vec<_> = sessions.iter().filter_map(|session| session.borrow().holder).collect();
    holders.sort_unstable();
    holders.dedup();
    holders
}

impl Forecast {
    /// `doubtful` are the sessions of which only the host can say whether they open.
    pub async fn gather(client: Option<&Client>, holders: &[u32], doubtful: &[String]) -> Self {
        let is_rival = |holder: &u32| {
            platform::listening_ports(*holder)
                .is_some_and(|ports| client.map_or(ports.is_empty(), |host| !ports.contains(&host.port())))
        };
        let rivals = holders.iter().copied().filter(is_rival).collect();
        let Some(client) = client else { return Self { rivals, ..Self::default() } };
        let mut refused = Vec::new();
        for id in doubtful {
            if client.opens(id).await == Some(false) {
                refused.push(id.clone());
            }
        }
        Self { catalog: client.catalog().await.ok(), rivals, refused }
    }

    pub fn failure(&self, item: &Item) -> Option<Error> {
        if let Some(pid) = item.session.holder.filter(|holder| self.rivals.contains(holder)) {
            return Some(Error::new(Code::Held, error!(HeldBy, pid = pid).message));
        }
        if item.session.has_unknown_event && self.refused.contains(&item.session.id) && !item.choice.force {
            return Some(error!(UnknownEvent, id = item.session.short_id()));
        }
        let catalog = self.catalog.as_ref()?;
        if let Some(preset) = item.session.preset.as_ref().filter(|it| !catalog.presets.contains(it)) {
            return Some(error!(PresetGone, preset = preset));
        }
        let model = item.model().filter(|model| !catalog.models.contains(model))?;
        // DSH leaves a provider out of its catalogue while it has no key for it.
        if !catalog.providers.contains(&model.provider) {
            return Some(error!(ProviderUnavailable, provider = model.provider));
        }
        // A provider may still serve a model that it no longer lists, so that much can be forced.
        (item.new_model().is_some() || !item.choice.force).then(|| error!(ModelGone, model = model))
    }
}
