//! Writes small DSH logs row by row, for the reader's edge cases. Whatever involves DSH's own
//! behaviour is tested on logs that the real DSH writes.

use std::path::{Path, PathBuf};

use dsh_revive::{
    session::time,
    store::{dsh::layout, frames::Encoding},
};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Log {
    pub header: Value,
    pub rows: Vec<String>,
    pub time: i64,
    turn: u64,
}

pub fn frame(text: &str) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 3).unwrap();
    encoder.include_checksum(true).unwrap();
    std::io::Write::write_all(&mut encoder, text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

impl Log {
    pub fn new(id: &str) -> Self {
        Self::at(id, time::now() - 4 * time::MINUTE - 10 * time::SECOND)
    }

    pub fn at(id: &str, time: i64) -> Self {
        let header = json!({
            "type": "session", "version": 4, "id": id, "createdAt": time, "cwd": "/tmp",
            "isSeeded": false, "delegationDepth": 0, "agentPreset": "standard",
        });
        Self { header, rows: Vec::new(), time, turn: 0 }
    }

    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.header[key] = value.into();
        self
    }

    pub fn row(mut self, kind: &str, data: Value) -> Self {
        self.time += 1;
        let (seq, time) = (self.rows.len(), self.time);
        self.rows.push(format!("{{\"type\":\"{kind}\",\"seq\":{seq},\"time\":{time},\"data\":{data}}}\n"));
        self
    }

    fn message(&self, text: &str) -> Value {
        let id = format!("message-{}", self.rows.len());
        json!({"id": id, "role": "user", "content": [{"type": "text", "text": text}], "source": {"kind": "user", "rpcId": id}})
    }

    pub fn queue(self, text: &str) -> Self {
        let message = self.message(text);
        self.row("agent/inbox/spliced", json!({"target": "next-turn", "start": 0, "inserted": [message]}))
    }

    /// A turn takes the prompt, and gets no further.
    pub fn take(mut self, text: &str) -> Self {
        self.turn += 1;
        let turn = self.turn;
        self.queue(text).row("turn/start", json!({"turn": turn})).row(
            "agent/inbox/spliced",
            json!({"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []}),
        )
    }

    /// A turn takes the prompt and asks the model.
    pub fn ask(self, text: &str) -> Self {
        let message = self.message(text);
        let config = json!({"provider": "deepseek-official", "model": "deepseek-flash"});
        self.take(text)
            .row("step/start", json!({}))
            .row("user/message", message)
            .row("request/header", json!({"header": {"config": config}}))
    }

    pub fn answer(self, text: &str) -> Self {
        let message = json!({"role": "assistant", "content": [{"type": "text", "text": text}]});
        self.row(
            "assistant/message",
            json!({"message": message, "usage": {"inputTokens": 900, "outputTokens": 100}}),
        )
    }

    pub fn call(self, id: &str, command: &str) -> Self {
        self.row(
            "tool/call",
            json!({"callId": id, "name": "bash", "arguments": json!({"command": command}).to_string()}),
        )
    }

    pub fn result(self, id: &str, text: &str) -> Self {
        let message =
            json!({"source": {"kind": "tool", "callId": id}, "content": [{"type": "text", "text": text}]});
        self.row("tool/result", json!({"message": message}))
    }

    pub fn end(self, reason: Value) -> Self {
        self.row("step/end", json!({})).row("turn/end", json!({"reason": reason}))
    }

    pub fn stop(self) -> Self {
        self.end(json!({"kind": "aborted", "reason": {"kind": "user"}}))
    }

    pub fn fail(self, code: &str, status: u16) -> Self {
        self.end(json!({"kind": "error", "error": {"code": code, "status": status, "message": "refused"}}))
    }

    pub fn turn(self, prompt: &str, answer: &str) -> Self {
        self.ask(prompt).answer(answer).end(json!({"kind": "completed"}))
    }

    pub fn title(self, title: &str) -> Self {
        self.row("session/title", json!({"title": title}))
    }

    pub fn text(&self) -> String {
        format!("{}\n{}", self.header, self.rows.concat())
    }

    /// The header in a frame of its own, then this many rows to a frame.
    pub fn framed(&self, rows: usize) -> Vec<u8> {
        let batches = self.rows.chunks(rows).map(|batch| frame(&batch.concat()));
        std::iter::once(frame(&format!("{}\n", self.header))).chain(batches).flatten().collect()
    }

    pub fn path(&self, dsh_home: &Path, encoding: Encoding) -> PathBuf {
        let project = layout::project_name(self.header["cwd"].as_str());
        let name = layout::log_name(
            dsh_revive::session::Format(self.header["version"].as_u64().unwrap() as u32),
            encoding,
        );
        dsh_home
            .join("sessions")
            .join(project)
            .join(layout::encode_segment(self.header["id"].as_str().unwrap()))
            .join(name)
    }

    pub fn save(&self, place: &impl super::Place) -> PathBuf {
        self.save_bytes(place, &self.framed(3))
    }

    pub fn save_bytes(&self, place: &impl super::Place, bytes: &[u8]) -> PathBuf {
        let path = self.path(&place.dsh_home(), Encoding::Zstd);
        super::write(&path, bytes);
        path
    }
}
