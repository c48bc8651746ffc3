//! Reading a DSH home from disk, through the binary and the library.

#[path = "../support/mod.rs"]
mod support;

mod real_logs;
