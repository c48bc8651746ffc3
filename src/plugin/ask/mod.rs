//! Answers the plugin's requests, one to a process. `plugin/host/binary.js` is the other end.

mod codex;
mod command;
mod sessions;
mod settings;

use serde::Deserialize;
use serde_json::{Value, json};

use self::settings::Settings;
use crate::{
    Code, Result,
    control::{self, Decision, State, TurnStatus},
    home::Home,
    json::{CancelledJson, ResumedJson, StateJson, versioned},
    state::{Setup, pause},
};

const PROTOCOL: u32 = 1;

#[derive(Deserialize)]
struct Envelope {
    protocol: u32,
    /// The launch URL of the host that asks.
    url: Option<String>,
    #[serde(default)]
    options: Value,
    #[serde(default)]
    request: Value,
}

#[derive(Deserialize)]
#[serde(tag = "ask", rename_all = "snake_case")]
enum Request {
    Startup,
    Badge,
    Revive,
    /// A slash command, typed in the session with this id.
    Command {
        name: command::Name,
        id: String,
        input: String,
    },
    ReviveSessions {
        caller: Option<String>,
        args: sessions::ToolArgs,
    },
    Pause {
        id: String,
        mode: Option<String>,
    },
    Resume {
        id: String,
        choice: Option<Decision>,
    },
    Cancel {
        id: String,
    },
    State {
        id: String,
    },
    /// The model's tool.
    Codex {
        caller: Option<String>,
        args: codex::ToolArgs,
    },
    CodexProjects,
    CodexSessions(codex::Search),
    CodexPreview {
        id: String,
    },
    CodexContinue {
        id: String,
    },
    Words,
    Settings,
    SaveSettings {
        settings: Settings,
    },
}

pub async fn answer(mut setup: Setup, request: &str) -> Result<Value> {
    let bad = |cause: serde_json::Error| error!(BadRequest, cause = cause);
    let Envelope { protocol, url, options, request } = serde_json::from_str(request).map_err(bad)?;
    if protocol != PROTOCOL {
        return Err(error!(PluginOutdated));
    }
    let row: Settings =
        Option::deserialize(options).map_err(|cause| error!(BadOption, cause = cause))?.unwrap_or_default();
    row.apply(&mut setup.config);
    setup.launch_url = url.map(Into::into);
    let home = &Home::new(setup);
    let setup = &home.setup;
    Ok(match Request::deserialize(request).map_err(bad)? {
        Request::Startup => sessions::revive_at_startup(home).await.map(|()| Value::Null)?,
        Request::Badge => sessions::badge(home),
        Request::Revive => sessions::revive(home, &[], None).await?,
        Request::Command { name, id, input } => command::run(home, name, &id, &input).await?,
        Request::ReviveSessions { caller, args } => sessions::tool(home, caller.as_deref(), &args).await?,
        Request::Pause { id, mode } => {
            let state = pause(home, &id, &mode.unwrap_or_default()).await?;
            json!(versioned(StateJson::new(&state)))
        }
        Request::Resume { id, choice } => {
            let resumed = control::resume(home, &id, choice).await?;
            json!(versioned(ResumedJson::new(&id, &resumed, &say!("pause.choose-command"))))
        }
        Request::Cancel { id } => {
            let message = control::cancel(home, &id).await?;
            json!(versioned(CancelledJson { id: &id, message: &message }))
        }
        Request::State { id } => {
            let state = state(home, &id).await?;
            let mut reply = json!(versioned(StateJson::new(&state)));
            reply["record"] = json!(pause::file(setup, &id).to_string_lossy());
            reply
        }
        Request::Codex { caller, args } => said(codex::tool(home, caller.as_deref(), args)?),
        Request::CodexProjects => codex::projects(home),
        Request::CodexSessions(search) => codex::sessions(home, &search)?,
        Request::CodexPreview { id } => codex::preview(home, &id)?,
        Request::CodexContinue { id } => codex::carry_on(home, &id)?,
        Request::Words => page_words(),
        Request::Settings => row.describe(setup)?,
        Request::SaveSettings { settings } => {
            settings.save(setup)?;
            row.describe(setup)?
        }
    })
}

async fn pause(home: &Home, id: &str, typed_mode: &str) -> Result<State> {
    let mode =
        if typed_mode.trim().is_empty() { home.setup.config.pause_mode } else { typed_mode.parse()? };
    control::pause(home, id, Some(mode)).await
}

/// A session that the page has only just made is not on disk yet.
async fn state(home: &Home, id: &str) -> Result<State> {
    match control::state(home, id).await {
        Err(why) if why.is(Code::NoSuchSession) => {
            Ok(State { id: id.to_owned(), status: TurnStatus::Offline, pause: None })
        }
        state => state,
    }
}

/// The sentences under `page.`, which the browser fills in itself.
fn page_words() -> Value {
    let all = crate::_rust_i18n_backend().messages_for_locale(&rust_i18n::locale()).unwrap_or_default();
    all.iter().filter_map(|(key, words)| Some((key.strip_prefix("page.")?, &**words))).collect()
}

/// The reply to a command or a tool.
fn said(message: impl ToString) -> Value {
    json!({"message": message.to_string()})
}
