//! Which Codex processes have which threads loaded. Codex gives up on a lock that someone else
//! holds for even an instant, so none is ever tried.

use std::{collections::HashMap, fs, os::unix::fs::DirEntryExt, path::Path};

use super::layout::Rollout;
use crate::platform::{self, Locks};

/// Process ids by thread id.
pub fn read(home: &Path) -> HashMap<String, u32> {
    let mut holders = HashMap::new();
    // Every generation keeps its rollout open. A copy of the home has the same names in it.
    let real_home = home.canonicalize().ok();
    for (pid, path) in platform::files_open_in("codex") {
        let rollout =
            Rollout::at(path).filter(|it| it.home().is_some_and(|its| Some(its) == real_home.as_deref()));
        holders.extend(rollout.map(|rollout| (rollout.thread, pid)));
    }
    // The lock shows also a Codex that goes by another name, or whose files we may not list.
    let mut locks = None;
    let files = fs::read_dir(home.join("thread-writer-locks")).into_iter().flatten().flatten();
    for file in files.filter(|_| Locks::ONLY_LOOKS) {
        let holder = locks.get_or_insert_with(Locks::read).holder(file.ino(), || file.path());
        let name = file.file_name();
        let thread = name.to_str().and_then(|name| name.strip_suffix(".lock"));
        holders.extend(thread.map(str::to_owned).zip(holder));
    }
    holders
}
