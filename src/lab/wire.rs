//! Spells a scripted reply as server-sent events: the Messages API that DSH 0.2 reads, and the
//! chat completions that DSH 0.1 reads.

use std::time::Duration;

use serde_json::{Value, json};

use super::script::{End, Reply};

/// Each event, and how long to wait before it.
pub type Events = Vec<(Duration, String)>;

/// Chinese has no spaces, so its punctuation ends a word too.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive([' ', '，', '。', '、'])
}

fn call_id() -> String {
    format!("call_{}", uuid::Uuid::new_v4().simple())
}

/// Each content block of the Messages API, with the deltas that fill it.
fn blocks(reply: &Reply) -> Vec<(Value, Vec<Value>)> {
    let mut blocks = Vec::new();
    for (kind, text) in [("thinking", &reply.reasoning), ("text", &reply.text)] {
        if text.is_empty() {
            continue;
        }
        let mut deltas = Vec::new();
        for word in words(text) {
            deltas.push(json!({"type": format!("{kind}_delta"), kind: word}));
        }
        blocks.push((json!({"type": kind, kind: ""}), deltas));
    }
    for (name, arguments) in &reply.calls {
        let delta = json!({"type": "input_json_delta", "partial_json": arguments.to_string()});
        let block = json!({"type": "tool_use", "id": call_id(), "name": name, "input": {}});
        blocks.push((block, vec![delta]));
    }
    blocks
}

pub fn messages(reply: &Reply, input_tokens: usize) -> Events {
    let mut events = Events::new();
    let mut push = |wait, kind: &str, mut body: Value| {
        body["type"] = kind.into();
        events.push((wait, format!("event: {kind}\ndata: {body}\n\n")));
    };
    let now = Duration::ZERO;
    let usage = json!({"input_tokens": input_tokens, "output_tokens": 0});
    push(reply.delay, "message_start", json!({"message": {"usage": usage}}));
    for (index, (block, deltas)) in blocks(reply).into_iter().enumerate() {
        push(now, "content_block_start", json!({"index": index, "content_block": block}));
        for delta in deltas {
            push(reply.pace, "content_block_delta", json!({"index": index, "delta": delta}));
        }
        push(now, "content_block_stop", json!({"index": index}));
    }
    if let Some(reason) = stop_reason(reply, ["end_turn", "tool_use", "max_tokens"]) {
        let usage = json!({"output_tokens": 1 + (reply.text.len() + reply.reasoning.len()) / 4});
        push(now, "message_delta", json!({"delta": {"stop_reason": reason}, "usage": usage}));
        push(now, "message_stop", json!({}));
    }
    events
}

pub fn chat_completions(reply: &Reply, input_tokens: usize) -> Events {
    let mut deltas = Vec::new();
    for word in words(&reply.reasoning) {
        deltas.push(json!({"reasoning_content": word}));
    }
    for word in words(&reply.text) {
        deltas.push(json!({"content": word}));
    }
    for (index, (name, arguments)) in reply.calls.iter().enumerate() {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let call = json!({"index": index, "id": call_id(), "type": "function", "function": function});
        deltas.push(json!({"tool_calls": [call]}));
    }
    let mut events = vec![(reply.delay, ": ready\n\n".to_owned())];
    for delta in deltas {
        let chunk = json!({"choices": [{"index": 0, "delta": delta}]});
        events.push((reply.pace, format!("data: {chunk}\n\n")));
    }
    if let Some(reason) = stop_reason(reply, ["stop", "tool_calls", "length"]) {
        let usage = json!({"prompt_tokens": input_tokens, "completion_tokens": 1 + reply.text.len() / 4});
        let last = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage});
        events.push((Duration::ZERO, format!("data: {last}\n\ndata: [DONE]\n\n")));
    }
    events
}

fn stop_reason<'a>(reply: &Reply, [done, tool, cut]: [&'a str; 3]) -> Option<&'a str> {
    match reply.end {
        End::Hang | End::Http(_) => None,
        End::MaxTokens => Some(cut),
        End::Normal if reply.calls.is_empty() => Some(done),
        End::Normal => Some(tool),
    }
}
