//! The host that we start. It belongs to the user from then on, and outlives us.
//!
//! Its output file is locked before it starts, and the lock lasts as long as the host has the file
//! open. So two of us cannot start two hosts, and a recycled pid is never taken for ours.

use std::{
    fs::{self, File, OpenOptions},
    net::TcpListener,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use super::{Client, Login};
use crate::{
    Error, Result,
    platform::{self, Signal},
    session::{Session, text},
    state::{Setup, files},
};

const BOOT_TIMEOUT: Duration = Duration::from_secs(120);
const STOP_TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(25);
const SCRUBBED: u8 = b'*';

pub fn output_file(setup: &Setup) -> PathBuf {
    setup.state_file("host.log")
}

fn pid_file(setup: &Setup) -> PathBuf {
    setup.state_file("host.pid")
}

fn stopped_file(setup: &Setup) -> PathBuf {
    setup.state_file("host.stopped")
}

fn is_up(setup: &Setup) -> bool {
    File::open(output_file(setup)).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// The host that we started, while it lives.
pub fn pid(setup: &Setup) -> Option<u32> {
    files::read_json(&pid_file(setup)).filter(|_| is_up(setup))
}

/// The same, if it is the one that this client talks to.
pub fn pid_behind(setup: &Setup, client: &Client) -> Option<u32> {
    let listens = |pid| platform::listening_ports(pid).is_none_or(|ports| ports.contains(&client.port()));
    pid(setup).filter(|pid| platform::family(*pid).into_iter().any(listens))
}

/// Whether `host stop` was the last word.
pub fn was_stopped(setup: &Setup) -> bool {
    stopped_file(setup).exists()
}

/// The URL that our host printed, if whoever started it did not live to save a login.
pub(super) fn unclaimed_launch_url(setup: &Setup) -> Option<String> {
    let output = fs::read(output_file(setup)).ok().filter(|_| is_up(setup))?;
    let output = String::from_utf8_lossy(&output);
    let line = output
        .split_inclusive('\n')
        .find(|line| line.starts_with("dsh web: http") && line.ends_with('\n'))?;
    (!line.contains(char::from(SCRUBBED))).then(|| line.to_owned())
}

/// Saves the login, and then blots the token out of the host's output.
pub fn adopt(setup: &Setup, client: &Client) -> Result<()> {
    client.login.save(setup)?;
    files::remove(&stopped_file(setup))?;
    let url = Login::parse_url(secrecy::ExposeSecret::expose_secret(&client.login.launch_url))?;
    let path = output_file(setup);
    let (Some(query), Ok(output)) = (url.query(), fs::read(&path)) else { return Ok(()) };
    memchr::memmem::find_iter(&output, query)
        .try_for_each(|at| {
            OpenOptions::new().write(true).open(&path)?.write_all_at(&vec![SCRUBBED; query.len()], at as u64)
        })
        .map_err(Error::writing(&path))
}

pub async fn start(setup: &Setup) -> Result<Client> {
    let path = output_file(setup);
    let output = files::create_parent(&path)
        .and_then(|_| OpenOptions::new().create(true).append(true).mode(0o600).open(&path))
        .map_err(Error::writing(&path))?;
    // A few tries, since someone who only asks whether the host is up holds the lock for an instant.
    for _ in 0..4 {
        if output.try_lock().is_ok() {
            output.set_len(0).map_err(Error::writing(&path))?;
            launch(setup, &output)?;
            break;
        }
        sleep(POLL).await;
    }
    drop(output);

    let deadline = Instant::now() + BOOT_TIMEOUT;
    while is_up(setup) {
        if let Some(url) = unclaimed_launch_url(setup) {
            return Client::log_in(&url).await;
        }
        if let Some(login) = Login::load(setup)
            && let Ok(client) = Client::resume(login).await
        {
            return Ok(client);
        }
        if Instant::now() > deadline {
            return Err(error!("host-slow", path = path.display()));
        }
        sleep(POLL).await;
    }
    let output = fs::read(&path).unwrap_or_default();
    Err(error!(
        "host-exited",
        said = text::brief(&String::from_utf8_lossy(&output), 400),
        path = path.display()
    ))
}

fn launch(setup: &Setup, output: &File) -> Result<()> {
    let port = setup.config.port;
    if TcpListener::bind(("127.0.0.1", port)).is_err() {
        return Err(error!("port-busy", port = port));
    }
    let (program, arguments) = match setup.config.host_command.split_first() {
        Some((program, arguments)) => (setup.program(Path::new(program))?, arguments.to_vec()),
        None => (setup.dsh()?, vec!["web".to_owned()]),
    };
    let mut command = Command::new(&program);
    if let Some(environment) = &setup.host_environment {
        command.env_clear().envs(environment.iter().cloned());
    }
    command.args(arguments).args(["--no-open", "--port", &port.to_string()]);
    // The PyPI launcher refuses to assume a home, and agents have no business with our login.
    command.env("DSH_HOME", &setup.homes.dsh).env_remove("DSH_REVIVE_URL");
    command.current_dir(if setup.dirs.user.is_dir() { &setup.dirs.user } else { Path::new("/") });
    let spawn = || {
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        platform::spawn_detached(command)
    };
    let mut child =
        spawn().map_err(|cause| error!("cannot-run", program = program.display(), cause = cause))?;
    let pid = child.id();
    std::thread::spawn(move || child.wait());
    files::write_json(&pid_file(setup), &pid)
}

/// The sessions that a host has loaded. Where the system does not say who holds one, it may be the host.
pub fn loaded_in(host: u32, sessions: &[Session]) -> Vec<&Session> {
    let family = platform::family(host);
    sessions.iter().filter(|it| it.holder.is_some_and(|pid| pid == 0 || family.contains(&pid))).collect()
}

/// Ends our host, unless it is at work. False if there was none.
pub async fn stop(setup: &Setup, sessions: &[Session], force: bool) -> Result<bool> {
    let Some(pid) = pid(setup) else { return Ok(false) };
    let loaded = loaded_in(pid, sessions);
    let running = loaded.iter().filter(|session| session.is_at_work()).count();
    if running > 0 && !force {
        return Err(error!("host-busy", n = running));
    }
    files::write(&stopped_file(setup), b"")?;
    // On SIGTERM DSH throws queued prompts away. A kill keeps them.
    if loaded.iter().all(|session| session.work.waiting.is_empty()) {
        platform::signal_group(pid, Signal::TERM);
        if has_gone(setup).await {
            return Ok(true);
        }
    }
    kill(pid);
    if has_gone(setup).await { Ok(true) } else { Err(error!("host-lingers", pid = pid)) }
}

/// Kills a host and its tools, as a power cut would.
pub fn kill(pid: u32) {
    platform::signal(pid, Signal::STOP);
    for member in platform::family(pid) {
        platform::signal(member, Signal::KILL);
    }
    platform::signal_group(pid, Signal::KILL);
}

pub async fn has_gone(setup: &Setup) -> bool {
    let deadline = Instant::now() + STOP_TIMEOUT;
    while is_up(setup) && Instant::now() < deadline {
        sleep(POLL).await;
    }
    !is_up(setup)
}
