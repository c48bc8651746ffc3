//! Times as DSH stores them, and as people read and type them.

use jiff::{Span, SpanRelativeTo, Timestamp, tz::TimeZone};

/// Milliseconds, since the Unix epoch or as a length of time.
pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;

pub fn now() -> Millis {
    Timestamp::now().as_millisecond()
}

pub fn duration(length: Millis) -> std::time::Duration {
    std::time::Duration::from_millis(length.try_into().unwrap_or(0))
}

/// To the second, which prints as `2027-01-02T08:50:11Z`.
pub fn timestamp(at: Millis) -> Option<Timestamp> {
    Timestamp::from_second(at.div_euclid(SECOND)).ok()
}

pub fn local(at: Millis) -> String {
    let zoned = timestamp(at).map(|at| at.to_zoned_datetime(TimeZone::system()));
    zoned.map_or_else(|| "?".to_owned(), |at| at.strftime("%Y-%m-%d %H:%M").to_string())
}

/// A length of time in its largest whole unit.
pub fn span(length: Millis) -> String {
    match length {
        ..MINUTE => say!("time.seconds", n = length.max(0) / SECOND),
        MINUTE..HOUR => say!("time.minutes", n = length / MINUTE),
        HOUR..DAY => say!("time.hours", n = length / HOUR),
        _ => count!("time.days", length / DAY),
    }
}

/// How long ago, in whole minutes at the finest so that an idle screen need not tick.
pub fn age(at: Millis, now: Millis) -> String {
    match now.saturating_sub(at) {
        ..MINUTE => say!("time.now"),
        length => span(length),
    }
}

/// Reads `90s`, `2h`, `7d` or `1 week`. Only zero needs no unit.
pub fn parse_span(text: &str) -> crate::Result<Millis> {
    if text.trim() == "0" {
        return Ok(0);
    }
    let span = text.trim().to_lowercase().parse::<Span>();
    span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
        .ok()
        .and_then(|length| Millis::try_from(length.as_millis()).ok())
        .filter(|length| *length >= 0)
        .ok_or_else(|| error!(BadDuration, text = text))
}
