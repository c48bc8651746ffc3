//! A scripted model that speaks the Responses API, as Codex expects it.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};

use dsh_revive::session::time;

/// What the model answers to one request.
#[derive(Clone, Debug)]
pub enum Step {
    /// A progress note, then a shell command.
    Run(String, String),
    /// The body of a patch.
    Patch(String),
    /// Each step with its status.
    Plan(Vec<(&'static str, &'static str)>),
    Answer(String),
    /// A usage limit that resets in this many seconds.
    Limit(i64),
    Http(u16),
}

impl Step {
    pub fn run(note: &str, command: &str) -> Self {
        Self::Run(note.to_owned(), command.to_owned())
    }

    pub fn patch(body: &str) -> Self {
        Self::Patch(body.to_owned())
    }

    pub fn answer(text: &str) -> Self {
        Self::Answer(text.to_owned())
    }
}

#[derive(Clone)]
pub struct Model {
    pub url: String,
    steps: Arc<Mutex<VecDeque<Step>>>,
}

impl Model {
    pub async fn serve() -> std::io::Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let model = Self { url: format!("http://{}/v1", listener.local_addr()?), steps: Arc::default() };
        let routes = Router::new().route("/v1/responses", post(answer)).layer(DefaultBodyLimit::disable());
        tokio::spawn(axum::serve(listener, routes.with_state(model.clone())).into_future());
        Ok(model)
    }

    fn steps(&self) -> MutexGuard<'_, VecDeque<Step>> {
        self.steps.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn script(&self, steps: Vec<Step>) {
        *self.steps() = steps.into();
    }

    pub fn steps_left(&self) -> usize {
        self.steps().len()
    }
}

async fn answer(State(model): State<Model>, body: Bytes) -> Response {
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let call = |tool: &str, argument: Value| {
        let mut call = match argument {
            _ if request["model"] != super::DIRECT_MODEL => {
                let script = format!("text(await tools.{tool}({argument}));");
                json!({"type": "custom_tool_call", "name": "exec", "input": script})
            }
            Value::String(input) => json!({"type": "custom_tool_call", "name": tool, "input": input}),
            _ => json!({"type": "function_call", "name": tool, "arguments": argument.to_string()}),
        };
        call["call_id"] = format!("call_{}", uuid::Uuid::new_v4().simple()).into();
        call
    };
    let message = |text: &str, phase: &str| {
        let content = json!([{"type": "output_text", "text": text}]);
        json!({"type": "message", "role": "assistant", "phase": phase, "content": content})
    };
    let step = model.steps().pop_front();
    let items = match step.unwrap_or(Step::Http(400)) {
        Step::Run(note, command) => {
            let summary = json!([{"type": "summary_text", "text": "**Choosing the next step**"}]);
            vec![
                json!({"type": "reasoning", "summary": summary, "encrypted_content": "opaque-reasoning"}),
                message(&note, "commentary"),
                call("exec_command", json!({"cmd": command, "yield_time_ms": 30_000, "login": false})),
            ]
        }
        Step::Patch(body) => {
            vec![call("apply_patch", format!("*** Begin Patch\n{body}\n*** End Patch\n").into())]
        }
        Step::Plan(steps) => {
            let plan: Vec<_> =
                steps.iter().map(|(step, status)| json!({"step": step, "status": status})).collect();
            vec![call("update_plan", json!({"plan": plan}))]
        }
        Step::Answer(text) => vec![message(&text, "final_answer")],
        Step::Limit(seconds) => return usage_limit(time::now() / time::SECOND + seconds),
        Step::Http(status) => return StatusCode::from_u16(status).unwrap_or_default().into_response(),
    };
    let done = items.into_iter().map(|mut item| {
        item["id"] = format!("item_{}", uuid::Uuid::new_v4().simple()).into();
        json!({"type": "response.output_item.done", "item": item})
    });
    let tokens = body.len() / 4;
    let usage = json!({"input_tokens": tokens, "output_tokens": 100, "total_tokens": tokens + 100});
    let completed = json!({"type": "response.completed", "response": {"id": "response", "usage": usage}});
    let events: String = done.chain([completed]).map(|event| format!("data: {event}\n\n")).collect();
    ([("content-type", "text/event-stream")], events).into_response()
}

fn usage_limit(resets_at: i64) -> Response {
    let headers = [
        ("x-codex-primary-used-percent", "100.0".to_owned()),
        ("x-codex-primary-window-minutes", "300".to_owned()),
        ("x-codex-primary-reset-at", resets_at.to_string()),
    ];
    let error = json!({"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets_at});
    (StatusCode::TOO_MANY_REQUESTS, headers, Json(json!({"error": error}))).into_response()
}
