//! A goal's revisions and rounds count up. After one missing link DSH refuses every use of goals in
//! that session, so behind a hole they are counted afresh.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Kept, Mender};
use crate::repair::log::{findings::Change, object::Object};

#[derive(Default)]
pub struct Goals {
    /// The data of the last change, unless that cleared the goal.
    last: Option<Value>,
    rounds: u64,
    seen: HashSet<String>,
}

fn next_revision(last: &Value) -> u64 {
    last["goal"]["revision"].as_u64().unwrap_or(0).saturating_add(1)
}

impl Mender {
    pub(super) fn goal_change(&mut self, data: &mut Object<'_>) -> Kept {
        if self.has_holes && self.fit_goal_change(data).is_none() {
            self.adjusted(Change::Goal);
            return None;
        }
        let change: Value = serde_json::from_str(&data.json()).unwrap_or_default();
        self.goals.seen.extend(change["goal"]["id"].as_str().map(str::to_owned));
        self.goals.rounds = change["roundsStarted"].as_u64().unwrap_or(0);
        self.goals.last = Some(change).filter(|change| change["goal"].is_object());
        Some(())
    }

    fn fit_goal_change(&mut self, data: &mut Object<'_>) -> Kept {
        let operation = data.text("operation").into_string();
        let goal = data.child(if operation == "clear" { "cleared" } else { "goal" })?;
        if operation == "create" {
            return (!self.goals.seen.contains(&*goal.text("id"))).then(|| self.clear_unfinished_goal());
        }
        let last = self.goals.last.as_ref().filter(|last| last["goal"]["id"] == *goal.text("id"))?;
        let phase = last["goal"]["phase"].as_str()?;
        let has_rounds_left = Some(self.goals.rounds) < last["goal"]["maxGoalRounds"].as_u64();
        let follows = match &*operation {
            "clear" => true,
            "edit" => *goal.text("phase") == *phase,
            "pause" | "block" => phase == "active",
            "resume" => phase != "complete" && has_rounds_left,
            _ => phase != "complete",
        };
        follows.then(|| goal.set("revision", next_revision(last)))?;
        if operation != "clear" {
            if operation != "edit" {
                for key in ["objective", "maxGoalRounds"] {
                    goal.set(key, last["goal"][key].clone());
                }
            }
            data.set("roundsStarted", self.goals.rounds);
        }
        Some(())
    }

    fn clear_unfinished_goal(&mut self) {
        if let Some(last) = self.goals.last.take().filter(|last| last["goal"]["phase"] != "complete") {
            let data = json!({
                "kind": last["kind"], "version": last["version"], "operation": "clear", "clearedAt": last["updatedAt"],
                "cleared": {"id": last["goal"]["id"], "revision": next_revision(&last)},
            });
            self.adjusted(Change::Boundary);
            self.add("goal/change", data, "");
        }
    }

    /// `source` is that of a message with which a goal began a round.
    pub(super) fn goal_round(&mut self, source: &mut Object<'_>) {
        let goal = self.goals.last.as_ref().map_or(&Value::Null, |last| &last["goal"]);
        let is_due = goal["id"] == *source.text("goalId")
            && goal["phase"] == "active"
            && Some(self.goals.rounds) < goal["maxGoalRounds"].as_u64();
        self.goals.rounds += u64::from(is_due);
        if self.has_holes && is_due {
            source.set("revision", goal["revision"].clone());
            source.set("round", self.goals.rounds);
        } else if self.has_holes {
            // The model keeps its text, and DSH no longer counts it.
            source.retain(|_| false);
            if self.header.version.has_typed_messages() {
                source.set("kind", "plugin:goal");
            } else {
                source.set("kind", "plugin");
                source.set("plugin", "goal");
            }
            self.adjusted(Change::Goal);
        }
    }
}
