//! A batch, with all its checks, beside bare prompts to the same host.

use std::time::{Duration, Instant};

use dsh_revive::{
    host::Mode,
    lab::{Lab, wait_until},
    session::Verdict,
};

use crate::{
    measure::row,
    support::{Place, start_turn},
};

const SIZE: usize = 50;

pub fn fifty_revives() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let ids: Vec<_> =
        (0..5 * SIZE).map(|n| start_turn(&lab, &host, &format!("Task {n}"), "standard", None)).collect();
    lab.kill(&host);
    let host = lab.start_host().unwrap();
    lab.run(&["host", "connect", host.launch_url()]).exits(0);

    // One round warms the host. The rest go in mirror order, since it slows as it fills.
    let (mut ours, mut bare) = (Duration::ZERO, Duration::ZERO);
    for (round, ids) in ids.chunks(SIZE).enumerate() {
        let (seen, began) = (lab.model.requests().len(), Instant::now());
        let is_ours = matches!(round, 2 | 3);
        if is_ours {
            let args: Vec<_> =
                ["revive", "--yes"].into_iter().chain(ids.iter().map(String::as_str)).collect();
            lab.run(&args).exits(0);
        } else {
            let prompts = ids.iter().map(|id| host.client.prompt(id, id, Mode::Queue, "Continue"));
            lab.block_on(futures_util::future::try_join_all(prompts)).unwrap();
        }
        let took =
            wait_until("the last request", || lab.model.requests().get(seen + SIZE - 1).cloned()).unwrap().at
                - began;
        match round {
            0 => {}
            _ if is_ours => ours += took / 2,
            _ => bare += took / 2,
        }
        ids.iter().for_each(|id| {
            drop(lab.wait_for(id, |session| session.verdict() == Verdict::Completed).unwrap())
        });
    }
    row("50 revives, to the last model request", (ours, bare), "50 bare prompts at once", "1.25x");
}
