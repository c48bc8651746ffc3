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
        let rollout =
            Rollout::at(path).filter(|it| it.home().is_some_and(|its| Some(its) == real_home.as_deref()));
        holders.extend(rollout.map(|rollout| (rollout.thread, Holder { pid, since: None })));
    }
    // The lock shows also a Codex that goes by another name, or whose files we may not list.
    let mut locks = None;
    let files = fs::read_dir(home.join("thread-writer-locks")).into_iter().flatten().flatten();
    for file in files {
        let pid = locks.get_or_insert_with(Locks::read).holder(file.ino(), || file.path());
        let made = || file.metadata().ok().map(|it| Stamp::of(&it).modified_at());
        let holder = pid.map(|pid| Holder { pid, since: made() });
        let name = file.file_name();
        let thread = name.to_str().and_then(|name| name.strip_suffix(".lock"));
        holders.extend(thread.map(str::to_owned).zip(holder));
    }
    holders
}
