//! The first stage: reads what survives of one log file, and mends it as a stream of rows.
//!
//! `salvage` walks the bytes, `survey` is the first pass over them, and `examine` feeds them to `mend`.

pub mod examine;
pub mod findings;
pub mod header;
mod lineage;
mod mend;
mod object;
pub mod salvage;
mod survey;
pub mod trial;
