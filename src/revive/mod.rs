//! Plans revives and runs them, each exactly once.
//!
//! A [`Request`] becomes a [`Plan`] (`plan/`), which a [`Batch`] runs (`run/`) by making one attempt
//! at each row (`attempt/`).

mod attempt;
mod batch;
mod plan;
mod progress;
mod rescue;
mod run;
mod triage;
pub mod watch;

pub use batch::{Batch, OnHostLoss, Rules};
pub use plan::{AfterPause, Choice, Delivery, Forecast, Item, Plan, Planner, Request, Step, can_message};
pub use progress::{Event, Notice, Outcome, Report, Sink, Tally, Update, Wait};
pub use rescue::{Rescue, RescueEvent};
pub use triage::Left;
