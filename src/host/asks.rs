//! Approvals and questions that running sessions put to the user.
//!
//! Only an explicit answer is ever sent. Passing one on with `next` would deny it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Client, Mux, Stream};
use crate::Result;

#[derive(Clone, Debug, PartialEq)]
pub struct Ask {
    pub id: String,
    pub session: String,
    pub request: Request,
    /// The listener that was asked, which the answer must name.
    listener: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Request {
    Questions { questions: Vec<Question> },
    Approval { tool_name: String, call_id: Option<String>, reason: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub id: String,
    pub question: String,
    pub detail: Option<String>,
    #[serde(default)]
    pub options: Vec<Offered>,
    #[serde(default)]
    pub multi_select: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Offered {
    pub label: String,
    pub description: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Allow,
    Reject,
    /// One for each question, in order.
    Replies(Vec<Reply>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub selected: Vec<String>,
    pub own_words: Option<String>,
}

#[derive(Debug)]
pub enum AskEvent {
    Asked(Ask),
    /// Answered elsewhere, or its turn ended.
    Withdrawn(String),
}

pub struct Asks {
    stream: Stream,
    listener: String,
}

impl Asks {
    /// What was asked before is asked again, so a late listener misses nothing.
    pub fn listen(mux: &Mux) -> Self {
        Self { stream: mux.open("$events", json!({})), listener: String::new() }
    }

    pub async fn next(&mut self) -> Result<AskEvent> {
        loop {
            let item: Value = serde_json::from_str(self.stream.next().await?.get()).unwrap_or_default();
            let field = |name: &str| item[name].as_str().unwrap_or_default().to_owned();
            match (&*field("type"), &*field("event")) {
                ("ready", _) => self.listener = field("clientId"),
                ("cancel", _) => return Ok(AskEvent::Withdrawn(field("eventId"))),
                ("waterfall", "approval/request" | "user-questions/request") => {
                    if let Ok(request) = Request::deserialize(&item["request"]) {
                        let id = field("eventId");
                        let session = field("agentId");
                        let listener = self.listener.clone();
                        return Ok(AskEvent::Asked(Ask { id, session, request, listener }));
                    }
                }
                _ => {}
            }
        }
    }
}

impl Ask {
    pub fn questions(&self) -> &[Question] {
        match &self.request {
            Request::Questions { questions } => questions,
            Request::Approval { .. } => &[],
        }
    }

    pub async fn answer(&self, client: &Client, answer: Answer) -> Result<()> {
        let value = match answer {
            Answer::Allow => json!("allowed-once"),
            Answer::Reject => json!("rejected"),
            Answer::Replies(replies) => {
                let answers = self.questions().iter().zip(replies).map(|(question, reply)| {
                    let mut answer = json!({"id": question.id, "selected": reply.selected});
                    if let Some(words) = reply.own_words {
                        answer["custom"] = words.into();
                    }
                    answer
                });
                json!({"answers": answers.collect::<Vec<_>>()})
            }
        };
        let args = json!({"clientId": self.listener, "eventId": self.id, "outcome": {"kind": "result", "value": value}});
        client.call::<Value>("$events/result", args).await.map(drop)
    }
}
