//! Reading a DSH home from disk, through the binary and the library.

#[path = "../support/mod.rs"]
mod support;

mod cache;
mod commands;
mod config;
mod endings;
mod following;
mod hostile;
mod properties;
mod real_logs;
mod search;
mod verdicts;
