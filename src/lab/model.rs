//! A loopback stand-in for the DeepSeek API, which says what a script tells it to.

use std::{
    collections::VecDeque,
    convert::Infallible,
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{
    script::{End, Reply},
    wire,
};

/// DSH adds these to the conversation in the user's role. No person typed them.
const INJECTED: [&str; 6] = [
    "<system-reminder>",
    "Current runtime context",
    "Time sampled",
    "The approval policy changed",
    "[model changed:",
    "Your parent agent id is",
];

/// What one request by an agent carried. DSH's side requests for titles are not recorded.
#[derive(Clone, Debug)]
pub struct Request {
    pub at: Instant,
    pub session: String,
    pub model: String,
    pub effort: Option<String>,
    pub tools: Vec<String>,
    /// Every text in the user's role, oldest first, less what DSH injects.
    pub prompts: Vec<String>,
    pub tool_results: Vec<String>,
}

type Rule = Arc<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
struct Script {
    replies: Vec<(String, VecDeque<Reply>)>,
    titles: Vec<(String, String)>,
    rule: Option<Rule>,
    requests: Vec<Request>,
}

#[derive(Clone)]
pub struct ScriptedModel {
    address: SocketAddr,
    script: Arc<Mutex<Script>>,
}

impl ScriptedModel {
    /// Serves for as long as the runtime lasts.
    pub async fn serve() -> std::io::Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let model = Self { address: listener.local_addr()?, script: Arc::default() };
        let routes =
            Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(model.clone());
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        tokio::spawn(axum::serve(listener, routes).into_future());
        Ok(model)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    fn lock(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds replies for a session's next requests. `key` is its id, or words of its first prompt.
    pub fn script(&self, key: &str, replies: Vec<Reply>) {
        self.lock().replies.push((key.to_owned(), replies.into()));
    }

    /// The title for a session whose first prompt holds these words.
    pub fn title(&self, words: &str, title: &str) {
        self.lock().titles.push((words.to_owned(), title.to_owned()));
    }

    /// Answers whatever has no script. Where it gives `None` too, the model says "Done."
    pub fn rule(&self, rule: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        self.lock().rule = Some(Arc::new(rule));
    }

    pub fn requests(&self) -> Vec<Request> {
        self.lock().requests.clone()
    }

    pub fn requests_of(&self, session: &str) -> Vec<Request> {
        self.lock().requests.iter().filter(|request| request.session == session).cloned().collect()
    }

    fn reply_to(&self, request: Request) -> Reply {
        let mut script = self.lock();
        let first = request.prompts.first().map_or("", String::as_str);
        if request.tools.is_empty() && first.starts_with("Generate the session title") {
            // With no title from the model, DSH keeps the prompt's first words.
            let title = script.titles.iter().find(|(words, _)| first.contains(words));
            return match title {
                Some((_, title)) => Reply::say(title),
                None => Reply::http(400),
            };
        }
        script.replies.retain(|(_, replies)| !replies.is_empty());
        let own = script
            .replies
            .iter_mut()
            .find(|(key, _)| *key == request.session || first.contains(key.as_str()));
        let scripted = match own {
            Some((_, replies)) => replies.pop_front(),
            None => None,
        };
        let rule = script.rule.clone();
        script.requests.push(request.clone());
        drop(script);
        if let Some(reply) = scripted {
            return reply;
        }
        if let Some(rule) = rule
            && let Some(reply) = rule(&request)
        {
            return reply;
        }
        Reply::say("Done.")
    }
}

/// An array's items. Anything else has none.
fn list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        _ => &[],
    }
}

/// A string's text. Anything else is spelled as JSON.
fn string(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn is_injected(text: &str) -> bool {
    INJECTED.iter().any(|start| text.starts_with(start))
}

fn describe(body: &Value, headers: &HeaderMap) -> Request {
    let mut prompts = Vec::new();
    let mut tool_results = Vec::new();
    for message in list(&body["messages"]) {
        match (message["role"].as_str(), &message["content"]) {
            (Some("tool"), content) => tool_results.push(string(content)),
            (Some("user"), Value::String(text)) => prompts.push(text.clone()),
            (Some("user"), blocks) => {
                for block in list(blocks) {
                    if let Some(text) = block["text"].as_str() {
                        prompts.push(text.to_owned());
                    }
                    if let Some(content) = block.get("content") {
                        tool_results.push(string(content));
                    }
                }
            }
            _ => {}
        }
    }
    prompts.retain(|text| !is_injected(text));
    let mut tools = Vec::new();
    for tool in list(&body["tools"]) {
        let function = tool.get("function").unwrap_or(tool);
        tools.push(string(&function["name"]));
    }
    let session = headers.get("x-deepseek-harness-session-id").and_then(|id| id.to_str().ok());
    Request {
        at: Instant::now(),
        session: session.unwrap_or_default().to_owned(),
        model: string(&body["model"]),
        effort: body["output_config"]["effort"].as_str().map(str::to_owned),
        tools,
        prompts,
        tool_results,
    }
}

async fn answer(State(model): State<ScriptedModel>, uri: Uri, headers: HeaderMap, raw: Bytes) -> Response {
    let body: Value = serde_json::from_slice(&raw).unwrap_or_default();
    if body.get("messages").is_none() {
        return StatusCode::NOT_FOUND.into_response();
    }
    let input_tokens = (body["messages"].to_string().len() + body["tools"].to_string().len()) / 4;
    let reply = model.reply_to(describe(&body, &headers));
    if let End::Http(status) = reply.end {
        tokio::time::sleep(reply.delay).await;
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
        let message =
            if reply.text.is_empty() { status.canonical_reason().unwrap_or_default() } else { &reply.text };
        return (status, Json(json!({"error": {"type": "scripted", "message": message}}))).into_response();
    }
    let spell = if uri.path().ends_with("/messages") { wire::messages } else { wire::chat_completions };
    // Comments keep DSH's idle timer from ending a hang.
    let comments = std::iter::repeat((Duration::from_secs(1), ": waiting\n\n".to_owned()));
    let hang = comments.take(if reply.end == End::Hang { usize::MAX } else { 0 });
    let events = spell(&reply, input_tokens).into_iter().chain(hang);
    let events = stream::iter(events).then(after_its_wait);
    ([("content-type", "text/event-stream")], Body::from_stream(events)).into_response()
}

async fn after_its_wait((wait, event): (Duration, String)) -> Result<String, Infallible> {
    if !wait.is_zero() {
        tokio::time::sleep(wait).await;
    }
    Ok(event)
}
