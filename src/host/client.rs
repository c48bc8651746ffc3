//! Logging in to a host, and calling it over HTTP.

use std::time::Duration;

use reqwest::{StatusCode, Url, header};
use secrecy::ExposeSecret;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use super::{Login, refusal::Refusal};
use crate::{Code, Error, Result};

/// A call that restores a very long session can take this long.
const CALL_TIMEOUT: Duration = Duration::from_secs(180);
pub(super) const GREETING_TIMEOUT: Duration = Duration::from_secs(15);
/// Past this, a reply is refused unread.
pub(super) const LARGEST_REPLY: usize = 256 << 20;

#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    pub login: Login,
}

fn http() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(5))
        // DSH closes an idle connection after 5 s, and a call sent just then would be lost.
        .pool_idle_timeout(Duration::from_secs(2))
        .build()
        .expect("a client without TLS or proxies has nothing to fail on")
}

fn address_of(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(80))
}

fn lost(url: &Url, cause: &reqwest::Error) -> Error {
    if cause.is_timeout() {
        return Error::new(Code::HostLost, error!(HostSilent, address = address_of(url)).message);
    }
    error!(HostLost, address = address_of(url))
}

/// Whether a DSH that wants a login answers on this port of ours.
pub(super) async fn asks_for_login(port: u16) -> bool {
    let sent = http().get(format!("http://127.0.0.1:{port}/")).timeout(GREETING_TIMEOUT).send().await;
    let Ok(mut reply) = sent else { return false };
    if reply.status() != StatusCode::UNAUTHORIZED {
        return false;
    }
    match reply.chunk().await {
        Ok(Some(body)) => body.starts_with(b"dsh web"),
        _ => false,
    }
}

/// The login cookie that a reply sets, without its attributes.
fn login_cookie(reply: &reqwest::Response) -> Option<&str> {
    let set_cookie = reply.headers().get(header::SET_COOKIE)?.to_str().ok()?;
    let cookie = set_cookie.split(';').next()?;
    if cookie.starts_with("dsh-auth") { Some(cookie) } else { None }
}

impl Client {
    /// Trades a launch URL's token for the browser's kind of cookie, which outlives a restart.
    pub async fn log_in(launch_url: &str) -> Result<Self> {
        let url = Login::parse_url(launch_url)?;
        let http = http();
        let request = http.get(url.clone()).timeout(GREETING_TIMEOUT);
        let reply = request.send().await.map_err(|cause| lost(&url, &cause))?;
        match login_cookie(&reply) {
            Some(cookie) => Ok(Self { http, login: Login::new(&url, cookie) }),
            None if reply.status() == StatusCode::UNAUTHORIZED => {
                Err(error!(LoginRefused, address = address_of(&url)))
            }
            None => Err(error!(NotDsh, address = address_of(&url))),
        }
    }

    /// Uses a cookie from earlier, if the host still takes it.
    pub async fn resume(login: Login) -> Result<Self> {
        let client = Self { http: http(), login };
        let greeting = client.call::<Value>("agentPresets/list", json!({}));
        let Ok(answer) = tokio::time::timeout(GREETING_TIMEOUT, greeting).await else {
            return Err(error!(HostSilent, address = client.address()));
        };
        answer?;
        Ok(client)
    }

    pub fn address(&self) -> String {
        address_of(&self.login.origin)
    }

    pub fn port(&self) -> u16 {
        self.login.origin.port_or_known_default().unwrap_or(80)
    }

    pub fn lost(&self) -> Error {
        error!(HostLost, address = self.address())
    }

    pub(super) fn nonsense(&self) -> Error {
        error!(NotDsh, address = self.address())
    }

    pub async fn call<T: DeserializeOwned>(&self, method: &str, args: Value) -> Result<T> {
        #[derive(Deserialize)]
        struct Reply {
            result: Outcome,
        }
        #[derive(Deserialize)]
        struct Outcome {
            value: Option<Box<RawValue>>,
            error: Option<Refusal>,
        }
        let id = uuid::Uuid::new_v4().to_string();
        let envelope =
            json!({"type": "client-request", "rpcId": id, "method": method, "payload": {"args": args}});
        let (status, body) = self.post(method, &envelope, CALL_TIMEOUT).await?;
        tracing::debug!(method, %status, bytes = body.len(), "called the host");
        if status == StatusCode::NOT_FOUND {
            return Err(error!(HostTooOld, method = method));
        }
        let Ok(Reply { result }) = serde_json::from_slice(&body) else { return Err(self.nonsense()) };
        if let Some(refusal) = result.error {
            return Err(refusal.into());
        }
        let value = match &result.value {
            Some(value) => value.get(),
            None => "null",
        };
        serde_json::from_str(value).map_err(|_| self.nonsense())
    }

    /// Posts to a route under `/api/` with our login.
    pub async fn post(&self, route: &str, body: &Value, timeout: Duration) -> Result<(StatusCode, Vec<u8>)> {
        let origin = &self.login.origin;
        let request = self.http.post(format!("{origin}api/{route}")).timeout(timeout).json(body);
        let request = request.header(header::COOKIE, self.login.cookie.expose_secret());
        let mut reply = request.send().await.map_err(|cause| lost(origin, &cause))?;
        if matches!(reply.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(error!(LoginRefused, address = self.address()));
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(|cause| lost(origin, &cause))? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > LARGEST_REPLY {
                return Err(self.nonsense());
            }
        }
        Ok((reply.status(), bytes))
    }
}
