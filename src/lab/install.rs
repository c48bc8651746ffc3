//! Installs pinned programs from PyPI into the cache directory, once.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use indicatif::ProgressBar;

use crate::{Error, Result, session::text, state::Dirs};

pub const PINNED_DSH: &str = "0.2.1rc2";

pub fn folder() -> Result<PathBuf> {
    Ok(Dirs::of_user()?.cache.join("lab"))
}

pub fn install_dsh(version: &str) -> Result<PathBuf> {
    Ok(install("deepseek-harness-runtime-bin", version)?.join("dsh"))
}

/// Gives the folder of the package's commands. Callers in parallel wait for the first.
pub fn install(package: &str, version: &str) -> Result<PathBuf> {
    let lab = folder()?;
    let venv = lab.join(format!("{package}-{version}"));
    let commands = venv.join("bin");
    let finished = venv.join("installed");
    if finished.exists() {
        return Ok(commands);
    }
    let lock = fs::create_dir_all(&lab).and_then(|()| File::open(&lab)).map_err(Error::writing(&lab))?;
    lock.lock().map_err(Error::writing(&lab))?;
    if !finished.exists() {
        let notice = say!("lab.installing", package = package, version = version, path = lab.display());
        eprintln!("{notice}");
        let spinner = ProgressBar::new_spinner().with_style(
            indicatif::ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("a fixed template"),
        );
        spinner.enable_steady_tick(Duration::from_millis(100));
        spinner.set_message("python3 -m venv");
        run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&venv))?;
        spinner.set_message("pip install");
        run(Command::new(commands.join("pip")).args([
            "install",
            "--quiet",
            "--pre",
            &format!("{package}=={version}"),
        ]))?;
        spinner.finish_and_clear();
        fs::write(&finished, "").map_err(Error::writing(&finished))?;
    }
    Ok(commands)
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = Path::new(command.get_program()).display().to_string();
    let said = match command.output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned(),
        Err(cause) => cause.to_string(),
    };
    Err(error!(LabInstall, program = program, said = text::brief(&said, 600)))
}
