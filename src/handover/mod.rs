//! A brief that lets a fresh DSH session carry on the work of another session.
//!
//! One pass over the transcript gathers `facts`, `sections` says what is worth telling, and
//! `packing` fits that into the budget. No model is asked.

mod brief;
mod calls;
mod dotenv;
mod excerpt;
mod facts;
mod git;
mod goal;
mod heading;
mod limits;
mod packing;
mod requests;
mod resume_file;
mod sections;
mod start;
mod tokens;

pub use brief::{Brief, brief};
pub use goal::goal;
pub use limits::ceiling;
pub use resume_file::write_resume_file;
pub use start::{Target, check_idle, obstacle, second_thoughts, start};
pub use tokens::estimate_tokens;
