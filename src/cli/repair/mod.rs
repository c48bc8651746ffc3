//! `doctor` and `repair`.

mod bar;
mod doctor;
mod mend;
mod report;
mod undo;

use std::sync::Arc;

use rayon::prelude::*;

use super::{Exit, block_on};
use crate::{
    Result,
    repair::{Diagnosis, Doctor},
    session::{self, Session},
    state::{Overrides, Setup},
    store::transcript::Progress,
};

#[derive(clap::Subcommand)]
pub enum Command {
    Doctor(doctor::Args),
    Repair(mend::Args),
}

pub fn run(overrides: &Overrides, command: Command, json: bool) -> Result<Exit> {
    match command {
        Command::Doctor(args) => block_on(doctor::run(overrides, args, json)),
        Command::Repair(args) if args.undo => undo::run(&Setup::from_environment(overrides)?, &args, json),
        Command::Repair(args) => block_on(mend::run(Setup::from_environment(overrides)?, args, json)),
    }
}

/// Every session if none is named. A directory that was copied gives two sessions with one id.
fn chosen(sessions: &[Session], typed: &[String]) -> Result<Vec<Session>> {
    let ids = typed.iter().map(|id| {
        let holding: Vec<_> = sessions.iter().filter(|it| session::is_part_of(&it.id, id)).collect();
        match holding[..] {
            [first, ..] if holding.iter().all(|it| it.id == first.id) => Ok(&first.id),
            _ => session::find(sessions, id).map(|it| &it.id),
        }
    });
    let ids = ids.collect::<Result<Vec<_>>>()?;
    let mut chosen: Vec<_> =
        sessions.iter().filter(|it| ids.is_empty() || ids.contains(&&it.id)).cloned().collect();
    chosen.sort_by(|a, b| (b.last_active_at, &a.path).cmp(&(a.last_active_at, &b.path)));
    Ok(chosen)
}

async fn diagnose(doctor: &Doctor, sessions: Vec<Session>) -> Result<Vec<Diagnosis>> {
    let parts: Vec<_> = sessions.iter().map(|it| (Arc::new(Progress::default()), it.bytes)).collect();
    let bar = bar::Bar::over(parts.clone());
    let reader = doctor.clone();
    bar.say(say!("stage.diagnosing"));
    let diagnoses = crate::off_thread(move || {
        let one = |(session, (progress, _)): (&Session, &(Arc<Progress>, u64))| {
            reader.diagnose(session, progress).inspect(|_| drop(progress.reached(1, 1)))
        };
        sessions.par_iter().zip(&parts).with_max_len(1).map(one).collect::<Result<_>>()
    })
    .await?;
    Ok(doctor.consult(diagnoses).await)
}
