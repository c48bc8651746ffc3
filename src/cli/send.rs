use super::{Exit, progress};
use crate::{
    Result,
    home::Home,
    revive::{Choice, Planner, Request},
    session::Model,
};

/// Send a follow-up message to a session. A running one takes it as its next turn
#[derive(clap::Args)]
pub struct Args {
    /// A full id, or any part of one that no other has
    id: String,
    text: String,
    /// Switch the session to this model first
    #[arg(long, value_name = "PROVIDER/MODEL")]
    model: Option<Model>,
    /// Follow the turn to its end, not only until the model answers
    #[arg(long)]
    wait: bool,
}

pub async fn run(home: &Home, args: Args, json: bool) -> Result<Exit> {
    let planner = Planner::new(home).await;
    let session = planner.find_one(&args.id)?;
    if session.paused {
        super::output::note(say!("plan.ends-pause"));
    }
    let choice = Choice { model: args.model, ..Choice::default() };
    let plan = planner.plan(Request::Message(session, args.text), &choice).await?;
    Ok(Exit::failed_if(progress::run_plan(home, plan, args.wait, json).await?.has_failures()))
}
