//! Repair, then revive: one job, since the revive must be planned on the log that the repair leaves.

use std::sync::Arc;

use super::{Batch, Outcome, Plan, Report};
use crate::{
    Code, Error, Result,
    repair::{self, Diagnosis, Doctor, Options, Restart},
    store::transcript::Progress,
};

/// A plan, with any repairs that must come before it. With none, its batch needs no doctor.
pub struct Rescue {
    pub plan: Plan,
    pub repairs: Vec<Diagnosis>,
    pub restart: Restart,
}

/// News from before the batch begins.
pub enum RescueEvent {
    Repairing {
        id: String,
        stage: repair::Stage,
    },
    /// Its log is mended, and no revive of it was wanted.
    Repaired {
        id: String,
    },
    /// It will not be revived.
    GivenUp {
        id: String,
        outcome: Outcome,
    },
    /// The host was stopped for the repairs, and did not come back.
    HostFailed(Error),
}

impl Rescue {
    /// Repairs, and then runs what is left of the plan on the logs as they now are.
    pub async fn run(
        self,
        doctor: &Doctor,
        batch: &Batch,
        tell: &(dyn Fn(RescueEvent) + Sync),
    ) -> Result<Report> {
        let Self { mut plan, repairs, restart } = self;
        let repaired = repair_until_stopped(doctor, batch, repairs, restart, tell).await?;
        let sessions = batch.home.sessions().await;
        let mut given_up = Vec::new();
        for repair::Outcome { diagnosis, result } in repaired {
            let id = diagnosis.session.id.clone();
            let outcome = match result {
                Err(why) => Some(Outcome::Failed(why)),
                Ok(_) if restart == Restart::ByUser && diagnosis.needs_restart() => {
                    Some(Outcome::Unsent(Error::new(Code::RestartNeeded, say!("restart.now"))))
                }
                Ok(_) => None,
            };
            if let Some(outcome) = outcome {
                tell(RescueEvent::GivenUp { id: id.clone(), outcome: outcome.clone() });
                given_up.push((id.clone(), outcome));
            } else if let Some(row) = plan.row_of(&id)
                && let Some(mended) = sessions.iter().find(|session| session.id == id)
            {
                plan.items[row] = plan.items[row].renewed(mended);
                continue;
            } else {
                tell(RescueEvent::Repaired { id: id.clone() });
            }
            plan.items.retain(|item| item.session.id != id);
        }
        let mut report = batch.run(plan).await?;
        report.outcomes.append(&mut given_up);
        Ok(report)
    }
}

async fn repair_until_stopped(
    doctor: &Doctor,
    batch: &Batch,
    repairs: Vec<Diagnosis>,
    restart: Restart,
    tell: &(dyn Fn(RescueEvent) + Sync),
) -> Result<Vec<repair::Outcome>> {
    let on_event = |event| match event {
        repair::Event::Working { id, stage } => tell(RescueEvent::Repairing { id, stage }),
        repair::Event::HostFailed(why) => tell(RescueEvent::HostFailed(why)),
        repair::Event::StoppingHost | repair::Event::StartingHost | repair::Event::Finished(_) => {}
    };
    let progress = Arc::<Progress>::default();
    let stop = batch.stop_sending.clone();
    let to_cancel = progress.clone();
    let watcher = tokio::spawn(async move {
        stop.cancelled().await;
        to_cancel.cancel();
    });
    let options = Options { set_aside_newer: false, restart_host: restart == Restart::Offer };
    let outcomes = repair::repair(doctor, repairs, options, &progress, &on_event).await;
    watcher.abort();
    outcomes
}
