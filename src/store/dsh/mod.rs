//! Reads a DSH home. Nothing here writes a byte of it.

pub mod data;
mod entries;
pub mod fold;
mod goal;
mod holders;
mod inbox;
pub mod layout;
pub mod peek;
pub mod processes;
pub mod row;
mod scan;
pub mod settings;
mod tools;
pub mod transcript;
mod turns;
pub mod workspaces;

pub use entries::entries;
pub use scan::DshScanner;
