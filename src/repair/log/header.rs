//! Checks a log's header, and rebuilds a lost one from what the rows and the disk still say.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use walkdir::{DirEntry, WalkDir};

use super::{
    findings::{Change, FaultKind, Findings},
    mend::{DELIVERY, Summary},
    object::Object,
    salvage::LogBytes,
};
use crate::{
    session::{Format, Millis},
    state::files,
    store::{
        dsh::{
            data::{Facts, Message},
            layout,
            row::{Header, Row, Type},
        },
        json,
    },
};

/// What the rows say of the session that they belong to.
#[derive(Debug, Default)]
pub struct Clues {
    first_time: Option<Millis>,
    directories: Vec<String>,
    preset: Option<String>,
    tools: Option<Vec<String>>,
    is_subagent: bool,
    parent: Option<String>,
    /// Whether the marker between a fork's inherited rows and its own is there.
    pub has_seed_marker: bool,
    /// The last event whose delivery receipt names another session, and so is inherited.
    pub last_inherited: Option<u64>,
}

impl Clues {
    /// `searching` is for a log with no header: only then are its messages looked into.
    pub fn see(&mut self, row: &Row<'_>, id: &str, searching: bool) {
        self.first_time.get_or_insert(row.time);
        match row.r#type {
            Type::EndSeed => {
                if let Some(facts) = row.parse_data::<Facts>() {
                    self.has_seed_marker |= facts.inherited;
                }
            }
            Type::Other if row.name == DELIVERY.as_bytes() => {
                let is_own = memchr::memmem::find(row.data, id.as_bytes()).is_some();
                if !is_own && !self.has_seed_marker {
                    self.parent = data_of(row)["sessionId"].as_str().map(str::to_owned);
                    self.last_inherited = Some(row.seq);
                }
            }
            _ if !searching => {}
            Type::SubagentDescriptor => self.is_subagent = true,
            Type::PresetSelected => self.preset = data_of(row)["agentPreset"].as_str().map(str::to_owned),
            Type::RequestHeader if self.tools.is_none() => self.tools = tool_names(&data_of(row)),
            Type::UserMessage if self.directories.len() < 100 => {
                let Some(message) = row.parse_data::<Message>() else { return };
                let text = message.text();
                self.directories.extend(quoted_after(&text, "Current working directory: "));
                if self.parent.is_none() {
                    self.parent = quoted_after(&text, "Your parent agent id is ");
                }
            }
            _ => {}
        }
    }

    /// Only the built-in presets that differ from the standard one can be told by their tools.
    fn guessed_preset(&self) -> Option<&'static str> {
        let tools = self.tools.as_ref()?;
        let has = |name| tools.iter().any(|tool| tool == name);
        if has("run_code") {
            Some("ptc")
        } else if tools.len() <= 3 && has("bash") {
            Some("minimal")
        } else {
            None
        }
    }
}

fn data_of(row: &Row<'_>) -> Value {
    row.parse_data().unwrap_or_default()
}

fn tool_names(request: &Value) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for tool in request["header"]["tools"].as_array()? {
        if let Some(name) = tool["name"].as_str() {
            names.push(name.to_owned());
        }
    }
    Some(names)
}

/// The JSON string that follows these words.
fn quoted_after(text: &str, words: &str) -> Option<String> {
    let (_, rest) = text.split_once(words)?;
    json::leading(rest.as_bytes())
}

/// The header as DSH would accept it.
pub fn mend(line: &str, clues: &Clues, findings: &mut Findings) -> Option<String> {
    let mut header = Object::parse(line)?;
    let format: Format = header.get("version")?;
    let seed_key = if format.has_seed_marker() { "isSeeded" } else { "seedLength" };
    let known = "type version id createdAt cwd parentSession origin delegationDepth agentPreset";
    let is_known = |key: &str| key == seed_key || known.split(' ').any(|it| it == key);
    let mut wrong: Vec<_> = header.keys().filter(|key| !is_known(key)).map(str::to_owned).collect();
    findings.change(Change::StrayMember, wrong.len() as u64);
    header.retain(is_known);
    let numbers = [("createdAt", clues.first_time.unwrap_or(0).max(0)), ("delegationDepth", 0)];
    for (key, fallback) in numbers {
        if header.number(key).is_none() && header.set(key, fallback) {
            wrong.push(key.to_owned());
        }
    }
    let is_seeded = header.get("isSeeded") == Some(true) || clues.has_seed_marker;
    if format.has_seed_marker() && header.set("isSeeded", is_seeded) {
        wrong.push("isSeeded".to_owned());
    }
    if wrong.is_empty() {
        return Some(line.to_owned());
    }
    findings.fault(FaultKind::BadHeader, 0, &wrong.join(", "));
    Some(header.json())
}

/// DSH's own summary of a session, which it rebuilds from the log when it is missing.
pub fn projection_cache(home: &Path, id: &str) -> PathBuf {
    home.join("storages/session_projcache/sessions").join(layout::encode_segment(id) + ".json")
}

/// What that summary says of the session's settings, if it is of this very log.
pub fn cached_settings(home: &Path, header: &Header) -> Option<Summary> {
    let cached: Value = files::read_json(&projection_cache(home, &header.id))?;
    let identity = &cached["record"]["identity"];
    if identity["createdAt"].as_i64() != header.created_at || identity["formatVersion"] != header.version.0 {
        return None;
    }
    Summary::read(&cached["record"])
}

pub fn read(path: &Path) -> Option<Header> {
    let (_, named) = layout::parse_log_name(path.file_name()?.to_str()?)?;
    Header::parse(&LogBytes::open(path, named).ok()?.first_line().ok()?)
}

fn project_name_of(entry: &DirEntry) -> String {
    layout::project_name(entry.path().to_str())
}

fn leads_to(project: &str, entry: &DirEntry) -> bool {
    entry.file_type().is_dir() && project.starts_with(project_name_of(entry).trim_end_matches('-'))
}

/// A project's name is lossy, but the file system may hold just one directory that it fits.
fn only_directory_named(project: &str) -> Option<String> {
    let walk = WalkDir::new("/").min_depth(1).into_iter();
    let candidates = walk.filter_entry(|entry| leads_to(project, entry)).flatten();
    let mut found = candidates.filter(|entry| project_name_of(entry) == project);
    let only = found.next()?;
    if found.next().is_some() {
        return None;
    }
    only.path().to_str().map(str::to_owned)
}

/// The paths in a folder, as far as it can be read.
fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn text_at(value: &Value, pointer: &str) -> Option<String> {
    let text = value.pointer(pointer)?.as_str()?;
    Some(text.to_owned())
}

fn is_project_of(project: &Path, cwd: &str) -> bool {
    project.ends_with(layout::project_name(Some(cwd)))
}

/// The directory that a project is named after: one of the candidates, or that of one of the
/// project's sessions, or the only one on the disk that fits.
fn working_directory(project: &Path, candidates: Vec<String>) -> Option<String> {
    for cwd in candidates {
        if is_project_of(project, &cwd) {
            return Some(cwd);
        }
    }
    for neighbour in paths_in(project) {
        for log in paths_in(&neighbour) {
            if let Some(header) = read(&log)
                && let Some(cwd) = header.cwd
                && is_project_of(project, &cwd)
            {
                return Some(cwd);
            }
        }
    }
    only_directory_named(project.file_name()?.to_str()?)
}

/// `None` if nothing says where the session worked, without which DSH cannot resume it.
pub fn rebuild(
    home: &Path,
    log: &Path,
    version: Format,
    clues: &Clues,
    findings: &mut Findings,
) -> Option<String> {
    let directory = log.parent()?;
    let project = directory.parent()?;
    let id = layout::id_of(directory);
    let older = paths_in(directory).find_map(|other| read(&other)).unwrap_or_default();
    let cached: Value = files::read_json(&projection_cache(home, &id)).unwrap_or_default();
    let mut candidates = Vec::new();
    candidates.extend(older.cwd);
    candidates.extend(text_at(&cached, "/record/identity/cwd"));
    candidates.extend_from_slice(&clues.directories);
    let cwd = working_directory(project, candidates)?;

    let cached_preset = text_at(&cached, "/record/rows/agentPreset/val");
    let known = older.agent_preset.or(cached_preset).or(clues.preset.clone());
    let preset = known.clone().or(clues.guessed_preset().map(str::to_owned));
    findings.change(Change::Header, 1);
    let preset_change = if preset.is_some() { Change::GuessedPreset } else { Change::Preset };
    findings.change(preset_change, known.is_none().into());
    let is_seeded = clues.has_seed_marker || clues.last_inherited.is_some();
    let members = [
        ("version", json!(version)),
        ("id", json!(id)),
        ("createdAt", json!(older.created_at.or(clues.first_time).unwrap_or(0).max(0))),
        ("cwd", json!(cwd)),
        ("parentSession", json!(older.parent_session.or(clues.parent.clone()))),
        ("isSeeded", json!(version.has_seed_marker().then_some(is_seeded))),
        ("origin", json!(clues.is_subagent.then_some("subagent"))),
        ("delegationDepth", json!(u8::from(clues.is_subagent))),
        ("agentPreset", json!(preset)),
    ];
    let mut header = Object::parse(r#"{"type":"session"}"#)?;
    for (key, value) in members {
        if !value.is_null() {
            header.set(key, value);
        }
    }
    Some(header.json())
}
