//! Listing Codex sessions, and handing a huge one over.

use crate::{
    homes::Homes,
    measure::{Subject, by_turns, memory_row, peak_memory, row, time},
    peers,
};

const LIST: [&str; 4] = ["list", "--source", "codex", "--json"];

pub fn listing(homes: &Homes, with_peers: bool) {
    let home = homes.get("codex");
    let subject = Subject::on(&home);
    let list = || time(subject.command(&LIST));
    if with_peers {
        let theirs = peers::fast_resume(&home);
        let cold = || {
            subject.forget();
            list()
        };
        row("`list --source codex --json`, no cache", by_turns(cold, || theirs(true)), "fast-resume", "1/4");
        row("`list --source codex --json`, cached", by_turns(list, || theirs(false)), "fast-resume", "1/2");
    }
}

pub fn giant(homes: &Homes) {
    let home = homes.get("codex-giant");
    let subject = Subject::on(&home);
    memory_row("`list`, a 1 GB rollout", peak_memory(&subject.command(&LIST)));
    memory_row("`handover`, a 1 GB rollout", peak_memory(&subject.command(&["handover", "--", "-"])));
}
