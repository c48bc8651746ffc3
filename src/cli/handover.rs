use super::Exit;
use crate::{Result, state::Overrides};

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(_overrides: &Overrides, command: Command, _json: bool) -> Result<Exit> {
    match command {}
}
