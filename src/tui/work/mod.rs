//! Carries out effects away from the screen, and reports back with messages.

mod control;
mod host;
mod reading;
mod repair;

use std::sync::Arc;

use tokio::{sync::mpsc::UnboundedSender, task::JoinSet};
use tokio_util::sync::CancellationToken;

use super::{
    message::Message,
    model::{Effect, Verb},
};
use crate::{
    Result,
    handover::{self, Brief, Target},
    home::{Follower, Home, IfDown},
    revive::{Batch, Forecast, Item, OnHostLoss, Plan, Rescue, Rules},
    session::{Session, Source},
};

/// Sends to the dashboard. Once that has closed, nobody is left to tell.
#[derive(Clone)]
pub struct Post(pub UnboundedSender<Message>);

impl Post {
    pub fn send(&self, message: Message) {
        let _ = self.0.send(message);
    }
}

/// Does what the dashboard asks for, on other threads.
pub struct Worker {
    home: Home,
    post: Post,
    link: host::Link,

    previews: reading::Previews,
    doctor: repair::LazyDoctor,
    _followers: [Follower; 2],
    /// Work that must not be cut off halfway when the dashboard closes.
    careful: JoinSet<()>,
    leave: CancellationToken,
    stop_sending: CancellationToken,
}

impl Worker {
    pub fn start(home: Home, post: Post) -> Self {
        let follow = |source| {
            let post = post.clone();
            Follower::start(home.clone(), source, move |change| post.send(Message::Disk(source, change)))
        };
        let leave = CancellationToken::new();
        Self {
            _followers: Source::ALL.map(follow),
            link: host::Link::start(home.clone(), post.clone()),
            previews: reading::Previews::start(home.setup.clone(), post.clone()),
            doctor: repair::LazyDoctor::new(home.clone(), post.clone()),
            careful: JoinSet::new(),
            stop_sending: leave.child_token(),
            home,
            post,
            leave,
        }
    }

    pub fn perform(&mut self, effect: Effect) {
        let home = self.home.clone();
        let post = self.post.clone();
        let link = self.link.clone();
        match effect {
            Effect::Preview(session) => {
                let progress = self.previews.want((*session).clone());
                if session.damage.is_some() && session.source.is_served_by_host() {
                    self.carefully(self.doctor.clone().explain(*session, progress));
                }
            }
            Effect::Examine(sessions, progress) => {
                self.carefully(self.doctor.clone().examine(sessions, progress))
            }
            Effect::MakeBrief(session, progress) => self.blocking(move || {
                let brief = handover::brief(&session, home.setup.config.handover_budget, &progress);
                if progress.is_cancelled() {
                    return None;
                }
                Some(Message::Brief(session.id, brief))
            }),
            Effect::WriteBrief(session, brief) => {
                self.blocking(move || Some(Message::Done(write_brief(&session, &brief))))
            }
            Effect::HandOver(what) => self.hand_over(*what),
            Effect::Control(ids, verb) => self.carefully(control::all(home, ids, verb, post)),
            Effect::InstallPlugin(then_pause, mode) => self.carefully(async move {
                let installed = crate::plugin::install(&home).await.map(|status| status.to_string());
                let ids = if installed.is_ok() { then_pause } else { Vec::new() };
                post.send(Message::Done(installed));
                link.expect_change();
                control::all(home, ids, Verb::Pause(mode), post).await;
            }),
            Effect::ReadPage(session, side, progress) => {
                self.blocking(move || reading::page(&session, side, &progress))
            }
            Effect::SearchText(sessions, phrases, progress) => {
                self.blocking(move || reading::mentions(&sessions, phrases, &progress))
            }
            Effect::FindCall(ask, session) => {
                self.blocking(move || Some(reading::call(ask, session.as_deref())))
            }
            Effect::Forecast(doubtful) => {
                tokio::spawn(async move {
                    let client = link.client().ok();
                    let forecast = Forecast::gather(&home, client.as_ref(), &doubtful).await;
                    post.send(Message::Forecast(forecast));
                });
            }
            Effect::Run(rescue) => self.run(*rescue),
            Effect::StopSending => {
                let earlier = std::mem::replace(&mut self.stop_sending, self.leave.child_token());
                earlier.cancel();
            }
            Effect::Answer(ask, answer) => self.job(async move {
                ask.answer(&link.client()?, answer).await?;
                Ok(say!("toast.answered"))
            }),
            Effect::Connect(pasted) => self.job(async move {
                let client = home.connect(&pasted).await?;
                Ok(say!("host.up", address = client.address()))
            }),
            Effect::StartHost(profile) => self.job(async move {
                let mut home = home;
                home.setup.config.profile = profile.or(home.setup.config.profile);
                let client = home.host(IfDown::Start(&|| link.expect_change())).await?;
                Ok(say!("host.up", address = client.address()))
            }),
            Effect::StopHost => self.job(async move {
                home.stop_host(false).await?;
                Ok(say!("host.stopped"))
            }),
            Effect::OpenBrowser => self.job(async move {
                crate::host::open_in_browser(&home.setup, &link.client()?.login).await?;
                Ok(say!("toast.browser"))
            }),
            // These are the terminal's, and the loop that owns it has seen to them.
            Effect::Copy(_) | Effect::Bell | Effect::Quit => {}
        }
    }

    fn blocking(&self, work: impl FnOnce() -> Option<Message> + Send + 'static) {
        let post = self.post.clone();
        tokio::task::spawn_blocking(move || {
            if let Some(message) = work() {
                post.send(message);
            }
        });
    }

    /// A small job, after which the host may stand differently.
    fn job(&self, work: impl Future<Output = Result<String>> + Send + 'static) {
        let post = self.post.clone();
        let link = self.link.clone();
        tokio::spawn(async move {
            post.send(Message::Done(work.await));
            link.expect_change();
        });
    }

    fn batch(&self) -> Batch {
        let post = self.post.clone();
        let link = self.link.clone();
        let sink = move |event| {
            if matches!(event, crate::revive::Event::Notice(_)) {
                link.expect_change();
            }
            post.send(Message::Batch(event));
        };
        let rules = Rules {
            follow_to_end: true,
            wait_in_line: true,
            may_start_host: true,
            on_host_loss: OnHostLoss::WaitForIt,
        };
        let stop_sending = self.stop_sending.clone();
        let leave = self.leave.clone();
        Batch { stop_sending, leave, ..Batch::new(self.home.clone(), rules, Arc::new(sink)) }
    }

    fn carefully(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        while self.careful.try_join_next().is_some() {}
        self.careful.spawn(work);
    }

    fn run(&mut self, rescue: Rescue) {
        let batch = self.batch();
        let post = self.post.clone();
        let doctor = self.doctor.clone();
        let mut ids = Vec::new();
        for item in &rescue.plan.items {
            ids.push(item.session.id.clone());
        }
        for diagnosis in &rescue.repairs {
            ids.push(diagnosis.session.id.clone());
        }
        self.carefully(async move {
            let report = if rescue.repairs.is_empty() {
                batch.run(rescue.plan).await
            } else {
                doctor.rescue(rescue, &batch).await
            };
            post.send(Message::BatchEnded(ids, report));
        });
    }

    fn hand_over(&mut self, (from, brief, target): (Session, Brief, Target)) {
        let batch = self.batch();
        let post = self.post.clone();
        self.carefully(async move {
            let mut ids = vec![from.id.clone()];
            let created = |plan: &Plan| {
                for Item { session, .. } in &plan.items {
                    ids.push(session.id.clone());
                    post.send(Message::Created {
                        from: from.id.clone(),
                        id: session.id.clone(),
                        name: session.name(),
                    });
                }
            };
            let report = handover::start(batch, &from, &brief, &target, created).await;
            post.send(Message::BatchEnded(ids, report));
        });
    }

    /// Lets sends that have begun finish. Turns go on in the host.
    pub async fn finish(mut self) {
        self.leave.cancel();
        let all_done = async { while self.careful.join_next().await.is_some() {} };
        let _ = tokio::time::timeout(std::time::Duration::from_secs(10), all_done).await;
    }
}

/// Writes the resume file, and says where it is.
fn write_brief(session: &Session, brief: &Brief) -> Result<String> {
    let path = handover::write_resume_file(session, brief)?;
    Ok(say!("handover.written", path = path.display(), tokens = brief.tokens))
}
