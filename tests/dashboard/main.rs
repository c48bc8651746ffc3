//! The dashboard: its frames without a terminal, and the binary in a real one.

#[path = "../support/mod.rs"]
mod support;

mod frames;
mod journeys;
mod terminal;
