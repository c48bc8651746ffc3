//! The second phase: writes the intent, and then makes the one call that gives DSH the prompt.

use std::time::Duration;

use super::{Attempt, REARM, Tracker, check::Checked, trail::Trail};
use crate::{
    Code, Result,
    home::survivors,
    host::Mode,
    revive::{plan::Delivery, progress::Update},
    session::{PlanMode, Prompt, Session},
    state::journal::{Action, Record, Stage},
};

impl Attempt {
    /// `Ok` means that the host has accepted the prompt, from this try or from an earlier one.
    pub(super) async fn send(&self, checked: &mut Checked) -> Result<()> {
        let Checked { session, in_doubt, trail } = checked;
        if trail.tracker.has_arrived() {
            return Ok(());
        }
        self.choose_model(trail).await?;
        self.stop_survivors().await?;
        if session.settings.plan_mode == PlanMode::Requested && !session.is_at_work() {
            self.shared.client.command(&session.id, "/plan").await?;
        }
        self.write_intent(session, &trail.tracker).await?;
        self.deliver(&mut trail.tracker, in_doubt.as_ref()).await
    }

    async fn choose_model(&self, trail: &mut Trail) -> Result<()> {
        let Some(model) = self.item.new_model() else { return Ok(()) };
        let client = &self.shared.client;
        let mut effort = self.item.session.settings.effort.as_deref();
        if let Some(wanted) = effort
            && !client.catalog().await?.has_effort(model, wanted)
        {
            self.tell(Update::Warning(error!(NoSuchEffort, model = model, effort = wanted)));
            effort = None;
        }
        self.shared.home.select_model(client, &self.item.session.id, model, effort).await?;
        // Rows take their turn at that, so the check is no longer fresh.
        let meanwhile = trail.await_arrival(Duration::from_millis(10)).await?;
        if self.shared.stop_sending.is_cancelled() {
            return Err(error!(Stopped));
        }
        if meanwhile.turn_started && !self.is_message() {
            return Err(error!(Running));
        }
        Ok(())
    }

    /// Ends the survivors that the plan showed, if the user chose that.
    async fn stop_survivors(&self) -> Result<()> {
        if !self.item.choice.stop_survivors {
            return Ok(());
        }
        let mut running = self.item.session.work.survivors.clone();
        running.retain(survivors::still_runs);
        crate::off_thread(move || running.iter().try_for_each(survivors::stop)).await
    }

    async fn write_intent(&self, session: &Session, tracker: &Tracker) -> Result<()> {
        let mut records = Vec::new();
        // Once the parent answers, its log no longer shows that it lost them.
        for child in &self.children {
            let planned = Record::new(&child.id, Action::Revive, Stage::Planned, "");
            records.push(Record { after: child.work.last_request.clone(), ..planned });
        }
        let mut intent = self.record(Stage::Intent, Some(tracker), &self.step.text);
        intent.after.clone_from(&session.work.last_request);
        if let Delivery::Requeue(prompt) = &self.step.delivery {
            intent.replaces = Some(prompt.id.clone());
        }
        records.push(intent);
        let journal = self.shared.home.setup.journal();
        crate::off_thread(move || records.iter().try_for_each(|record| journal.append(record))).await
    }

    async fn deliver(&self, tracker: &mut Tracker, in_doubt: Option<&Record>) -> Result<()> {
        let client = &self.shared.client;
        let id = &self.item.session.id;
        let text = &self.step.text;
        let mode = match &self.step.delivery {
            Delivery::Queue | Delivery::Message => Mode::Queue,
            Delivery::Steer => Mode::Steer,
            Delivery::Requeue(prompt) => {
                self.take_out(prompt, tracker, in_doubt).await?;
                if prompt.steers { Mode::Steer } else { Mode::Queue }
            }
            Delivery::Through(parent) => {
                return client.prompt_child(parent, id, &tracker.request_id, text).await;
            }
            Delivery::Rearm => {
                tracker.await_any_turn();
                return client.command(id, REARM).await.map(drop);
            }
        };
        client.prompt(id, &tracker.request_id, mode, text).await
    }

    /// Removes a waiting prompt from the inbox, to be sent again.
    async fn take_out(&self, prompt: &Prompt, tracker: &Tracker, in_doubt: Option<&Record>) -> Result<()> {
        let Err(why) = self.shared.client.remove_waiting(&self.item.session.id, &prompt.id).await else {
            return Ok(());
        };
        let removed_before =
            prompt.taken_out || in_doubt.is_some_and(|it| it.replaces.as_ref() == Some(&prompt.id));
        match why.code {
            Code::PromptGone if removed_before => return Ok(()),
            Code::PromptGone | Code::HostLost => {}
            _ if removed_before => {}
            // Nothing was taken out, so nothing is owed if the user deletes it later.
            _ => self.note(Stage::Skipped, Some(tracker), &why.message),
        }
        Err(why)
    }
}
