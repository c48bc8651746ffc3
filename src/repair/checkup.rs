//! Checks the set-up: config, home, the `dsh` executable, the host and our login to it.

use serde::Serialize;

use super::Doctor;
use crate::{
    Code, Error, Result,
    host::{self, Found},
    session::{Format, Session, Source, text},
    state::{Config, Dirs, Overrides, Setup},
    survey,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Worth knowing, and nothing that is broken.
    Note,
    Fault,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub message: String,
}

impl Finding {
    fn new(check: &'static str, status: Status, message: String) -> Self {
        Self { check, status, message: text::line(&message) }
    }

    fn of(check: &'static str, result: Result<String>) -> Self {
        result.map_or_else(
            |why| Self::new(check, Status::Fault, why.message),
            |it| Self::new(check, Status::Ok, it),
        )
    }
}

/// The set-up to go on with, which has the default config if the user's is broken.
pub fn config(overrides: &Overrides) -> Result<(Setup, Finding)> {
    let dirs = Dirs::of_user()?;
    let (file, loaded) = (dirs.config_file(), Config::load(&dirs.config_file()));
    let path = dirs.abbreviate(&file.to_string_lossy());
    let found = if file.exists() { path } else { say!("checkup.no-config", path = path) };
    let finding = Finding::of("config", loaded.as_ref().map(|_| found).map_err(Error::clone));
    Ok((Setup::with_config(dirs, loaded.unwrap_or_default(), overrides)?, finding))
}

impl Doctor {
    /// `sessions` is every session of the home. Nothing is started or saved.
    pub async fn check_setup(&self, sessions: &[Session]) -> Vec<Finding> {
        let setup = &self.setup;
        let path = setup.dirs.abbreviate(&setup.homes.sessions.to_string_lossy());
        let home = match sessions.len() {
            0 if setup.homes.dsh.is_dir() => (Status::Note, survey::nothing_found(setup, Source::Dsh)),
            0 => (Status::Fault, survey::nothing_found(setup, Source::Dsh)),
            n => (Status::Ok, count!("checkup.home", n, path = path)),
        };
        let host = self.check_host(sessions).await;
        vec![Finding::new("home", home.0, home.1), self.check_dsh(), host]
    }

    fn check_dsh(&self) -> Finding {
        let (status, message) = match (&self.installed.version, self.installed.format()) {
            // Hosts are started some other way, so only the check of mended logs needs it.
            (Err(why), _) if !self.setup.config.host_command.is_empty() => {
                (Status::Note, why.message.clone())
            }
            (Err(why), _) => (Status::Fault, why.message.clone()),
            (Ok(version), Some(Format::WRITTEN_BY_DSH)) => {
                (Status::Ok, say!("checkup.dsh", version = version))
            }
            (Ok(version), Some(_)) => (Status::Fault, say!("checkup.dsh-old", version = version)),
            (Ok(version), None) => (Status::Note, say!("checkup.dsh-untried", version = version)),
        };
        Finding::new("dsh", status, message)
    }

    async fn check_host(&self, sessions: &[Session]) -> Finding {
        let client = match host::find(&self.setup, &crate::revive::holders(sessions)).await {
            Ok(Found::Nothing) => return Finding::new("host", Status::Ok, say!("checkup.no-host")),
            found => found.and_then(Found::required),
        };
        match client {
            Err(why) if why.is(Code::NeedsLogin) => Finding::new("login", Status::Note, why.message),
            Err(why) => Finding::of("host", Err(why)),
            Ok(client) => match client.knows("no-such-session").await {
                Err(why) if why.is(Code::HostBroken) => {
                    Finding::new("host", Status::Fault, say!("checkup.host-broken"))
                }
                _ => Finding::new("host", Status::Ok, say!("checkup.host", address = client.address())),
            },
        }
    }
}
