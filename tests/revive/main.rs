//! Crashing, restarting and reviving the real DSH, through the binary.

#[path = "../support/mod.rs"]
mod support;

mod basics;
mod batch;
mod faults;
mod hosts;
mod limits;
mod loose_ends;
mod on_purpose;
mod profiles;
mod storms;
mod survivors;
mod waiting;
mod watch;
