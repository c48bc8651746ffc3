//! Starts a DSH session on a brief, and links the two sessions in the journal.

use std::{path::Path, sync::Arc};

use serde_json::json;

use super::{Brief, limits};
use crate::{
    Error, Result,
    host::{Catalog, Location},
    revive::{Batch, Choice, Event, Plan, Planner, Report, Request, Update},
    session::{self, Ending, Format, Model, Session, Source, Verdict},
    state::journal::{Action, Record, Stage},
    store::dsh::workspaces::Workspaces,
};

/// What the new session runs on. Left open, it is what a DSH session had, or else DSH's default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    pub preset: Option<String>,
    pub model: Option<Model>,
}

pub(super) fn directory(session: &Session) -> Result<&str> {
    match session.directory() {
        Some(cwd) if Path::new(cwd).is_absolute() && Path::new(cwd).is_dir() => Ok(cwd),
        Some(cwd) => Err(error!(HandoverDirectoryGone, path = cwd, id = session.short_id())),
        None => Err(error!(HandoverNoDirectory, id = session.short_id())),
    }
}

/// Why [`start`] would refuse.
pub fn obstacle(session: &Session) -> Option<Error> {
    directory(session).err().or_else(|| check_idle(session).err())
}

/// Two agents must not be on the same work.
pub fn check_idle(session: &Session) -> Result<()> {
    if session.verdict() == Verdict::Running {
        return Err(error!(HandoverRunning));
    }
    match session.surviving_call() {
        Some(survivor) => Err(error!(HandoverSurvivor, survivor = survivor)),
        None => Ok(()),
    }
}

/// What to tell the user, and have confirmed, before [`start`].
pub fn second_thoughts(session: &Session) -> Option<String> {
    let earlier =
        session::short_id(session.handed_to.as_deref().or(session.forked_to.as_deref())?, Source::Dsh);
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
    let home = batch.home.clone();
    let planner = Planner::new(&home).await;
    let connected = batch.stop_sending.run_until_cancelled(batch.connect()).await;
    let client = connected.ok_or_else(|| error!(Stopped))??;
    // From another pid namespace its lock cannot be seen, so a running turn looks killed.
    let may_run =
        from.source.is_served_by_host() && matches!(from.ending, Ending::Open(_)) && !from.is_live();
    if may_run && client.runs(&from.id).await? {
        return Err(error!(HandoverRunning));
    }
    let Target { preset, model } = target.resolve(from, client.catalog().await?)?;
    let directory = directory(from)?;
    let workspaces = Workspaces::read(&home.setup.homes.dsh).unwrap_or_default();
    let location = workspaces.at(directory).map_or(Location::Directory(directory), Location::Workspace);
    let id = client.create(location, preset.as_deref()).await?;
    let settings = limits::impose(&client, &id, &limits::ceiling(from)).await?;
    let link = |stage| Record {
        link: Some(id.clone()),
        ..Record::new(&from.id, Action::Handover, stage, &format!("{id}: {}", brief.title))
    };
    let journal = home.setup.journal();
    let sent = link(Stage::Sent);
    journal.append(&link(Stage::Intent))?;
    let renamed = client.request("session/rename", json!({"sessionId": id, "title": brief.title})).await;

    // DSH writes a session's log only once its first turn has begun, so no scan can show it yet.
    let session = Session {
        id: id.clone(),
        title: Some(brief.title.clone()),
        cwd: Some(directory.to_owned()),
        preset,
        settings,
        format: Format::WRITTEN_BY_DSH,
        took_over: Some(from.id.clone()),
        ..Session::default()
    };
    let plan = planner
        .plan(Request::Message(&session, brief.text.clone()), &Choice { model, ..Choice::default() })
        .await?;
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
            return Err(error!(UnknownPreset, preset = preset, known = catalog.presets.join(", ")));
        }
        if let Some(model) = &self.model {
            catalog.check_model(model)?;
        }
        let its_preset = from.preset.clone().filter(|it| catalog.presets.contains(it));
        let model = match (&self.model, &from.model) {
            (Some(chosen), _) => chosen,
            (None, Some(own)) if from.source.is_served_by_host() && catalog.models.contains(own) => own,
            // Its user chose where the conversation goes, and the default model is somewhere else.
            (None, Some(own))
                if from.source.is_served_by_host() && own.provider != catalog.default_model.provider =>
            {
                return Err(error!(HandoverProvider, model = own, default = catalog.default_model));
            }
            (None, _) => &catalog.default_model,
        };
        // An effort is set together with its model.
        let is_default = *model == catalog.default_model && from.settings.effort.is_none();
        Ok(Self {
            preset: self.preset.clone().or(its_preset).or(catalog.default_preset),
            model: if is_default { None } else { Some(model.clone()) },
        })
    }
}
