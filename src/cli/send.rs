use super::{Exit, progress};
use crate::{
    Result,
    revive::Plan,
    session::{self, Model},
    state::Setup,
    survey,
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

pub async fn run(setup: Setup, args: Args, json: bool) -> Result<Exit> {
    let session = session::find(&survey::dsh_sessions(&setup).await, &args.id)?.clone();
    if session.paused {
        super::output::note(say!("plan.ends-pause"));
    }
    let plan = Plan::message(session, args.text, args.model);
    Ok(Exit::failed_if(progress::run_plan(setup, plan, args.wait, json).await?.has_failures()))
}
