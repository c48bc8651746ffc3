//! Pausing, resuming and cancelling in the real DSH, and the plugin inside it.

#[path = "../support/mod.rs"]
mod support;

mod crash;
mod force;
mod inside;
mod install;
mod messages;
mod rig;
mod safe;
