//! What DSH asks of one row, whatever stands around it.

use std::borrow::Cow;

use serde_json::json;

use super::{Kept, Mender, surface::is_appended};
use crate::{
    repair::log::{
        findings::{Change, FaultKind},
        object::Object,
    },
    store::dsh::{
        data::TurnEnd,
        peek,
        row::{Row, Type},
    },
};

const SURFACE_KEYS: [&str; 2] = ["surfaceOp", "sourceEventSeqs"];

fn role_of(name: &str) -> Option<&'static str> {
    Some(match name {
        "user/message" => "user",
        "assistant/message" => "assistant",
        "system/message" => "system",
        "developer/message" => "developer",
        "tool/result" => "tool",
        _ => return None,
    })
}

fn names_model(owner: &Object<'_>) -> bool {
    !owner.text("provider").is_empty() && !owner.text("model").is_empty()
}

impl Mender {
    /// `None` if too little of the row is there to make sense of.
    pub(super) fn shape(&mut self, row: &Row<'_>, event: &mut Object<'_>) -> Kept {
        let name = row.name();
        let role = role_of(&name);
        let is_unknown = row.r#type == Type::Unknown;
        let is_packed = row.r#type == Type::PackedChunks;
        let belongs = |key: &str| {
            matches!(key, "type" | "seq" | "time" | "data" | "ignorable")
                || (is_packed && matches!(key, "seq0" | "time0"))
                || ((role.is_some() || is_unknown) && SURFACE_KEYS.contains(&key))
        };
        let had_stray_member = event.retain(belongs);
        let had_false_mark = event.get("ignorable") != Some(true) && event.remove("ignorable");
        if had_stray_member || had_false_mark {
            self.malformed(&name, Change::StrayMember);
        }
        if !self.header.version.has_ignorable_events() {
            self.check_migration(row, event);
        } else if (is_unknown || is_packed || *name == *"assistant/chunk") && event.set("ignorable", true) {
            self.findings.fault(FaultKind::UnknownEvent, self.at, &name);
            self.findings.change(Change::Ignorable, 1);
        }
        if role.is_some() && event.child("surfaceOp").is_none() && !is_appended(event) {
            event.set("surfaceOp", "append");
            self.malformed(&name, Change::Field);
        }
        if is_unknown || row.r#type.is_setting() || (row.r#type == Type::Other && role.is_none()) {
            return Some(());
        }
        let data = event.child("data")?;
        match role {
            Some(role) if self.header.version.has_typed_messages() => self.message_shape(&name, role, data),
            Some("tool") => data.child("message")?.child("source").map(drop),
            _ if row.r#type == Type::RequestHeader => {
                names_model(data.child("header")?.child("config")?).then_some(())
            }
            _ if row.r#type == Type::TurnEnd => row.parse_data::<TurnEnd>().map(drop),
            _ if row.r#type == Type::Splice && self.header.version.has_typed_messages() => {
                for message in data.list("inserted")?.iter_mut() {
                    self.own_source(&name, message);
                }
                Some(())
            }
            _ => Some(()),
        }
    }

    pub(super) fn message_shape(&mut self, name: &str, role: &str, data: &mut Object<'_>) -> Kept {
        if role == "assistant" && !data.is_list("stream") {
            data.set("stream", json!([]));
            self.malformed(name, Change::Field);
        }
        let is_error = data.has("error");
        let message = if role == "user" { data } else { data.child("message")? };
        if !message.is_list("content") {
            let text: String = message.get("content")?;
            message.set("content", json!([{"type": "text", "text": text}]));
            self.malformed(name, Change::Field);
        }
        if message.text("id").is_empty() {
            message.set("id", self.new_id("message"));
            self.findings.fault(FaultKind::MissingId, self.at, "");
            self.findings.change(Change::Id, 1);
        }
        let had_wrong_role = *message.text("role") != *role && message.set("role", role);
        let lacked_error_mark = role == "tool" && is_error && message.set("isError", true);
        if had_wrong_role || lacked_error_mark {
            self.malformed(name, Change::Field);
        }
        if role == "user" {
            self.own_source(name, message);
            return Some(());
        }
        let source = message.child("source")?;
        let is_sound = match (role, &*source.text("kind")) {
            ("assistant", "model") => names_model(source),
            ("tool", "tool") | ("system", "system-prompt") => true,
            (role, kind) => role == "developer" && !kind.is_empty(),
        };
        is_sound.then_some(())
    }

    /// Format v4 wants each producer to name itself, as DSH's migration does for old plugins.
    fn own_source(&mut self, name: &str, message: &mut Object<'_>) {
        match message.child("source") {
            Some(source) if &*source.text("kind") == "plugin" => {
                let kind = format!("plugin:{}", &*source.text("plugin"));
                source.set("kind", kind);
            }
            Some(source) if !source.text("kind").is_empty() => return,
            _ => drop(message.set("source", json!({"kind": "unknown"}))),
        }
        self.malformed(name, Change::Field);
    }

    fn malformed(&mut self, name: &str, change: Change) {
        self.findings.fault(FaultKind::Malformed, self.at, name);
        self.findings.change(change, 1);
    }
}

/// The line with U+FFFD in place of each half of a character, and how many there were.
pub fn whole_characters(line: &[u8]) -> (Cow<'_, str>, u64) {
    let mut text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    let mut count = u64::from(matches!(text, Cow::Owned(_)));
    for at in peek::half_characters(text.as_bytes()).collect::<Vec<_>>() {
        text.to_mut().replace_range(at..at + 6, r"\ufffd");
        count += 1;
    }
    (text, count)
}
