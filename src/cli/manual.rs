//! Completions and man pages, made from the same definitions as `--help`.

use std::path::Path;

use clap::CommandFactory;

use super::{Arguments, Exit, output};
use crate::{Error, Result};

pub fn completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "dsh-revive", &mut script);
    output::line(String::from_utf8_lossy(&script))?;
    Ok(Exit::Done)
}

pub fn man_pages(folder: &Path) -> Result<Exit> {
    let written =
        std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Arguments::command(), folder));
    written.map_err(Error::writing(folder))?;
    Ok(Exit::Done)
}
