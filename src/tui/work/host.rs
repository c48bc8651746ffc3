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
    Result,
    host::{self, Client, Found, Mux, asks::Asks},
    revive::model_choice,
    state::Setup,
    tui::message::{HostState, Message},
};

const POLL_WHILE_STARTING: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Link {
    client: watch::Sender<Option<Client>>,
    look_again: Arc<Notify>,
}

impl Link {
    pub fn start(setup: Setup, post: Post, holders: watch::Receiver<Vec<u32>>) -> Self {
        let link = Self { client: watch::Sender::new(None), look_again: Arc::default() };
        tokio::spawn(link.clone().keep_up(setup, post, holders));
        link
    }

    pub fn client(&self) -> Result<Client> {
        self.client.borrow().clone().ok_or_else(|| error!(NoHost))
    }

    pub fn expect_change(&self) {
        self.look_again.notify_one();
    }

    async fn keep_up(self, setup: Setup, post: Post, mut holders: watch::Receiver<Vec<u32>>) {
        let (mut told, mut told_at) = (HostState::Looking, Instant::now());
        loop {
            let held_by = holders.borrow_and_update().clone();
            let state = match host::find(&setup, &held_by).await {
                Ok(Found::Host(client)) => match Mux::connect(&client).await {
                    Ok(mux) => {
                        self.serve(&setup, &post, client, &mux).await;
                        self.client.send_replace(None);
                        told = HostState::Looking;
                        sleep(POLL_WHILE_STARTING).await;
                        continue;
                    }
                    Err(error) => HostState::Trouble(error),
                },
                Ok(Found::NeedsLogin(_)) => HostState::NeedsLogin,
                Ok(Found::Nothing) if host::own::pid(&setup).is_some() => HostState::Starting,
                Ok(Found::Nothing) => HostState::Down,
                Err(error) => HostState::Trouble(error),
            };
            if told != state {
                (told, told_at) = (state.clone(), Instant::now());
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

    /// Returns when the host has gone.
    async fn serve(&self, setup: &Setup, post: &Post, client: Client, mux: &Mux) {
        if let Err(error) = host::own::adopt(setup, &client).and(model_choice::recover(setup, &client).await)
        {
            post.send(Message::Done(Err(error)));
        }
        let (address, ours, catalog) =
            (client.address(), host::own::pid_behind(setup, &client).is_some(), client.catalog().await.ok());
        self.client.send_replace(Some(client));
        post.send(Message::Host(HostState::Up { address, ours, catalog }));
        let mut asks = Asks::listen(mux);
        while let Ok(event) = asks.next().await {
            post.send(Message::Ask(event));
        }
    }
}
