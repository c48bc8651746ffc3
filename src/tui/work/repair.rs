//! Diagnoses for the detail pane and the review, and the repairs that come before a batch.

use std::sync::Arc;

use tokio::sync::OnceCell;

use super::Post;
use crate::{
    Result,
    home::Home,
    repair::{self, Diagnosis, Doctor},
    revive::{Batch, Report, Rescue, RescueEvent},
    session::Session,
    store::transcript::Progress,
    tui::{message::Message, model::LiveState},
};

/// The dashboard's doctor. Making one runs the installed DSH, so that is done once, and only if need be.
#[derive(Clone)]
pub struct LazyDoctor {
    home: Home,
    doctor: Arc<OnceCell<Doctor>>,
    post: Post,
}

impl LazyDoctor {
    pub fn new(home: Home, post: Post) -> Self {
        Self { home, doctor: Arc::default(), post }
    }

    async fn doctor(&self) -> &Doctor {
        self.doctor.get_or_init(|| Doctor::new(&self.home)).await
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
            let restart = repair::restart_for(&self.home, &diagnoses, &self.home.sessions().await).await;
            self.post.send(Message::Examined { progress, diagnoses, restart });
        }
    }

    pub async fn rescue(&self, rescue: Rescue, batch: &Batch) -> Result<Report> {
        let tell = |event| {
            self.post.send(match event {
                RescueEvent::Repairing { id, stage } => {
                    Message::LiveState(id, LiveState::Preparing(say!(format!("stage.{stage}"))))
                }
                RescueEvent::Repaired { id } => Message::LiveState(id, LiveState::Repaired),
                RescueEvent::GivenUp { id, outcome } => Message::LiveState(id, LiveState::Done(outcome)),
                RescueEvent::HostFailed(why) => Message::Done(Err(why)),
            });
        };
        rescue.run(self.doctor().await, batch, &tell).await
    }
}
