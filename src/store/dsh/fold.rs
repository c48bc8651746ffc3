//! Folds a DSH log's rows into the few facts that describe its session.

use serde::{Deserialize, Serialize};

use xxhash_rust::xxh3::xxh3_64;

use super::{
    data::{self, Facts, Selection},
    goal::GoalFold,
    inbox::Inbox,
    peek,
    row::{Header, Row, Type},
    settings,
    tools::Tools,
    turns::Turns,
};
use crate::{
    session::{Activity, Damage, HANDOVER_REQUEST, Kind, Millis, Session, Settings, Work, text},
    store::{
        frames::{self, Encoding},
        pass::Fold,
    },
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LogFold {
    pub header: Option<Header>,
    damage: Option<Damage>,
    rows: u64,
    past_first_frame: bool,
    next_seq: u64,
    title: Option<String>,
    preset: Option<String>,
    settings: Settings,
    requested: Option<Selection>,
    /// A model that the user picked holds until a request uses it.
    picked: Option<Selection>,
    context_tokens: Option<u64>,
    /// The bytes of all that goes into a request, for an estimate until a reply gives its usage.
    context_bytes: u64,
    context_window: Option<u64>,
    user_messages: u64,
    writes_chinese: bool,
    last_active_at: Option<Millis>,
    continuable: bool,
    has_unknown_event: bool,
    is_fork: bool,
    first_prompt: Option<u64>,
    began_in_page: bool,
    last_prompted_at: Option<Millis>,
    restored_at: Option<Millis>,
    turns: Turns,
    inbox: Inbox,
    own: Own,
}

/// What a fork does not inherit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Own {
    tokens: Option<u64>,
    moved_on_at: Option<Millis>,
    took_over: Option<String>,
    goal: GoalFold,
    tools: Tools,
}

impl Fold for LogFold {
    fn rows(&mut self, bytes: &[u8], encoding: Encoding, sealed: bool) {
        let has_half_character = peek::half_characters(bytes).next().is_some();
        for line in frames::lines(bytes) {
            self.line(line);
            if has_half_character && peek::half_characters(line).next().is_some() {
                self.damage(Damage::HalfCharacter { seq: self.next_seq.saturating_sub(1) });
            }
        }
        if encoding == Encoding::Zstd && !self.past_first_frame && self.rows > 1 {
            self.damage(Damage::HeaderNotAlone);
        }
        if bytes.last().is_some_and(|byte| *byte != b'\n') {
            self.damage(Damage::BadRow { after: self.next_seq });
        }
        self.past_first_frame |= sealed;
    }

    fn damage(&mut self, damage: Damage) {
        let outweighs = |first: &Damage| first.is_doubtful() && !damage.is_doubtful();
        if self.damage.as_ref().is_none_or(outweighs) || damage.hides_everything() {
            self.damage = Some(damage);
        }
    }

    fn settle(&mut self) {
        self.own.tools.settle();
    }
}

impl LogFold {
    fn line(&mut self, line: &[u8]) {
        if self.rows == 0 {
            self.header = Header::parse(line);
            if let Some(header) = &self.header {
                self.preset.clone_from(&header.agent_preset);
                self.rows = 1;
                return;
            }
            self.damage(Damage::NoHeader);
        }
        let Some(row) = Row::parse(line) else {
            return self.damage(Damage::BadRow { after: self.next_seq });
        };
        self.rows += 1;
        if row.seq != self.next_seq {
            self.damage(Damage::SeqGap { expected: self.next_seq, found: row.seq });
        }
        self.next_seq = row.seq.saturating_add(row.events());
        if self.event(&row).is_none() {
            self.damage(Damage::BadRow { after: row.seq });
        }
        if self.header.as_ref().is_some_and(|header| header.seed_length == Some(self.next_seq)) {
            self.begin_own_events();
        }
    }

    /// `None` if the row's data is not what its type promises.
    fn event(&mut self, row: &Row<'_>) -> Option<()> {
        let mut paired = true;
        if self.context_tokens.is_none()
            && (matches!(row.r#type, Type::UserMessage | Type::RequestHeader | Type::ToolResult)
                || row.name == b"system/message")
        {
            self.context_bytes += row.data.len() as u64;
        }
        match row.r#type {
            Type::TurnStart => {
                paired = self.turns.started(row.time);
                self.own.tools.turn_started();
                self.inbox.turn_started();
            }
            Type::TurnEnd => {
                let ending = row.parse_data::<data::TurnEnd>()?.ending(|| self.activity());
                self.own.goal.turn_ended(&ending);
                paired = self.turns.ended(ending, row.time);
            }
            Type::StepStart => {
                self.own.tools.step_started();
                self.inbox.step_started();
            }
            Type::PackedChunks => {}
            Type::StepEnd => paired = self.own.tools.step_ended(),
            Type::Splice => paired = self.inbox.splice(&row.parse_data()?, row.seq),
            Type::UserMessage => self.user_message(row)?,
            Type::AssistantMessage => self.answer(row),
            Type::AssistantAttempt => drop(self.spend(row)),
            Type::ToolCall if self.own.tools.called(row) => {}
            Type::ToolCall => self.damage(Damage::MissingId { seq: row.seq }),
            Type::ToolResult => self.own.tools.returned(row),
            Type::ApprovalAsked => self.own.tools.asked(row),
            Type::ApprovalDecided => self.own.tools.decided(row),
            Type::Retry => self.own.tools.back_off(Some(row.parse_data::<data::Retry>()?.failure.into())),
            Type::RetryStarted => self.own.tools.back_off(None),
            Type::JobRegistered => self.own.tools.job_started(row.parse_data()?, row.time),
            // From here on, rows are not activity: a view or a shutdown writes them too.
            _ => {
                if self.setting(row).is_none() {
                    // A shape that we do not know is no damage, so long as it is JSON.
                    serde_json::from_slice::<serde::de::IgnoredAny>(row.line).ok()?;
                    self.has_unknown_event = true;
                }
                return Some(());
            }
        }
        self.last_active_at = Some(row.time);
        if !paired && self.is_checked_on_load() {
            self.damage(Damage::Unpaired { seq: row.seq });
        }
        Some(())
    }

    /// `None` if we do not understand the row.
    fn setting(&mut self, row: &Row<'_>) -> Option<()> {
        let facts = || row.parse_data::<Facts>();
        match row.r#type {
            Type::JobSettled => self.own.tools.job_settled(&facts()?.job_id),
            Type::Title => {
                self.title = facts()?.title.map(|it| crate::session::mask(&it).into_owned());
                self.title.take_if(|title| title.trim().is_empty());
            }
            Type::PresetSelected => self.preset = facts()?.agent_preset.map(|it| it.into_string()),
            Type::ModelSelection => self.picked = Some(row.parse_data()?),
            Type::RequestHeader => {
                self.requested = peek::requested_model(row);
                if self.picked == self.requested {
                    self.picked = None;
                }
            }
            Type::RequestContext => self.context_window = facts()?.context_window,
            Type::CompactionSummary => {
                let freed = facts()?.shadowed_token_count;
                self.context_tokens = self.context_tokens.map(|used| used.saturating_sub(freed));
                self.turns.compacted();
            }
            Type::SubagentDescriptor => self.continuable = &*facts()?.mode == "continuable",
            Type::GoalChange => self.own.goal.changed(facts()?),
            Type::EndSeed if facts()?.inherited => self.begin_own_events(),
            Type::EndSeed => {
                self.own.tools.restored();
                self.restored_at = Some(row.time);
                self.own.goal.restored();
            }
            Type::Unknown if self.is_checked_on_load() && !row.is_ignorable() => return None,
            _ => settings::apply(&mut self.settings, row),
        }
        Some(())
    }

    fn user_message(&mut self, row: &Row<'_>) -> Option<()> {
        let message: data::Message = row.parse_data()?;
        if message.id.as_deref().is_none_or(str::is_empty) && self.is_checked_on_load() {
            self.damage(Damage::MissingId { seq: row.seq });
        }
        match &*message.source.kind {
            "user" if !row.is_replacement() => self.prompt(&message, row.time),
            "goal" => {
                self.turns.prompted();
                self.own.goal.round_started();
            }
            "schedule" => self.turns.reminded(),
            _ => {}
        }
        Some(())
    }

    /// A prompt of the user's, or of ours, has reached the model.
    fn prompt(&mut self, message: &data::Message<'_>, at: Millis) {
        let prompt = message.prompt(false);
        if self.user_messages == 0 && !prompt.id.is_empty() {
            self.first_prompt = Some(xxh3_64(prompt.id.as_bytes()));
            self.began_in_page = message.source.client_time_zone.is_some();
        }
        self.user_messages += 1;
        self.inbox.logged(message);
        self.turns.prompted();
        if prompt.is_resume_prompt() {
            return self.own.tools.told();
        }
        self.last_prompted_at = Some(at);
        self.turns.moved();
        self.own.goal.user_spoke();
        let handover = prompt.request_id.as_deref().and_then(|id| id.strip_prefix(HANDOVER_REQUEST));
        if let Some((from, _)) = handover.and_then(|rest| rest.rsplit_once(':')) {
            self.own.took_over = Some(from.to_owned());
        }
        // A short reply such as "ok" says nothing of the writer's language.
        let chinese = text::is_chinese(&prompt.text);
        if chinese || prompt.text.split(' ').nth(3).is_some() {
            self.writes_chinese = chinese;
        }
    }

    fn answer(&mut self, row: &Row<'_>) {
        self.context_tokens = self.spend(row).or(self.context_tokens);
        self.inbox.answered();
        self.turns.answered(row.time);
        if self.turns.hides_work() {
            return;
        }
        self.own.tools.told();
        if let Some(restored_at) = self.restored_at.take() {
            self.own.moved_on_at = Some(restored_at);
        }
    }

    fn spend(&mut self, row: &Row<'_>) -> Option<u64> {
        let used = peek::usage(row)?.total();
        self.own.tokens = Some(self.own.tokens.unwrap_or(0).saturating_add(used));
        Some(used)
    }

    fn begin_own_events(&mut self) {
        self.own = Own::default();
        self.is_fork = true;
        self.turns.disown();
        self.inbox.disown();
    }

    fn is_checked_on_load(&self) -> bool {
        self.header.as_ref().is_none_or(|header| header.version.is_checked_on_load())
    }

    fn activity(&self) -> Activity {
        let waiting = if self.inbox.is_starting() { Activity::Starting } else { Activity::Answering };
        self.own.tools.activity().unwrap_or(waiting)
    }

    /// Fills in what the log says. `found` brings the path, the directory's id and the holder.
    pub fn describe(&self, found: Session) -> Session {
        let own = &self.own;
        let live = found.is_live();
        let header =
            self.header.clone().unwrap_or_else(|| Header { id: found.id.clone(), ..Header::default() });
        let selection = self.picked.as_ref().or(self.requested.as_ref());
        let mut settings = self.settings.clone();
        settings.effort = selection.and_then(|it| it.reasoning_effort.clone());
        if settings.entered == header.cwd {
            settings.entered = None;
        }
        let mut work = Work {
            disarmed_goal: own.goal.disarmed(live),
            moved_on_at: own.moved_on_at,
            continuable: self.continuable,
            ..self.inbox.work()
        };
        own.tools.describe(live, &mut work);
        let changes_model = selection.map(Selection::model) != self.requested.as_ref().map(Selection::model);
        Session {
            id: header.id,
            kind: match (header.origin.as_deref(), &header.parent_session) {
                (Some("subagent"), _) => Kind::Subagent,
                (_, Some(_)) => Kind::Fork,
                _ if self.is_fork => Kind::Fork,
                _ => Kind::Root,
            },
            parent: header.parent_session,
            title: self.title.clone(),
            model: selection.map(Selection::model),
            settings,
            preset: self.preset.clone(),
            cwd: header.cwd,
            created_at: header.created_at,
            last_active_at: self.last_active_at.max(header.created_at).or(found.last_active_at),
            last_prompted_at: self.last_prompted_at,
            user_messages: self.user_messages,
            first_prompt: self.first_prompt,
            began_in_page: self.began_in_page,
            took_over: own.took_over.clone(),
            has_unknown_event: self.has_unknown_event,
            tokens: own.tokens,
            context_tokens: self
                .context_tokens
                .or((self.context_bytes > 0).then_some(self.context_bytes / 4)),
            context_is_estimate: self.context_tokens.is_none(),
            // A newly picked model has a window of its own.
            context_window: if changes_model { None } else { self.context_window },
            writes_chinese: self.writes_chinese,
            next_seq: self.next_seq,
            work,
            damage: match &self.damage {
                _ if header.version.is_too_new() => Some(Damage::TooNew(header.version)),
                Some(Damage::TooLarge) => Some(Damage::TooLarge),
                _ if self.rows == 0 => Some(Damage::NoRows),
                // An event that we do not know may be what makes the others pair up.
                Some(damage) if damage.is_doubtful() && self.has_unknown_event => None,
                damage => damage.clone(),
            },
            ..self.turns.describe(self.activity(), found)
        }
    }
}
