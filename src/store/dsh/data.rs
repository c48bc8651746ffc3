//! The `data` of the events that we read, in every generation's spelling.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    session::{Activity, Ending, Failure, Model, Prompt, Stopper, ToolCall, text},
    store::json::{self, Text},
};

#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    pub id: Option<Text<'a>>,
    pub source: MessageSource<'a>,
    /// Left unparsed, since most messages are the program's own and never looked into.
    content: Option<&'a RawValue>,
    #[serde(rename = "isError")]
    is_error: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct MessageSource<'a> {
    pub kind: Text<'a>,
    pub rpc_id: Option<Text<'a>>,
    pub call_id: Option<Text<'a>>,
    pub summary: Option<Text<'a>>,
    /// Only DSH's page sends it.
    pub client_time_zone: Option<Text<'a>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    pub r#type: Text<'a>,
    pub text: Text<'a>,
    /// Before v4, a result's blocks sit inside one `tool-result` block.
    content: Vec<Block<'a>>,
    is_error: bool,
}

impl<'a> Message<'a> {
    /// Plugins write in the user's role too.
    pub fn is_from_user(&self) -> bool {
        &*self.source.kind == "user"
    }

    pub fn blocks(&self) -> Vec<Block<'a>> {
        self.content.and_then(|content| json::leading(content.get().as_bytes())).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        text_of(self.blocks())
    }

    /// A tool result's text, and whether it reports an error.
    pub fn outcome(&self) -> (String, bool) {
        let blocks = self.blocks();
        let failed = self.is_error || blocks.iter().any(|block| block.is_error);
        (text_of(blocks), failed)
    }

    pub fn prompt(&self, steers: bool) -> Prompt {
        let blocks = self.blocks();
        Prompt {
            id: self.id.as_deref().unwrap_or_default().to_owned(),
            request_id: self.source.rpc_id.as_deref().map(str::to_owned),
            has_attachments: blocks.iter().any(|block| &*block.r#type != "text"),
            text: text_of(blocks),
            steers,
            taken_out: false,
        }
    }
}

pub fn text_of(blocks: Vec<Block<'_>>) -> String {
    let parts = blocks.into_iter().map(|block| match &*block.r#type {
        "text" => block.text.into_string(),
        "tool-result" => text_of(block.content),
        other => format!("[{other}]"),
    });
    parts.reduce(|all, part| all + "\n" + &part).unwrap_or_default()
}

/// `assistant/message` and `tool/result`.
#[derive(Deserialize)]
pub struct Said<'a> {
    #[serde(borrow)]
    pub message: Message<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Splice<'a> {
    target: Text<'a>,
    pub start: usize,
    #[serde(default)]
    pub removed_count: usize,
    #[serde(default)]
    pub inserted: Vec<Message<'a>>,
    outcome: Option<Text<'a>>,
}

impl Splice<'_> {
    pub fn steers(&self) -> bool {
        &*self.target == "next-step"
    }

    /// The removed messages will not run.
    pub fn cancels(&self) -> bool {
        self.outcome.as_deref() == Some("canceled")
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Call<'a> {
    pub call_id: Text<'a>,
    pub name: Text<'a>,
    #[serde(default)]
    pub arguments: Text<'a>,
}

impl Call<'_> {
    pub fn summary(&self) -> ToolCall {
        ToolCall::new(&self.name, &self.arguments)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
}

impl Usage {
    /// `inputTokens` leaves out what the cache served.
    pub fn total(self) -> u64 {
        [self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens]
            .into_iter()
            .fold(0, u64::saturating_add)
    }
}

#[derive(Deserialize)]
pub struct Request {
    pub header: RequestHeader,
}

#[derive(Deserialize)]
pub struct RequestHeader {
    pub config: Selection,
}

/// A model with its effort, as the user picked it or as a request used it.
#[derive(Clone, Debug, PartialEq, Deserialize, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Selection {
    provider: String,
    model: String,
    pub reasoning_effort: Option<String>,
}

impl Selection {
    pub fn model(&self) -> Model {
        Model { provider: self.provider.clone(), model: self.model.clone() }
    }
}

/// `approval/asked` and `approval/decided`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Approval {
    pub id: String,
    outcome: String,
}

impl Approval {
    pub fn is_allowed(&self) -> bool {
        self.outcome.starts_with("allowed")
    }

    /// The turn was ended before anyone answered.
    pub fn is_cancelled(&self) -> bool {
        self.outcome == "cancelled"
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct JobStart<'a> {
    pub job_id: Text<'a>,
    pub label: Text<'a>,
    pub tool_call: Option<JobCall<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct JobCall<'a> {
    pub call_id: Text<'a>,
    /// The model's own call, which differs for a command that its program ran.
    pub root_call_id: Option<Text<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct RawFailure<'a> {
    code: Text<'a>,
    status: Option<u16>,
    message: Text<'a>,
}

impl From<RawFailure<'_>> for Failure {
    fn from(raw: RawFailure<'_>) -> Self {
        let mut status = raw.status;
        let mut message = &*raw.message;
        // Through pi-ai, the status is only the first word of the message.
        if status.is_none()
            && let Some((number @ 400..600, rest)) = json::leading_number(message.as_bytes())
            && matches!(rest.first(), Some(b' ' | b':'))
        {
            status = number.try_into().ok();
            message = &message[message.len() - rest.len() + 1..];
        }
        Self {
            code: text::brief(&raw.code, 60),
            status,
            message: text::brief(message, 300),
            is_compacted: false,
        }
    }
}

#[derive(Deserialize)]
pub struct Retry<'a> {
    #[serde(borrow, default)]
    pub failure: RawFailure<'a>,
}

#[derive(Deserialize)]
pub struct TurnEnd<'a> {
    #[serde(borrow)]
    reason: Reason<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Reason<'a> {
    kind: Text<'a>,
    reason: Option<&'a RawValue>,
    #[serde(alias = "failure")]
    error: Option<RawFailure<'a>>,
}

impl Reason<'_> {
    fn is_sign_out(&self) -> bool {
        self.reason.is_some_and(|reason| reason.get() == r#""deepseek-account/signed-out""#)
    }
}

impl TurnEnd<'_> {
    /// `activity` says what the turn was doing, in case it was interrupted.
    pub fn ending(self, activity: impl FnOnce() -> Activity) -> Ending {
        let Reason { kind, reason, error } = self.reason;
        let stopper = || reason.and_then(|raw| json::leading::<Reason>(raw.get().as_bytes()));
        match &*kind {
            "completed" => Ending::Completed,
            "interrupted" => Ending::Interrupted(activity()),
            "error" => Ending::Failed(error.unwrap_or_default().into()),
            "max-tokens" => Ending::MaxTokens,
            "blocked" => Ending::Blocked,
            "forked" => Ending::None,
            "disposed" => Ending::Aborted(Stopper::Shutdown),
            "aborted" if stopper().is_some_and(|who| who.is_sign_out()) => {
                Ending::Failed(Failure::signed_out())
            }
            "aborted" => Ending::Aborted(match stopper().as_ref().map(|who| &*who.kind) {
                Some("user") => Stopper::User,
                Some("disposed") => Stopper::Shutdown,
                Some("parent") => Stopper::Parent,
                Some("hook") => Stopper::Hook,
                _ => Stopper::Unknown,
            }),
            other => Ending::Other(text::brief(other, 40)),
        }
    }
}

/// The events that carry just a word or a number of use to us, each under its own key.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Facts<'a> {
    pub title: Option<Text<'a>>,
    pub agent_preset: Option<Text<'a>>,
    pub context_window: Option<u64>,
    pub inherited: bool,
    pub mode: Text<'a>,
    pub shadowed_token_count: u64,
    pub summary: Vec<Block<'a>>,
    pub tool_name: Text<'a>,
    pub job_id: Text<'a>,
    pub operation: Text<'a>,
    pub goal: Option<GoalState<'a>>,
    pub rounds_started: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct GoalState<'a> {
    pub objective: Text<'a>,
    pub phase: Text<'a>,
    pub max_goal_rounds: u64,
}
