//! Chooses among the copies of a session's log, and says where the one that stays belongs.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::{
    repair::log::{
        examine::{Examined, Obstacle, examine},
        findings::{Change, FaultKind},
        salvage::{LogBytes, Meter},
    },
    session::Format,
    store::{
        Homes,
        dsh::{layout, row::Header},
        frames::Encoding,
        pass::Stamp,
    },
};

type Log = (PathBuf, Format, Encoding);

/// What a repair does to the files of one session.
#[derive(Debug)]
pub struct Placement {
    pub best: Examined,
    pub encoding: Encoding,
    /// The log that stays, before its directory moves.
    pub log: PathBuf,
    /// False if that log is sound as it is.
    pub rewrites: bool,
    /// Files that go into the backup and leave the home.
    pub set_aside: Vec<PathBuf>,
    pub moves_to: Option<PathBuf>,
    /// Every log that was looked at, as it was then.
    seen: Vec<(PathBuf, Option<Stamp>)>,
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn format_of(path: &Path) -> Option<Format> {
    let (format, _) = layout::parse_log_name(path.file_name()?.to_str()?)?;
    Some(format)
}

fn stamps_of(logs: &[Log]) -> Vec<(PathBuf, Option<Stamp>)> {
    logs.iter().map(|(path, ..)| (path.clone(), Stamp::at(path))).collect()
}

/// Whether a header names another session than ours, or another project.
fn is_stranger(other: &Header, own: &Header) -> bool {
    !other.id.is_empty() && (other.id != own.id || other.cwd != own.cwd)
}

impl Placement {
    /// `None` if every log in the directory is of a newer format.
    pub fn of(
        homes: &Homes,
        directory: &Path,
        encoding: Encoding,
        meter: Meter<'_>,
    ) -> io::Result<Option<Self>> {
        let mut logs = layout::logs_in(directory)?;
        let mut seen = stamps_of(&logs);
        let mut copies = examine_newest(homes, &logs, meter)?;
        let Some(identified) = copies.iter().find(|copy| !copy.header.id.is_empty()) else {
            return Ok(Self::unplaced(copies, &logs, encoding, seen));
        };
        let header = identified.header.clone();
        let home = layout::session_directory(&homes.sessions, &header.id, header.cwd.as_deref());
        let is_away = home != directory && fs::canonicalize(&home).ok() != Some(fs::canonicalize(directory)?);
        let rivals = if is_away { layout::logs_in(&home).unwrap_or_default() } else { Vec::new() };
        let is_duplicate = !rivals.is_empty();
        seen.extend(stamps_of(&rivals));
        copies.extend(examine_newest(homes, &rivals, meter)?);
        logs.extend(rivals);

        let stays_in = if is_duplicate { &home } else { directory };
        let place_of = |copy: &Examined| stays_in.join(layout::log_name(copy.header.version, encoding));
        copies.sort_by_key(|it| {
            let rank = (it.obstacle.is_none(), it.header.version, it.rows.len(), it.findings.is_sound());
            (rank, it.source.path == place_of(it))
        });
        let is_occupied = copies.iter().any(|copy| is_stranger(&copy.header, &header));
        let Some(mut best) = copies.pop() else { return Ok(None) };
        if is_occupied && best.obstacle.is_none() {
            best.obstacle = Some(Obstacle::Occupied);
        }
        let log = place_of(&best);
        let rows = std::mem::take(&mut best.rows);
        let rewrites =
            !best.findings.is_sound() || best.source.path != log || best.source.encoding != encoding;
        let findings = &mut best.findings;
        for other in &copies {
            findings.change(Change::OtherCopy, other.rows.difference(&rows).count() as u64);
            if other.obstacle == Some(Obstacle::NoRows) {
                findings.fault(FaultKind::NoRows, 0, "");
            }
        }
        if is_away {
            let kind = if is_duplicate { FaultKind::Duplicate } else { FaultKind::Misplaced };
            findings.fault(kind, 0, &home.to_string_lossy());
        }
        let mut set_aside = Vec::new();
        for (path, format, named) in logs {
            let is_best = path == best.source.path;
            let name = name_of(&path);
            if format.is_too_new() {
                findings.change(Change::NewerLog, 1);
            } else if named != encoding {
                findings.fault(FaultKind::WrongEncoding, 0, &name);
            } else if is_best && named != best.source.encoding {
                findings.fault(FaultKind::NotCompressed, 0, &name);
            }
            if is_best && format != best.header.version {
                findings.fault(FaultKind::WrongVersion, best.header.version.0.into(), &name);
            }
            let is_in_the_way =
                format > best.header.version || named != encoding || !path.starts_with(stays_in);
            if path != log && (is_best || is_in_the_way) {
                set_aside.push(path);
            }
        }
        let moves_to = if is_away && !is_duplicate { Some(home) } else { None };
        Ok(Some(Self { best, encoding, log, rewrites, set_aside, moves_to, seen }))
    }

    /// The longest copy, left where it is, since no copy says which session it belongs to.
    fn unplaced(
        copies: Vec<Examined>,
        logs: &[Log],
        encoding: Encoding,
        seen: Vec<(PathBuf, Option<Stamp>)>,
    ) -> Option<Self> {
        let mut best = copies.into_iter().max_by_key(|copy| copy.rows.len())?;
        for (path, _, named) in logs {
            if *named != encoding {
                best.findings.fault(FaultKind::WrongEncoding, 0, &name_of(path));
            }
        }
        let log = best.source.path.clone();
        Some(Self { best, encoding, log, rewrites: false, set_aside: Vec::new(), moves_to: None, seen })
    }

    pub fn is_current(&self) -> bool {
        self.seen.iter().all(|(path, then)| Stamp::at(path) == *then)
    }

    /// The format of a log that is set aside because it is newer than we read.
    pub fn newer_format(&self) -> Option<Format> {
        for path in &self.set_aside {
            if let Some(format) = format_of(path)
                && format.is_too_new()
            {
                return Some(format);
            }
        }
        None
    }

    /// The log's path when all is done.
    pub fn final_path(&self) -> PathBuf {
        match (&self.moves_to, self.log.file_name()) {
            (Some(directory), Some(name)) => directory.join(name),
            _ => self.log.clone(),
        }
    }

    /// The files that are replaced or removed.
    pub fn originals(&self) -> Vec<PathBuf> {
        let kept_as_is = !self.rewrites && self.moves_to.is_none();
        let mut originals = Vec::new();
        if !kept_as_is && self.log.exists() {
            originals.push(self.log.clone());
        }
        originals.extend_from_slice(&self.set_aside);
        originals
    }
}

/// The highest generation that we can read. One with no row left gives way to the one before it.
fn examine_newest(homes: &Homes, logs: &[Log], meter: Meter<'_>) -> io::Result<Vec<Examined>> {
    let mut copies: Vec<Examined> = Vec::new();
    for generation in logs.chunk_by(|a, b| a.1 == b.1) {
        let (_, format, _) = generation[0];
        if format.is_too_new() {
            continue;
        }
        if copies.iter().all(|copy| copy.obstacle == Some(Obstacle::NoRows)) {
            for (path, _, named) in generation {
                copies.push(examine(&homes.dsh, LogBytes::open(path, *named)?, format, meter)?);
            }
        }
    }
    Ok(copies)
}
