//! The dashboard: its frames without a terminal, and the binary in a real one.

#[path = "../support/mod.rs"]
mod support;

mod frames;
mod installed;
mod journeys;
mod rescues;
#[cfg(target_os = "linux")]
mod soak;
mod terminal;
