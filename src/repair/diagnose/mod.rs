//! The second stage: says what is wrong with a session, and what a repair would keep, lose and infer.
//!
//! Nothing here writes to the home.

pub mod checkup;
pub mod diagnosis;
pub mod doctor;
mod installed;
mod judge;
pub mod placement;
pub mod scratch;
