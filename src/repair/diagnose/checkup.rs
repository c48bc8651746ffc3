//! Checks the set-up: config, home, the `dsh` executable, the host and our login to it.

use serde::Serialize;

use crate::{
    Code, Error, Result, home,
    host::Found,
    repair::Doctor,
    session::{Format, Session, Source, text},
    state::{Config, Dirs, Overrides, Setup},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Ok,
    /// Worth knowing, and nothing that is broken.
    Note,
    Fault,
}

#[derive(Clone, Debug, Serialize)]
pub struct SetupCheck {
    pub check: &'static str,
    pub status: Severity,
    pub message: String,
}

impl SetupCheck {
    fn new(check: &'static str, status: Severity, message: String) -> Self {
        Self { check, status, message: text::line(&message) }
    }

    fn of(check: &'static str, result: Result<String>) -> Self {
        result.map_or_else(
            |why| Self::new(check, Severity::Fault, why.message),
            |it| Self::new(check, Severity::Ok, it),
        )
    }
}

/// The set-up to go on with, which has the default config if the user's is broken.
pub fn config(overrides: &Overrides) -> Result<(Setup, SetupCheck)> {
    let dirs = Dirs::of_user()?;
    let file = dirs.config_file();
    let loaded = Config::load(&dirs.config_file());
    let path = dirs.abbreviate(&file.to_string_lossy());
    let found = if file.exists() { path } else { say!("checkup.no-config", path = path) };
    let check = SetupCheck::of("config", loaded.as_ref().map(|_| found).map_err(Error::clone));
    Ok((Setup::with_config(dirs, loaded.unwrap_or_default(), overrides)?, check))
}

impl Doctor {
    /// `sessions` is every session of the home. Nothing is started or saved.
    pub async fn check_setup(&self, sessions: &[Session]) -> Vec<SetupCheck> {
        let setup = &self.home.setup;
        let path = setup.dirs.abbreviate(&setup.homes.sessions.to_string_lossy());
        let home = match sessions.len() {
            0 if setup.homes.dsh.is_dir() => (Severity::Note, home::nothing_found(setup, Source::Dsh)),
            0 => (Severity::Fault, home::nothing_found(setup, Source::Dsh)),
            n => (Severity::Ok, count!("checkup.home", n, path = path)),
        };
        let host = self.check_host().await;
        vec![SetupCheck::new("home", home.0, home.1), self.check_dsh(), host]
    }

    fn check_dsh(&self) -> SetupCheck {
        let (status, message) = match (&self.installed.version, self.installed.format()) {
            // Hosts are started some other way, so only the check of mended logs needs it.
            (Err(why), _) if !self.home.setup.config.host_command.is_empty() => {
                (Severity::Note, why.message.clone())
            }
            (Err(why), _) => (Severity::Fault, why.message.clone()),
            (Ok(version), Some(Format::WRITTEN_BY_DSH)) => {
                (Severity::Ok, say!("checkup.dsh", version = version))
            }
            (Ok(version), Some(_)) => (Severity::Fault, say!("checkup.dsh-old", version = version)),
            (Ok(version), None) => (Severity::Note, say!("checkup.dsh-untried", version = version)),
        };
        SetupCheck::new("dsh", status, message)
    }

    async fn check_host(&self) -> SetupCheck {
        let client = match self.home.peek_host().await {
            Ok(Found::Nothing) => return SetupCheck::new("host", Severity::Ok, say!("checkup.no-host")),
            found => found.and_then(Found::required),
        };
        match client {
            Err(why) if why.is(Code::NeedsLogin) => SetupCheck::new("login", Severity::Note, why.message),
            Err(why) => SetupCheck::of("host", Err(why)),
            Ok(client) => match client.knows("no-such-session").await {
                Err(why) if why.is(Code::HostBroken) => {
                    SetupCheck::new("host", Severity::Fault, say!("checkup.host-broken"))
                }
                _ => SetupCheck::new("host", Severity::Ok, say!("checkup.host", address = client.address())),
            },
        }
    }
}
