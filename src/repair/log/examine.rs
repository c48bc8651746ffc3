//! Finds what is wrong with one log file by mending it in rehearsal, and writes the mended log.

use std::{
    collections::HashSet,
    io::{self, Write},
    ops::{ControlFlow, Range},
    os::unix::fs::FileExt,
    path::Path,
};

use super::{
    findings::{Change, FaultKind, Findings},
    header,
    lineage::{self, Run},
    mend::{Hindsight, Mender},
    object::Object,
    salvage::{self, LogBytes, Meter, Salvaged},
    survey::{Scanned, Survey, survey},
};
use crate::{
    session::{Format, Session},
    store::{
        dsh::row::Header,
        frames::{self, Encoding},
    },
};

/// Why a log cannot be mended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Obstacle {
    NoRows,
    NoDirectory,
    Tangled,
    /// Its place holds another session's log.
    Occupied,
    /// Another project has a session with its id.
    TwoProjects,
    StillDamaged,
}

#[derive(Debug)]
pub struct Examined {
    pub source: LogBytes,
    pub findings: Findings,
    pub obstacle: Option<Obstacle>,
    /// The mended log, as a scan would see it.
    pub session: Session,
    pub header: Header,
    pub decoded_bytes: u64,
    /// A hash of every distinct row, until the caller has compared copies.
    pub rows: HashSet<u64>,
    header_line: String,
    /// The frame that holds the original header alone, and that header.
    header_frame: Option<(Range<u64>, String)>,
    schedule: Vec<Run>,
    hindsight: Hindsight,
}

/// Reads a sound log once, and a damaged one twice. `home` is DSH's, for clues to a lost header.
pub fn examine(home: &Path, mut source: LogBytes, version: Format, meter: Meter<'_>) -> io::Result<Examined> {
    let mut found = survey(&source, meter)?;
    if found.lines == 0 && source.encoding == Encoding::Zstd {
        // Plain rows under the compressed name, behind a start that does not give them away.
        source.encoding = Encoding::Plain;
        match survey(&source, meter)? {
            plain if !plain.lineage.seen.is_empty() => found = plain,
            _ => source.encoding = Encoding::Zstd,
        }
    }
    let Survey { mut findings, header, clues, lineage, mut hindsight, broken_tail, .. } = found;
    let header_frame = found.header_frame.zip(header.as_ref().map(|header| header.1.clone()));
    findings.change(Change::BrokenTail, broken_tail);
    let schedule = lineage.schedule(&mut findings);
    let mut obstacle = schedule.is_none().then_some(Obstacle::Tangled);
    let header_line = match header {
        Some((_, line)) => header::mend(&line, &clues, &mut findings),
        None if lineage.seen.is_empty() => {
            findings = Findings::default();
            obstacle = Some(Obstacle::NoRows);
            findings.fault(FaultKind::NoRows, 0, "");
            None
        }
        None => {
            findings.fault(FaultKind::NoHeader, 0, "");
            header::rebuild(home, &source.path, version, &clues, &mut findings)
        }
    };
    let obstacle = obstacle.or(header_line.is_none().then_some(Obstacle::NoDirectory));
    let header_line = header_line.unwrap_or_default();
    let is_seeded = Object::parse(&header_line).is_some_and(|it| it.get("isSeeded") == Some(true));
    let lost_after = if clues.has_seed_marker { u64::MAX } else { clues.last_inherited.unwrap_or(0) };
    hindsight.seed_marker_after = is_seeded.then_some(lost_after);
    hindsight.ends_broken = broken_tail > 0;
    let mut examined = Examined {
        source,
        findings,
        obstacle,
        session: Session::default(),
        header: Header::parse(header_line.as_bytes()).unwrap_or_default(),
        decoded_bytes: found.decoded_bytes,
        header_frame,
        rows: lineage.seen,
        header_line,
        schedule: schedule.unwrap_or_default(),
        hindsight,
    };
    if obstacle.is_none() && !examined.header.version.is_too_new() {
        let needs_nothing = examined.findings.is_sound() && is_seeded == clues.has_seed_marker;
        let rehearsed = if needs_nothing { found.sound } else { None };
        if rehearsed.is_none() {
            examined.hindsight.summary = header::cached_settings(home, &examined.header);
        }
        examined.rehearse(rehearsed, meter.next())?;
    }
    Ok(examined)
}

impl Examined {
    /// Mends without writing, to learn what mending would do.
    fn rehearse(&mut self, done: Option<(Mender, Scanned)>, meter: Meter<'_>) -> io::Result<()> {
        let (mender, scanned) = match done {
            Some(done) => done,
            None => {
                let mut scanned = Scanned::new(&self.header_line);
                let mender = self.mend(meter, |rows, _| {
                    scanned.see(rows);
                    Ok(())
                })?;
                (mender, scanned)
            }
        };
        if let Some((length, mut header)) = mender.seed_length().zip(Object::parse(&self.header_line)) {
            header.set("seedLength", length);
            self.header_line = header.json();
        }
        self.findings = mender.findings;
        self.session = scanned.session();
        if let Some(damage) = &self.session.damage {
            self.findings.fault(FaultKind::Unknown, 0, &damage.to_string());
            self.obstacle = Some(Obstacle::StillDamaged);
        }
        Ok(())
    }

    /// Gives the mended rows in batches, each with the frame that already holds just them, if one does.
    fn mend(
        &self,
        meter: Meter<'_>,
        mut give: impl FnMut(&str, Option<Range<u64>>) -> io::Result<()>,
    ) -> io::Result<Mender> {
        let mut mender = Mender::new(self.header.clone(), self.hindsight.clone(), self.findings.clone());
        let mut branch = 0;
        for mut runs in lineage::passes(&self.schedule) {
            let mut number = 0;
            self.source.walk(meter, |found| {
                let Salvaged::Lines { bytes, frame } = found else { return Ok(ControlFlow::Continue(())) };
                for line in frames::lines(bytes) {
                    number += 1;
                    let Some(run) = runs.first().filter(|run| run.lines.contains(&number)) else { continue };
                    if let Some(row) = salvage::row_in(line) {
                        if std::mem::replace(&mut branch, run.branch) != run.branch {
                            mender.begin_branch(row.seq);
                        }
                        mender.take(row.line);
                    }
                    runs = &runs[usize::from(run.lines.end == number + 1)..];
                }
                let unchanged_frame = if mender.out.as_bytes() == bytes { frame } else { None };
                give(&mender.out, unchanged_frame)?;
                mender.out.clear();
                Ok(if runs.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
            })?;
        }
        mender.finish();
        give(&mender.out, None)?;
        Ok(mender)
    }

    /// Writes the mended log. A frame that needs no change is copied as it is.
    ///
    /// A running host remembers its summary of a session by the time of creation, and would lay it over
    /// renumbered events. `as_new` moves that time by a millisecond, so that it reads them afresh.
    pub fn write(
        &self,
        out: &mut impl Write,
        encoding: Encoding,
        as_new: bool,
        meter: Meter<'_>,
    ) -> io::Result<()> {
        let file = self.source.file()?;
        let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
        compressor.include_checksum(true)?;
        let mut write = |rows: &str, frame: Option<Range<u64>>| match frame {
            _ if encoding == Encoding::Plain || rows.is_empty() => out.write_all(rows.as_bytes()),
            Some(frame) => {
                let mut bytes = vec![0; (frame.end - frame.start) as usize];
                file.read_exact_at(&mut bytes, frame.start)?;
                out.write_all(&bytes)
            }
            None => out.write_all(&compressor.compress(rows.as_bytes())?),
        };
        let mut header = Object::parse(&self.header_line).unwrap_or_default();
        header.set("createdAt", self.header.created_at.unwrap_or(0).saturating_add(as_new.into()));
        let header = header.json();
        let frame = self.header_frame.clone().filter(|original| original.1 == header);
        write(&(header + "\n"), frame.map(|original| original.0))?;
        self.mend(meter, write).map(drop)
    }
}
