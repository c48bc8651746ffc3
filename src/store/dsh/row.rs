//! The one reader of DSH's rows, for logs and for the host's live events alike.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::{
    session::{Format, Millis},
    store::json::{self, Text},
};

static APPENDS: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br#""surfaceOp":"append""#));
static GAPS: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br#""dt":["#));

/// The first row of a log.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub version: Format,
    pub id: String,
    pub created_at: Option<Millis>,
    pub cwd: Option<String>,
    pub parent_session: Option<String>,
    pub origin: Option<String>,
    pub agent_preset: Option<String>,
    /// It starts with another session's events. A newer DSH marks a fork in no other way.
    pub is_seeded: Option<bool>,
    /// In v0 and v1, the seq at which a fork's own events start.
    pub seed_length: Option<u64>,
}

impl Header {
    pub fn parse(line: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Typed<'a> {
            r#type: &'a str,
        }
        let is_header = line.starts_with(br#"{"type":"session","#)
            || serde_json::from_slice::<Typed>(line).ok()?.r#type == "session";
        is_header.then(|| serde_json::from_slice(line).ok())?
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    TurnStart,
    TurnEnd,
    StepStart,
    StepEnd,
    Splice,
    UserMessage,
    AssistantMessage,
    AssistantAttempt,
    ToolCall,
    ToolResult,
    ApprovalAsked,
    ApprovalDecided,
    Retry,
    RetryStarted,
    Title,
    RequestHeader,
    RequestContext,
    ModelSelection,
    PresetSelected,
    EndSeed,
    JobRegistered,
    JobSettled,
    GoalChange,
    SubagentDescriptor,
    CompactionSummary,
    TodoWrite,
    PermissionPreset,
    SandboxMode,
    PlanMode,
    DirectoryChange,
    CommandRun,
    /// One v0 row that stands for a run of stream chunks.
    PackedChunks,
    /// Known to DSH, and of no use to us.
    Other,
    Unknown,
}

impl Type {
    pub fn is_setting(self) -> bool {
        matches!(
            self,
            Self::PermissionPreset
                | Self::SandboxMode
                | Self::PlanMode
                | Self::DirectoryChange
                | Self::CommandRun
        )
    }

    pub fn named(name: &[u8]) -> Self {
        match name {
            b"turn/start" => Self::TurnStart,
            b"turn/end" => Self::TurnEnd,
            b"step/start" => Self::StepStart,
            b"step/end" => Self::StepEnd,
            b"agent/inbox/spliced" => Self::Splice,
            b"user/message" => Self::UserMessage,
            b"assistant/message" => Self::AssistantMessage,
            b"assistant/attempt" => Self::AssistantAttempt,
            b"tool/call" => Self::ToolCall,
            b"tool/result" => Self::ToolResult,
            b"approval/asked" => Self::ApprovalAsked,
            b"approval/decided" => Self::ApprovalDecided,
            b"llm/retry" => Self::Retry,
            b"llm/retry-started" => Self::RetryStarted,
            b"session/title" => Self::Title,
            b"request/header" => Self::RequestHeader,
            b"request/context" => Self::RequestContext,
            b"model/selection" => Self::ModelSelection,
            b"agent-preset/selected" => Self::PresetSelected,
            b"session/end-seed" => Self::EndSeed,
            b"job/registered" => Self::JobRegistered,
            b"job/settled" => Self::JobSettled,
            b"goal/change" => Self::GoalChange,
            b"subagent/descriptor" => Self::SubagentDescriptor,
            b"compaction/summary" => Self::CompactionSummary,
            b"todo/write" => Self::TodoWrite,
            b"permission/preset" => Self::PermissionPreset,
            b"sandbox/mode" => Self::SandboxMode,
            b"plan/mode" => Self::PlanMode,
            b"working-directory/change" => Self::DirectoryChange,
            b"command/run" => Self::CommandRun,
            b"text-chunks" | b"reasoning-chunks" | b"tool-call-chunks" => Self::PackedChunks,
            b"session-log-deepseek/delivery-accepted" | b"assistant/chunk" => Self::Other,
            _ if OTHER_TYPES.split(' ').any(|known| known.as_bytes() == name) => Self::Other,
            _ => Self::Unknown,
        }
    }
}

/// The rest of `KNOWN_SESSION_EVENT_TYPES` in DSH 0.2.1.
const OTHER_TYPES: &str = "approval/policy system/message \
    session/title-llm-request command/done compaction/end compaction/prune \
    compaction/start deliverables/presented developer/message feedback/message-delete \
    feedback/message-put feedback/record hook/invoked hook/result image/offload \
    schedule/change subagent/catalog subagent/model-selection-policy team/member \
    team/message/delivered team/message/queued team/task tool-workflow/agent-end \
    tool-workflow/agent-start tool-workflow/run-end tool-workflow/run-start tool/ptc-dispatch \
    tool/ptc-dispatch-start web/deepseek-search-llm-request workspace/changes";

/// An event whose envelope is read. Its `data` is parsed only on request.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    pub r#type: Type,
    pub name: &'a [u8],
    pub seq: u64,
    pub time: Millis,
    pub line: &'a [u8],
    /// From the start of `data`, perhaps to the end of the row.
    pub data: &'a [u8],
}

impl<'a> Row<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        Self::parse_as_dsh_writes(line).or_else(|| Self::parse_any_order(line))
    }

    /// How many numbers a packed row's `dt` holds, unparsed: one for each chunk after the first.
    fn gaps_between_chunks(&self) -> Option<usize> {
        let rest = &self.data[GAPS.find(self.data)? + GAPS.needle().len()..];
        let numbers = rest[..memchr::memchr(b']', rest)?].trim_ascii();
        Some(memchr::memchr_iter(b',', numbers).count() + usize::from(!numbers.is_empty()))
    }

    fn parse_as_dsh_writes(line: &'a [u8]) -> Option<Self> {
        if !line.ends_with(b"}") {
            return None;
        }
        let rest = line.strip_prefix(br#"{"type":""#)?;
        let (name, rest) = rest.split_at(memchr::memchr(b'"', rest)?);
        let number_after = |rest: &'a [u8], key: &[u8]| {
            let rest = rest.strip_prefix(key)?;
            json::leading_number(rest.strip_prefix(b"\":").or_else(|| rest.strip_prefix(b"0\":"))?)
        };
        let (seq, rest) = number_after(rest, br#"","seq"#)?;
        let (time, rest) = number_after(rest, br#","time"#)?;
        let data = rest.strip_prefix(br#","data":"#)?;
        Some(Self { r#type: Type::named(name), name, seq, time: time.cast_signed(), line, data })
    }

    fn parse_any_order(line: &'a [u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            r#type: &'a str,
            #[serde(alias = "seq0")]
            seq: u64,
            #[serde(alias = "time0")]
            time: Millis,
            data: &'a RawValue,
        }
        let Envelope { r#type, seq, time, data } = serde_json::from_slice(line).ok()?;
        let name = r#type.as_bytes();
        let data = data.get().as_bytes();
        Some(Self { r#type: Type::named(name), name, seq, time, line, data })
    }

    pub fn parse_data<T: Deserialize<'a>>(&self) -> Option<T> {
        json::leading(self.data)
    }

    /// How many seqs the row takes up.
    pub fn events(&self) -> u64 {
        #[derive(Deserialize)]
        struct Packed {
            dt: Vec<IgnoredAny>,
        }
        match self.r#type {
            Type::PackedChunks => {
                let parsed = || self.parse_data().map(|it: Packed| it.dt.len());
                self.gaps_between_chunks().or_else(parsed).map_or(1, |gaps| gaps as u64 + 1)
            }
            _ => 1,
        }
    }

    pub fn is_ignorable(&self) -> bool {
        #[derive(Deserialize)]
        struct Marked {
            ignorable: bool,
        }
        serde_json::from_slice(self.line).is_ok_and(|row: Marked| row.ignorable)
    }

    /// Whether it rewrites what the model sees of earlier rows, as compaction and pruning do.
    pub fn is_replacement(&self) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Surface<'a> {
            #[serde(borrow)]
            surface_op: &'a RawValue,
        }
        let tail = &self.line[self.line.len().saturating_sub(80)..];
        APPENDS.find(tail).is_none()
            && serde_json::from_slice(self.line)
                .is_ok_and(|row: Surface| row.surface_op.get().starts_with('{'))
    }

    pub fn name(&self) -> Text<'a> {
        Text(String::from_utf8_lossy(self.name))
    }
}
