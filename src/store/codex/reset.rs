//! Reads the local times in a rollout, which name no zone.

use jiff::{
    civil::{DateTime, Time},
    tz::{Offset, TimeZone},
};
use serde::{Deserialize, Serialize};

use crate::session::{Millis, time};

/// When a limit resets, as Codex's error words it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpokenReset {
    /// `6:43 PM` on the same day, else like `Jan 5th, 2027 12:16 AM`.
    words: String,
    said_at: Millis,
}

impl SpokenReset {
    pub fn find(message: &str, said_at: Millis) -> Option<Self> {
        let words = message.rsplit_once("again at ")?.1.trim_end_matches('.');
        (words.len() < 40).then(|| Self { words: words.to_owned(), said_at })
    }

    pub fn at(&self, zone: &TimeZone) -> Option<Millis> {
        let clock = match self.words.split_once(", ") {
            Some((day, rest)) => {
                let day = day.trim_end_matches(char::is_alphabetic);
                DateTime::strptime("%b %d %Y %I:%M %p", format!("{day} {rest}")).ok()?
            }
            None => {
                let day = zone.to_datetime(time::timestamp(self.said_at)?).date();
                day.to_datetime(Time::strptime("%I:%M %p", &self.words).ok()?)
            }
        };
        instant(clock, zone)
    }
}

pub fn instant(clock: DateTime, zone: &TimeZone) -> Option<Millis> {
    Some(zone.to_timestamp(clock).ok()?.as_millisecond())
}

/// The writer's zone: a rollout's name has its start in local time, and its header the same in UTC.
pub fn writers_zone(named: Option<DateTime>, created_at: Option<Millis>) -> TimeZone {
    const QUARTER: Millis = 15 * time::MINUTE;
    let system = TimeZone::system();
    let elsewhere = || {
        let ahead = instant(named?, &TimeZone::UTC)? - created_at?;
        let ahead = (ahead + QUARTER / 2).div_euclid(QUARTER) * QUARTER / time::SECOND;
        let offset = Offset::from_seconds(ahead.try_into().ok()?).ok()?;
        (system.to_offset(time::timestamp(created_at?)?) != offset).then(|| TimeZone::fixed(offset))
    };
    elsewhere().unwrap_or(system)
}
