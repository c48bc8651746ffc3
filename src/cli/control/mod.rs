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
    state::{Overrides, Setup},
    survey,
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
    async fn full_id(&self, setup: &Setup) -> Result<String> {
        match survey::full_id(setup, &self.id) {
            // DSH writes a new session's log a moment after its first turn has begun.
            Err(why) if why.is(Code::NoSuchSession) => Ok(control::state(setup, &self.id).await?.id),
            found => found,
        }
    }
}

pub fn run(overrides: &Overrides, command: Command, json: bool) -> Result<Exit> {
    let setup = || Setup::from_environment(overrides);
    match command {
        Command::Pause(args) => block_on(pause::run(&setup()?, args, json)),
        Command::Resume(args) => block_on(resume::run(&setup()?, args, json)),
        Command::Cancel(target) => block_on(cancel::run(&setup()?, target, json)),
        Command::State(target) => block_on(state::run(&setup()?, target, json)),
        Command::Plugin(args) => plugin::run(setup, args, json),
    }
}

/// A session that is already as the user wants it is no failure. They are told how it stands.
async fn unless_nothing_to_do(setup: &Setup, id: &str, why: Error, json: bool) -> Result<Exit> {
    if !why.is(Code::NotRunning) && !why.is(Code::NotPaused) {
        return Err(why);
    }
    let mut state = control::state(setup, id).await?.json();
    (state["message"], state["nothing_to_do"]) = (why.message.clone().into(), true.into());
    report(json, &state, why)
}

fn report(json: bool, value: &serde_json::Value, words: impl Display) -> Result<Exit> {
    if json { output::json(value) } else { output::line(words) }.map(|()| Exit::Done)
}
