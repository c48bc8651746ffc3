//! Diagnoses for the detail pane and the review, and the repairs that come before a batch.

use std::sync::Arc;

use tokio::sync::OnceCell;

use super::Post;
use crate::{
    Code, Result,
    repair::{self, Diagnosis, Doctor, Event, Options, Restart},
    revive::{Batch, Outcome, Plan, Report},
    session::Session,
    state::Setup,
    store::transcript::Progress,
    survey,
    tui::{message::Message, model::Status},
};

/// Calling the doctor takes a run of the installed DSH, so it is done once, and only if need be.
#[derive(Clone)]
pub struct Clinic {
    setup: Setup,
    doctor: Arc<OnceCell<Doctor>>,
    post: Post,
}

impl Clinic {
    pub fn new(setup: Setup, post: Post) -> Self {
        Self { setup, doctor: Arc::default(), post }
    }

    async fn doctor(&self) -> &Doctor {
        self.doctor.get_or_init(|| Doctor::new(&self.setup)).await
    }

    /// `None` if it was cancelled.
    async fn diagnose(&self, sessions: Vec<Session>, progress: Arc<Progress>) -> Option<Vec<Diagnosis>> {
        let doctor = self.doctor().await.clone();
        let read =
            move || sessions.iter().map(|it| doctor.diagnose(it, &progress).ok()).collect::<Option<_>>();
        let diagnoses = crate::off_thread(read).await?;
        Some(self.doctor().await.consult(diagnoses).await)
    }

    pub async fn explain(self, session: Session, progress: Arc<Progress>) {
        for diagnosis in self.diagnose(vec![session], progress).await.unwrap_or_default() {
            self.post.send(Message::Explained(diagnosis.session.id.clone(), diagnosis.lines()));
        }
    }

    pub async fn examine(self, sessions: Vec<Session>, progress: Arc<Progress>) {
        if let Some(diagnoses) = self.diagnose(sessions, progress.clone()).await {
            let restart =
                repair::restart_for(&self.setup, &diagnoses, &survey::dsh_sessions(&self.setup).await).await;
            self.post.send(Message::Examined { progress, diagnoses, restart });
        }
    }

    /// Repairs, and then runs what is left of the plan on the logs as they now are.
    pub async fn repair_then_revive(
        &self,
        batch: &Batch,
        mut plan: Plan,
        repairs: Vec<Diagnosis>,
        restart: Restart,
    ) -> Result<Report> {
        if repairs.is_empty() {
            return batch.run(plan).await;
        }
        let set = |id: &str, status| self.post.send(Message::Status(id.to_owned(), status));
        let on_event = |event| match event {
            Event::Working { id, stage } => set(&id, Status::Preparing(say!(format!("stage.{stage}")))),
            Event::HostFailed(why) => self.post.send(Message::Done(Err(why))),
            Event::StoppingHost | Event::StartingHost | Event::Finished(_) => {}
        };
        let (progress, stop) = (Arc::<Progress>::default(), batch.stop_sending.clone());
        let cancelled = progress.clone();
        let watcher = tokio::spawn(async move {
            stop.cancelled().await;
            cancelled.cancel();
        });
        let options = Options { set_aside_newer: false, restart_host: restart == Restart::Offer };
        let outcomes = repair::repair(self.doctor().await, repairs, options, &progress, &on_event).await;
        watcher.abort();

        let (sessions, mut failures) = (survey::dsh_sessions(&self.setup).await, Vec::new());
        for repair::Outcome { diagnosis, result } in outcomes? {
            let id = &diagnosis.session.id;
            let row = plan.items.iter().position(|item| item.session.id == *id);
            let fresh = sessions.iter().find(|session| session.id == *id);
            let outcome = match (result, row.zip(fresh)) {
                (Err(why), _) => Some(Outcome::Failed(why)),
                _ if restart == Restart::ByUser && diagnosis.needs_restart() => {
                    Some(Outcome::Unsent(crate::Error::new(Code::RestartNeeded, say!("restart.now"))))
                }
                (Ok(_), Some((row, fresh))) => {
                    plan.items[row] = plan.items[row].renewed(fresh.clone());
                    continue;
                }
                (Ok(_), None) => None,
            };
            set(id, outcome.clone().map_or(Status::Repaired, Status::Done));
            failures.extend(outcome.map(|outcome| (id.clone(), outcome)));
            plan.items.retain(|item| item.session.id != *id);
        }
        let mut report = batch.run(plan).await?;
        report.outcomes.append(&mut failures);
        Ok(report)
    }
}
