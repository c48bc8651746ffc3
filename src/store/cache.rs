//! Remembers each log's pass between runs. It only ever saves time: any fault in it means a re-read.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs, io,
    io::Write,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use rayon::prelude::*;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{
    frames::Encoding,
    pass::{Fold, Pass, Stamp},
};

/// Shards are decoded in parallel, and a change rewrites only its own.
const SHARDS: usize = 16;

type Shard<F> = HashMap<OsString, Arc<Pass<F>>>;

pub struct Cache<F> {
    /// `None` keeps everything in memory.
    folder: Option<PathBuf>,
    shards: Vec<Shard<F>>,
    changed: [bool; SHARDS],
}

impl<F: Fold> Cache<F> {
    pub fn open(folder: Option<PathBuf>) -> Self {
        let shards =
            (0..SHARDS).into_par_iter().map(|index| load_or_empty(folder.as_deref(), index)).collect();
        Self { folder, shards, changed: [false; SHARDS] }
    }

    pub fn get(&self, path: &Path) -> Option<&Arc<Pass<F>>> {
        self.shards[shard_of(path)].get(path.as_os_str())
    }

    /// The pass over a log as it is now. Hand it to [`keep`](Self::keep) afterwards.
    ///
    /// A log that is being written is checked by samples. One at rest is read whole, once.
    pub fn current(
        &self,
        path: &Path,
        stamp: &Stamp,
        named: Encoding,
        has_writer: impl FnOnce() -> bool,
    ) -> io::Result<Arc<Pass<F>>> {
        let earlier = match self.get(path) {
            Some(pass) if pass.is_current(stamp) && !pass.was_sampled => return Ok(pass.clone()),
            Some(pass) if pass.is_checked_whole() || (stamp.is_recent() && has_writer()) => pass,
            _ => return Pass::read(path, named, None).map(Arc::new),
        };
        if earlier.is_current(stamp) {
            return Ok(earlier.clone());
        }
        Pass::read(path, named, Some(earlier)).map(Arc::new)
    }

    pub fn keep(&mut self, path: &Path, pass: &Arc<Pass<F>>) {
        if let Some(kept) = self.get(path)
            && Arc::ptr_eq(kept, pass)
        {
            return;
        }
        let index = shard_of(path);
        self.changed[index] = true;
        self.shards[index].insert(path.into(), pass.clone());
    }

    /// Forgets every log but these, all of which were kept.
    pub fn keep_only<'a>(&mut self, paths: impl Iterator<Item = &'a Path> + Clone) {
        if paths.clone().count() == self.shards.iter().map(HashMap::len).sum::<usize>() {
            return;
        }
        let wanted: std::collections::HashSet<&OsStr> = paths.map(Path::as_os_str).collect();
        for (shard, changed) in self.shards.iter_mut().zip(&mut self.changed) {
            let before = shard.len();
            shard.retain(|path, _| wanted.contains(path.as_os_str()));
            *changed |= shard.len() != before;
        }
    }

    pub fn save(&mut self) {
        let changed = std::mem::take(&mut self.changed);
        let Some(folder) = &self.folder else { return };
        self.shards.par_iter().enumerate().for_each(|(index, shard)| {
            if !changed[index] {
                return;
            }
            if let Err(cause) = store(folder, index, shard) {
                tracing::debug!(%cause, "the cache was not saved");
            }
        });
    }
}

fn shard_of(path: &Path) -> usize {
    xxh3_64(path.as_os_str().as_bytes()) as usize % SHARDS
}

fn shard_file(folder: &Path, index: usize) -> PathBuf {
    folder.join(format!("{index:x}"))
}

/// Seeded with the reading rules, so one test rejects both corruption and another release's cache.
fn seal(body: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(body, xxh3_64(env!("READING_RULES").as_bytes())).to_le_bytes()
}

fn load_or_empty<F: Fold>(folder: Option<&Path>, index: usize) -> Shard<F> {
    let Some(folder) = folder else { return Shard::new() };
    load(&shard_file(folder, index)).unwrap_or_default()
}

fn load<F: Fold>(file: &Path) -> Option<Shard<F>> {
    let bytes = fs::read(file).ok()?;
    let (found, body) = bytes.split_first_chunk()?;
    if *found != seal(body) {
        return None;
    }
    let entries: Vec<(&[u8], Arc<Pass<F>>)> = postcard::from_bytes(body).ok()?;
    let mut shard = Shard::with_capacity(entries.len());
    for (path, pass) in entries {
        shard.insert(OsStr::from_bytes(path).into(), pass);
    }
    Some(shard)
}

/// Not synced: a shard that a power cut spoils fails its seal.
fn store<F: Fold>(folder: &Path, index: usize, shard: &Shard<F>) -> io::Result<()> {
    let entries: Vec<_> = shard.iter().map(|(path, pass)| (path.as_bytes(), pass)).collect();
    let body = postcard::to_stdvec(&entries).map_err(io::Error::other)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&seal(&body))?;
    file.write_all(&body)?;
    file.persist(shard_file(folder, index))?;
    Ok(())
}
