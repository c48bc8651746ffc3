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
    let mut ids = Vec::new();
    for id in typed {
        ids.push(whole_id(sessions, id)?);
    }
    let mut chosen = Vec::new();
    for session in sessions {
        if ids.is_empty() || ids.contains(&session.id.as_str()) {
            chosen.push(session.clone());
        }
    }
    chosen.sort_by(|a, b| (b.last_active_at, &a.path).cmp(&(a.last_active_at, &b.path)));
    Ok(chosen)
}

/// The id that was meant, even if several sessions share it.
fn whole_id<'a>(sessions: &'a [Session], typed: &str) -> Result<&'a str> {
    let holding: Vec<_> = sessions.iter().filter(|it| session::is_part_of(&it.id, typed)).collect();
    match holding[..] {
        [first, ..] if holding.iter().all(|it| it.id == first.id) => Ok(&first.id),
        _ => Ok(&session::find(sessions, typed)?.id),
    }
}

async fn diagnose(doctor: &Doctor, sessions: Vec<Session>) -> Result<Vec<Diagnosis>> {
    let parts: Vec<_> = sessions.iter().map(|it| (Arc::new(Progress::default()), it.bytes)).collect();
    let bar = bar::Bar::over(parts.clone());
    let reader = doctor.clone();
    bar.say(say!("stage.diagnosing"));
    let diagnoses = crate::off_thread(move || {
        let work = sessions.par_iter().zip(&parts).with_max_len(1);
        work.map(|(session, (progress, _))| diagnose_one(&reader, session, progress)).collect::<Result<_>>()
    })
    .await?;
    Ok(doctor.consult(diagnoses).await)
}

fn diagnose_one(doctor: &Doctor, session: &Session, progress: &Arc<Progress>) -> Result<Diagnosis> {
    let diagnosis = doctor.diagnose(session, progress)?;
    let _ = progress.reached(1, 1);
    Ok(diagnosis)
}
