//! Diagnoses sessions against the rules of DSH, and against what the installed one can read.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{installed::Installed, placement::Placement};
use crate::{
    Result,
    home::Home,
    repair::{
        Diagnosis, FaultKind, Reason, ReasonKind, Remedy,
        log::{examine::Obstacle, header, salvage::Meter},
    },
    session::{Damage, Format, Session},
    store::{
        dsh::{layout, row::Header},
        frames::Encoding,
        transcript::Progress,
    },
};

/// Diagnoses a home's sessions. Making one runs the installed DSH, so one serves them all.
#[derive(Clone)]
pub struct Doctor {
    pub(in crate::repair) home: Home,
    pub(in crate::repair) installed: Installed,
    encoding: Encoding,
    /// The logs of each id that has more than one directory.
    namesakes: HashMap<String, Vec<PathBuf>>,
}

impl Doctor {
    /// Asks the installed DSH for its version. If the home has logs of an old format, it also tries
    /// once in a scratch home whether that DSH can migrate one, which takes a few seconds.
    pub async fn new(home: &Home) -> Self {
        let setup = &home.setup;
        let root = setup.homes.sessions.clone();
        let logs = crate::off_thread(move || layout::discover(&root).0).await;
        let has_old_logs = logs.iter().any(|log| log.format.needs_migration());
        let installed = Installed::find(setup, has_old_logs).await;
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for log in &logs {
            namesakes.entry(log.id()).or_default().push(log.path.clone());
        }
        namesakes.retain(|_, paths| paths.len() > 1);
        Self { home: home.clone(), installed, namesakes, encoding: layout::usual_encoding(logs.iter()) }
    }

    /// Another project's directory for the same id. Only the user can say which project is meant.
    fn namesake(&self, own: &Header) -> Option<&Path> {
        for path in self.namesakes.get(&own.id)? {
            let Some(other) = header::read(path) else { continue };
            let other_directory = self.directory_for(&other);
            if path.starts_with(&other_directory) && other_directory != self.directory_for(own) {
                return path.parent();
            }
        }
        None
    }

    /// Where a log with this header belongs.
    fn directory_for(&self, header: &Header) -> PathBuf {
        layout::session_directory(&self.home.setup.homes.sessions, &header.id, header.cwd.as_deref())
    }

    /// Reads the session's log afresh, and changes nothing. It blocks, and fails only if cancelled.
    /// Pass the result through [`consult`](Self::consult) before it is shown or carried out.
    pub fn diagnose(&self, session: &Session, progress: &Progress) -> Result<Diagnosis> {
        let mut diagnosis = self.examine(session, progress)?;
        if !diagnosis.faults.is_empty() && diagnosis.faults.iter().all(|fault| fault.kind.is_doubtful()) {
            diagnosis.doubt = Some(say!("repair.unsure"));
        }
        if diagnosis.remedy != Remedy::NotNeeded {
            let faults: Vec<_> = diagnosis.faults.iter().map(|fault| fault.kind).collect();
            tracing::info!(session = session.id, ?faults, remedy = ?diagnosis.remedy, "diagnosed");
        }
        Ok(diagnosis)
    }

    fn examine(&self, session: &Session, progress: &Progress) -> Result<Diagnosis> {
        let directory = session.path.parent().unwrap_or(&session.path);
        let passes = if session.damage.is_some() { 2 } else { 1 };
        let meter = Meter { progress, pass: 0, passes };
        let mut placement = match Placement::of(&self.home.setup.homes, directory, self.encoding, meter) {
            Ok(Some(placement)) => placement,
            Ok(None) => return Ok(too_new(session, session.format)),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {
                return Err(error!(RepairCancelled));
            }
            Err(cause) if cause.kind() == io::ErrorKind::FileTooLarge => {
                return Ok(out_of_reach(session, Damage::TooLarge));
            }
            Err(cause) => return Ok(out_of_reach(session, Damage::Inaccessible(cause.to_string()))),
        };
        if let Some(other) = self.namesake(&placement.best.header) {
            placement.best.findings.fault(FaultKind::Duplicate, 0, &other.to_string_lossy());
            placement.best.obstacle = Some(Obstacle::TwoProjects);
        }
        let best = &placement.best;
        let format = placement.best.header.version;
        if format.is_too_new() {
            return Ok(too_new(session, format));
        }
        let faults = best.findings.faults();
        if let Some(obstacle) = best.obstacle {
            let remedy = match obstacle {
                Obstacle::NoRows | Obstacle::Occupied | Obstacle::TwoProjects => Remedy::Nothing,
                _ => Remedy::HandOver,
            };
            let mut reason = say!(format!("reason.{obstacle}"));
            if faults.iter().any(|fault| fault.kind.breaks_host()) {
                reason += &say!("reason.move-out", path = directory.display());
            }
            let reason = ReasonKind::Obstacle(obstacle).saying(reason);
            return Ok(Diagnosis { faults, ..without_repair(session, remedy, reason) });
        }
        let stranded = self.installed.cannot_migrate(format, best.findings.unmigratable.as_deref());
        let (remedy, reason) = match (placement.newer_format(), self.installed.lacks(format)) {
            (Some(newer), _) => {
                let words = say!("reason.newer-beside", format = newer);
                (Remedy::SetAsideNewer, Some(ReasonKind::NewerBeside.saying(words)))
            }
            _ if !faults.is_empty() => (Remedy::Repair, stranded),
            (_, Some(reason)) => return Ok(without_repair(session, Remedy::Upgrade, reason)),
            _ => {
                return Ok(match stranded {
                    Some(reason) => without_repair(session, Remedy::HandOver, reason),
                    None => Diagnosis::of(session, Remedy::NotNeeded, None),
                });
            }
        };
        let mended = Session {
            path: placement.final_path(),
            format,
            bytes: session.bytes,
            archived: session.archived,
            handed_to: session.handed_to.clone(),
            forked_to: session.forked_to.clone(),
            entered_directory_gone: best.session.directory().is_some_and(is_gone),
            directory_gone: best.session.cwd.as_deref().is_some_and(is_gone),
            ..best.session.clone()
        };
        let prompts = count!("kept.prompts", mended.user_messages + mended.work.waiting.len() as u64);
        Ok(Diagnosis {
            session: session.clone(),
            faults,
            remedy,
            reason,
            doubt: None,
            kept: Some(count!("kept.turns", mended.turns, prompts = prompts)),
            lost: best.findings.lost(),
            inferred: best.findings.inferred(),
            mended: Some(mended),
            placement: Some(Arc::new(placement)),
        })
    }
}

fn without_repair(session: &Session, remedy: Remedy, reason: Reason) -> Diagnosis {
    Diagnosis::of(session, remedy, Some(reason))
}

fn too_new(session: &Session, format: Format) -> Diagnosis {
    let words = say!("reason.too-new", format = format);
    without_repair(session, Remedy::Upgrade, ReasonKind::TooNew.saying(words))
}

fn out_of_reach(session: &Session, damage: Damage) -> Diagnosis {
    let words = say!("reason.out-of-reach", damage = damage);
    without_repair(session, Remedy::Nothing, ReasonKind::OutOfReach.saying(words))
}

fn is_gone(directory: &str) -> bool {
    !Path::new(directory).is_dir()
}
