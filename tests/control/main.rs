//! Pausing, resuming and cancelling in the real DSH, and the plugin inside it.

#[path = "../support/mod.rs"]
mod support;

mod codex;
mod crash;
mod force;
mod inside;
mod install;
mod messages;
mod page;
mod parallel;
mod rig;
mod safe;
mod timings;
