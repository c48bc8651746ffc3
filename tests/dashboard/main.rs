//! The dashboard: its frames without a terminal, and the binary in a real one.

#[path = "../support/mod.rs"]
mod support;

mod frames;
mod installed;
mod journeys;
mod rescues;
#[allow(dead_code)]
#[path = "../codex/rollout.rs"]
mod rollout;
mod soak;
mod terminal;
