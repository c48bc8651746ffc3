//! Reading a Codex home, and handing work over to DSH.

#[path = "../support/mod.rs"]
mod support;

mod brief;
mod codex_lab;
mod histories;
#[cfg(target_os = "linux")]
mod opened_files;
mod project;
mod reading;
mod real_backend;
mod real_codex;
mod real_editor;
mod real_logs;
mod start;
mod tools;
mod turn_ends;
