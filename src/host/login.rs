//! A launch URL, the cookie that it buys, and the owner-only file that keeps both.

use std::path::PathBuf;

use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    state::{Setup, files},
};

#[derive(Clone, Debug)]
pub struct Login {
    /// Exactly as the host spelled it, since the cookie is tied to that spelling.
    pub origin: Url,
    /// Its token dies with the process.
    pub launch_url: SecretString,
    /// Outlives a restart on the same port.
    pub cookie: SecretString,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    format: u32,
    launch_url: String,
    cookie: String,
}

impl Login {
    /// Takes a launch URL as people paste it, with or without the words that DSH prints around it.
    pub fn parse_url(pasted: &str) -> Result<Url> {
        if pasted.contains("https://") {
            return Err(error!(UrlTls));
        }
        let from_scheme = pasted.find("http://").map(|at| &pasted[at..]);
        let word = from_scheme.and_then(|rest| rest.split([' ', '\n', '\r', '\t', '"', '\'']).next());
        let url = word.and_then(|word| Url::parse(word).ok());
        url.filter(|url| url.query_pairs().any(|(name, _)| name == "token")).ok_or_else(|| error!(BadUrl))
    }

    pub fn new(launch_url: &Url, cookie: &str) -> Self {
        let mut origin = launch_url.clone();
        origin.set_query(None);
        origin.set_fragment(None);
        origin.set_path("/");
        Self { origin, launch_url: launch_url.as_str().into(), cookie: cookie.into() }
    }

    pub fn load(setup: &Setup) -> Option<Self> {
        let saved: Saved = files::read_json(&file(setup))?;
        Some(Self::new(&Url::parse(&saved.launch_url).ok()?, &saved.cookie))
    }

    pub fn save(&self, setup: &Setup) -> Result<()> {
        let launch_url = self.launch_url.expose_secret().into();
        let cookie = self.cookie.expose_secret().into();
        files::write_json(&file(setup), &Saved { format: 1, launch_url, cookie })
    }
}

fn file(setup: &Setup) -> PathBuf {
    setup.state_file("login.json")
}

/// Opens DSH's page logged in. The token goes through an owner-only file, because the arguments
/// of a process are public.
pub async fn open_in_browser(setup: &Setup, login: &Login) -> Result<()> {
    let launch_url = login.launch_url.expose_secret();
    // After a restart the token is dead, and the browser's own cookie is the better bet.
    let token_works = super::Client::log_in(launch_url).await.is_ok();
    let target = if token_works { launch_url } else { login.origin.as_str() };
    let page = setup.state_file("open.html");
    let escaped = target.replace('&', "&amp;").replace('"', "&quot;");
    files::write(&page, format!(r#"<meta http-equiv="refresh" content="0;url={escaped}">"#).as_bytes())?;
    open::that_detached(&page).map_err(|cause| error!(NoBrowser, cause = cause, page = page.display()))
}
