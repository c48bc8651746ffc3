//! How a session stands, in one word.

use strum::{EnumString, IntoStaticStr, VariantArray};

use super::{Damage, Ending, Session};

/// Listed from the most to the least urgent.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Verdict {
    KilledMidTurn,
    Interrupted,
    PendingUserMessage,
    UsageLimit,
    Unfinished,
    Error,
    MaxTokens,
    Aborted,
    Blocked,
    Paused,
    Unreadable,
    Running,
    Other,
    Completed,
    Empty,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        self.into()
    }

    pub fn is_revivable(self) -> bool {
        match self {
            Self::KilledMidTurn
            | Self::Interrupted
            | Self::PendingUserMessage
            | Self::UsageLimit
            | Self::Unfinished
            | Self::Error
            | Self::MaxTokens
            | Self::Aborted
            | Self::Blocked => true,
            Self::Paused | Self::Unreadable | Self::Running | Self::Other | Self::Completed | Self::Empty => {
                false
            }
        }
    }

    /// The host died under it.
    pub fn is_cut_off(self) -> bool {
        matches!(self, Self::KilledMidTurn | Self::Interrupted)
    }

    /// The verdicts that a typed word names: all that start with it, and any that the dashboard calls so.
    pub fn named(word: &str) -> crate::Result<Vec<Self>> {
        let typed = word.trim().to_lowercase().replace('_', "-");
        let all = Self::VARIANTS.iter().copied();
        let is_named = |it: &Self| {
            let shown = |locale: &str| say!(format!("verdict.{}", it.word()), locale = locale);
            it.word().starts_with(&typed) || ["en", "zh"].into_iter().any(|locale| shown(locale) == typed)
        };
        let found: Vec<_> = all.clone().filter(is_named).collect();
        if found.is_empty() || typed.is_empty() {
            let known = all.map(Self::word).collect::<Vec<_>>().join(", ");
            return Err(error!(BadVerdict, word = word, known = known));
        }
        Ok(found)
    }

    /// The verdicts in a list with commas between. A stray comma names none, but a list must name some.
    pub fn listed(list: &str) -> crate::Result<Vec<Self>> {
        let mut verdicts = Vec::new();
        for word in list.split([',', '，']) {
            if !word.trim().is_empty() {
                verdicts.extend(Self::named(word)?);
            }
        }
        if verdicts.is_empty() { Self::named(list) } else { Ok(verdicts) }
    }
}

impl Session {
    pub fn verdict(&self) -> Verdict {
        if self.damage.as_ref().is_some_and(Damage::hides_everything) {
            return Verdict::Unreadable;
        }
        match &self.ending {
            _ if self.paused => Verdict::Paused,
            Ending::Open(_) if self.is_live() => Verdict::Running,
            Ending::Open(_) => Verdict::KilledMidTurn,
            _ if !self.work.waiting.is_empty() => Verdict::PendingUserMessage,
            Ending::None => Verdict::Empty,
            Ending::Interrupted(_) => Verdict::Interrupted,
            Ending::Completed => Verdict::Completed,
            Ending::Aborted(_) => Verdict::Aborted,
            Ending::Failed(_) => Verdict::Error,
            Ending::MaxTokens => Verdict::MaxTokens,
            Ending::Blocked => Verdict::Blocked,
            Ending::UsageLimit { .. } => Verdict::UsageLimit,
            Ending::Unfinished => Verdict::Unfinished,
            Ending::Other(_) => Verdict::Other,
        }
    }

    /// The verdict as scripts see it. An unknown kind of end keeps DSH's own word.
    pub fn verdict_word(&self) -> &str {
        match (self.verdict(), &self.ending) {
            (Verdict::Other, Ending::Other(kind)) => kind,
            (verdict, _) => verdict.word(),
        }
    }

    /// Whether stopping a host that has it loaded would cut something off.
    pub fn is_at_work(&self) -> bool {
        matches!(self.verdict(), Verdict::Running | Verdict::Paused) || !self.work.running_jobs.is_empty()
    }

    pub fn is_revivable(&self) -> bool {
        let verdict = self.verdict();
        verdict.is_revivable() || (verdict == Verdict::Completed && self.work.has_loose_end())
    }
}
