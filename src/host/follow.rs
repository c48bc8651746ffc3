//! One session's events and the model's words as they come, without gaps or repeats.

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{Client, Mux, Stream};
use crate::{
    Result,
    store::{dsh::row::Row, json::Text},
};

#[derive(Debug)]
pub enum Live {
    /// A row, exactly as the log will have it.
    Event(Box<RawValue>),
    /// A new try at an answer begins, so words from an earlier try are void.
    Attempt,
    Text(String),
    Reasoning(String),
    /// The model has begun a block that is not words, such as a tool call.
    Output,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    event: Option<Box<RawValue>>,
    frame: Option<Chunk<'a>>,
    cursor: i64,
    records: Vec<Record>,
    has_more: bool,
    assistant_stream: Option<Box<Item<'a>>>,
    active_attempt: Option<Box<Item<'a>>>,
    stream: Vec<Chunk<'a>>,
}

#[derive(Deserialize)]
struct Record {
    event: Box<RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Chunk<'a> {
    r#type: Text<'a>,
    chunk: Option<Box<Chunk<'a>>>,
    text: Text<'a>,
    texts: Vec<Text<'a>>,
}

impl Chunk<'_> {
    fn words(&self) -> String {
        let mut words = self.text.to_string();
        for text in &self.texts {
            words.push_str(text);
        }
        words
    }

    fn live(self) -> Option<Live> {
        match &*self.r#type {
            "start" => Some(Live::Attempt),
            "text-delta" | "text-chunks" => Some(Live::Text(self.words())),
            "reasoning-delta" | "reasoning-chunks" => Some(Live::Reasoning(self.words())),
            "tool-call-delta" | "tool-call-chunks" => Some(Live::Output),
            _ => self.chunk?.live(),
        }
    }
}

fn seq_of(event: &RawValue) -> u64 {
    match Row::parse(event.get().as_bytes()) {
        Some(row) => row.seq,
        None => 0,
    }
}

pub struct Following {
    stream: Stream,
    backlog: VecDeque<Live>,
    /// The session's last events when the stream opened, whether wanted or not.
    pub recent: Vec<Box<RawValue>>,
    /// The seq of the first event after those.
    pub opened_at: u64,
}

impl Following {
    /// Yields every event from seq `from` on. This restores a cold session, and so writes to it.
    pub async fn open(client: &Client, mux: &Mux, id: &str, parent: Option<&str>, from: u64) -> Result<Self> {
        let address = match parent {
            None => json!({"kind": "session", "sessionId": id}),
            Some(parent) => {
                json!({"kind": "subagent", "parentSessionId": parent, "childSessionId": id, "mode": "continuable"})
            }
        };
        let request = json!({"address": address, "assistantStream": true, "maxMessages": 1});
        let mut stream = mux.open("session/follow", json!({"request": request}));
        let first = stream.next().await?;
        let snapshot: Item = serde_json::from_str(first.get()).map_err(|_| client.nonsense())?;
        let opened_at = (snapshot.cursor + 1).cast_unsigned();
        let recent: Vec<_> = snapshot.records.into_iter().map(|record| record.event).collect();

        let mut events = VecDeque::from(recent.clone());
        let mut has_more = snapshot.has_more;
        while has_more && let Some(oldest) = events.front() {
            let first = seq_of(oldest);
            if first <= from {
                break;
            }
            let (earlier, more) = page_before(client, &address, first).await?;
            has_more = more && !earlier.is_empty();
            for record in earlier.into_iter().rev() {
                events.push_front(record.event);
            }
        }
        let mut backlog = VecDeque::new();
        for event in events {
            if seq_of(&event) >= from {
                backlog.push_back(Live::Event(event));
            }
        }
        if let Some(assistant) = snapshot.assistant_stream
            && let Some(attempt) = assistant.active_attempt
        {
            backlog.push_back(Live::Attempt);
            backlog.extend(attempt.stream.into_iter().filter_map(Chunk::live));
        }
        Ok(Self { stream, backlog, recent, opened_at })
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub async fn next(&mut self) -> Result<Live> {
        if let Some(live) = self.backlog.pop_front() {
            return Ok(live);
        }
        loop {
            let raw = self.stream.next().await?;
            let item: Item = serde_json::from_str(raw.get()).unwrap_or_default();
            if let Some(event) = item.event {
                return Ok(Live::Event(event));
            }
            if let Some(frame) = item.frame
                && let Some(live) = frame.live()
            {
                return Ok(live);
            }
        }
    }
}

async fn page_before(client: &Client, address: &Value, seq: u64) -> Result<(Vec<Record>, bool)> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        records: Vec<Record>,
        has_more: bool,
    }
    let request = json!({"address": address, "throughSeq": seq - 1, "maxMessages": 50});
    let page: Page = client.call("session/page", json!({"request": request})).await?;
    Ok((page.records, page.has_more))
}
