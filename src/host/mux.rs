//! The one WebSocket that carries all of a host's streams.

use std::{collections::HashMap, time::Duration};

use futures_util::{SinkExt, StreamExt};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::{
    net::TcpStream,
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    time::{Instant, sleep_until, timeout},
};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream,
    tungstenite::{self, Message, client::IntoClientRequest, protocol::WebSocketConfig},
};

use super::{
    Client,
    client::{GREETING_TIMEOUT, LARGEST_REPLY},
    refusal::Refusal,
};
use crate::{Error, Result};

/// The host pings every 2 s, so one that is silent for this long has hung.
const SILENCE: Duration = Duration::from_secs(60);

type Item = Result<Box<RawValue>>;

enum Order {
    Open(String, Value, UnboundedSender<Item>),
    Cancel(String),
}

/// The socket closes when the last clone and the last stream are dropped.
#[derive(Clone, Debug)]
pub struct Mux {
    orders: UnboundedSender<Order>,
    lost: Error,
}

pub struct Stream {
    id: String,
    items: UnboundedReceiver<Item>,
    mux: Mux,
}

impl Mux {
    pub async fn connect(client: &Client) -> Result<Self> {
        let url = format!("ws://{}/api/remote.mux", client.address());
        let mut request = url.into_client_request().map_err(|_| client.nonsense())?;
        let cookie = client.login.cookie.expose_secret().parse().map_err(|_| client.nonsense())?;
        request.headers_mut().insert("cookie", cookie);
        let limits = WebSocketConfig::default()
            .max_frame_size(Some(LARGEST_REPLY))
            .max_message_size(Some(LARGEST_REPLY));
        let connecting = tokio_tungstenite::connect_async_with_config(request, Some(limits), true);
        let socket = match timeout(GREETING_TIMEOUT, connecting).await {
            Ok(Ok((socket, _))) => socket,
            Ok(Err(tungstenite::Error::Http(reply))) if reply.status().is_success() => {
                return Err(client.nonsense());
            }
            _ => return Err(client.lost()),
        };
        let (orders, taken) = unbounded_channel();
        tokio::spawn(pump(socket, taken));
        Ok(Self { orders, lost: client.lost() })
    }

    pub fn open(&self, endpoint: &str, args: Value) -> Stream {
        let id = uuid::Uuid::new_v4().to_string();
        let (sender, items) = unbounded_channel();
        let open = json!({"type": "open", "streamId": id, "endpoint": endpoint, "payload": {"args": args}});
        // On a closed socket the sender is dropped, which the stream reports.
        let _ = self.orders.send(Order::Open(id.clone(), open, sender));
        Stream { id, items, mux: self.clone() }
    }

    /// Returns when the host has gone.
    pub async fn closed(&self) {
        self.orders.closed().await;
    }
}

impl Stream {
    /// The streams that we open never end by themselves, so an end counts as a lost host.
    pub async fn next(&mut self) -> Item {
        self.items.recv().await.unwrap_or_else(|| Err(self.mux.lost.clone()))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.mux.orders.send(Order::Cancel(std::mem::take(&mut self.id)));
    }
}

/// Never waits for a reader, because the host drops a client that leaves its pings unanswered.
async fn pump(mut socket: WebSocketStream<MaybeTlsStream<TcpStream>>, mut orders: UnboundedReceiver<Order>) {
    let mut streams = HashMap::new();
    let mut heard = Instant::now();
    loop {
        let outgoing = tokio::select! {
            order = orders.recv() => match order {
                Some(Order::Open(id, open, items)) => {
                    streams.insert(id, items);
                    open
                }
                Some(Order::Cancel(id)) if streams.remove(&id).is_some() => json!({"type": "cancel", "streamId": id}),
                Some(Order::Cancel(_)) => continue,
                None => break,
            },
            message = socket.next() => {
                heard = Instant::now();
                match message {
                    Some(Ok(Message::Text(text))) => deliver(&text, &mut streams),
                    Some(Ok(_)) => {}
                    _ => break,
                }
                continue;
            }
            () = sleep_until(heard + SILENCE) => break,
        };
        if socket.send(Message::text(outgoing.to_string())).await.is_err() {
            break;
        }
    }
    tracing::debug!(open_streams = streams.len(), "the host's socket closed");
}

fn deliver(text: &str, streams: &mut HashMap<String, UnboundedSender<Item>>) {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Frame {
        r#type: String,
        stream_id: String,
        value: Option<Box<RawValue>>,
        error: Option<Refusal>,
    }
    let Ok(Frame { r#type, stream_id, value, error }) = serde_json::from_str(text) else { return };
    if let Some((stream, item)) =
        streams.get(&stream_id).zip(value.map(Ok).or(error.map(|it| Err(it.into()))))
    {
        let _ = stream.send(item);
    }
    if r#type != "item" {
        streams.remove(&stream_id);
    }
}
