//! Explains damaged logs, and mends them. Nothing else in this program writes a log.
//!
//! A [`Doctor`] gives a [`Diagnosis`] of a session, which is also the plan that [`repair`] carries
//! out. `docs/repair.md` has the rules.

mod backup;
pub mod checkup;
mod diagnosis;
mod doctor;
mod examine;
mod findings;
mod header;
mod installed;
mod judge;
mod lineage;
mod mend;
mod object;
mod placement;
mod replace;
mod restart;
mod run;
mod salvage;
mod scratch;
mod survey;
mod swap;
mod trial;
mod undo;

pub use diagnosis::{Diagnosis, Reason, ReasonKind, Remedy};
pub use doctor::Doctor;
pub use findings::{Fault, FaultKind};
pub use restart::{Restart, restart_for};
pub use run::{Event, Options, Outcome, Repaired, Stage, repair};
pub use scratch::Check;
pub use trial::{Trial, mend_bytes};
pub use undo::Undo;
