//! Where DSH keeps a session's files, and how it spells their names.

use std::{
    fmt::Write,
    fs, io,
    os::unix::fs::DirEntryExt,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use crate::{
    session::Format,
    store::{Problem, frames::Encoding, pass::Stamp},
};

pub const LOCK_FILE: &str = "session.lock";

/// The log that counts in one session's directory.
#[derive(Clone, Debug, PartialEq)]
pub struct LogFile {
    pub path: PathBuf,
    pub format: Format,
    /// What the name claims.
    pub encoding: Encoding,
    pub stamp: Stamp,
    /// The directory also holds a log in the other encoding.
    pub has_twin: bool,
    pub lock_inode: Option<u64>,
}

impl LogFile {
    pub fn directory(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn id(&self) -> String {
        id_of(self.directory())
    }

    /// Whether it lies where DSH would put a session with this header.
    pub fn is_at_home(&self, id: &str, cwd: Option<&str>) -> bool {
        let mut names = self.path.iter().rev().skip(1);
        let Some(session) = names.next() else { return false };
        let Some(project) = names.next() else { return false };
        *session == *encode_segment(id) && *project == *project_name(cwd)
    }
}

/// The id that a directory's name spells.
pub fn id_of(directory: &Path) -> String {
    decode_segment(&directory.file_name().unwrap_or_default().to_string_lossy())
}

pub fn log_name(format: Format, encoding: Encoding) -> String {
    let version = if format == Format(0) { String::new() } else { format!(".v{format}") };
    let suffix = if encoding == Encoding::Zstd { ".zstd" } else { "" };
    format!("session{version}.jsonl{suffix}")
}

pub fn parse_log_name(name: &str) -> Option<(Format, Encoding)> {
    let (stem, encoding) = match name.strip_suffix(".zstd") {
        Some(stem) => (stem, Encoding::Zstd),
        None => (name, Encoding::Plain),
    };
    let version = stem.strip_prefix("session")?.strip_suffix(".jsonl")?;
    if version.is_empty() {
        return Some((Format(0), encoding));
    }
    let number = version.strip_prefix(".v")?;
    if number.starts_with(['0', '+']) {
        return None;
    }
    Some((Format(number.parse().ok()?), encoding))
}

fn push_escaped(name: &mut String, c: char) {
    if c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-') {
        name.push(c);
    } else {
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _ = write!(name, "~{unit:04X}");
        }
    }
}

/// A session's directory name.
pub fn encode_segment(id: &str) -> String {
    if matches!(id, "." | "..") {
        return "~002E".repeat(id.len());
    }
    let mut name = String::with_capacity(id.len());
    for c in id.chars() {
        push_escaped(&mut name, c);
    }
    name
}

fn decode_segment(name: &str) -> String {
    if !name.contains('~') {
        return name.to_owned();
    }
    let mut parts = name.split('~');
    let mut units: Vec<u16> = parts.next().unwrap_or_default().encode_utf16().collect();
    for part in parts {
        if let Some((hex, rest)) = part.split_at_checked(4)
            && let Ok(unit) = u16::from_str_radix(hex, 16)
        {
            units.push(unit);
            units.extend(rest.encode_utf16());
        } else {
            units.push(u16::from(b'~'));
            units.extend(part.encode_utf16());
        }
    }
    String::from_utf16_lossy(&units)
}

/// A project's directory name. It is lossy, so the cwd itself comes from a log's header.
pub fn project_name(cwd: Option<&str>) -> String {
    let Some(cwd) = cwd else { return "_no-cwd".to_owned() };
    let mut name = String::with_capacity(cwd.len());
    let mut after_separator = false;
    for c in cwd.chars() {
        let separator = matches!(c, '/' | '\\' | ':');
        if !separator {
            push_escaped(&mut name, c);
        } else if !after_separator {
            name.push('-');
        }
        after_separator = separator;
    }
    match name.trim_start_matches('-') {
        "" => "--root--".to_owned(),
        name => format!("--{}--", &name[..name.len().min(251)]),
    }
}

/// The highest generation in a session's directory; `None` if it holds no log.
pub fn log_in(directory: &Path) -> io::Result<Option<LogFile>> {
    let mut best: Option<((Format, bool), Encoding, fs::DirEntry)> = None;
    let mut has_twin = false;
    let mut lock_inode = None;
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = entry.file_name();
        if name == LOCK_FILE {
            lock_inode = Some(entry.ino());
        } else if let Some((format, encoding)) = name.to_str().and_then(parse_log_name) {
            let rank = (format, encoding == Encoding::Zstd);
            if let Some((best_rank, best_encoding, _)) = &best {
                has_twin |= *best_encoding != encoding;
                if rank <= *best_rank {
                    continue;
                }
            }
            best = Some((rank, encoding, entry));
        }
    }
    let Some(((format, _), encoding, entry)) = best else { return Ok(None) };
    let mut path = entry.path();
    path.shrink_to_fit();
    let linked = entry.file_type()?.is_symlink();
    let metadata = if linked { fs::metadata(&path) } else { entry.metadata() };
    // With no stamp the log is opened, and that failure becomes the session's reason.
    let stamp = match metadata {
        Ok(file) => Stamp::of(&file),
        Err(_) => Stamp::default(),
    };
    Ok(Some(LogFile { path, format, encoding, stamp, has_twin, lock_inode }))
}

/// Every generation and encoding in a session's directory, highest generation first.
pub fn logs_in(directory: &Path) -> io::Result<Vec<(PathBuf, Format, Encoding)>> {
    let mut logs = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if let Some((format, encoding)) = entry.file_name().to_str().and_then(parse_log_name) {
            logs.push((entry.path(), format, encoding));
        }
    }
    logs.sort_by_key(|&(_, format, encoding)| (std::cmp::Reverse(format), encoding == Encoding::Plain));
    Ok(logs)
}

/// What a home's logs are meant to be, judged by most of them.
pub fn usual_encoding<'a>(logs: impl Iterator<Item = &'a LogFile>) -> Encoding {
    let balance: i64 = logs.map(|log| if log.encoding == Encoding::Zstd { 1 } else { -1 }).sum();
    if balance >= 0 { Encoding::Zstd } else { Encoding::Plain }
}

/// Where DSH keeps the session with this header.
pub fn session_directory(root: &Path, id: &str, cwd: Option<&str>) -> PathBuf {
    root.join(project_name(cwd)).join(encode_segment(id))
}

/// Every session's log under the root, and what could not be looked into.
pub fn discover(root: &Path) -> (Vec<LogFile>, Vec<Problem>) {
    discover_where(root, |_| true)
}

/// The logs of the sessions whose ids pass a test. The others' directories are not opened.
pub fn discover_ids(root: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<LogFile> {
    discover_where(root, |directory| is_wanted(&id_of(directory))).0
}

fn discover_where(root: &Path, is_wanted: impl Fn(&Path) -> bool) -> (Vec<LogFile>, Vec<Problem>) {
    let mut problems = Vec::new();
    let projects = children(&[root.to_owned()], &mut problems);
    let mut directories = children(&projects, &mut problems);
    directories.retain(|directory| is_wanted(directory));
    let found: Vec<_> = directories.par_iter().map(|directory| log_in(directory)).collect();
    let mut logs = Vec::with_capacity(found.len());
    for (directory, log) in directories.iter().zip(found) {
        match log {
            Ok(log) => logs.extend(log),
            Err(cause) => problems.extend(Problem::unless_absent(directory, cause)),
        }
    }
    (logs, problems)
}

/// The subdirectories of all these, listed in parallel.
fn children(parents: &[PathBuf], problems: &mut Vec<Problem>) -> Vec<PathBuf> {
    let listed: Vec<_> = parents.par_iter().map(|parent| subdirectories(parent)).collect();
    let mut children = Vec::new();
    for child in listed.into_iter().flatten() {
        match child {
            Ok(path) => children.push(path),
            Err(problem) => problems.push(problem),
        }
    }
    children
}

fn subdirectories(parent: &Path) -> Vec<Result<PathBuf, Problem>> {
    let entries = match fs::read_dir(parent) {
        Ok(entries) => entries.flatten(),
        Err(cause) => return Problem::unless_absent(parent, cause).map(Err).into_iter().collect(),
    };
    let mut found = Vec::new();
    for entry in entries {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| !kind.is_file()) {
            found.push(Ok(path));
        } else if let Some(name) = entry.file_name().to_str()
            && (name.ends_with(".jsonl") || name.ends_with(".jsonl.zstd"))
        {
            let error = error!(StrayLog, path = path.display());
            found.push(Err(Problem { path, error }));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_spelled_as_dsh_spells_them() {
        assert_eq!(project_name(Some("/tmp/demo/数据平台")), "--tmp-demo-~6570~636E~5E73~53F0--");
        assert_eq!(project_name(Some("/")), "--root--");
        assert_eq!(encode_segment("a:b~🚨"), "a~003Ab~007E~D83D~DEA8");
        assert_eq!(decode_segment("a~003Ab~007E~D83D~DEA8"), "a:b~🚨");
    }

    #[test]
    fn only_canonical_log_names_count() {
        assert_eq!(parse_log_name("session.jsonl.zstd"), Some((Format(0), Encoding::Zstd)));
        assert_eq!(parse_log_name("session.v12.jsonl"), Some((Format(12), Encoding::Plain)));
        for name in ["session.v0.jsonl", "session.v04.jsonl", "session.V4.jsonl", "session.v4.jsonl.zstd.tmp"]
        {
            assert_eq!(parse_log_name(name), None, "{name}");
        }
    }
}
