//! Folds a rollout's rows into the few facts that describe its session.

use serde::{Deserialize, Serialize};

use super::{
    data::{self, Said, Settings, TokenCount, Usage},
    header::Header,
    row::{self, Echoes, Row, Type},
    turns::Turns,
};
use crate::{
    session::{Damage, Ending, Millis, PlanMode, Sandbox, text},
    store::{
        frames::{self, Encoding},
        json,
        pass::Fold,
    },
};

pub const TITLE_CELLS: usize = 80;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RolloutFold {
    pub header: Option<Header>,
    pub damage: Option<Damage>,
    pub rows: u64,
    pub bytes: u64,
    next_ordinal: u64,
    echoes: Echoes,
    pub turns: Turns,
    pub first_prompt: Option<String>,
    pub objective: Option<String>,
    pub writes_chinese: Option<bool>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    pub sandbox: Option<Sandbox>,
    pub plan_mode: Option<PlanMode>,
    usage: Option<Usage>,
    /// The position of the row that told it.
    usage_at: u64,
    pub last_active_at: Option<Millis>,
    pub last_prompt_at: Option<Millis>,
    #[serde(skip)]
    unread: Unread,
}

/// Rows of which only the last counts, kept as bytes until someone asks.
#[derive(Clone, Debug, Default)]
struct Unread {
    settings: Vec<u8>,
    usage: Vec<u8>,
    limits: Vec<u8>,
}

impl Fold for RolloutFold {
    fn rows(&mut self, bytes: &[u8], _: Encoding, _: bool) {
        self.bytes += bytes.len() as u64;
        for line in frames::lines(bytes) {
            let line = row::trim(line);
            if line.is_empty() {
                continue;
            }
            let is_sound = match Row::parse(line) {
                Some(row) => self.row(&row).is_some() && !row.follows_stump,
                None => false,
            };
            if !is_sound {
                self.damage(Damage::BadRow { after: self.rows });
            }
        }
    }

    fn damage(&mut self, damage: Damage) {
        if self.damage.is_none() || damage.hides_everything() {
            self.damage = Some(damage);
        }
    }

    fn settle(&mut self) {
        self.read_limits();
        self.turns.settle();
        let unread = std::mem::take(&mut self.unread);
        if let Some(settings) = Settings::read(&unread.settings) {
            self.sandbox = settings.sandbox().or(self.sandbox);
            self.plan_mode = settings.plan_mode().or(self.plan_mode);
            self.cwd = settings.cwd.or(self.cwd.take());
            self.model = settings.model.or(self.model.take());
        }
        if let Some(count) = json::leading::<TokenCount>(&unread.usage) {
            self.usage = count.info.or(self.usage);
        }
    }
}

impl RolloutFold {
    /// Only the last count is kept, so a history that leaves the file before it has none.
    pub fn usage_below(&self, cut: u64) -> Option<Usage> {
        if self.usage_at < cut { self.usage } else { None }
    }

    /// `None` if the row's body is not what its type promises.
    fn row(&mut self, row: &Row<'_>) -> Option<()> {
        self.rows += 1;
        if let Some(found) = row.ordinal {
            let expected = std::mem::replace(&mut self.next_ordinal, found.saturating_add(1));
            if found < expected {
                self.damage(Damage::SeqGap { expected, found });
            }
        }
        self.turns.position = row.ordinal.unwrap_or(self.turns.position.saturating_add(1));
        if self.echoes.is_echo(row) {
            return Some(());
        }
        if let Some(header) = &self.header
            && header.disowns(row)
        {
            return Some(());
        }
        match row.r#type {
            Type::TurnStarted => {
                self.read_limits();
                self.turns.started(row);
            }
            Type::TurnComplete => {
                let end: data::TurnComplete = row.read()?;
                if end.last_agent_message.is_none() || end.error.is_some() {
                    self.read_limits();
                }
                self.unread.limits.clear();
                self.turns.completed(&end, row);
            }
            Type::TurnAborted => self.turns.aborted(row),
            Type::ReviewEnded => self.turns.review_ended(&row.read()?),
            Type::Error => self.turns.failed(&row.read()?, row),
            Type::RolledBack => self.turns.undo(row.read::<data::RolledBack>()?.num_turns),
            Type::Prompt => self.prompt(row, &row.read::<Said>()?.prompt()),
            Type::Reply => self.turns.spoke(),
            Type::Reasoning => self.turns.worked(false),
            Type::AgentReport => self.turns.reported(),
            Type::ProposedPlan => self.turns.worked(true),
            Type::Call => self.turns.called(row),
            Type::Output => self.turns.returned(row),
            _ => return self.setting(row),
        }
        self.last_active_at = row.at().or(self.last_active_at);
        Some(())
    }

    /// Rows that are no activity: opening a session writes them too.
    fn setting(&mut self, row: &Row<'_>) -> Option<()> {
        match row.r#type {
            Type::Meta if self.header.is_none() => self.header = Some(Header::read(row)?),
            Type::Message => self.message(row)?,
            Type::Compacted => self.turns.got_content(),
            Type::Settings => row.body.clone_into(&mut self.unread.settings),
            Type::TokenCount => {
                if memchr::memmem::rfind(row.body, br#""primary":null"#).is_some() {
                    self.read_limits();
                }
                row.body.clone_into(&mut self.unread.limits);
                // A row that only tells of limits must not replace the last count.
                if memchr::memmem::find(row.body, br#""total_token_usage""#).is_some() {
                    row.body.clone_into(&mut self.unread.usage);
                    self.usage_at = self.turns.position;
                }
            }
            Type::Goal if self.objective.is_none() => {
                let objective = row.read::<data::GoalUpdated>()?.goal.objective;
                self.writes_chinese.get_or_insert(text::is_chinese(&objective));
                self.objective = Some(text::brief(&objective, TITLE_CELLS));
            }
            _ => {}
        }
        Some(())
    }

    fn message(&mut self, row: &Row<'_>) -> Option<()> {
        self.turns.got_content();
        // Injected context is the bulk of a short rollout, and says so in its first bytes.
        let opening = &row.body[..row.body.len().min(100)];
        let role = opening.windows(9).find_map(|bytes| bytes.strip_prefix(br#""role":""#));
        if !row.is_bare()
            && let Some(initial) = role
            && initial != b"a"
        {
            return Some(());
        }
        let said: Said = row.read()?;
        match &*said.role {
            "assistant" => self.turns.replied(said.phase.as_deref() != Some("commentary")),
            "user" if row.is_bare() => {
                let text = said.prompt();
                if !data::is_injected(&text) {
                    self.prompt(row, &text);
                } else if let Some(cwd) = cwd_in(&text) {
                    self.cwd = Some(cwd.to_owned());
                }
            }
            _ => {}
        }
        Some(())
    }

    fn prompt(&mut self, row: &Row<'_>, words: &str) {
        if self.turns.history.prompts_below(u64::MAX) == 0 || self.first_prompt.is_none() {
            let title = text::brief(words, TITLE_CELLS);
            self.first_prompt = if title.is_empty() { None } else { Some(title) };
        }
        // A short reply such as "ok" says nothing of the writer's language.
        let chinese = text::is_chinese(words);
        if chinese || words.split(' ').nth(3).is_some() {
            self.writes_chinese = Some(chinese);
        }
        if self.turns.is_unmarked() {
            self.read_limits();
        }
        self.last_prompt_at = row.at();
        self.turns.prompted();
    }

    fn read_limits(&mut self) {
        if self.unread.limits.is_empty() {
            return;
        }
        let limit = json::leading::<TokenCount>(&self.unread.limits).and_then(|count| count.limit());
        // A report with no windows does not take back the reset time of the one before.
        let is_vague = matches!(limit, Some(Ending::UsageLimit { resets_at: None }));
        if !is_vague || self.turns.limit.is_none() {
            self.turns.limit = limit;
        }
        self.unread.limits.clear();
    }
}

/// The working folder that the oldest generation's injected context names.
fn cwd_in(context: &str) -> Option<&str> {
    if !context.starts_with("<environment_context>") {
        return None;
    }
    let (_, rest) = context.split_once("<cwd>")?;
    let (cwd, _) = rest.split_once("</cwd>")?;
    Some(cwd)
}
