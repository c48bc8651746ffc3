//! Takes one fact from a long row without parsing the row.
//!
//! Messages and tool results are nine tenths of a log. A quote inside a JSON string is always
//! escaped, so these patterns can match only real keys. A row spelled another way is parsed.

use std::{borrow::Cow, sync::LazyLock};

use memchr::memmem::Finder;

use super::{
    data::{self, Usage},
    row::Row,
};
use crate::store::json::{self, Text};

macro_rules! finders {
    ($($name:ident = $pattern:literal;)+) => {
        $(pub static $name: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new($pattern));)+
    };
}

finders! {

    CALL_ID = br#""callId":""#;

    USAGE = br#""usage":"#;
    CONFIG = br#"{"header":{"config":"#;
    CODE = br#""code":""#;
    DEFAULT_EFFORT = br#""reasoningEffort":true"#;
    SURROGATE = br"\ud";
}

fn value_after<'a>(finder: &Finder<'_>, bytes: &'a [u8]) -> Option<&'a [u8]> {
    let at = finder.find(bytes)?;
    Some(&bytes[at + finder.needle().len()..])
}

/// The call that a `tool/call` makes or a `tool/result` answers.
pub fn call_id<'a>(row: &Row<'a>) -> Option<Cow<'a, [u8]>> {
    if let Some(rest) = value_after(&CALL_ID, row.data)
        && let Some(end) = memchr::memchr2(b'"', b'\\', rest)
        && rest[end] == b'"'
    {
        return Some(Cow::Borrowed(&rest[..end]));
    }
    let id: Text = match row.parse_data::<data::Call>() {
        Some(call) => call.call_id,
        None => row.parse_data::<data::Said>()?.message.source.call_id?,
    };
    Some(id.into_string().into_bytes().into())
}

/// The usage of a reply, or failing that the usage inside its stream.
pub fn usage(row: &Row<'_>) -> Option<Usage> {
    json::leading(value_after(&USAGE, row.data)?)
}

/// The model of a `request/header`, which goes on to list every tool. An effort that nobody chose is left out.
pub fn requested_model(row: &Row<'_>) -> Option<data::Selection> {
    let mut selection: data::Selection = match row.data.strip_prefix(CONFIG.needle()) {
        Some(config) => json::leading(config)?,
        None => row.parse_data::<data::Request>()?.header.config,
    };
    if DEFAULT_EFFORT.find(row.data).is_some() {
        selection.reasoning_effort = None;
    }
    Some(selection)
}

/// Whether a result only stands in for a call that a crash or a stop cut off.
pub fn is_cut_off(row: &Row<'_>) -> bool {
    const CODES: [&[u8]; 3] = [b"TOOL_OUTCOME_UNKNOWN\"", b"ABORTED\"", b"ASK_ABORTED\""];
    let tail = &row.line[row.line.len().saturating_sub(200)..];
    let Some(found) = value_after(&CODE, tail) else { return false };
    CODES.iter().any(|code| found.starts_with(code))
}

/// Where the escapes of unpaired surrogates start. Each is six bytes long.
pub fn half_characters(bytes: &[u8]) -> impl Iterator<Item = usize> {
    let mut paired_until = 0;
    SURROGATE.find_iter(bytes).filter(move |&at| {
        if is_escaped(bytes, at) || at < paired_until {
            return false;
        }
        let unit = unit_at(bytes, at);
        let is_pair =
            matches!(unit, Some(0xD800..0xDC00)) && matches!(unit_at(bytes, at + 6), Some(0xDC00..0xE000));
        if is_pair {
            paired_until = at + 12;
            return false;
        }
        matches!(unit, Some(0xD800..0xE000))
    })
}

/// The UTF-16 unit of the `\u` escape that starts here.
fn unit_at(bytes: &[u8], at: usize) -> Option<u16> {
    let hex = bytes.get(at..at + 6)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()
}

fn is_escaped(bytes: &[u8], at: usize) -> bool {
    let backslashes = bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
    backslashes % 2 == 1
}
