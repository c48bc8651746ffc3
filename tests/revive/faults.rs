//! Exactly once, whoever is killed and whenever.

use std::{
    io,
    net::{Shutdown, TcpListener, TcpStream},
    process::Stdio,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread::sleep,
    time::Duration,
};

use crate::{
    batch::Running,
    support::{Place, crash, deadline::output_of, prompts_seen},
};
use dsh_revive::{
    lab::{Lab, LabHost, Reply, wait_until},
    platform::{self, Signal},
    session::{Role, Session, Verdict},
    store::{
        self,
        transcript::{Place as Position, Progress},
    },
};

/// A doubled prompt is one that follows another with no cut-off turn between them.
fn doubled_prompts(session: &Session) -> usize {
    let page =
        store::open_transcript(session).unwrap().page_before(Position::END, &Progress::default()).unwrap();
    let marks: Vec<_> = page
        .entries
        .iter()
        .map(|(_, entry)| entry.role)
        .filter(|it| matches!(it, Role::User | Role::Notice))
        .collect();
    marks.windows(2).filter(|pair| pair == &[Role::User, Role::User]).count() + session.work.waiting.len()
}

fn assert_all_done_once(lab: &Lab, count: usize) {
    let done = || Some(lab.sessions()).filter(|all| all.iter().all(|it| it.verdict() == Verdict::Completed));
    let sessions = wait_until("every session to complete", done).unwrap();
    assert_eq!(sessions.len(), count);
    assert_eq!(sessions.iter().map(doubled_prompts).sum::<usize>(), 0);
}

fn storm(count: usize, rounds: usize, seed: u64) {
    let (lab, mut random) = (Lab::new().unwrap(), fastrand::Rng::with_seed(seed));
    crash(&lab, count);
    // Turns outlast a round, so every kill has something to cut off.
    lab.model.rule(|_| Some(Reply::say(&"word ".repeat(60)).paced(50)));
    let (mut our_kills, mut host_kills) = (0, 0);
    for round in 0..rounds {
        lab.run(&["host", "start"]).exits(0);
        let mut racers = [(); 2].map(|()| Running::start(&lab, &["revive", "--all", "--yes", "--wait"]));
        sleep(Duration::from_millis(random.u64(20..2000)));
        // Every other round, so that no seed leaves the host alone.
        if round % 2 == 0 {
            assert!(dsh_revive::host::managed::pid(&lab.setup).is_some(), "no host to kill");
            host_kills += 1;
            lab.kill_own_host();
            sleep(Duration::from_millis(random.u64(..300)));
        }
        our_kills +=
            racers.iter_mut().map(|racer| usize::from(racer.0.try_wait().unwrap().is_none())).sum::<usize>();
    }
    lab.model.rule(|_| None);
    wait_until("the last revives", || {
        lab.run(&["revive", "--all", "--yes", "--wait"]);
        lab.sessions().iter().all(|it| it.verdict() == Verdict::Completed).then_some(())
    })
    .unwrap();
    assert_all_done_once(&lab, count);
    let turns: u64 = lab.sessions().iter().map(|session| session.turns).sum();
    assert!(our_kills >= rounds, "only {our_kills} kills found dsh-revive still at work");
    assert!(turns > 2 * count as u64, "no kill of the host cut a revived turn off");
    println!(
        "seed {seed}: {count} sessions completed in {turns} turns, after {host_kills} kills of the host and {our_kills} of dsh-revive"
    );
}

#[test]
fn random_kills_never_double_a_prompt_or_lose_a_session() {
    storm(30, 4, 1);
}

#[test]
#[ignore = "the long form takes minutes"]
fn long_form_of_the_random_kills() {
    (2..5).for_each(|seed| storm(30, 12, seed));
}

#[test]
fn racing_processes_send_one_prompt_between_them() {
    let lab = Lab::new().unwrap();
    let ids = crash(&lab, 3);
    let start = || {
        lab.binary()
            .args(["revive", "--all", "--yes", "--wait"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    for racer in [start(), start(), start()] {
        output_of(racer);
    }
    assert_all_done_once(&lab, 3);
    assert!(ids.iter().all(|id| prompts_seen(&lab, id).len() == 2));
}

#[test]
fn a_batch_carries_on_when_its_host_is_back() {
    let lab = Lab::new().unwrap();
    let ids = crash(&lab, 3);
    lab.model.script(ids.last().unwrap(), vec![Reply::say("Slow to start").after(600_000)]);
    let mut batch = Running::start(&lab, &["revive", "--all", "--yes", "--wait"]);
    wait_until("the first revive", || lab.model.requests().get(3).cloned()).unwrap();
    lab.kill_own_host();
    batch.says("The host has gone");
    lab.run(&["host", "start"]).exits(0);
    assert_eq!(batch.says("The host is back").says("3 revived").exit_code(), 0);
    assert_all_done_once(&lab, 3);
}

/// Connects us to the real host through a link that passes bytes, and gives our ends of it, to be cut.
/// `meddle` sees each thing that we send, with our socket and the host's, and says whether to pass it on.
fn connect_through_link(
    lab: &Lab,
    host: &LabHost,
    meddle: impl Fn(&str, &TcpStream, &TcpStream) -> bool + Send + Sync + 'static,
) -> Arc<Mutex<Vec<TcpStream>>> {
    let (listener, host_port) = (TcpListener::bind("127.0.0.1:0").unwrap(), host.client.port());
    let (port, sockets) = (listener.local_addr().unwrap().port(), Arc::new(Mutex::new(Vec::new())));
    let (kept, meddle) = (sockets.clone(), Arc::new(meddle));
    std::thread::spawn(move || {
        for mut ours in listener.incoming().flatten() {
            let Ok(mut hosts) = TcpStream::connect(("127.0.0.1", host_port)) else { return };
            let (mut back_from, mut back_to) = (hosts.try_clone().unwrap(), ours.try_clone().unwrap());
            kept.lock().unwrap().push(ours.try_clone().unwrap());
            std::thread::spawn(move || {
                io::copy(&mut back_from, &mut back_to).and_then(|_| back_to.shutdown(Shutdown::Both))
            });
            let meddle = meddle.clone();
            std::thread::spawn(move || {
                let mut bytes = [0; 1 << 16];
                while let Ok(read @ 1..) = io::Read::read(&mut ours, &mut bytes) {
                    if meddle(&String::from_utf8_lossy(&bytes[..read]), &ours, &hosts) {
                        let _ = io::Write::write_all(&mut hosts, &bytes[..read]);
                    }
                }
                sleep(Duration::from_secs(3));
            });
        }
    });
    let url = host.launch_url().replace(&host_port.to_string(), &port.to_string());
    lab.run(&["host", "connect", &url]).exits(0);
    sockets
}

const PROMPT: &str = "\"session/prompt\"";

/// DSH keeps a prompt for a cold session until it has restored it, along with every other call that
/// needs the session, and does not see that two such prompts are the same. The link stands for a slow restore.
#[test]
fn a_prompt_that_is_still_on_its_way_behind_a_slow_restore_is_not_sent_again() {
    let lab = Lab::new().unwrap();
    let id = &crash(&lab, 1)[0];
    let (prompts, held) = (Arc::new(AtomicUsize::new(0)), Mutex::new(None::<(String, TcpStream)>));
    let counted = prompts.clone();
    connect_through_link(&lab, &lab.start_host().unwrap(), move |sent, ours, hosts| {
        let mut held = held.lock().unwrap();
        if sent.contains(PROMPT) && counted.fetch_add(1, Relaxed) == 0 {
            *held = Some((sent.to_owned(), hosts.try_clone().unwrap()));
            ours.shutdown(Shutdown::Both).unwrap();
            return false;
        }
        if let Some((prompt, mut socket)) =
            held.take_if(|_| sent.contains(PROMPT) || sent.contains("commands/list"))
        {
            io::Write::write_all(&mut socket, prompt.as_bytes()).unwrap();
        }
        true
    });
    lab.run(&["revive", id, "--wait"]).exits(0).says("completed");
    assert_eq!(prompts.load(Relaxed), 1);
    assert_eq!(prompts_seen(&lab, id), ["Task number 0", "Continue"]);
}

#[test]
fn a_lost_reply_and_cut_streams_leave_no_gap_and_no_repeat() {
    let lab = Lab::new().unwrap();
    let id = &crash(&lab, 1)[0];
    let once = std::sync::Once::new();
    let sockets = connect_through_link(&lab, &lab.start_host().unwrap(), move |sent, ours, _| {
        if sent.contains(PROMPT) {
            once.call_once(|| ours.shutdown(Shutdown::Both).unwrap());
        }
        true
    });
    let step = |n| {
        Reply::say(&format!("Step {n} of the work"))
            .call("no_such_tool", serde_json::json!({"step": n}))
            .paced(60)
    };
    lab.model.script(id, (1..=5).map(step).collect());

    let batch = lab.binary().args(["revive", id, "--wait", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    for requests in [3, 5] {
        wait_until("the next step", || lab.model.requests_of(id).get(requests).cloned()).unwrap();
        sockets.lock().unwrap().drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }
    let ran = crate::support::Ran::from(output_of(batch)).exits(0);
    let said: Vec<_> = ran
        .events("progress")
        .into_iter()
        .filter(|it| it["state"] == "said")
        .map(|it| it["message"].clone())
        .collect();
    let expected: Vec<_> =
        (1..=5).map(|n| format!("Step {n} of the work")).chain(["Done.".to_owned()]).collect();
    assert_eq!(prompts_seen(&lab, id), ["Task number 0", "Continue"]);
    assert_eq!(said, expected);
}

#[test]
fn a_session_that_the_user_stopped_while_we_were_away_is_left_stopped() {
    let lab = Lab::new().unwrap();
    let id = &crash(&lab, 1)[0];
    lab.model.rule(|_| Some(Reply::hang()));
    let mut batch = Running::start(&lab, &["revive", id, "--wait", "--json"]);
    batch.says(r#""state":"answering""#);
    platform::signal(batch.0.id(), Signal::STOP);
    lab.kill_own_host();
    // The stopped process may still hold the home's lock, so the user goes to the host itself.
    let host = lab.block_on(lab.home().host(dsh_revive::home::IfDown::Start(&|| {}))).unwrap();
    lab.block_on(host.prompt(id, "the-user", dsh_revive::host::Mode::Queue, "Wait, try something else"))
        .unwrap();
    wait_until("the user's turn", || lab.model.requests_of(id).get(2).cloned()).unwrap();
    lab.block_on(host.cancel(id)).unwrap();
    lab.wait_for(id, |it| it.verdict() == Verdict::Aborted).unwrap();
    platform::signal(batch.0.id(), Signal::CONT);
    assert_eq!(batch.says("moved on since").exit_code(), 0);
    assert_eq!(prompts_seen(&lab, id), ["Task number 0", "Continue", "Wait, try something else"]);
}
