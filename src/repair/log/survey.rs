//! The first pass over a log: its bytes, its header and its seqs.

use std::{
    io,
    ops::{ControlFlow, Range},
};

use super::{
    findings::{Change, FaultKind, Findings},
    header::Clues,
    lineage::Lineage,
    mend::{Hindsight, Mender},
    salvage::{self, LogBytes, Meter, Salvaged},
};
use crate::{
    session::Session,
    store::{
        dsh::{
            fold::LogFold,
            layout,
            row::{Header, Row, Type},
        },
        frames::{self, Encoding},
        pass::Fold,
    },
};

/// What one pass learns without judging the rows' contents.
#[derive(Default)]
pub struct Survey {
    pub findings: Findings,
    pub header: Option<(Header, String)>,
    pub clues: Clues,
    pub lineage: Lineage,
    pub hindsight: Hindsight,
    pub lines: u64,
    pub decoded_bytes: u64,
    pub header_frame: Option<Range<u64>>,
    /// The mender that has seen every row, if neither it nor the survey met a fault.
    pub sound: Option<(Mender, Scanned)>,
    next_seq: u64,
    /// Broken bytes behind the last row.
    pub broken_tail: u64,
    open_compaction: Option<u64>,
}

impl Survey {
    fn line<'a>(&mut self, line: &'a [u8], directory_id: &str) -> Option<Row<'a>> {
        self.lines += 1;
        let Some(row) = salvage::row_in(line) else {
            let text = String::from_utf8_lossy(line);
            let bare = text.trim_start_matches('\u{feff}');
            let header = Header::parse(bare.as_bytes()).filter(|it| !it.id.is_empty());
            if self.lines > 1 || header.is_none() || bare.len() < line.len() {
                self.findings.fault(FaultKind::BadRow, self.next_seq, "");
                self.findings
                    .change(Change::UnreadableRow, (header.is_none() && !bare.trim().is_empty()).into());
            }
            self.hindsight.lost_saved_rows |= header.is_none() && text.contains('{');
            self.header = self.header.take().or(header.map(|header| (header, bare.to_owned())));
            return None;
        };
        if row.line.len() < line.len() {
            self.findings.fault(FaultKind::BadRow, self.next_seq, "");
        }
        self.next_seq = row.seq.saturating_add(1);
        self.broken_tail = 0;
        self.hindsight.lost_saved_rows = false;
        self.lineage.see(self.lines, &row, &mut self.findings);
        let id = self.header.as_ref().map_or(directory_id, |header| &header.0.id);
        self.clues.see(&row, id, self.header.is_none());
        match row.name {
            b"compaction/start" => self.open_compaction = Some(row.seq),
            b"compaction/end" => self.open_compaction = None,
            _ if row.r#type == Type::EndSeed => {
                self.hindsight.abandoned_compactions.extend(self.open_compaction.take());
            }
            _ => {}
        }
        Some(row)
    }
}

/// Sees rows as the scan does, whose verdict on a mended log is the one that counts for a revive.
pub struct Scanned(LogFold);

impl Scanned {
    pub fn new(header_line: &str) -> Self {
        let mut scanned = Self(LogFold::default());
        scanned.see(&format!("{header_line}\n"));
        scanned
    }

    pub fn see(&mut self, rows: &str) {
        self.0.rows(rows.as_bytes(), Encoding::Plain, true);
    }

    pub fn session(mut self) -> Session {
        self.0.settle();
        self.0.describe(Session::default())
    }
}

/// The mender runs beside the survey for as long as the log looks sound, to spare a second pass.
pub fn survey(source: &LogBytes, meter: Meter<'_>) -> io::Result<Survey> {
    let id = source.path.parent().map(layout::id_of).unwrap_or_default();
    let mut survey = Survey::default();
    let mut sound: Option<(Mender, Scanned)> = None;
    source.walk(meter, |found| {
        match found {
            Salvaged::Lines { bytes, frame } => {
                let is_first = survey.lines == 0;
                survey.decoded_bytes += bytes.len() as u64;
                for line in frames::lines(bytes) {
                    match (survey.line(line, &id), &mut sound, &survey.header) {
                        (Some(row), Some((mender, _)), _) => mender.take(row.line),
                        (None, _, Some((header, line))) if survey.lines == 1 => {
                            let mender =
                                Mender::new(header.clone(), Hindsight::default(), Findings::default());
                            sound = Some((mender, Scanned::new(line)));
                        }
                        _ => {}
                    }
                }
                if is_first && survey.header.is_some() && source.encoding == Encoding::Zstd {
                    survey.header_frame = if survey.lines == 1 { frame } else { None };
                    if survey.header_frame.is_none() {
                        survey.findings.fault(FaultKind::HeaderNotAlone, 0, "");
                    }
                }
            }
            Salvaged::Broken(range) => {
                survey.findings.fault(
                    FaultKind::BadBytes,
                    range.start,
                    &(range.end - range.start).to_string(),
                );
                survey.broken_tail += range.end - range.start;
                survey.hindsight.lost_saved_rows |= !source.is_zeroed(&range)?;
            }
            Salvaged::Split(at) => survey.findings.fault(FaultKind::SplitRow, at, ""),
        }
        sound.take_if(|(mender, _)| !mender.findings.is_sound() || !survey.findings.is_sound());
        if let Some((mender, scanned)) = &mut sound {
            scanned.see(&mender.out);
            mender.out.clear();
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(Survey { sound, ..survey })
}
