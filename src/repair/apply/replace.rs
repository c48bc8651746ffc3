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
    let source = LogBytes::open(&draft.path, *encoding).map_err(Error::reading(&draft.path))?;
    let read_back = examine(&setup.homes.dsh, source, best.header.version, meter.next())
        .map_err(Error::reading(&draft.path))?;
    if let Some(fault) = read_back.findings.faults().first() {
        return Err(error!(RepairUnsound, fault = fault));
    }
    if read_back.session.next_seq != best.session.next_seq {
        return Err(error!(LogChanged));
    }
    Ok(draft)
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
    let mut begun = record(Stage::Intent, detail);
    // DSH before 0.1.5 takes no lock, so only the file itself shows a writer.
    if begun.is_ok() && !placement.is_current() {
        begun = Err(error!(LogChanged));
    }
    if let Err(why) = begun {
        let _ = std::fs::remove_dir_all(&backup);
        return Err(why);
    }
    let swapped = swap_in(setup, placement, &mended.id, draft, &mut locks);
    // The intent is on record, and what happened to the log matters more than saying it twice.
    let _ = match &swapped {
        Ok(()) => record(Stage::Ended, detail),
        Err(why) => record(Stage::Failed, &why.message),
    };
    swapped?;
    Ok(backup)
}

/// Commits the draft, removes the files that are set aside, and moves the directory if it must move.
fn swap_in(
    setup: &Setup,
    placement: &Placement,
    id: &str,
    draft: Option<Draft>,
    locks: &mut [Lock],
) -> Result<()> {
    if let Some(draft) = draft {
        files::remove(&header::projection_cache(&setup.homes.dsh, id))?;
        draft.commit()?;
    }
    for file in &placement.set_aside {
        swap::remove(file)?;
    }
    for file in &placement.set_aside {
        swap::remove_if_unused(directory_of(file));
    }
    if let Some(to) = &placement.moves_to {
        swap::move_directory(directory_of(&placement.log), to, locks)?;
    }
    Ok(())
}
