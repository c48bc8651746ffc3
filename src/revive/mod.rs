//! Plans revives and carries them out, each exactly once.

mod attempt;
mod batch;
mod forecast;
pub mod model_choice;
mod pacer;
mod plan;
mod progress;
mod prompt;
mod run;
mod step;
mod tracker;
mod triage;
pub mod watch;

pub use batch::{Batch, OnHostLoss, Rules};
pub use forecast::{Forecast, holders};
pub use plan::{Choice, Item, Plan};
pub use progress::{Event, Notice, Outcome, Report, Sink, Update, Wait};
pub use step::{Delivery, Step};
pub use triage::Left;
