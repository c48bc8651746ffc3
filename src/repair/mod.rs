//! Explains damaged logs, and mends them. Nothing else in this program writes a log.
//!
//! A [`Doctor`] gives a [`Diagnosis`] of a session, which is also the plan that [`repair`] carries
//! out. `docs/repair.md` has the rules.

mod apply;
mod diagnose;
mod log;

pub use apply::restart::{Restart, restart_for};
pub use apply::run::{Event, Options, Outcome, Repaired, Stage, repair};
pub use apply::undo::Undo;
pub use diagnose::checkup;
pub use diagnose::diagnosis::{Diagnosis, Reason, ReasonKind, Remedy};
pub use diagnose::doctor::Doctor;
pub use diagnose::scratch::Check;
pub use log::findings::{Fault, FaultKind};
pub use log::trial::{Trial, mend_bytes};
