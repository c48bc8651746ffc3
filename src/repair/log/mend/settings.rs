//! Works out the permission, plan mode and directory of a session whose lost rows may have changed them.
//!
//! DSH restates each to the model in the first step after it changes, and keeps a summary of them
//! beside the log. Where neither settles a setting, it gets its narrowest value.

use serde_json::{Value, json};

use super::Mender;
use crate::{
    repair::log::findings::Change,
    session::{PlanMode, Sandbox, Settings},
    store::{
        dsh::{
            row::{Row, Type},
            settings,
        },
        json,
    },
};

/// Opens the part of the system prompt that DSH's presets add in plan mode.
const IN_PLAN_MODE: &[u8] = b"You are in plan mode";

/// The settings in DSH's own summary of the session, as of an event.
#[derive(Clone, Debug)]
pub struct Summary {
    seq: u64,
    sandbox: Option<Sandbox>,
    plans: Option<bool>,
    directory: Option<String>,
}

impl Summary {
    /// `record` is the session's entry in the projection cache.
    pub fn read(record: &Value) -> Option<Self> {
        let rows = &record["rows"];
        let seq = rows["permissions"]["seq"].as_u64()?;
        let value = |name: &str| if rows[name]["seq"] == seq { &rows[name]["val"] } else { &Value::Null };
        Some(Self {
            seq,
            sandbox: value("permissions")["sandbox"].as_str().map(Sandbox::named),
            plans: value("plan")["active"].as_bool(),
            directory: value("workingDirectory").as_str().map(str::to_owned),
        })
    }
}

#[derive(Default, PartialEq)]
enum Standing<T> {
    /// The rows that survive give it.
    #[default]
    Logged,
    /// Something else has told it since the last hole.
    Told(T),
    /// A lost row may have changed it.
    Doubtful,
}

struct Setting<T> {
    standing: Standing<T>,
    /// What the model was last told, unless a later statement may be lost.
    stated: Option<T>,
}

impl<T> Default for Setting<T> {
    fn default() -> Self {
        Self { standing: Standing::Logged, stated: None }
    }
}

impl<T: Clone + PartialEq> Setting<T> {
    fn tell(&mut self, value: Option<T>) {
        if let Some(value) = value
            && self.standing != Standing::Logged
        {
            self.standing = Standing::Told(value);
        }
    }

    fn state(&mut self, value: Option<T>) {
        self.tell(value.clone());
        self.stated = value.or(self.stated.take());
    }

    /// A step opened without restating it, so it is what the model was last told.
    fn go_unstated(&mut self) {
        if self.standing == Standing::Doubtful {
            self.tell(self.stated.clone());
        }
    }
}

/// A turn's number, and a step's within it.
#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize)]
#[serde(default)]
struct Position {
    turn: u64,
    step: u64,
}

#[derive(Default)]
pub struct Trail {
    logged: Settings,
    sandbox: Setting<Sandbox>,
    plans: Setting<bool>,
    directory: Setting<String>,
    position: Position,
    in_turn: bool,
    /// A step has started, and its model has not answered yet.
    is_opening: bool,
    /// No row since the last hole has shown whether a step began in it.
    after_hole: bool,
}

impl Trail {
    fn doubt(&mut self) {
        self.sandbox.standing = Standing::Doubtful;
        self.plans.standing = Standing::Doubtful;
        self.directory.standing = Standing::Doubtful;
        self.after_hole = true;
        if self.is_opening {
            self.lose_statements();
        }
    }

    /// The opening of a step is lost, and with it whatever the model was told there.
    fn lose_statements(&mut self) {
        self.sandbox.stated = None;
        self.plans.stated = None;
        self.directory.stated = None;
    }

    fn take_summary(&mut self, summary: Summary) {
        self.sandbox.tell(summary.sandbox);
        self.plans.tell(summary.plans);
        self.directory.tell(summary.directory);
    }

    fn see(&mut self, row: &Row<'_>) {
        self.follow_steps(row);
        settings::apply(&mut self.logged, row);
        match row.r#type {
            Type::SandboxMode => self.sandbox.standing = Standing::Logged,
            Type::PlanMode => self.plans.standing = Standing::Logged,
            Type::DirectoryChange => self.directory.standing = Standing::Logged,
            Type::UserMessage if contains(row, br#""kind":"runtime-context""#) => self.take_context(row),
            Type::UserMessage if contains(row, br#""kind":"plan-mode""#) => {
                self.plans.state(Some(contains(row, b"to plan mode")));
            }
            // Before v3, the system prompt is a part of the request.
            Type::RequestHeader if contains(row, br#""system":"#) => {
                self.plans.state(Some(contains(row, IN_PLAN_MODE)));
            }
            _ if row.name == b"system/message" => self.plans.state(Some(contains(row, IN_PLAN_MODE))),
            Type::AssistantMessage | Type::AssistantAttempt if self.is_opening => {
                self.is_opening = false;
                if !self.after_hole {
                    self.sandbox.go_unstated();
                    self.plans.go_unstated();
                    self.directory.go_unstated();
                }
            }
            _ => {}
        }
    }

    /// The first numbered row behind a hole shows whether a step began in it.
    fn follow_steps(&mut self, row: &Row<'_>) {
        let is_marker = matches!(row.r#type, Type::TurnStart | Type::TurnEnd | Type::StepStart);
        let is_in_step = matches!(row.r#type, Type::AssistantMessage | Type::StepEnd);
        let tells_position = is_marker || (is_in_step && self.after_hole);
        if !tells_position {
            return;
        }
        let before = self.position;
        let now = row.parse_data::<Position>().unwrap_or_default();
        let next_turn = before.turn.saturating_add(1);
        let follows = match row.r#type {
            Type::TurnStart => !self.in_turn && now.turn == next_turn,
            Type::StepStart if self.in_turn => {
                now == Position { step: before.step.saturating_add(1), ..before }
            }
            Type::StepStart => now == Position { turn: next_turn, step: 1 },
            Type::TurnEnd => false,
            _ => now == before,
        };
        if std::mem::take(&mut self.after_hole) && !follows {
            self.lose_statements();
        }
        self.position = now;
        self.in_turn = row.r#type != Type::TurnEnd;
        if is_marker {
            self.is_opening = row.r#type == Type::StepStart;
        }
    }

    fn take_context(&mut self, row: &Row<'_>) {
        let message: Value = row.parse_data().unwrap_or_default();
        if message["source"]["kind"] != "runtime-context" {
            return;
        }
        for section in message["source"]["sections"].as_array().into_iter().flatten() {
            let text = section["text"].as_str().unwrap_or_default();
            if let Some(rest) = text.strip_prefix("Current DSH file policy: ") {
                self.sandbox.state(rest.split(['.', ' ']).next().map(Sandbox::named));
            } else if let Some(quoted) = text.strip_prefix("Current working directory: ") {
                self.directory.state(json::leading(quoted.as_bytes()));
            }
        }
    }
}

fn contains(row: &Row<'_>, words: &[u8]) -> bool {
    memchr::memmem::find(row.data, words).is_some()
}

impl Mender {
    /// Takes each row as it was on disk. `after_hole` says that rows before it are lost.
    pub(super) fn follow_settings(&mut self, row: &Row<'_>, after_hole: bool) {
        if after_hole {
            self.settings.doubt();
        }
        // A summary from inside the hole knows nothing of the rest of it.
        if let Some(summary) = self.hindsight.summary.take_if(|summary| summary.seq < row.seq)
            && summary.seq + 1 == row.seq
        {
            self.settings.take_summary(summary);
        }
        self.settings.see(row);
        if let Some(summary) = self.hindsight.summary.take_if(|summary| summary.seq == row.seq) {
            self.settings.take_summary(summary);
        }
    }

    /// Adds the rows that put the settings right, at the end of the log.
    pub(super) fn restore_settings(&mut self) {
        if self.hindsight.lost_saved_rows {
            self.settings.doubt();
        } else if let Some(ahead_of_the_log) = self.hindsight.summary.take()
            && self.hindsight.ends_broken
        {
            self.settings.doubt();
            self.settings.take_summary(ahead_of_the_log);
        }
        let Trail { logged, sandbox, plans, directory, .. } = std::mem::take(&mut self.settings);
        match sandbox.standing {
            Standing::Told(told) if logged.sandbox != Some(told) => self.add_sandbox(told, Change::Setting),
            Standing::Doubtful if logged.sandbox != Some(Sandbox::ReadOnly) => {
                self.add_sandbox(Sandbox::ReadOnly, Change::Sandbox);
            }
            _ => {}
        }
        let has_plan_mode =
            self.header.agent_preset.as_deref() != Some("minimal") && self.header.origin.is_none();
        let logged_plans = logged.plan_mode == PlanMode::On;
        match plans.standing {
            Standing::Told(told) if told != logged_plans => self.add_plan_mode(told, Change::Setting),
            Standing::Doubtful if has_plan_mode && !logged_plans => {
                self.add_plan_mode(true, Change::PlanMode)
            }
            _ => {}
        }
        if let Standing::Told(told) = directory.standing
            && self.header.version.has_directory_changes()
            && Some(&told) != logged.entered.as_ref().or(self.header.cwd.as_ref())
        {
            self.add("working-directory/change", json!({"cwd": told}), "");
            self.findings.change(Change::Setting, 1);
        }
    }

    fn add_sandbox(&mut self, sandbox: Sandbox, change: Change) {
        let policy = if sandbox == Sandbox::DangerFullAccess { "never" } else { "ask" };
        self.add("permission/preset", json!({"preset": sandbox}), "");
        self.add("sandbox/mode", json!({"mode": sandbox}), "");
        self.add("approval/policy", json!({"policy": policy}), "");
        self.findings.change(change, 1);
    }

    fn add_plan_mode(&mut self, active: bool, change: Change) {
        self.add("plan/mode", json!({"active": active}), "");
        self.findings.change(change, 1);
    }
}
