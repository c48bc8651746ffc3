//! DSH's workspace file, which says where each session is filed and which are archived.

use std::{
    collections::{HashMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use crate::{
    session::{Millis, Session},
    store::pass::Stamp,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    global: Option<Global>,
    tables: Tables,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Global {
    archived_session_ids: HashSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tables {
    workspaces: HashMap<String, Workspace>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Workspace {
    path: String,
    session_ids: Vec<String>,
}

#[derive(Default, PartialEq)]
pub struct Workspaces {
    archived: HashSet<String>,
    /// The sessions that are in some workspace.
    filed: HashSet<String>,
    /// The id of each directory's workspace.
    by_path: HashMap<String, String>,
    /// `None` if there is no file.
    changed_at: Option<Millis>,
}

pub fn file(home: &Path) -> PathBuf {
    home.join("storages/workspace.json")
}

impl Workspaces {
    pub fn read(home: &Path) -> io::Result<Self> {
        let path = file(home);
        let File { global, tables } = serde_json::from_slice(&fs::read(&path)?)?;
        let mut workspaces = Self {
            archived: global.unwrap_or_default().archived_session_ids,
            changed_at: Stamp::at(&path).map(|stamp| stamp.modified_at()),
            ..Self::default()
        };
        for (id, workspace) in tables.workspaces {
            workspaces.filed.extend(workspace.session_ids);
            workspaces.by_path.insert(workspace.path, id);
        }
        Ok(workspaces)
    }

    /// The id of the workspace in which a new session for this directory would be filed.
    pub fn at(&self, directory: &str) -> Option<&str> {
        self.by_path.get(directory).map(String::as_str)
    }

    pub fn mark(&self, session: &mut Session) {
        session.archived = self.archived.contains(&session.id);
        session.workspace_deleted = self.was_deleted(session);
    }

    /// DSH leaves no record of a delete. But a session from the page began in a workspace, so if it
    /// is in none now, that went. A prompt since then shows that the user still wants the session.
    fn was_deleted(&self, session: &Session) -> bool {
        let is_filed = self.filed.contains(&session.id)
            || session.cwd.as_deref().is_some_and(|cwd| self.at(cwd).is_some());
        session.began_in_page && !is_filed && self.changed_at > session.last_prompted_at
    }
}
