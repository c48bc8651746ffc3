//! Carries repairs out: lock, mend, check, back up, swap.

use std::{path::PathBuf, sync::Arc};

use super::{
    replace::{replace, write_draft},
    restart::is_host_up,
    swap::{Lock, has_writer_without_lock},
};
use crate::{
    Error, Result,
    host::managed,
    off_thread,
    repair::{
        Check, Diagnosis, Doctor, Remedy,
        diagnose::{
            placement::Placement,
            scratch::{LARGEST_CHECKED, Scratch},
        },
        log::header,
    },
    store::transcript::Progress,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub set_aside_newer: bool,
    /// Stop the host that we started, and start it again afterwards. See [`super::restart::restart_for`].
    pub restart_host: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    /// The only one that moves the progress.
    Mending,
    Checking,
    Swapping,
}

#[derive(Clone, Debug)]
pub enum Event {
    StoppingHost,
    StartingHost,
    /// It was stopped, and did not come back. The repairs stand.
    HostFailed(Error),
    Working {
        id: String,
        stage: Stage,
    },
    Finished(Box<Outcome>),
}

#[derive(Clone, Debug)]
pub struct Outcome {
    /// What was carried out. If the log changed after it was shown, this is made afresh, and costs no more.
    pub diagnosis: Diagnosis,
    /// `None` if the log needed nothing.
    pub result: Result<Option<Repaired>>,
}

#[derive(Clone, Debug)]
pub struct Repaired {
    pub backup: PathBuf,
    pub check: Check,
}

/// Repairs each session in turn. It fails only if the host cannot be stopped, before anything is done.
pub async fn repair(
    doctor: &Doctor,
    diagnoses: Vec<Diagnosis>,
    options: Options,
    progress: &Arc<Progress>,
    on_event: &(dyn Fn(Event) + Sync),
) -> Result<Vec<Outcome>> {
    let home = &doctor.home;
    let restarts = options.restart_host && managed::pid(&home.setup).is_some();
    if restarts {
        on_event(Event::StoppingHost);
        home.stop_host(false).await?;
    }
    let mut job = Job { doctor, options, progress, on_event, scratch: None, is_host_up: None };
    let mut outcomes = Vec::new();
    for mut diagnosis in diagnoses {
        let result = job.one(&mut diagnosis).await;
        let outcome = Outcome { diagnosis, result };
        on_event(Event::Finished(Box::new(outcome.clone())));
        outcomes.push(outcome);
    }
    drop(job);
    if restarts {
        on_event(Event::StartingHost);
        if let Err(why) = home.restart_host().await {
            on_event(Event::HostFailed(why));
        }
    }
    Ok(outcomes)
}

struct Job<'a> {
    doctor: &'a Doctor,
    options: Options,
    progress: &'a Arc<Progress>,
    on_event: &'a (dyn Fn(Event) + Sync),
    /// Both are found out when first needed.
    scratch: Option<Result<Scratch>>,
    is_host_up: Option<bool>,
}

impl Job<'_> {
    fn placement(&self, diagnosis: &Diagnosis) -> Result<Option<Arc<Placement>>> {
        if diagnosis.is_repairable(self.options.set_aside_newer) {
            return Ok(diagnosis.placement.clone());
        }
        if diagnosis.remedy == Remedy::NotNeeded {
            return Ok(None);
        }
        let reason = diagnosis.reason_in_words().unwrap_or_default();
        match diagnosis.command() {
            Some(command) => Err(error!(NotRepairedBut, reason = reason, command = command)),
            None => Err(error!(NotRepaired, reason = reason)),
        }
    }

    fn unless_cancelled(&self) -> Result<()> {
        self.progress.reached(0, 1).map_err(|_| error!(RepairCancelled))
    }

    async fn one(&mut self, diagnosis: &mut Diagnosis) -> Result<Option<Repaired>> {
        self.unless_cancelled()?;
        let on_event = self.on_event;
        let id = diagnosis.session.id.clone();
        let begin = |stage| on_event(Event::Working { id: id.clone(), stage });
        if self.placement(diagnosis)?.is_some_and(|placement| !placement.is_current()) {
            let doctor = self.doctor.clone();
            let session = diagnosis.session.clone();
            let progress = self.progress.clone();
            let fresh = off_thread(move || doctor.diagnose(&session, &progress)).await?;
            let fresh = self.doctor.consult(vec![fresh]).await.remove(0);
            if fresh.is_repairable(true) && fresh.costs_more_than(diagnosis) {
                return Err(error!(PlanOutdated));
            }
            *diagnosis = fresh;
        }
        let Some(placement) = self.placement(diagnosis)? else {
            return Ok(None);
        };
        let Some(mended) = diagnosis.mended.clone() else {
            return Ok(None);
        };
        let setup = self.doctor.home.setup.clone();
        let log = diagnosis.session.path.clone();
        if off_thread(move || has_writer_without_lock(&setup.homes, &log)).await {
            return Err(error!(RepairLoaded));
        }
        let as_new = self.host_remembers(&placement).await;
        let written = placement.rewrites.then_some(&placement.log);
        let locks = Lock::take_all(placement.originals().iter().chain(written))?;

        begin(Stage::Mending);
        let setup = self.doctor.home.setup.clone();
        let progress = self.progress.clone();
        let plan = placement.clone();
        let drafted = off_thread(move || {
            if !plan.rewrites {
                return Ok(None);
            }
            write_draft(&setup, &plan, as_new, &progress).map(Some)
        })
        .await;
        if drafted.is_err() {
            self.unless_cancelled()?;
        }
        let draft = drafted?;

        begin(Stage::Checking);
        let mended_log = match &draft {
            Some(draft) => &draft.path,
            None => &placement.log,
        };
        let check = self.check(&placement, mended_log).await?;
        self.unless_cancelled()?;

        begin(Stage::Swapping);
        let kinds: Vec<_> = diagnosis.faults.iter().map(|fault| fault.kind.to_string()).collect();
        let setup = self.doctor.home.setup.clone();
        let backup =
            off_thread(move || replace(&setup, &placement, &mended, draft, locks, &kinds.join(", "))).await?;
        Ok(Some(Repaired { backup, check }))
    }

    /// A running host read its summaries when it started, so removing the file is not enough.
    async fn host_remembers(&mut self, placement: &Placement) -> bool {
        let setup = &self.doctor.home.setup;
        let header = &placement.best.header;
        // A parent knows its sub-agent by the time of creation.
        if header.origin.is_some() || !header::projection_cache(&setup.homes.dsh, &header.id).exists() {
            return false;
        }
        if self.is_host_up.is_none() {
            self.doctor.home.sessions().await;
            self.is_host_up = Some(is_host_up(&self.doctor.home).await);
        }
        self.is_host_up == Some(true)
    }

    async fn check(&mut self, placement: &Placement, log: &std::path::Path) -> Result<Check> {
        if let Some(why) = self.doctor.installed.cannot_check() {
            return Ok(Check::NotMade(why));
        }
        if placement.best.decoded_bytes > LARGEST_CHECKED {
            return Ok(Check::NotMade(say!("check.too-large")));
        }
        match Scratch::once(&mut self.scratch, &self.doctor.home.setup).await {
            Ok(scratch) => scratch.check(log, placement.encoding, &placement.best.header).await,
            Err(why) => Ok(Check::NotMade(why.message.clone())),
        }
    }
}
