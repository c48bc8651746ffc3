//! Large Codex homes for benchmarks, grown from rollouts that the real Codex has just written.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use regex::Regex;

use super::{CodexLab, DIRECT_MODEL, SCRIPTING_MODEL, Step};
use dsh_revive::{
    Error, Result,
    state::files,
    store::{Scanner, codex::CodexScanner},
};

struct Sample {
    id: String,
    /// Within the home.
    path: PathBuf,
    text: String,
}

/// Short sessions that complete, hit a limit and fail, on both kinds of model.
fn samples() -> Result<Vec<Sample>> {
    let scratch = tempfile::tempdir().map_err(Error::writing(&std::env::temp_dir()))?;
    let lab = CodexLab::new(scratch.path())?;
    for model in [SCRIPTING_MODEL, DIRECT_MODEL] {
        for (index, end) in [Step::answer("The totals add up now."), Step::Limit(7200), Step::Http(500)]
            .into_iter()
            .enumerate()
        {
            let project = scratch.path().join(format!("{model}-{index}"));
            files::write(&project.join("AGENTS.md"), b"Run the tests before you finish.\n")?;
            let steps = vec![
                Step::Plan(vec![("Read the invoice code", "in_progress"), ("Fix the rounding", "pending")]),
                Step::run("Reading the code.", "seq -f 'line %g of invoice.py' 120"),
                Step::patch("*** Add File: rounding.py\n+CENTS = 100"),
                Step::run("Running the tests.", "echo 'FAIL: test_total'; exit 1"),
                end,
            ];
            lab.run(&project, model, false, "The invoice totals are a cent off. Fix the rounding.", steps)?;
        }
    }
    let mut sessions = CodexScanner::new(&lab.home, None).scan(None).sessions;
    sessions.sort_by_key(|session| session.created_at);
    let sample = |session: dsh_revive::session::Session| {
        let text = fs::read_to_string(&session.path).map_err(Error::reading(&session.path))?;
        let path = session.path.strip_prefix(&lab.home).unwrap_or(&session.path).to_owned();
        Ok(Sample { id: session.id, path, text })
    };
    sessions.into_iter().map(sample).collect()
}

/// Fills `home` with this many sessions. It needs Node.
pub fn make_home(home: &Path, sessions: usize) -> Result<()> {
    for sample in samples()?.iter().cycle().take(sessions) {
        let id = uuid::Uuid::new_v4().to_string();
        let path = home.join(sample.path.to_string_lossy().replace(&sample.id, &id));
        let written =
            files::create_parent(&path).and_then(|_| fs::write(&path, sample.text.replace(&sample.id, &id)));
        written.map_err(Error::writing(&path))?;
    }
    Ok(())
}

/// Writes one rollout of at least this size, a real turn over and over, and gives its id.
pub fn make_giant(home: &Path, bytes: u64) -> Result<String> {
    let sample = samples()?.swap_remove(0);
    let path = home.join(&sample.path);
    let ordinal = Regex::new(r#""ordinal":[0-9]+"#).expect("a fixed pattern");
    let rows: Vec<Vec<_>> = sample.text.lines().map(|row| ordinal.splitn(row, 2).collect()).collect();
    // Codex injects its context once, ahead of the first prompt.
    let prompt = sample.text.lines().position(|row| row.contains(r#""type":"UserMessage""#)).unwrap_or(2);
    let again = rows[1..2].iter().chain(&rows[prompt - 1..]);
    let write = || -> io::Result<()> {
        files::create_parent(&path)?;
        let (mut file, mut written) = (BufWriter::new(File::create(&path)?), 0);
        for (number, row) in rows.iter().chain(again.cycle()).enumerate() {
            let line = row.join(&format!(r#""ordinal":{number}"#));
            writeln!(file, "{line}")?;
            written += line.len() as u64 + 1;
            if written >= bytes && line.contains(r#""type":"task_complete""#) {
                break;
            }
        }
        file.flush()
    };
    write().map_err(Error::writing(&path))?;
    Ok(sample.id)
}
