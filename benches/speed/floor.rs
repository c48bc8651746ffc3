//! The least that any reader must do, on all cores and a file to a thread. It shares no code
//! with the product.

use std::{
    fs::{self, File},
    io::{BufReader, Read},
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use zstd::{stream::read::Decoder, zstd_safe::DCtx};

fn children(folder: PathBuf) -> Vec<fs::DirEntry> {
    fs::read_dir(folder).unwrap().map(Result::unwrap).collect()
}

/// Lists and stats every log.
pub fn logs(root: &Path) -> Vec<(PathBuf, u64)> {
    let sessions: Vec<_> =
        children(root.into()).into_par_iter().flat_map_iter(|project| children(project.path())).collect();
    let files = sessions.into_par_iter().flat_map_iter(|session| children(session.path()));
    let logs = files.filter(|file| file.file_name().as_encoded_bytes().ends_with(b".zstd"));
    logs.map(|log| (log.path(), log.metadata().unwrap().len())).collect()
}

pub fn count_rows(root: &Path) -> usize {
    let count = |(context, buffer): &mut (DCtx<'static>, Vec<u8>), (path, size): (PathBuf, u64)| {
        let file = BufReader::with_capacity(size.clamp(1, 256 << 10) as usize, File::open(path).unwrap());
        let (mut decoder, mut rows) = (Decoder::with_context(file, context), 0);
        while let Ok(read @ 1..) = decoder.read(buffer) {
            rows += memchr::memchr_iter(b'\n', &buffer[..read]).count();
        }
        rows
    };
    logs(root).into_par_iter().with_max_len(64).map_init(|| (DCtx::create(), vec![0; 128 << 10]), count).sum()
}
