//! Our own files, and the settings that say where everything is.

pub mod checkups;
pub mod config;
pub mod files;
pub mod journal;
pub mod pause;
mod setup;
pub mod user_files;

pub use config::Config;
pub use setup::{Dirs, Overrides, Setup};
