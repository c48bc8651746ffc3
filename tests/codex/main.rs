//! Reading a Codex home, and handing work over to DSH.

#[path = "../support/mod.rs"]
mod support;

mod real_logs;
