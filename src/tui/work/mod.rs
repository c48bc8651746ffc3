//! Carries out effects away from the screen, and reports back with messages.

mod control;
mod host;
mod reading;
mod repair;

use std::sync::Arc;

use tokio::{
    sync::{mpsc::UnboundedSender, watch},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use super::message::{Effect, Message, Verb};
use crate::{
    Result,
    handover::{self, Brief, Target},
    repair::{Diagnosis, Restart},
    revive::{Batch, Forecast, Item, OnHostLoss, Plan, Rules},
    session::{Session, Source},
    state::Setup,
    survey::{self, Follower},
};

/// Sends to the dashboard. Once that has closed, nobody is left to tell.
#[derive(Clone)]
pub struct Post(pub UnboundedSender<Message>);

impl Post {
    pub fn send(&self, message: Message) {
        let _ = self.0.send(message);
    }
}

pub struct Worker {
    setup: Setup,
    post: Post,
    link: host::Link,
    holders: watch::Sender<Vec<u32>>,
    previews: reading::Previews,
    clinic: repair::Clinic,
    _followers: [Follower; 2],
    /// Work that must not be cut off halfway when the dashboard closes.
    careful: JoinSet<()>,
    leave: CancellationToken,
    stop_sending: CancellationToken,
}

impl Worker {
    pub fn start(setup: Setup, post: Post) -> Self {
        let follow = |source| {
            let post = post.clone();
            Follower::start(setup.clone(), source, move |change| post.send(Message::Disk(source, change)))
        };
        let (holders, leave) = (watch::Sender::new(Vec::new()), CancellationToken::new());
        Self {
            _followers: Source::ALL.map(follow),
            link: host::Link::start(setup.clone(), post.clone(), holders.subscribe()),
            previews: reading::Previews::start(setup.clone(), post.clone()),
            clinic: repair::Clinic::new(setup.clone(), post.clone()),
            careful: JoinSet::new(),
            stop_sending: leave.child_token(),
            setup,
            post,
            holders,
            leave,
        }
    }

    pub fn carry_out(&mut self, effect: Effect) {
        let (setup, post, link) = (self.setup.clone(), self.post.clone(), self.link.clone());
        let holders = self.holders.borrow().clone();
        match effect {
            Effect::Preview(session) => {
                let progress = self.previews.want((*session).clone());
                if session.damage.is_some() && session.source.is_served_by_host() {
                    self.carefully(self.clinic.clone().explain(*session, progress));
                }
            }
            Effect::Examine(sessions, progress) => {
                self.carefully(self.clinic.clone().examine(sessions, progress))
            }
            Effect::MakeBrief(session, progress) => self.blocking(move || {
                let brief = handover::brief(&session, setup.config.handover_budget, &progress);
                (!progress.is_cancelled()).then_some(Message::Brief(session.id, brief))
            }),
            Effect::WriteBrief(session, brief) => self.blocking(move || {
                let written = |path: std::path::PathBuf| {
                    say!("handover.written", path = path.display(), tokens = brief.tokens)
                };
                Some(Message::Done(handover::write_resume_file(&session, &brief).map(written)))
            }),
            Effect::HandOver(what) => self.hand_over(*what),
            Effect::Control(ids, verb) => self.carefully(control::all(setup, ids, verb, post)),
            Effect::InstallPlugin(then_pause, mode) => self.carefully(async move {
                let installed = crate::plugin::install(&setup).await.map(|status| status.to_string());
                let ids = if installed.is_ok() { then_pause } else { Vec::new() };
                post.send(Message::Done(installed));
                link.expect_change();
                control::all(setup, ids, Verb::Pause(mode), post).await;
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
            Effect::Holders(now) if now == holders => {}
            Effect::Holders(now) => self.holders.send_modify(|held| *held = now),
            Effect::Forecast(doubtful) => drop(tokio::spawn(async move {
                let client = link.client().ok();
                post.send(Message::Forecast(Forecast::gather(client.as_ref(), &holders, &doubtful).await));
            })),
            Effect::Run(plan, repairs, restart) => self.run(*plan, repairs, restart),
            Effect::StopSending => {
                std::mem::replace(&mut self.stop_sending, self.leave.child_token()).cancel()
            }
            Effect::Answer(ask, answer) => {
                self.job(
                    async move { ask.answer(&link.client()?, answer).await.map(|()| say!("toast.answered")) },
                )
            }
            Effect::Connect(pasted) => self.job(async move {
                let client = crate::host::connect(&setup, &pasted).await?;
                Ok(say!("host.up", address = client.address()))
            }),
            Effect::StartHost(profile) => self.job(async move {
                let mut setup = setup;
                setup.config.profile = profile.or(setup.config.profile);
                let client = crate::host::find_or_start(&setup, &holders, || link.expect_change()).await?;
                Ok(say!("host.up", address = client.address()))
            }),
            Effect::StopHost => self.job(async move {
                crate::host::own::stop(&setup, &survey::dsh_sessions(&setup).await, false).await?;
                Ok(say!("host.stopped"))
            }),
            Effect::OpenBrowser => self.job(async move {
                crate::host::open_in_browser(&setup, &link.client()?.login)
                    .await
                    .map(|()| say!("toast.browser"))
            }),
            // These are the terminal's, and the loop that owns it has seen to them.
            Effect::Copy(_) | Effect::Bell | Effect::Quit => {}
        }
    }

    fn blocking(&self, work: impl FnOnce() -> Option<Message> + Send + 'static) {
        let post = self.post.clone();
        tokio::task::spawn_blocking(move || work().into_iter().for_each(|message| post.send(message)));
    }

    /// A small job, after which the host may stand differently.
    fn job(&self, work: impl Future<Output = Result<String>> + Send + 'static) {
        let (post, link) = (self.post.clone(), self.link.clone());
        tokio::spawn(async move {
            post.send(Message::Done(work.await));
            link.expect_change();
        });
    }

    fn batch(&self) -> Batch {
        let (post, link) = (self.post.clone(), self.link.clone());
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
        let (stop_sending, leave) = (self.stop_sending.clone(), self.leave.clone());
        Batch { stop_sending, leave, ..Batch::new(self.setup.clone(), rules, Arc::new(sink)) }
    }

    fn carefully(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        while self.careful.try_join_next().is_some() {}
        self.careful.spawn(work);
    }

    fn run(&mut self, plan: Plan, repairs: Vec<Diagnosis>, restart: Restart) {
        let (batch, post, clinic) = (self.batch(), self.post.clone(), self.clinic.clone());
        let sessions =
            plan.items.iter().map(|item| &item.session).chain(repairs.iter().map(|it| &it.session));
        let ids = sessions.map(|session| session.id.clone()).collect();
        self.carefully(async move {
            post.send(Message::BatchEnded(
                ids,
                clinic.repair_then_revive(&batch, plan, repairs, restart).await,
            ));
        });
    }

    fn hand_over(&mut self, (from, brief, target): (Session, Brief, Target)) {
        let (batch, post) = (self.batch(), self.post.clone());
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
