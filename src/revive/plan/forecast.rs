//! What a host and the process table say in advance about a revive. Asking changes nothing.

use super::item::Item;
use crate::{
    Code, Error,
    home::Home,
    host::{Catalog, Client},
    platform,
};

#[derive(Clone, Debug, Default)]
pub struct Forecast {
    pub catalog: Option<Catalog>,
    /// Processes that hold sessions and are not the host that we would use.
    rivals: Vec<u32>,
    /// The sessions whose logs the host cannot read.
    refused: Vec<String>,
}

impl Forecast {
    /// `doubtful` are the sessions of which only the host can say whether they open.
    pub async fn gather(home: &Home, client: Option<&Client>, doubtful: &[String]) -> Self {
        let mut rivals = home.holders();
        rivals.retain(|holder| match (platform::listening_ports(*holder), client) {
            (Some(ports), Some(host)) => !ports.contains(&host.port()),
            (Some(ports), None) => ports.is_empty(),
            (None, _) => false,
        });
        let Some(client) = client else { return Self { rivals, ..Self::default() } };
        let mut refused = Vec::new();
        for id in doubtful {
            if client.opens(id).await == Some(false) {
                refused.push(id.clone());
            }
        }
        Self { catalog: client.catalog().await.ok(), rivals, refused }
    }

    /// Why the host would refuse this row.
    pub(super) fn failure(&self, item: &Item) -> Option<Error> {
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
