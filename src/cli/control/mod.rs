//! Task control, and the plugin that makes it safe.

mod cancel;
mod pause;
mod plugin;
mod resume;
mod state;

use std::fmt::Display;

use super::{Exit, block_on, output};
use crate::{
    Code, Error, Result, control,
    home::Home,
    json::{StateJson, versioned},
    state::{Overrides, Setup},
};

#[derive(clap::Subcommand)]
pub enum Command {
    Pause(pause::Args),
    Resume(resume::Args),
    /// End a session's turn, running or paused. Prompts that wait stay in its queue
    Cancel(Target),
    /// Say whether a session is idle, running or offline, and whether it is paused
    State(Target),
    Plugin(plugin::Args),
}

#[derive(clap::Args)]
pub struct Target {
    /// A full id, or any part of one that no other has
    id: String,
}

impl Target {
    async fn full_id(&self, home: &Home) -> Result<String> {
        match home.full_id(&self.id) {
            // DSH writes a new session's log a moment after its first turn has begun.
            Err(why) if why.is(Code::NoSuchSession) => Ok(control::state(home, &self.id).await?.id),
            found => found,
        }
    }
}

pub fn run(overrides: &Overrides, command: Command, json: bool) -> Result<Exit> {
    let home = || Setup::from_environment(overrides).map(Home::new);
    match command {
        Command::Pause(args) => block_on(pause::run(&home()?, args, json)),
        Command::Resume(args) => block_on(resume::run(&home()?, args, json)),
        Command::Cancel(target) => block_on(cancel::run(&home()?, target, json)),
        Command::State(target) => block_on(state::run(&home()?, target, json)),
        Command::Plugin(args) => plugin::run(|| Setup::from_environment(overrides), args, json),
    }
}

/// A session that is already as the user wants it is no failure. They are told how it stands.
async fn unless_nothing_to_do(home: &Home, id: &str, why: Error, json: bool) -> Result<Exit> {
    if !why.is(Code::NotRunning) && !why.is(Code::NotPaused) {
        return Err(why);
    }
    let state = control::state(home, id).await?;
    report(json, StateJson::unchanged(&state, why.message.clone()), why)
}

fn report(json: bool, value: impl serde::Serialize, words: impl Display) -> Result<Exit> {
    if json {
        output::json(&versioned(value))?;
    } else {
        output::line(words)?;
    }
    Ok(Exit::Done)
}
