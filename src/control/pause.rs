use super::{
    Mode, Stage, State, Status,
    gate::{self, Verb},
    look, note, outside,
};
use crate::{
    Result,
    state::{
        Config, Setup,
        journal::Action,
        pause::{self, Pause},
    },
};

/// Returns once the model's next call cannot start. With no mode, `config.toml` is read afresh for the default.
pub async fn pause(setup: &Setup, id: &str, mode: Option<Mode>) -> Result<State> {
    let mode = mode.map_or_else(|| Config::load(&setup.dirs.config_file()).map(|it| it.pause_mode), Ok)?;
    let outcome = carry_out(setup, id, mode).await;
    note(setup, id, Action::Pause, outcome.as_ref().map(|state| format!("{mode}: {state}")));
    outcome
}

async fn carry_out(setup: &Setup, id: &str, mode: Mode) -> Result<State> {
    let verb = Verb::Pause { file: pause::file(setup, id), record: Pause::new(mode, Stage::Pausing) };
    let state = match gate::operate(setup, id, verb).await? {
        Some(gate) => State::at(setup, id, gate).await?,
        None => {
            let session = look(setup, id).await?;
            match State::on_disk(setup, &session) {
                State { status: Status::Running, pause: None, .. } => {
                    let pause = outside::pause(setup, &session, mode).await?;
                    State { id: session.id, status: Status::Idle, pause: pause.map(Into::into) }
                }
                state => state,
            }
        }
    };
    if state.pause.is_some() { Ok(state) } else { Err(error!(NotRunning)) }
}
