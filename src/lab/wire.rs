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

pub fn messages(reply: &Reply, input_tokens: usize) -> Events {
    let mut events = Events::new();
    let mut push = |wait, kind: &str, mut body: Value| {
        body["type"] = kind.into();
        events.push((wait, format!("event: {kind}\ndata: {body}\n\n")));
    };
    let now = Duration::ZERO;
    push(
        reply.delay,
        "message_start",
        json!({"message": {"usage": {"input_tokens": input_tokens, "output_tokens": 0}}}),
    );
    let prose =
        [("thinking", &reply.reasoning), ("text", &reply.text)].into_iter().filter(|it| !it.1.is_empty());
    let prose = prose.map(|(kind, text)| {
        let deltas = words(text).map(|word| json!({"type": format!("{kind}_delta"), kind: word}));
        (json!({"type": kind, kind: ""}), deltas.collect::<Vec<_>>())
    });
    let calls = reply.calls.iter().map(|(name, arguments)| {
        let delta = json!({"type": "input_json_delta", "partial_json": arguments.to_string()});
        (json!({"type": "tool_use", "id": call_id(), "name": name, "input": {}}), vec![delta])
    });
    for (index, (block, deltas)) in prose.chain(calls).enumerate() {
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
    let reasoning = words(&reply.reasoning).map(|word| json!({"reasoning_content": word}));
    let text = words(&reply.text).map(|word| json!({"content": word}));
    let calls = reply.calls.iter().enumerate().map(|(index, (name, arguments))| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        json!({"tool_calls": [{"index": index, "id": call_id(), "type": "function", "function": function}]})
    });
    let chunks =
        reasoning.chain(text).chain(calls).map(|delta| json!({"choices": [{"index": 0, "delta": delta}]}));
    let mut events = vec![(reply.delay, ": ready\n\n".to_owned())];
    events.extend(chunks.map(|chunk| (reply.pace, format!("data: {chunk}\n\n"))));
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
