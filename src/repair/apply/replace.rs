//! The steps of a repair that write, taken while its session is locked.

use std::path::PathBuf;

use super::{
    backup::{self, Backup, Manifest},
    swap::{self, Draft, Lock, directory_of},
};
use crate::{
    Error, Result,
    repair::{
        diagnose::placement::Placement,
        log::{
            examine::examine,
            header,
            salvage::{LogBytes, Meter},
        },
    },
    session::Session,
    state::{
        Setup, files,
        journal::{Action, Record, Stage},
    },
    store::transcript::Progress,
};

/// Writes the mended log beside the old one, and reads it back: a second repair must find nothing to do.
pub fn write_draft(setup: &Setup, placement: &Placement, as_new: bool, progress: &Progress) -> Result<Draft> {
    let Placement { best, log, encoding, .. } = placement;
    let meter = Meter { progress, pass: 0, passes: 2 };
    let draft =
        Draft::write(log, |out| best.write(out, *encoding, as_new, meter)).map_err(Error::writing(log))?;
    let read_back = LogBytes::open(&draft.path, *encoding)
        .and_then(|source| examine(&setup.homes.dsh, source, best.header.version, meter.next()))
        .map_err(Error::reading(&draft.path))?;
    match read_back.findings.faults().first() {
        Some(fault) => Err(error!(RepairUnsound, fault = fault)),
        None if read_back.session.next_seq != best.session.next_seq => Err(error!(LogChanged)),
        None => Ok(draft),
    }
}

/// Backs the originals up, and puts the draft in their place. Gives the backup's folder.
pub fn replace(
    setup: &Setup,
    placement: &Placement,
    mended: &Session,
    draft: Option<Draft>,
    mut locks: Vec<Lock>,
    detail: &str,
) -> Result<PathBuf> {
    let directory = directory_of(&placement.log);
    let manifest = Manifest {
        rewritten: draft.is_some(),
        moved_from: placement.moves_to.as_ref().map(|_| backup::relative(setup, directory)),
        ..Manifest::new(setup, Action::Repair, mended, &placement.originals())
    };
    let backup = Backup::make(setup, manifest)?.folder;
    let record = |stage, detail: &str| {
        let link = Some(backup.to_string_lossy().into_owned());
        setup.journal().append(&Record { link, ..Record::new(&mended.id, Action::Repair, stage, detail) })
    };
    // DSH before 0.1.5 takes no lock, so only the file itself shows a writer.
    let unchanged = || if placement.is_current() { Ok(()) } else { Err(error!(LogChanged)) };
    let begun = record(Stage::Intent, detail).and_then(|()| unchanged());
    begun.inspect_err(|_| drop(std::fs::remove_dir_all(&backup)))?;
    let swap = || {
        if let Some(draft) = draft {
            files::remove(&header::projection_cache(&setup.homes.dsh, &mended.id))?;
            draft.commit()?;
        }
        for file in &placement.set_aside {
            swap::remove(file)?;
        }
        for file in &placement.set_aside {
            swap::remove_if_unused(directory_of(file));
        }
        placement.moves_to.iter().try_for_each(|to| swap::move_directory(directory, to, &mut locks))
    };
    let swapped = swap();
    // The intent is on record, and what happened to the log matters more than saying it twice.
    let _ = match &swapped {
        Ok(()) => record(Stage::Ended, detail),
        Err(why) => record(Stage::Failed, &why.message),
    };
    swapped.map(|()| backup.clone())
}
