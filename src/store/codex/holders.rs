//! Which Codex processes have which threads loaded. Codex gives up on a lock that someone else
//! holds for even an instant, so none is ever tried.

use std::{collections::HashMap, fs, os::unix::fs::DirEntryExt, path::Path};

use super::layout::Rollout;
use crate::{
    platform::{self, Locks},
    session::Millis,
    store::pass::Stamp,
};

#[derive(Clone, Copy)]
pub struct Holder {
    pub pid: u32,
    /// It took the thread no earlier than this, when the lock file was made. Codex removes the
    /// file as it lets go, and the next Codex to start sweeps away those that a crash left.
    pub since: Option<Millis>,
}

/// By thread id.
pub fn read(home: &Path) -> HashMap<String, Holder> {
    let mut holders = HashMap::new();
    // Every generation keeps its rollout open. A copy of the home has the same names in it.
    let real_home = home.canonicalize().ok();
    for (pid, path) in platform::files_open_in("codex") {
        let Some(rollout) = Rollout::at(path) else { continue };
        if real_home.is_some() && rollout.home() == real_home.as_deref() {
            holders.insert(rollout.thread, Holder { pid, since: None });
        }
    }
    // The lock shows also a Codex that goes by another name, or whose files we may not list.
    let Ok(files) = fs::read_dir(home.join("thread-writer-locks")) else { return holders };
    let mut locks = None;
    for file in files.flatten() {
        let locks = locks.get_or_insert_with(Locks::read);
        let Some(pid) = locks.holder(file.ino(), || file.path()) else { continue };
        let since = file.metadata().ok().map(|metadata| Stamp::of(&metadata).modified_at());
        if let Some(name) = file.file_name().to_str()
            && let Some(thread) = name.strip_suffix(".lock")
        {
            holders.insert(thread.to_owned(), Holder { pid, since });
        }
    }
    holders
}
