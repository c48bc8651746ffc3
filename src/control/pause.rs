use super::{
    Mode, Stage, State, TurnStatus,
    gate::{self, Verb},
    look, note, without_plugin,
};
use crate::{
    Result,
    home::Home,
    state::{
        Config,
        journal::Action,
        pause::{self, Pause},
    },
};

/// Returns once the model's next call cannot start. With no mode, `config.toml` is read afresh for the default.
pub async fn pause(home: &Home, id: &str, mode: Option<Mode>) -> Result<State> {
    let mode =
        mode.map_or_else(|| Config::load(&home.setup.dirs.config_file()).map(|it| it.pause_mode), Ok)?;
    let outcome = put_on_pause(home, id, mode).await;
    note(home, id, Action::Pause, outcome.as_ref().map(|state| format!("{mode}: {state}")));
    outcome
}

async fn put_on_pause(home: &Home, id: &str, mode: Mode) -> Result<State> {
    let verb = Verb::Pause { file: pause::file(&home.setup, id), record: Pause::new(mode, Stage::Pausing) };
    let state = match gate::operate(&home.setup, id, verb).await? {
        Some(gate) => State::at(home, id, gate).await?,
        None => {
            let session = look(home, id).await?;
            match State::on_disk(home, &session) {
                State { status: TurnStatus::Running, pause: None, .. } => {
                    let pause = without_plugin::pause(home, &session, mode).await?;
                    State { id: session.id, status: TurnStatus::Idle, pause: pause.map(Into::into) }
                }
                state => state,
            }
        }
    };
    if state.pause.is_some() { Ok(state) } else { Err(error!(NotRunning)) }
}
