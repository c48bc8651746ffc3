//! Reads a Codex home. Nothing here writes a byte of it, and only rollouts and the index of
//! names are opened.

mod data;
mod describe;
mod entries;
mod fold;
mod header;
mod history;
mod holders;
mod layout;
mod outcome;
mod reset;
mod row;
mod scan;
mod script;
mod steps;
mod tools;
mod transcript;
mod turns;

pub use layout::LONGEST_CHAIN;

pub use scan::CodexScanner;
pub use transcript::CodexTranscript;
