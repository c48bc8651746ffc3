//! Starts a DSH session on a brief, and links the two sessions in the journal.

use std::{path::Path, sync::Arc};

use serde_json::json;

use super::Brief;
use crate::{
    Error, Result,
    host::Catalog,
    revive::{Batch, Event, Plan, Report, Update, holders},
    session::{self, CURRENT_FORMAT, Model, Session, Source, Verdict},
    state::journal::{Action, Record, Stage},
    survey,
};

/// What the new session runs on. Left open, it is what a DSH session had, or else DSH's default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    pub preset: Option<String>,
    pub model: Option<Model>,
}

pub(super) fn directory(session: &Session) -> Result<&str> {
    match session.cwd.as_deref() {
        Some(cwd) if Path::new(cwd).is_absolute() && Path::new(cwd).is_dir() => Ok(cwd),
        Some(cwd) => Err(error!("handover-directory-gone", path = cwd, id = session.short_id())),
        None => Err(error!("handover-no-directory", id = session.short_id())),
    }
}

/// Why [`start`] would refuse.
pub fn obstacle(session: &Session) -> Option<Error> {
    directory(session)
        .err()
        .or_else(|| (session.verdict() == Verdict::Running).then(|| error!("handover-running")))
}

/// What to tell the user, and have confirmed, before [`start`].
pub fn second_thoughts(session: &Session) -> Option<String> {
    let earlier = session::short_id(session.handed_to.as_deref()?, Source::Dsh);
    Some(say!("handover.again", id = earlier))
}

/// `created` gets the plan, whose one item is the new session, before the batch's sink hears of it.
/// `Err` means that nothing was sent.
pub async fn start(
    mut batch: Batch,
    from: &Session,
    brief: &Brief,
    target: &Target,
    created: impl FnOnce(&Plan),
) -> Result<Report> {
    obstacle(from).map_or(Ok(()), Err)?;
    let holders = holders(&survey::dsh_sessions(&batch.setup).await);
    let connected = batch.stop_sending.run_until_cancelled(batch.connect(&holders)).await;
    let client = connected.ok_or_else(|| error!("stopped"))??;
    let Target { preset, model } = target.resolve(from, client.catalog().await?)?;
    let id = client.create(directory(from)?, preset.as_deref()).await?;
    let link = |stage| Record {
        link: Some(id.clone()),
        ..Record::new(&from.id, Action::Handover, stage, &format!("{id}: {}", brief.title))
    };
    let (journal, sent) = (batch.setup.journal(), link(Stage::Sent));
    journal.append(&link(Stage::Intent))?;
    let renamed = client.request("session/rename", json!({"sessionId": id, "title": brief.title})).await;

    let (title, cwd) = (Some(brief.title.clone()), from.cwd.clone());
    let session =
        Session { id: id.clone(), title, cwd, preset, format: CURRENT_FORMAT, ..Session::default() };
    let plan = Plan::message(session, brief.text.clone(), model);
    created(&plan);
    let sink = batch.sink.clone();
    let warn = move |error| sink(Event::Session { id: id.clone(), update: Update::Warning(error) });
    renamed.unwrap_or_else(&warn);
    // The work has changed hands only once DSH has the brief.
    let sink = batch.sink.clone();
    batch.sink = Arc::new(move |event| {
        if matches!(event, Event::Session { update: Update::Sent, .. }) {
            journal.append(&Record { at: session::time::now(), ..sent.clone() }).unwrap_or_else(&warn);
        }
        sink(event);
    });
    // Refusing now would leave the new session empty.
    batch.rules.wait_in_line = true;
    batch.run(plan).await
}

impl Target {
    /// A choice that the host lacks is refused here, before there is a session to leave behind.
    fn resolve(&self, from: &Session, catalog: Catalog) -> Result<Self> {
        if let Some(preset) = self.preset.as_ref().filter(|it| !catalog.presets.contains(it)) {
            return Err(error!("unknown-preset", preset = preset, known = catalog.presets.join(", ")));
        }
        self.model.iter().try_for_each(|model| catalog.check_model(model))?;
        let its_preset = from.preset.clone().filter(|it| catalog.presets.contains(it));
        let its_model =
            from.model.clone().filter(|it| from.source == Source::Dsh && catalog.models.contains(it));
        Ok(Self {
            preset: self.preset.clone().or(its_preset).or(catalog.default_preset),
            model: self.model.clone().or(its_model).filter(|model| *model != catalog.default_model),
        })
    }
}
