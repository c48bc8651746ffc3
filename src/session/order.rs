//! Sorts sessions by a column.

use std::cmp::Ordering;

use super::Session;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Column {
    Verdict,
    Title,
    Project,
    Model,
    Preset,
    Messages,
    Tokens,
    Created,
    Active,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order {
    pub column: Column,
    pub reversed: bool,
}

impl Order {
    /// Words run from A to Z, numbers and times from the largest. Ties go to the newest.
    pub fn compare(self, a: &Session, b: &Session) -> Ordering {
        let newest = b.last_active_at.cmp(&a.last_active_at);
        let order = match self.column {
            Column::Verdict => a.verdict().cmp(&b.verdict()),
            Column::Title => by_word(a.title.as_deref(), b.title.as_deref()),
            Column::Project => by_word(a.project(), b.project()).then_with(|| a.cwd.cmp(&b.cwd)),
            Column::Model => by_word(a.model_name(), b.model_name()),
            Column::Preset => by_word(a.preset.as_deref(), b.preset.as_deref()),
            Column::Messages => b.user_messages.cmp(&a.user_messages),
            Column::Tokens => b.tokens.cmp(&a.tokens),
            Column::Created => b.created_at.cmp(&a.created_at),
            Column::Active => newest,
        };
        let order = if self.reversed { order.reverse() } else { order };
        order.then(newest).then_with(|| a.id.cmp(&b.id))
    }
}

fn by_word(a: Option<&str>, b: Option<&str>) -> Ordering {
    fn folded(word: &str) -> impl Iterator<Item = u8> {
        word.bytes().map(|byte| byte.to_ascii_lowercase())
    }
    match (a, b) {
        (Some(a), Some(b)) => folded(a).cmp(folded(b)),
        _ => a.is_none().cmp(&b.is_none()),
    }
}
