//! Says what a line of a rollout is, in any of Codex's four generations, without reading its body.

use std::{fs::File, ops::Range, os::unix::fs::FileExt, sync::LazyLock};

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    session::Millis,
    store::json::{self, Text},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Meta,
    /// A turn's context, or a change to the thread's settings.
    Settings,
    TurnStarted,
    TurnComplete,
    TurnAborted,
    /// Logged only by clients that ask for extended history.
    Error,
    ReviewEnded,
    RolledBack,
    TokenCount,
    Goal,
    Compacted,
    /// What the user typed. Injected context never makes one.
    Prompt,
    Reply,
    ProposedPlan,
    /// As the model saw it. It repeats a prompt or a reply, except in the oldest generation.
    Message,
    AgentReport,
    Reasoning,
    Call,
    Output,
    Command,
    FileChange,
    Other,
}

pub struct Row<'a> {
    pub r#type: Type,
    pub ordinal: Option<u64>,
    /// `None` in the oldest generation, which has no envelope.
    timestamp: Option<&'a [u8]>,
    /// The payload, or the item in it, and whatever follows on the line.
    pub body: &'a [u8],
    /// The line began with the stump of a row that was cut off.
    pub follows_stump: bool,
}

/// The keys that say what a row, a payload or an item is, in any order.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Shell<'a> {
    timestamp: Option<&'a str>,
    ordinal: Option<u64>,
    r#type: Text<'a>,
    id: Option<&'a RawValue>,
    payload: Option<&'a RawValue>,
    item: Option<&'a RawValue>,
}

impl<'a> Shell<'a> {
    /// A part's keys, and its bytes.
    fn open(part: &'a RawValue) -> (Self, &'a [u8]) {
        let bytes = part.get().as_bytes();
        (json::leading(bytes).unwrap_or_default(), bytes)
    }
}

const OPENING: &[u8] = br#"{"timestamp":""#;
static OPENINGS: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(OPENING));
static ITEM: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br#","item":{"type":""#));
static CALL_ID: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br#""call_id":"#));
static TURN_ID: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br#""turn_id":"#));

/// A line without what an editor may have put around it.
pub fn trim(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

impl<'a> Row<'a> {
    /// `None` if the line, which is [trimmed](trim), is no row.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        if !line.ends_with(b"}") {
            return None;
        }
        // An older Codex appends to a file that a crash left mid-row, so a row can follow a stump.
        if let Some(second) = OPENINGS.find(&line[1..])
            && serde_json::from_slice::<&RawValue>(line).is_err()
        {
            let row = Self::as_written(&line[second + 1..])?;
            return Some(Self { follows_stump: true, ..row });
        }
        Self::as_written(line).or_else(|| Self::spelled_otherwise(line))
    }

    /// Codex writes the envelope's keys in one order, so the type is a few bytes in.
    fn as_written(line: &'a [u8]) -> Option<Self> {
        let (timestamp, rest) = until_quote(line.strip_prefix(OPENING)?)?;
        let (ordinal, rest) = match rest.strip_prefix(br#","ordinal":"#) {
            Some(rest) => {
                let (ordinal, rest) = json::leading_number(rest)?;
                (Some(ordinal), rest)
            }
            None => (None, rest),
        };
        let (outer, rest) = until_quote(rest.strip_prefix(br#","type":""#)?)?;
        let mut body = rest.strip_prefix(br#","payload":"#)?;
        let mut inner = if matches!(outer, b"event_msg" | b"response_item") { type_of(body)? } else { b"" };
        if inner == b"item_completed" {
            body = &body[ITEM.find(body)? + br#","item":"#.len()..];
            inner = type_of(body)?;
        }
        let r#type = Type::named(outer, inner);
        Some(Self { r#type, ordinal, timestamp: Some(timestamp), body, follows_stump: false })
    }

    fn spelled_otherwise(line: &'a [u8]) -> Option<Self> {
        let shell: Shell = serde_json::from_slice(line).ok()?;
        let (r#type, timestamp, body) = match shell.payload {
            None if shell.r#type.is_empty() && shell.id.is_some() => (Type::Meta, None, line),
            None => (Type::named(b"response_item", shell.r#type.as_bytes()), None, line),
            Some(payload) => {
                let (mut inner, mut body) = Shell::open(payload);
                if let Some(item) = inner.item
                    && &*inner.r#type == "item_completed"
                {
                    (inner, body) = Shell::open(item);
                }
                let timestamp = shell.timestamp.unwrap_or_default().as_bytes();
                (Type::named(shell.r#type.as_bytes(), inner.r#type.as_bytes()), Some(timestamp), body)
            }
        };
        Some(Self { r#type, ordinal: shell.ordinal, timestamp, body, follows_stump: false })
    }

    pub fn read<T: Deserialize<'a>>(&self) -> Option<T> {
        json::leading(self.body)
    }

    pub fn call_id(&self) -> String {
        self.string_after(&CALL_ID)
    }

    pub fn turn_id(&self) -> String {
        self.string_after(&TURN_ID)
    }

    /// Outputs are most of a rollout, so an id is looked for without parsing its row.
    fn string_after(&self, key: &Finder<'_>) -> String {
        let Some(at) = key.find(self.body) else { return String::new() };
        let value = &self.body[at + key.needle().len()..];
        json::leading::<Text>(value).unwrap_or_default().into_string()
    }

    pub fn at(&self) -> Option<Millis> {
        parse_time(self.timestamp?)
    }

    /// Of the oldest generation.
    pub fn is_bare(&self) -> bool {
        self.timestamp.is_none()
    }
}

/// In a history that is not paginated, Codex logs the prompt of a review twice in a row.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Echoes {
    /// The hash of the last row, if it was a prompt.
    prompt: Option<u64>,
}

impl Echoes {
    /// Must be asked of every row, in order.
    pub fn is_echo(&mut self, row: &Row<'_>) -> bool {
        if row.r#type != Type::Prompt {
            self.prompt = None;
            return false;
        }
        let hash = xxh3_64(row.body);
        let before = self.prompt.replace(hash);
        before == Some(hash)
    }
}

/// The bytes behind a plain file's last line break, if they are a whole row, as an editor leaves it.
pub fn unended(file: &File, range: Range<u64>) -> Option<Vec<u8>> {
    const LONGEST: u64 = 16 << 20;
    let length = range.end.checked_sub(range.start)?;
    if length > LONGEST {
        return None;
    }
    let mut line = vec![0; length as usize];
    file.read_exact_at(&mut line, range.start).ok()?;
    line.push(b'\n');
    let is_whole = serde_json::from_slice::<&RawValue>(&line).is_ok();
    if is_whole { Some(line) } else { None }
}

pub fn parse_time(text: &[u8]) -> Option<Millis> {
    let at: jiff::Timestamp = str::from_utf8(text).ok()?.parse().ok()?;
    Some(at.as_millisecond())
}

fn until_quote(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let at = memchr::memchr(b'"', bytes)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}

/// The type of an object whose first key is `type`.
fn type_of(body: &[u8]) -> Option<&[u8]> {
    let (name, _) = until_quote(body.strip_prefix(br#"{"type":""#)?)?;
    Some(name)
}

impl Type {
    fn named(outer: &[u8], inner: &[u8]) -> Self {
        match outer {
            b"session_meta" => Self::Meta,
            b"turn_context" => Self::Settings,
            b"inter_agent_communication" => Self::AgentReport,
            b"compacted" => Self::Compacted,
            b"response_item" => match inner {
                b"message" => Self::Message,
                b"agent_message" => Self::AgentReport,
                b"reasoning" => Self::Reasoning,
                b"function_call" | b"custom_tool_call" | b"local_shell_call" => Self::Call,
                b"function_call_output" | b"custom_tool_call_output" => Self::Output,
                _ => Self::Other,
            },
            b"event_msg" => match inner {
                b"task_started" | b"turn_started" => Self::TurnStarted,
                b"task_complete" | b"turn_complete" => Self::TurnComplete,
                b"error" => Self::Error,
                b"turn_aborted" => Self::TurnAborted,
                b"thread_rolled_back" => Self::RolledBack,
                b"thread_settings_applied" => Self::Settings,
                b"exited_review_mode" | b"ExitedReviewMode" => Self::ReviewEnded,
                b"token_count" => Self::TokenCount,
                b"thread_goal_updated" => Self::Goal,
                b"user_message" | b"UserMessage" => Self::Prompt,
                b"agent_message" | b"AgentMessage" => Self::Reply,
                b"Plan" => Self::ProposedPlan,
                b"CommandExecution" => Self::Command,
                b"patch_apply_end" | b"FileChange" => Self::FileChange,
                _ => Self::Other,
            },
            _ => Self::Other,
        }
    }
}
