//! Writes small rollouts row by row, for the reader's edge cases.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Place, write};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generation {
    /// No envelope and no events.
    Bare,
    /// Events, but no turn markers.
    Unmarked,
    Marked,
    /// Ordinals, items and errors.
    Paginated,
}

pub const GENERATIONS: [Generation; 4] =
    [Generation::Bare, Generation::Unmarked, Generation::Marked, Generation::Paginated];

#[derive(Clone)]
pub struct Rollout {
    pub name: String,
    pub rows: Vec<String>,
    pub next_ordinal: u64,
    generation: Generation,
}

/// The JSON of an object, with its type first as Codex writes it.
fn typed(kind: &str, fields: &Value) -> String {
    format!(r#"{{"type":"{kind}",{}"#, &fields.to_string()[1..])
}

impl Rollout {
    pub fn new(id: &str, cwd: &Path) -> Self {
        Self::of(Generation::Paginated, id, cwd)
    }

    pub fn of(generation: Generation, id: &str, cwd: &Path) -> Self {
        let mut rollout = Self { name: id.to_owned(), rows: Vec::new(), next_ordinal: 0, generation };
        if generation == Generation::Bare {
            rollout.rows.push(json!({"id": id, "timestamp": "2027-01-02T08:00:00.000Z"}).to_string());
        } else {
            rollout = rollout.meta(id, cwd, json!({}));
        }
        rollout.message(
            "user",
            &format!("<environment_context><cwd>{}</cwd></environment_context>", cwd.display()),
        )
    }

    /// A fork, or with `thread_file` for a name a revert, of `base` up to an ordinal.
    pub fn after(name: &str, base: &str, end: u64) -> Self {
        let rollout =
            Self { name: name.into(), rows: vec![], next_ordinal: end, generation: Generation::Paginated };
        let mut more = json!({"history_base": {"thread_id": base, "end_ordinal_exclusive": end}});
        let thread = name.split('_').next().unwrap();
        if thread == name {
            more["forked_from_id"] = base.into();
        }
        rollout.meta(thread, Path::new("/tmp"), more)
    }

    fn meta(self, id: &str, cwd: &Path, mut meta: Value) -> Self {
        (meta["id"], meta["cwd"], meta["timestamp"]) = (id.into(), json!(cwd), "2027-01-02T08:00:00Z".into());
        if self.generation == Generation::Paginated {
            meta["history_mode"] = "paginated".into();
        }
        self.row("session_meta", &meta.to_string())
    }

    pub fn row(mut self, kind: &str, payload: &str) -> Self {
        let ordinal = match self.generation {
            Generation::Bare if kind == "response_item" => {
                self.rows.push(payload.to_owned());
                return self;
            }
            Generation::Bare => return self,
            Generation::Paginated => format!(r#""ordinal":{},"#, self.next_ordinal),
            _ => String::new(),
        };
        self.next_ordinal += 1;
        self.rows.push(format!(
            r#"{{"timestamp":"2027-01-02T08:01:00.000Z",{ordinal}"type":"{kind}","payload":{payload}}}"#
        ));
        self
    }

    pub fn event(self, kind: &str, fields: Value) -> Self {
        self.row("event_msg", &typed(kind, &fields))
    }

    pub fn item(self, kind: &str, fields: Value) -> Self {
        self.row("event_msg", &format!(r#"{{"type":"item_completed","item":{}}}"#, typed(kind, &fields)))
    }

    pub fn response(self, kind: &str, fields: Value) -> Self {
        self.row("response_item", &typed(kind, &fields))
    }

    pub fn message(self, role: &str, text: &str) -> Self {
        self.response("message", json!({"role": role, "content": [{"text": text}]}))
    }

    fn said(self, item: &str, event: &str, text: &str) -> Self {
        match self.generation {
            Generation::Paginated => self.item(item, json!({"content": [{"text": text}]})),
            _ => self.event(event, json!({"message": text})),
        }
    }

    fn marker(self, kind: &str, fields: Value) -> Self {
        if self.generation == Generation::Unmarked { self } else { self.event(kind, fields) }
    }

    pub fn start(self, turn: &str) -> Self {
        self.marker("task_started", json!({"turn_id": turn}))
    }

    /// With no answer and no error.
    pub fn end(self, turn: &str) -> Self {
        self.marker("task_complete", json!({"turn_id": turn, "last_agent_message": null}))
    }

    pub fn ask(self, text: &str) -> Self {
        self.start("t").row("turn_context", r#"{"model":"gpt-test"}"#).message("user", text).said(
            "UserMessage",
            "user_message",
            text,
        )
    }

    pub fn answer(self, text: &str) -> Self {
        self.said("AgentMessage", "agent_message", text)
            .message("assistant", text)
            .marker("task_complete", json!({"last_agent_message": text}))
    }

    pub fn turn(self, prompt: &str, answer: &str) -> Self {
        self.ask(prompt).answer(answer)
    }

    pub fn call(self, id: &str, tool: &str, arguments: Value) -> Self {
        self.response(
            "function_call",
            json!({"call_id": id, "name": tool, "arguments": arguments.to_string()}),
        )
    }

    pub fn script(self, id: &str, source: &str) -> Self {
        self.response("custom_tool_call", json!({"call_id": id, "name": "exec", "input": source}))
    }

    pub fn output(self, id: &str, output: impl Into<Value>) -> Self {
        self.response("function_call_output", json!({"call_id": id, "output": output.into()}))
    }

    pub fn command(self, line: &str, code: i32, output: &str) -> Self {
        let id = format!("call-{}", self.rows.len());
        self.call(&id, "exec_command", json!({"cmd": line}))
            .output(&id, format!("Process exited with code {code}\nOutput:\n{output}"))
    }

    /// It resets at 2027-01-02T10:00:00Z.
    pub fn limit(self) -> Self {
        let window = |used: f64, at: i64| json!({"used_percent": used, "resets_at": at});
        let limits =
            json!({"primary": window(100.0, 1_798_884_000), "secondary": window(41.0, 1_799_000_000)});
        let error =
            json!({"message": "You’ve hit your usage limit.", "codex_error_info": "usage_limit_exceeded"});
        let error = Some(error).filter(|_| self.generation == Generation::Paginated);
        self.event("token_count", json!({"info": null, "rate_limits": limits}))
            .marker("task_complete", json!({"last_agent_message": null, "error": error}))
    }

    pub fn undo(self, turns: usize) -> Self {
        self.event("thread_rolled_back", json!({"num_turns": turns}))
    }

    pub fn text(&self) -> String {
        self.rows.join("\n") + "\n"
    }

    pub fn path(&self, place: &impl Place) -> PathBuf {
        place
            .user()
            .join(format!(".codex/sessions/2027/01/02/rollout-2027-01-02T16-00-00-{}.jsonl", self.name))
    }

    pub fn save(&self, place: &impl Place) -> PathBuf {
        write(&self.path(place), self.text().as_bytes());
        self.path(place)
    }
}

pub fn list(place: &impl Place) -> Vec<Value> {
    place.run(&["list", "--source", "codex", "--json"]).exits(0).json()["sessions"]
        .as_array()
        .unwrap()
        .clone()
}

pub fn listed(place: &impl Place, id: &str) -> Value {
    list(place).into_iter().find(|session| session["id"] == id).expect(id)
}

pub fn transcript(place: &impl Place, id: &str) -> Vec<Value> {
    place.run(&["show", id, "--json"]).exits(0).json()["transcript"].as_array().unwrap().clone()
}

pub fn texts(place: &impl Place, id: &str) -> Vec<String> {
    transcript(place, id).iter().map(|entry| entry["text"].as_str().unwrap().to_owned()).collect()
}

pub fn brief(place: &impl Place, id: &str, budget: usize) -> String {
    let made = place.run(&["handover", id, "--budget", &budget.to_string(), "--json"]).exits(0).json();
    assert!(made["tokens"].as_u64().unwrap() <= budget as u64);
    made["brief"].as_str().unwrap().to_owned()
}

/// The text under a heading of a brief.
pub fn section<'a>(brief: &'a str, heading: &str) -> &'a str {
    let rest = brief.split_once(&format!("\n## {heading}")).map_or("", |(_, rest)| rest);
    rest.split("\n## ").next().unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &[&str], unwanted: &[&str]) {
    wanted.iter().for_each(|words| assert!(text.contains(words), "no {words:?} in:\n{text}"));
    unwanted.iter().for_each(|words| assert!(!text.contains(words), "{words:?} is in:\n{text}"));
}
