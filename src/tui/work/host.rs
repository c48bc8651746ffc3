//! Keeps the dashboard connected to whichever host serves the home, and passes on what it asks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{
    sync::{Notify, watch},
    time::sleep,
};

use super::Post;
use crate::{
    Code, Result,
    home::Home,
    host::{self, Client, Mux, asks::Asks},
    tui::{message::Message, model::HostState},
};

const POLL_WHILE_STARTING: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Link {
    client: watch::Sender<Option<Client>>,
    look_again: Arc<Notify>,
}

impl Link {
    pub fn start(home: Home, post: Post) -> Self {
        let link = Self { client: watch::Sender::new(None), look_again: Arc::default() };
        tokio::spawn(link.clone().keep_up(home, post));
        link
    }

    pub fn client(&self) -> Result<Client> {
        self.client.borrow().clone().ok_or_else(|| error!(NoHost))
    }

    pub fn expect_change(&self) {
        self.look_again.notify_one();
    }

    async fn keep_up(self, home: Home, post: Post) {
        let mut holders = home.watch_holders();
        let mut told = HostState::Looking;
        let mut told_at = Instant::now();
        loop {
            holders.mark_unchanged();
            let state = match self.serve(&home, &post).await {
                Ok(()) => {
                    self.client.send_replace(None);
                    told = HostState::Looking;
                    sleep(POLL_WHILE_STARTING).await;
                    continue;
                }
                Err(why) if why.is(Code::NeedsLogin) => HostState::NeedsLogin,
                Err(why) if why.is(Code::NoHost) && host::managed::pid(&home.setup).is_some() => {
                    HostState::Starting
                }
                Err(why) if why.is(Code::NoHost) => HostState::Down,
                Err(why) => HostState::Trouble(why),
            };
            if told != state {
                told = state.clone();
                told_at = Instant::now();
                post.send(Message::Host(state));
            }
            tokio::select! {
                () = sleep(if told == HostState::Starting { POLL_WHILE_STARTING } else { host::next_look(told_at) }) => {}
                // A host that is about to be started needs a moment to show.
                () = self.look_again.notified() => sleep(POLL_WHILE_STARTING).await,
                Ok(()) = holders.changed() => {}
            }
        }
    }

    /// Connects, and returns `Ok` when that host has gone.
    async fn serve(&self, home: &Home, post: &Post) -> Result<()> {
        let client = home.peek_host().await?.required()?;
        let mux = Mux::connect(&client).await?;
        // With a full disk the login cannot be saved, but approvals can still be answered.
        if let Err(error) = home.adopt(&client).await {
            post.send(Message::Done(Err(error)));
        }
        let address = client.address();
        let ours = host::managed::pid_behind(&home.setup, &client).is_some();
        let catalog = client.catalog().await.ok();
        self.client.send_replace(Some(client));
        post.send(Message::Host(HostState::Up { address, ours, catalog }));
        let mut asks = Asks::listen(&mux);
        while let Ok(event) = asks.next().await {
            post.send(Message::Ask(event));
        }
        Ok(())
    }
}
