//! The record of everything that we did to a home: one JSON line each, only ever appended.

use std::{
    collections::HashMap,
    fs::{self, OpenOptions},
    io::{self, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::{Setup, files};
use crate::{
    Error, Result,
    session::{Millis, Session, text, time},
};

const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    Revive,
    Message,
    Pause,
    Resume,
    Cancel,
    Repair,
    Undo,
    Handover,
    /// `host stop --force` cut the session off.
    StopHost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    /// A sub-agent is to follow its parent.
    Planned,
    /// Written and synced before anything is sent or replaced.
    Intent,
    /// The host accepted the prompt, which does not mean that it saved it.
    Sent,
    Answered,
    /// The turn, or an action that is no prompt, came to its end.
    Ended,
    /// The host went away before it accepted the prompt.
    Lost,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub at: Millis,
    pub session: String,
    pub action: Action,
    pub stage: Stage,
    /// For people: the start of the prompt, or how things went. Secrets are masked.
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// The newest request in the log when the intent was written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// When a turn of the session had last ended with its host alive, or 0. It is only ever compared
    /// for equality, so a clock that is set back changes nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_ended_at: Option<Millis>,
    /// The waiting message that is taken out of the inbox to be sent again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    /// The session that a hand-over made, or the backup that a repair made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

impl Record {
    pub fn new(session: &str, action: Action, stage: Stage, detail: &str) -> Self {
        Self {
            format: FORMAT,
            at: time::now(),
            session: session.to_owned(),
            action,
            stage,
            detail: text::brief(detail, 300),
            request_id: None,
            after: None,
            last_ended_at: None,
            replaces: None,
            link: None,
        }
    }

    /// A record that also says where the session stood.
    pub fn about(session: &Session, action: Action, stage: Stage, detail: &str) -> Self {
        let last_ended_at = Some(session.last_ended_at.unwrap_or(0));
        Self { last_ended_at, ..Self::new(&session.id, action, stage, detail) }
    }

    fn begins_revive(&self) -> bool {
        self.action == Action::Revive && matches!(self.stage, Stage::Planned | Stage::Intent)
    }

    fn ends_repair_or_undo(&self) -> bool {
        matches!(self.action, Action::Repair | Action::Undo) && self.stage == Stage::Ended
    }

    fn is_since_last_end_of(&self, session: &Session) -> bool {
        match self.last_ended_at {
            Some(then) => then == session.last_ended_at.unwrap_or(0),
            None => Some(self.at) > session.last_ended_at,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Journal {
    pub path: PathBuf,
}

impl Journal {
    pub fn at(path: PathBuf) -> Self {
        Self { path }
    }

    pub fn append(&self, record: &Record) -> Result<()> {
        tracing::info!(session = record.session, action = %record.action, stage = %record.stage, request = record.request_id, "journal");
        self.write_line(record).map_err(Error::writing(&self.path))
    }

    fn write_line(&self, record: &Record) -> io::Result<()> {
        files::create_parent(&self.path)?;
        let mut file =
            OpenOptions::new().create(true).read(true).append(true).mode(0o600).open(&self.path)?;
        let mut last = *b"\n";
        if let Some(end) = file.metadata()?.len().checked_sub(1) {
            file.read_exact_at(&mut last, end)?;
        }
        let mut line = Vec::new();
        // A line that a power cut tore must not swallow this one.
        if last != *b"\n" {
            line.push(b'\n');
        }
        serde_json::to_writer(&mut line, record)?;
        line.push(b'\n');
        file.write_all(&line)?;
        if matches!(record.stage, Stage::Planned | Stage::Intent) {
            file.sync_data()?;
        }
        Ok(())
    }

    /// Oldest first. Torn lines are passed over.
    pub fn records(&self) -> Result<Vec<Record>> {
        self.records_with("")
    }

    /// Only the lines that hold these words are parsed.
    fn records_with(&self, words: &str) -> Result<Vec<Record>> {
        let bytes = match fs::read(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            bytes => bytes.map_err(Error::reading(&self.path))?,
        };
        let words = memchr::memmem::Finder::new(words);
        let mut records = Vec::new();
        for line in bytes.split(|byte| *byte == b'\n') {
            if words.find(line).is_none() {
                continue;
            }
            if let Ok(record) = serde_json::from_slice(line) {
                records.push(record);
            }
        }
        Ok(records)
    }

    pub fn history(&self) -> Result<History> {
        Ok(self.records()?.into_iter().collect())
    }
}

/// The journal by session.
#[derive(Clone, Debug, Default)]
pub struct History(HashMap<String, Vec<Record>>);

impl FromIterator<Record> for History {
    fn from_iter<I: IntoIterator<Item = Record>>(records: I) -> Self {
        let mut history = Self::default();
        for record in records {
            history.0.entry(record.session.clone()).or_default().push(record);
        }
        history
    }
}

impl History {
    pub fn of(&self, id: &str) -> &[Record] {
        self.0.get(id).map_or(&[], Vec::as_slice)
    }

    /// The last revive that was begun, if no prompt has reached the log since and it was not called off.
    pub fn undelivered(&self, session: &Session) -> Option<&Record> {
        let (begun, since) = self.last_begun(session)?;
        if since.contains(&Stage::Skipped) { None } else { Some(begun) }
    }

    /// The intent of the last revive, if its prompt is not in the log but may be in the host: the try
    /// was killed or lost its connection before it learnt how things went.
    pub fn in_doubt(&self, session: &Session) -> Option<&Record> {
        let (begun, since) = self.last_begun(session)?;
        if begun.stage != Stage::Intent {
            return None;
        }
        let is_unsettled = since.iter().all(|stage| matches!(stage, Stage::Sent | Stage::Lost));
        if is_unsettled { Some(begun) } else { None }
    }

    /// The record that began the last revive, with the stages that its request has reached since.
    /// `None` once any prompt has reached the log.
    fn last_begun(&self, session: &Session) -> Option<(&Record, Vec<Stage>)> {
        let records = self.of(&session.id);
        let start = records.iter().rposition(Record::begins_revive)?;
        let begun = &records[start];
        if begun.after != session.work.last_request {
            return None;
        }
        let mut since = Vec::new();
        for record in &records[start + 1..] {
            if record.request_id == begun.request_id {
                since.push(record.stage);
            }
        }
        Some((begun, since))
    }

    /// What came of each try at reviving a session, since a turn of its last ended with the host alive.
    pub fn revives_since_last_end(&self, session: &Session) -> impl Iterator<Item = &Record> {
        let records = self.of(&session.id).iter();
        records.filter(|record| record.action == Action::Revive && record.is_since_last_end_of(session))
    }

    /// Whether `host stop --force` cut the session off, and nobody has prompted it since.
    pub fn was_stopped_with_host(&self, session: &Session) -> bool {
        let last = self.of(&session.id).iter().rfind(|record| record.action == Action::StopHost);
        let Some(last) = last else { return false };
        last.after == session.work.last_request
    }

    pub fn is_just_repaired(&self, session: &Session) -> bool {
        let records = self.of(&session.id);
        let Some(last) = records.iter().rfind(|record| record.ends_repair_or_undo()) else { return false };
        last.action == Action::Repair && Some(last.at) > session.turn_started_at
    }
}

/// The DSH session that took each session's work over.
#[derive(Default)]
pub struct Handovers(HashMap<String, String>);

impl Handovers {
    /// From every home's journal, since a home that is moved starts a new one.
    pub fn read(setup: &Setup) -> Self {
        let mut records = Vec::new();
        for journal in setup.all_journals() {
            records.extend(journal.records_with(r#""handover""#).unwrap_or_default());
        }
        records.sort_by_key(|record| record.at);
        let mut takers = HashMap::new();
        for record in records {
            if record.action == Action::Handover
                && record.stage == Stage::Sent
                && let Some(taker) = record.link
            {
                takers.insert(record.session, taker);
            }
        }
        Self(takers)
    }

    pub fn taker_of(&self, id: &str) -> Option<&str> {
        self.0.get(id).map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::{Stage::*, *};

    fn history(stages: &[(Stage, &str)]) -> History {
        let record = |&(stage, request): &(Stage, &str)| Record {
            request_id: Some(request.to_owned()),
            after: Some("the last".into()),
            ..Record::new("s", Action::Revive, stage, "")
        };
        stages.iter().map(record).collect()
    }

    fn session(last_request: &str) -> Session {
        let mut session = Session { id: "s".into(), ..Session::default() };
        session.work.last_request = Some(last_request.to_owned());
        session
    }

    #[test]
    fn an_intent_is_in_doubt_until_its_outcome_is_known_or_any_prompt_is_logged() {
        type Stages = &'static [(Stage, &'static str)];
        let table: [(Stages, Option<&str>, Option<&str>); 8] = [
            (&[], None, None),
            (&[(Planned, "a")], None, Some("a")),
            (&[(Intent, "a")], Some("a"), Some("a")),
            (&[(Intent, "a"), (Sent, "a"), (Lost, "a")], Some("a"), Some("a")),
            (&[(Intent, "a"), (Failed, "a")], None, Some("a")),
            (&[(Intent, "a"), (Skipped, "a")], None, None),
            (&[(Intent, "a"), (Skipped, "b")], Some("a"), Some("a")),
            (&[(Intent, "a"), (Failed, "a"), (Intent, "b")], Some("b"), Some("b")),
        ];
        for (stages, in_doubt, undelivered) in table {
            let history = history(stages);
            let unmoved = session("the last");
            assert_eq!(
                history.in_doubt(&unmoved).and_then(|it| it.request_id.as_deref()),
                in_doubt,
                "{stages:?}"
            );
            assert_eq!(
                history.undelivered(&unmoved).and_then(|it| it.request_id.as_deref()),
                undelivered,
                "{stages:?}"
            );
            let prompted = session("a newer one");
            assert_eq!((history.in_doubt(&prompted), history.undelivered(&prompted)), (None, None));
        }
    }
}
