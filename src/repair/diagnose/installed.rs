//! Which logs the installed DSH can read.

use std::{process::Stdio, time::Duration};

use serde::{Deserialize, Serialize};

use super::scratch::{self, Scratch};
use crate::{
    Error, Result,
    repair::{Reason, ReasonKind},
    session::{Format, text},
    state::{Setup, files},
};

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub struct Installed {
    pub version: Result<String>,
    /// Whether it can resume an older format; `None` if that was not tried.
    migrates: Option<bool>,
}

/// Trying takes a boot of DSH, so the answer is kept in the cache folder.
#[derive(PartialEq, Serialize, Deserialize)]
struct Build {
    program: std::path::PathBuf,
    version: String,
}

impl Installed {
    pub async fn find(setup: &Setup, try_migration: bool) -> Self {
        let mut installed = Self { version: version(setup).await, migrates: None };
        if try_migration
            && installed.format() == Some(Format::WRITTEN_BY_DSH)
            && let (Ok(version), Ok(program)) = (&installed.version, setup.dsh())
        {
            let program = program.canonicalize().unwrap_or(program);
            installed.migrates = migrates(setup, Build { program, version: version.clone() }).await;
        }
        installed
    }

    /// The format that it writes, for the releases of which that is known.
    pub fn format(&self) -> Option<Format> {
        let mut numbers = self.version.as_ref().ok()?.split(['.', '-']).map(|it| it.parse::<u32>().ok());
        match [numbers.next()??, numbers.next()??, numbers.next()??] {
            [0, 1, ..=2] => Some(Format(0)),
            [0, 1, 5] => Some(Format(3)),
            [0, 2, _] => Some(Format(4)),
            _ => None,
        }
    }

    /// Why it cannot be asked whether a log opens.
    pub fn cannot_check(&self) -> Option<String> {
        match &self.version {
            Err(why) => Some(why.message.clone()),
            Ok(version) if self.format().is_some_and(Format::needs_migration) => {
                Some(say!("check.too-old", version = version))
            }
            Ok(_) => None,
        }
    }

    /// Why it is too old for a log of this format.
    pub fn lacks(&self, format: Format) -> Option<Reason> {
        if self.format()? >= format {
            return None;
        }
        let words = say!("reason.dsh-too-old", format = format, version = self.version.as_ref().ok()?);
        Some(ReasonKind::DshTooOld.saying(words))
    }

    /// Why it cannot resume a log of this older format. `refused` is a shape that no migration takes.
    pub fn cannot_migrate(&self, format: Format, refused: Option<&str>) -> Option<Reason> {
        if format >= self.format().unwrap_or(Format::WRITTEN_BY_DSH) {
            None
        } else if let Some(shape) = refused {
            Some(ReasonKind::Unmigratable.saying(say!("reason.unmigratable", format = format, shape = shape)))
        } else if self.migrates == Some(false) {
            Some(ReasonKind::CannotMigrate.saying(say!("reason.no-migration", format = format)))
        } else {
            None
        }
    }
}

async fn version(setup: &Setup) -> Result<String> {
    let program = setup.dsh()?;
    let home = tempfile::tempdir().map_err(Error::writing(&std::env::temp_dir()))?;
    let mut command = tokio::process::Command::new(&program);
    command.arg("--version").env_clear().envs(scratch::environment(setup, home.path()));
    let cannot_run =
        |cause: &str| error!(CannotRun, program = program.display(), cause = text::brief(cause, 300));
    match tokio::time::timeout(VERSION_TIMEOUT, command.stdin(Stdio::null()).kill_on_drop(true).output())
        .await
    {
        Ok(Ok(said)) if said.status.success() => Ok(text::brief(&String::from_utf8_lossy(&said.stdout), 40)),
        Ok(Ok(said)) => Err(cannot_run(&String::from_utf8_lossy(&said.stderr))),
        Ok(Err(cause)) => Err(cannot_run(&cause.to_string())),
        Err(late) => Err(cannot_run(&late.to_string())),
    }
}

async fn migrates(setup: &Setup, build: Build) -> Option<bool> {
    let file = setup.dirs.cache.join("migration.json");
    let known = files::read_json::<(Build, bool)>(&file).filter(|known| setup.use_cache && known.0 == build);
    if let Some((_, migrates)) = known {
        return Some(migrates);
    }
    let migrates = Scratch::start(setup).await.ok()?.migrates().await?;
    if setup.use_cache {
        // Without the record, it is only tried again.
        let _ = files::write_json(&file, &(build, migrates));
    }
    Some(migrates)
}
