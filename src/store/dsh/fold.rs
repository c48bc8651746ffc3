//! Folds a DSH log's rows into the few facts that describe its session.

use serde::{Deserialize, Serialize};

use super::{
    data::{self, Facts},
    inbox::Inbox,
    peek,
    row::{Header, Row, Type},
    tools::Tools,
};
use crate::{
    session::{
        Activity, CURRENT_FORMAT, Damage, Ending, Goal, Kind, Millis, Model, Session, Stopper, Work, text,
    },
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
    requested: Option<Model>,
    /// A model that the user picked holds until a request uses it.
    picked: Option<Model>,
    context_tokens: Option<u64>,
    /// The bytes of all that goes into a request, for an estimate until a reply gives its usage.
    context_bytes: u64,
    context_window: Option<u64>,
    user_messages: u64,
    writes_chinese: bool,
    last_active_at: Option<Millis>,
    continuable: bool,
    goal: Option<Goal>,
    goal_disarmed: bool,
    restored_at: Option<Millis>,
    turn_open: bool,
    turn_started_at: Option<Millis>,
    inbox: Inbox,
    own: Own,
}

/// What a fork does not inherit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Own {
    turns: u64,
    tokens: Option<u64>,
    ending: Ending,
    last_completed_at: Option<Millis>,
    moved_on_at: Option<Millis>,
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
        if self.damage.is_none() || damage.hides_everything() {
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
        let facts = || row.parse_data::<Facts>();
        let mut paired = true;
        if self.context_tokens.is_none()
            && (matches!(row.r#type, Type::UserMessage | Type::RequestHeader | Type::ToolResult)
                || row.name == b"system/message")
        {
            self.context_bytes += row.data.len() as u64;
        }
        match row.r#type {
            Type::TurnStart => {
                paired = !std::mem::replace(&mut self.turn_open, true);
                self.turn_started_at = Some(row.time);
                self.own.turns += 1;
                self.own.tools.turn_started();
                self.inbox.turn_started();
            }
            Type::TurnEnd => {
                paired = std::mem::replace(&mut self.turn_open, false);
                self.own.ending = row.parse_data::<data::TurnEnd>()?.ending(|| self.activity());
                match self.own.ending {
                    Ending::Completed => self.own.last_completed_at = Some(row.time),
                    // The stop button disarms a goal and logs nothing of it. That is not ours to undo.
                    Ending::Aborted(Stopper::User) => self.goal = None,
                    _ => {}
                }
            }
            Type::StepStart | Type::PackedChunks => {}
            Type::StepEnd => paired = self.own.tools.step_ended(),
            Type::Splice => paired = self.inbox.splice(&row.parse_data()?),
            Type::UserMessage => self.user_message(row)?,
            Type::AssistantMessage => self.answer(row),
            Type::AssistantAttempt => drop(self.spend(row)),
            Type::ToolCall if self.own.tools.called(row) => {}
            Type::ToolCall => self.damage(Damage::MissingId { seq: row.seq }),
            Type::ToolResult => self.own.tools.returned(row),
            Type::ApprovalAsked => self.own.tools.asked(row),
            Type::ApprovalDecided => self.own.tools.decided(),
            Type::Retry => self.own.tools.back_off(Some(row.parse_data::<data::Retry>()?.failure.into())),
            Type::RetryStarted => self.own.tools.back_off(None),
            Type::JobRegistered => self.own.tools.job_started(row, facts()?),
            // From here on, rows are not activity: a view or a shutdown writes them too.
            _ => return self.setting(row),
        }
        self.last_active_at = Some(row.time);
        if !paired && self.is_current_format() {
            self.damage(Damage::Unpaired { seq: row.seq });
        }
        Some(())
    }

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
                self.picked.take_if(|picked| Some(&*picked) == self.requested.as_ref());
            }
            Type::RequestContext => self.context_window = facts()?.context_window,
            Type::CompactionSummary => {
                let freed = facts()?.shadowed_token_count;
                self.context_tokens = self.context_tokens.map(|used| used.saturating_sub(freed));
                self.own.ending = match std::mem::take(&mut self.own.ending) {
                    // The error stands, but it no longer predicts another.
                    Ending::Failed(full) if full.is_context_full() => {
                        Ending::Failed(crate::session::Failure { code: "COMPACTED".into(), ..full })
                    }
                    ending => ending,
                };
            }
            Type::SubagentDescriptor => self.continuable = &*facts()?.mode == "continuable",
            Type::GoalChange => {
                let Facts { goal, rounds_started, .. } = facts()?;
                let active = goal.filter(|it| &*it.phase == "active" && rounds_started < it.max_goal_rounds);
                self.goal = active.map(|goal| Goal { objective: text::brief(&goal.objective, 200) });
                self.goal_disarmed = false;
            }
            Type::EndSeed if facts()?.inherited => self.begin_own_events(),
            Type::EndSeed => {
                self.own.tools.restored();
                self.restored_at = Some(row.time);
                self.goal_disarmed = true;
            }
            Type::Unknown if self.is_current_format() && !row.is_ignorable() => {
                self.damage(Damage::UnknownEvent(text::brief(&row.name(), 80)));
            }
            _ => {}
        }
        Some(())
    }

    fn user_message(&mut self, row: &Row<'_>) -> Option<()> {
        let message: data::Message = row.parse_data()?;
        if message.id.as_deref().is_none_or(str::is_empty) && self.is_current_format() {
            self.damage(Damage::MissingId { seq: row.seq });
        }
        if message.is_from_user() && !row.is_replacement() {
            self.user_messages += 1;
            self.inbox.logged(&message);
            // A short reply such as "ok" says nothing of the writer's language.
            let prompt = message.prompt(false);
            let chinese = text::is_chinese(&prompt.text);
            if !prompt.is_resume_prompt() && (chinese || prompt.text.split(' ').nth(3).is_some()) {
                self.writes_chinese = chinese;
            }
        }
        Some(())
    }

    fn answer(&mut self, row: &Row<'_>) {
        self.context_tokens = self.spend(row).or(self.context_tokens);
        self.inbox.answered();
        self.own.tools.answered();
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
        self.goal = None;
        self.inbox.disown();
    }

    fn is_current_format(&self) -> bool {
        self.header.as_ref().is_none_or(|header| header.version == CURRENT_FORMAT)
    }

    fn activity(&self) -> Activity {
        let waiting = if self.inbox.is_starting() { Activity::Starting } else { Activity::Answering };
        self.own.tools.activity().unwrap_or(waiting)
    }

    /// Fills in what the log says. `found` brings the path, the directory's id and the holder.
    pub fn describe(&self, found: Session) -> Session {
        let (own, live) = (&self.own, found.is_live());
        let header =
            self.header.clone().unwrap_or_else(|| Header { id: found.id.clone(), ..Header::default() });
        Session {
            id: header.id,
            kind: match (header.origin.as_deref(), &header.parent_session) {
                (Some("subagent"), _) => Kind::Subagent,
                (_, Some(_)) => Kind::Fork,
                _ => Kind::Root,
            },
            parent: header.parent_session,
            title: self.title.clone(),
            model: self.picked.clone().or_else(|| self.requested.clone()),
            preset: self.preset.clone(),
            cwd: header.cwd,
            created_at: header.created_at,
            last_active_at: self.last_active_at.max(header.created_at).or(found.last_active_at),
            last_completed_at: own.last_completed_at,
            turn_started_at: self.turn_started_at,
            user_messages: self.user_messages,
            turns: own.turns,
            tokens: own.tokens,
            context_tokens: self
                .context_tokens
                .or((self.context_bytes > 0).then_some(self.context_bytes / 4)),
            context_is_estimate: self.context_tokens.is_none(),
            // A newly picked model has a window of its own.
            context_window: self.context_window.filter(|_| self.picked.is_none()),
            writes_chinese: self.writes_chinese,
            next_seq: self.next_seq,
            ending: match own.turns {
                0 => Ending::None,
                _ if self.turn_open => Ending::Open(self.activity()),
                _ => own.ending.clone(),
            },
            work: Work {
                unknown_tools: own.tools.unknown_outcomes(live),
                lost_jobs: own.tools.lost_jobs(live),
                disarmed_goal: self.goal.clone().filter(|_| self.goal_disarmed || !live),
                moved_on_at: own.moved_on_at,
                continuable: self.continuable,
                ..self.inbox.work()
            },
            damage: match &self.damage {
                _ if header.version > CURRENT_FORMAT => Some(Damage::TooNew(header.version)),
                Some(Damage::TooLarge) => Some(Damage::TooLarge),
                _ if self.rows == 0 => Some(Damage::NoRows),
                damage => damage.clone(),
            },
            ..found
        }
    }
}
