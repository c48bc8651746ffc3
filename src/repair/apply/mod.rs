//! The third stage: backs a log up and puts the mended one in its place, or undoes that.

mod backup;
mod replace;
pub mod restart;
pub mod run;
mod swap;
pub mod undo;
