//! The host's calls that we use, with DSH's spelling of their arguments.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::Client;
use crate::{
    Code, Result,
    session::{Model, Settings},
    store::dsh::{row::Row, settings},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A turn of its own, behind whatever waits.
    Queue,
    /// Ahead of whatever waits, in the same turn.
    Steer,
}

/// Where a new session is made.
#[derive(Clone, Copy, Debug)]
pub enum Location<'a> {
    Directory(&'a str),
    /// By its id. Only so is the session filed in it.
    Workspace(&'a str),
}

/// What a host can run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalog {
    pub models: Vec<Model>,
    /// Each model with each reasoning effort that it has.
    pub efforts: Vec<(Model, String)>,
    pub providers: Vec<String>,
    pub default_model: Model,
    pub presets: Vec<String>,
    pub default_preset: Option<String>,
}

impl Catalog {
    pub fn has_effort(&self, model: &Model, effort: &str) -> bool {
        self.efforts.iter().any(|(of, offered)| of == model && offered == effort)
    }

    pub fn check_model(&self, model: &Model) -> Result<()> {
        if self.models.contains(model) {
            return Ok(());
        }
        let known: Vec<_> = self.models.iter().map(ToString::to_string).collect();
        Err(error!(UnknownModel, model = model, known = known.join(", ")))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Named {
    id: String,
    #[serde(default)]
    models: Vec<Named>,
    #[serde(default)]
    is_default: bool,
    reasoning: Option<Reasoning>,
    /// DSH lists a preset that failed to load too, with the reason.
    broken: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Reasoning {
    #[serde(default)]
    efforts: Vec<Named>,
}

/// The settings section in which DSH keeps the model for new sessions.
const DEFAULT_MODEL: &str = "agent-default-model";

fn content(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

impl Client {
    /// Calls a method that takes one `request` and whose value we do not need.
    pub async fn request(&self, method: &str, request: Value) -> Result<()> {
        self.call::<IgnoredAny>(method, json!({"request": request})).await.map(drop)
    }

    /// Restores a cold session first. Acceptance proves neither that it is saved nor that it runs.
    pub async fn prompt(&self, id: &str, request_id: &str, mode: Mode, text: &str) -> Result<()> {
        let mode = if mode == Mode::Steer { "steer" } else { "queue" };
        let request =
            json!({"sessionId": id, "requestId": request_id, "mode": mode, "content": content(text)});
        self.request("session/prompt", request).await
    }

    pub async fn prompt_child(&self, parent: &str, child: &str, request_id: &str, text: &str) -> Result<()> {
        let request = json!({
            "parentSessionId": parent, "childSessionId": child, "requestId": request_id,
            "mode": "continuable", "delivery": "queue", "content": content(text),
        });
        self.request("subagents/prompt", request).await
    }

    /// Loads a cold session without prompting it. This writes to its log.
    pub async fn restore(&self, id: &str) -> Result<()> {
        self.call::<IgnoredAny>("commands/list", json!({"agentId": id})).await.map(drop)
    }

    pub async fn remove_waiting(&self, id: &str, message: &str) -> Result<()> {
        let request = json!({"sessionId": id, "itemId": message, "action": {"kind": "remove"}});
        self.request("session/updateQueue", request).await
    }

    /// Ends the running turn as the stop button does, and leaves the inbox as it is.
    pub async fn cancel(&self, id: &str) -> Result<()> {
        self.request("session/cancel", json!({"sessionId": id})).await
    }

    /// Runs a slash command, and gives what it said.
    pub async fn command(&self, id: &str, line: &str) -> Result<String> {
        let args = json!({"agentId": id, "line": line, "submittedAttachments": []});
        let reply: Value = self.call("commands/execute", args).await?;
        let said = reply["result"]["text"].as_str().unwrap_or_default();
        match reply["result"]["kind"].as_str() {
            Some("success") => Ok(said.to_owned()),
            _ => Err(error!(CommandFailed, line = line, said = said)),
        }
    }

    pub async fn create(&self, location: Location<'_>, preset: Option<&str>) -> Result<String> {
        let mut request = match location {
            Location::Directory(cwd) => json!({"cwd": cwd}),
            Location::Workspace(id) => json!({"workspaceId": id}),
        };
        if let Some(preset) = preset {
            request["agentPreset"] = preset.into();
        }
        let created: Value = self.call("session/create", json!({"request": request})).await?;
        created["sessionId"].as_str().map(str::to_owned).ok_or_else(|| self.nonsense())
    }

    /// Whether the host's home holds this session. It does not restore it.
    pub async fn knows(&self, id: &str) -> Result<bool> {
        let args = json!({"request": {"sessionId": id}});
        Ok(self.call::<Option<IgnoredAny>>("session/projections", args).await?.is_some())
    }

    /// Whether the host can read the session's log. It writes nothing. `None` if it cannot say.
    pub async fn opens(&self, id: &str) -> Option<bool> {
        let args = json!({"request": {"sessionId": id}});
        match self.call::<Value>("session/projections", args).await {
            Ok(reply) if reply.is_null() => Some(false),
            Ok(reply) if reply["kind"] == "migration-required" => None,
            Ok(_) => Some(true),
            Err(why) if why.is(Code::Refused) || why.is(Code::LogRefused) => Some(false),
            Err(_) => None,
        }
    }

    /// Whether a turn of the session runs in this host. It takes seconds in a large home.
    pub async fn runs(&self, id: &str) -> Result<bool> {
        let list: Value = self.call("session/list", json!({"_request": {}})).await?;
        let mut sessions = list["items"].as_array().into_iter().flatten();
        Ok(sessions.any(|session| session["sessionId"] == id && session["running"] == true))
    }

    /// The settings of a session that has had no turn yet, as the host has them this moment.
    pub async fn settings_of_new(&self, id: &str) -> Result<Settings> {
        let now: Value = self.call("session/projections", json!({"request": {"sessionId": id}})).await?;
        let address = json!({"kind": "session", "sessionId": id});
        let request = json!({"address": address, "throughSeq": now["asOfSeq"], "maxMessages": 50});
        let page: Value = self.call("session/page", json!({"request": request})).await?;
        let mut found = Settings::default();
        for record in page["records"].as_array().into_iter().flatten() {
            if let Some(row) = Row::parse(record["event"].to_string().as_bytes()) {
                settings::apply(&mut found, &row);
            }
        }
        Ok(found)
    }

    pub async fn catalog(&self) -> Result<Catalog> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Models {
            default: Model,
            routable_providers: Vec<String>,
            groups: Vec<Named>,
        }
        #[derive(Deserialize)]
        struct Presets {
            presets: Vec<Named>,
        }
        let (models, Presets { mut presets }): (Models, _) = tokio::try_join!(
            self.call("session/modelCatalog", json!({})),
            self.call("agentPresets/list", json!({}))
        )?;
        presets.retain(|preset| preset.broken.is_none());
        let mut listed = Vec::new();
        let mut efforts = Vec::new();
        for provider in models.groups {
            for entry in provider.models {
                let model = Model { provider: provider.id.clone(), model: entry.id };
                for effort in entry.reasoning.map(|it| it.efforts).unwrap_or_default() {
                    efforts.push((model.clone(), effort.id));
                }
                listed.push(model);
            }
        }
        Ok(Catalog {
            models: listed,
            efforts,
            providers: models.routable_providers,
            default_model: models.default,
            default_preset: presets.iter().find(|preset| preset.is_default).map(|preset| preset.id.clone()),
            presets: presets.into_iter().map(|preset| preset.id).collect(),
        })
    }

    /// Gives the selection as DSH resolved it. DSH goes on to save that as the user's default.
    pub async fn select_model(&self, id: &str, model: &Model, effort: Option<&str>) -> Result<Value> {
        let mut request = json!({"sessionId": id, "provider": model.provider, "model": model.model});
        if let Some(effort) = effort {
            request["reasoningEffort"] = effort.into();
        }
        let mut reply: Value = self.call("session/selectModel", json!({"request": request})).await?;
        Ok(reply.get_mut("selected").map(Value::take).unwrap_or_default())
    }

    /// The default model in force, and the part of it that the user's own settings give.
    pub async fn default_model(&self) -> Result<(Value, Value)> {
        let described: Value = self.call("settings/describe", json!({})).await?;
        let mut sections = described["namespaces"].as_array().into_iter().flatten();
        let section =
            sections.find(|section| section["ns"] == DEFAULT_MODEL).ok_or_else(|| error!(NoDefaultModel))?;
        Ok((section["value"].clone(), section["user"].clone()))
    }

    pub async fn set_default_model(&self, users_part: &Value) -> Result<()> {
        let args = json!({"ns": DEFAULT_MODEL, "section": users_part});
        self.call::<IgnoredAny>("settings/replace", args).await.map(drop)
    }
}
