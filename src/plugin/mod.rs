//! Installs the plugin that puts dsh-revive inside DSH, and answers what it asks.

mod ask;
mod embedded;
mod install;
mod patch;
mod relay;
mod status;

pub use ask::answer;
pub use install::{install, remove};
pub use relay::relay;
pub use status::{Installation, Installed, status};
