//! Works the gate that the plugin puts before each tool and each step of a session.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Decision, TurnStatus};
use crate::{
    Result,
    host::{self, Client},
    state::{Setup, pause::Pause},
};

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Serialize)]
#[serde(tag = "verb", rename_all = "lowercase")]
pub enum Verb {
    Look,
    Pause {
        file: PathBuf,
        record: Pause,
    },
    Lift {
        #[serde(rename = "choice")]
        decision: Decision,
    },
    Cancel,
}

#[derive(Deserialize)]
pub struct Gate {
    /// Before the verb.
    pub status: TurnStatus,
    #[serde(default)]
    pub was_paused: bool,
    /// After the verb.
    pub pause: Option<Pause>,
    #[serde(default)]
    subagent: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Reply {
    Value(Gate),
    Error { message: String },
}

/// `None` if no host with the plugin has the session loaded.
pub async fn operate(setup: &Setup, id: &str, verb: Verb) -> Result<Option<Gate>> {
    let mut request = serde_json::to_value(verb).map_err(std::io::Error::from)?;
    request["id"] = json!(id);
    for host in host::discovered(setup) {
        let Ok(client) = Client::log_in(&host.url).await else { continue };
        let (_, body) = client.post("dsh-revive-gate", &request, TIMEOUT).await?;
        match serde_json::from_slice(&body) {
            Ok(Reply::Value(gate)) if gate.subagent => return Err(error!(ControlSubagent)),
            Ok(Reply::Value(gate)) if gate.status != TurnStatus::Offline => return Ok(Some(gate)),
            Ok(Reply::Error { message }) => return Err(error!(PluginFault, cause = message)),
            // The session is elsewhere, or the plugin has just been unloaded.
            _ => {}
        }
    }
    Ok(None)
}
