//! Carries out effects away from the screen, and reports back with messages.

mod host;
mod reading;

use std::sync::Arc;

use tokio::{
    sync::{mpsc::UnboundedSender, watch},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use super::message::{Effect, Message};
use crate::{
    Result,
    revive::{Batch, Forecast, OnHostLoss, Plan, Rules},
    session::Source,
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
            _followers: [follow(Source::Dsh), follow(Source::Codex)],
            link: host::Link::start(setup.clone(), post.clone(), holders.subscribe()),
            previews: reading::Previews::start(setup.clone(), post.clone()),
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
            Effect::Preview(session) => self.previews.want(*session),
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
            Effect::Forecast => drop(tokio::spawn(async move {
                post.send(Message::Forecast(Forecast::gather(link.client().ok().as_ref(), &holders).await));
            })),
            Effect::Run(plan) => self.run(*plan),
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
            Effect::StartHost => self.job(async move {
                let client = crate::host::find_or_start(&setup, &holders, || link.expect_change()).await?;
                Ok(say!("host.up", address = client.address()))
            }),
            Effect::StopHost => self.job(async move {
                crate::host::own::stop(&setup, &survey::dsh_sessions(&setup).await, false).await?;
                Ok(say!("toast.host-stopped"))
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

    fn run(&mut self, plan: Plan) {
        let (batch, post) = (self.batch(), self.post.clone());
        let ids = plan.items.iter().map(|item| item.session.id.clone()).collect();
        while self.careful.try_join_next().is_some() {}
        self.careful.spawn(async move { post.send(Message::BatchEnded(ids, batch.run(plan).await)) });
    }

    /// Lets sends that have begun finish. Turns go on in the host.
    pub async fn finish(mut self) {
        self.leave.cancel();
        let all_done = async { while self.careful.join_next().await.is_some() {} };
        let _ = tokio::time::timeout(std::time::Duration::from_secs(10), all_done).await;
    }
}
