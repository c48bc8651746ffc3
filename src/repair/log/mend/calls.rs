//! A reply announces each tool call, which is then started once and answered before its step ends.

use serde_json::{Value, json};

use super::{
    Kept, Mender,
    surface::{APPEND, Role, is_appended},
};
use crate::repair::log::{
    findings::{Change, FaultKind},
    object::Object,
};

const UNKNOWN_TOOL: &str = "unknown_tool";
// These two are for the model, so they are not translated.
const LOST_REPLY: &str = "[The reply that made this call was lost from a damaged log.]";
const LOST_RESULT: &str = "The result of this call is missing from a damaged log, so its outcome is unknown. \
    Check what it did before you run it again.";

#[derive(Default)]
pub struct Calls {
    open: Vec<AnnouncedCall>,
    /// Calls whose reply is lost. Each waits for its result, since a model's API wants the two adjacent.
    held: Vec<AnnouncedCall>,
}

struct AnnouncedCall {
    /// As the rows spell it, which may be empty or repeated.
    label: String,
    id: String,
    /// Both as JSON.
    name: String,
    arguments: String,
    started_at: Option<u64>,
}

impl AnnouncedCall {
    fn of(owner: &Object<'_>, label: String, id: String) -> Self {
        let json = |key| owner.raw(key).unwrap_or("null").to_owned();
        Self { label, id, name: json("name"), arguments: json("arguments"), started_at: None }
    }

    fn is_made_by(&self, data: &Object<'_>) -> bool {
        data.raw("name") == Some(&self.name) && data.raw("arguments") == Some(&self.arguments)
    }

    fn name_and_arguments(&self) -> [Value; 2] {
        [&self.name, &self.arguments].map(|json| serde_json::from_str(json).unwrap_or_default())
    }
}

/// Why DSH wrote a stand-in result, if this is the id of one.
fn stand_in_cause(id: &str) -> Option<&'static str> {
    if id.starts_with("forked-tool-result-") {
        Some("forked")
    } else if id.starts_with("interrupted-tool-result-") {
        Some("interrupted")
    } else {
        None
    }
}

impl Mender {
    pub(super) fn reply(&mut self, event: &mut Object<'_>) -> Kept {
        let data = event.child("data")?;
        self.attempt(data);
        self.need_system_head();
        let blocks = data.child("message").and_then(|message| message.list("content"));
        for block in blocks.into_iter().flatten() {
            if &*block.text("type") != "tool-call" {
                continue;
            }
            let label = block.text("id").into_string();
            let mut id = label.clone();
            if id.is_empty() || self.calls.open.iter().any(|call| call.id == id) {
                id = format!("{}_{}", self.new_id("call"), self.calls.open.len());
                block.set("id", &*id);
                if block.text("name").is_empty() {
                    block.set("name", UNKNOWN_TOOL);
                }
                self.findings.fault(FaultKind::BadCallId, self.at, "");
                self.findings.change(Change::Id, 1);
            }
            self.calls.open.push(AnnouncedCall::of(block, label, id));
        }
        self.surface_row(event, Role::Reply, None)
    }

    pub(super) fn call(&mut self, data: &mut Object<'_>) -> Kept {
        self.attempt(data);
        let label = data.text("callId").into_string();
        let Some(call) = self.calls.open.iter_mut().find(|it| it.label == label && it.started_at.is_none())
        else {
            if self.calls.open.iter().chain(&self.calls.held).any(|call| call.label == label) {
                return self.unless_orphan(None);
            }
            self.mended(FaultKind::Unpaired, Change::Call);
            let id = if label.is_empty() { self.new_id("call") } else { label.clone() };
            if data.text("name").is_empty() {
                data.set("name", UNKNOWN_TOOL);
            }
            self.calls.held.push(AnnouncedCall::of(data, label, id));
            return None;
        };
        call.started_at = Some(self.next);
        data.set("callId", &*call.id);
        if !call.is_made_by(data) {
            let [name, arguments] = call.name_and_arguments();
            data.set("name", name);
            data.set("arguments", arguments);
        }
        Some(())
    }

    pub(super) fn result(&mut self, event: &mut Object<'_>) -> Kept {
        if !is_appended(event) {
            let rewritten = self.rewritten_result(event);
            return self.unless_orphan(rewritten);
        }
        let cited = self.seqs.listed(event, "sourceEventSeqs").first().copied();
        let data = event.child("data")?;
        self.attempt(data);
        let never_started = data.child("error").is_some_and(|it| &*it.text("code") == "TOOL_NOT_STARTED");
        let message = data.child("message")?;
        let label = message.child("source")?.text("callId").into_string();
        let mut call = self.answered_call(&label, cited);
        if call.started_at.is_none() && !never_started {
            self.mended(FaultKind::Unpaired, Change::Call);
            self.add_call(&mut call);
        }
        message.child("source")?.set("callId", &*call.id);
        if self.header.version.has_typed_messages() {
            message.set("toolCallId", &*call.id);
        } else if call.id != label {
            for wrapper in message.list("content").into_iter().flatten() {
                wrapper.set("toolCallId", &*call.id);
            }
        }
        // DSH holds the id of these stand-ins to their call and their own seq.
        let stand_in = if never_started { stand_in_cause(&message.text("id")) } else { None };
        let has_moved = self.next != self.at || call.id != label;
        if has_moved && let Some(cause) = stand_in {
            message.set("id", format!("{cause}-tool-result-{}-{}", call.id, self.next));
        }
        let is_as_written = call.id == label && !(stand_in.is_some() && has_moved);
        self.seqs.move_sources(event);
        if cited.is_none()
            && self.has_holes
            && !never_started
            && let Some(seq) = call.started_at
        {
            event.set("sourceEventSeqs", [seq]);
        }
        self.push_node(self.next, Role::Result { is_as_written });
        Some(())
    }

    /// Takes the call that a result answers. One that is lost gets a stand-in, to keep the output.
    fn answered_call(&mut self, label: &str, cited: Option<u64>) -> AnnouncedCall {
        let Calls { open, held } = &mut self.calls;
        let by_seq = open.iter().position(|call| call.label == label && call.started_at == cited);
        if let Some(at) = by_seq {
            return open.remove(at);
        }
        if let Some(at) = open.iter().position(|call| call.label == label) {
            return open.remove(at);
        }
        let mut call = if let Some(at) = held.iter().position(|call| call.label == label) {
            held.remove(at)
        } else {
            self.mended(FaultKind::Unpaired, Change::Call);
            let name = json!(UNKNOWN_TOOL).to_string();
            let arguments = json!("{}").to_string();
            AnnouncedCall {
                label: label.to_owned(),
                id: self.new_id("call"),
                name,
                arguments,
                started_at: None,
            }
        };
        self.add_reply(&mut call);
        call
    }

    fn add_reply(&mut self, call: &mut AnnouncedCall) {
        self.need_system_head();
        let [name, arguments] = call.name_and_arguments();
        let (provider, model) = match &self.records.model {
            Some([provider, model]) => (provider.clone(), model.clone()),
            None => ("unknown".to_owned(), "unknown".to_owned()),
        };
        let mut data = self.here();
        data["message"] = json!({
            "id": self.new_id("message"), "role": "assistant",
            "source": {"kind": "model", "provider": provider, "model": model},
            "content": [
                {"type": "text", "text": LOST_REPLY},
                {"type": "tool-call", "id": call.id, "name": name, "arguments": arguments},
            ],
        });
        if self.header.version.has_stream_in_reply() {
            data["stream"] = json!([]);
        }
        let seq = self.add("assistant/message", data, APPEND);
        self.push_node(seq, Role::Reply);
        self.add_call(call);
    }

    fn add_call(&mut self, call: &mut AnnouncedCall) {
        let mut data = self.here();
        let [name, arguments] = call.name_and_arguments();
        data["callId"] = json!(call.id);
        data["name"] = name;
        data["arguments"] = arguments;
        call.started_at = Some(self.add("tool/call", data, ""));
    }

    fn add_unknown_outcome(&mut self, call: &AnnouncedCall) {
        let text = json!([{"type": "text", "text": LOST_RESULT}]);
        let mut message = if self.header.version.has_typed_messages() {
            json!({"role": "tool", "toolCallId": call.id, "isError": true, "content": text})
        } else {
            let wrapped =
                json!({"type": "tool-result", "toolCallId": call.id, "isError": true, "content": text});
            json!({"role": "user", "content": [wrapped]})
        };
        message["id"] = json!(self.new_id("result"));
        message["source"] = json!({"kind": "tool", "callId": call.id});
        // The error goes last, as DSH writes it, which is where a scan looks for it.
        let error = r#"{"name":"ToolOutcomeUnknownError","code":"TOOL_OUTCOME_UNKNOWN"}"#;
        let turn = self.turns.begun;
        let step = self.turns.steps;
        let data = format!(r#"{{"turn":{turn},"step":{step},"message":{message},"error":{error}}}"#);
        let rest = format!(r#"{APPEND},"sourceEventSeqs":{}"#, json!([call.started_at]));
        self.mended(FaultKind::DanglingCall, Change::UnknownOutcome);
        let seq = self.add("tool/result", data, &rest);
        self.push_node(seq, Role::Result { is_as_written: false });
    }

    /// Where rows are lost, a call that has no start on record may still have run.
    pub(super) fn start_calls(&mut self) {
        let mut open = std::mem::take(&mut self.calls.open);
        for call in open.iter_mut().filter(|call| call.started_at.is_none()) {
            self.findings.change(Change::Call, 1);
            self.add_call(call);
        }
        self.calls.open = open;
    }

    pub(super) fn close_calls(&mut self) {
        self.start_calls();
        for call in std::mem::take(&mut self.calls.open).iter() {
            self.add_unknown_outcome(call);
        }
        self.release_held_calls(true);
    }

    /// Unless the step ends, the last stays open, as the call that the crash cut off.
    pub(super) fn release_held_calls(&mut self, step_ends: bool) {
        let mut held = std::mem::take(&mut self.calls.held).into_iter().peekable();
        while let Some(mut call) = held.next() {
            self.add_reply(&mut call);
            if step_ends || held.peek().is_some() {
                self.add_unknown_outcome(&call);
            }
        }
    }
}
