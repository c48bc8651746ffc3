//! Finds the DeepSeek Harness sessions that a crash cut off, and revives them.
//!
//! `docs/architecture.md` maps the layers. Each uses only those below it.

rust_i18n::i18n!("locales", fallback = "en");

#[macro_use]
mod words;
mod error;

pub mod session;

pub mod host;
pub mod platform;
pub mod state;
pub mod store;

pub mod home;

pub mod control;
pub mod handover;
pub mod json;
pub mod plugin;
pub mod repair;
pub mod revive;

pub mod cli;
pub mod tui;

pub mod lab;

pub use error::{Code, Error, Result};

/// Runs blocking work where it cannot stall the async threads, which answer the host's pings.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and will drop the caller.
        Err(Err(_)) => std::future::pending().await,
    }
}
