//! Crashing, restarting and reviving the real DSH, through the binary.

#[path = "../support/mod.rs"]
mod support;

mod basics;
mod batch;
mod faults;
mod hosts;
mod loose_ends;
mod waiting;
mod watch;
