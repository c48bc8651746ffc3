//! The host that we start. It belongs to the user from then on, and outlives us.
//!
//! Its output file is locked before it starts, and the lock lasts as long as anyone has the file
//! open, so a recycled pid is never taken for ours. A second lock keeps two of us from starting two.

use std::{
    fs::{self, File, OpenOptions},
    io,
    net::TcpListener,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use process_wrap::std::ChildWrapper;
use tokio::time::{Instant, sleep};

use super::{Client, Login, profile};
use crate::{
    Error, Result,
    platform::{self, Signal},
    session::{Session, text},
    state::{
        Setup, files,
        journal::{Action, Record, Stage},
    },
    store::dsh::processes,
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
    pid(setup).is_some()
}

/// The host that we started, while it lives. Its output file alone does not show that, since a
/// child that outlives the host may have it open.
pub fn pid(setup: &Setup) -> Option<u32> {
    let output = File::open(output_file(setup)).ok()?;
    if output.try_lock_shared().is_ok() {
        return None;
    }
    let launcher: u32 = files::read_json(&pid_file(setup))?;
    if platform::is_alive(launcher) || left_dsh_running(setup, launcher) { Some(launcher) } else { None }
}

/// The same, if it is the one that this client talks to.
pub fn pid_behind(setup: &Setup, client: &Client) -> Option<u32> {
    let host = pid(setup)?;
    for member in platform::family(host) {
        if may_listen_on(member, client.port()) {
            return Some(host);
        }
    }
    None
}

/// True also where the system does not say.
fn may_listen_on(pid: u32, port: u16) -> bool {
    match platform::listening_ports(pid) {
        Some(ports) => ports.contains(&port),
        None => true,
    }
}

fn left_dsh_running(setup: &Setup, launcher: u32) -> bool {
    let running = processes::running_on(&setup.homes.dsh);
    running.iter().any(|dsh| platform::session_leader(dsh.pid) == Some(launcher))
}

/// Whether `host stop` was the last word.
pub fn was_stopped(setup: &Setup) -> bool {
    stopped_file(setup).exists()
}

/// The URL that our host printed, if whoever started it did not live to save a login.
pub(super) fn unclaimed_launch_url(setup: &Setup) -> Option<String> {
    if !is_up(setup) {
        return None;
    }
    let output = fs::read(output_file(setup)).ok()?;
    let output = String::from_utf8_lossy(&output);
    let line = output
        .split_inclusive('\n')
        .find(|line| line.starts_with("dsh web: http") && line.ends_with('\n'))?;
    if line.contains(char::from(SCRUBBED)) {
        return None;
    }
    Some(line.to_owned())
}

/// Saves the login, and then blots the token out of the host's output.
pub fn adopt(setup: &Setup, client: &Client) -> Result<()> {
    client.login.save(setup)?;
    files::remove(&stopped_file(setup))?;
    if let Some(name) = profile::listening_on(setup, client.port()) {
        profile::remember(setup, &name)?;
    }
    let url = Login::parse_url(secrecy::ExposeSecret::expose_secret(&client.login.launch_url))?;
    let path = output_file(setup);
    let Some(query) = url.query() else { return Ok(()) };
    let Ok(output) = fs::read(&path) else { return Ok(()) };
    for at in memchr::memmem::find_iter(&output, query) {
        scrub(&path, at, query.len()).map_err(Error::writing(&path))?;
    }
    Ok(())
}

fn scrub(path: &Path, at: usize, length: usize) -> io::Result<()> {
    let file = OpenOptions::new().write(true).open(path)?;
    file.write_all_at(&vec![SCRUBBED; length], at as u64)
}

pub async fn start(setup: &Setup) -> Result<Client> {
    let path = output_file(setup);
    let turn_to_start = lock_starting(setup).await?;
    if !is_up(setup) {
        launch(setup)?;
    }
    drop(turn_to_start);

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
            return Err(error!(HostSlow, path = path.display()));
        }
        sleep(POLL).await;
    }
    let output = fs::read(&path).unwrap_or_default();
    let said = text::brief(&String::from_utf8_lossy(&output), 400);
    Err(error!(HostExited, said = said, path = path.display()))
}

fn open_private(path: &Path) -> Result<File> {
    files::create_parent(path).map_err(Error::writing(path))?;
    OpenOptions::new().create(true).append(true).mode(0o600).open(path).map_err(Error::writing(path))
}

async fn lock_starting(setup: &Setup) -> Result<File> {
    let path = setup.state_file("host.lock");
    let file = open_private(&path)?;
    crate::off_thread(move || {
        file.lock().map_err(Error::writing(&path))?;
        Ok(file)
    })
    .await
}

/// A new file each time, since a child of the last host may still hold the old one.
fn new_output(setup: &Setup) -> Result<File> {
    let path = output_file(setup);
    files::remove(&pid_file(setup))?;
    files::remove(&path)?;
    let output = open_private(&path)?;
    output.lock().map_err(Error::writing(&path))?;
    Ok(output)
}

fn profile_arguments(setup: &Setup) -> Result<Vec<String>> {
    let name = profile::choose(setup)?;
    profile::remember(setup, &name)?;
    if name == profile::USUAL {
        return Ok(vec![name]);
    }
    Ok(vec!["--profile".to_owned(), name])
}

fn launch(setup: &Setup) -> Result<()> {
    let port = setup.config.port;
    if TcpListener::bind(("127.0.0.1", port)).is_err() {
        return Err(error!(PortBusy, port = port));
    }
    let (program, arguments) = match setup.config.host_command.split_first() {
        Some((program, arguments)) => (setup.program(Path::new(program))?, arguments.to_vec()),
        None => (setup.dsh()?, profile_arguments(setup)?),
    };
    let output = new_output(setup)?;
    let mut command = Command::new(&program);
    if let Some(environment) = &setup.host_environment {
        command.env_clear().envs(environment.iter().cloned());
    }
    command.args(arguments).args(["--no-open", "--port", &port.to_string()]);
    // The PyPI launcher refuses to assume a home, and agents have no business with our login.
    command.env("DSH_HOME", &setup.homes.dsh).env_remove("DSH_REVIVE_URL");
    command.current_dir(if setup.dirs.user.is_dir() { &setup.dirs.user } else { Path::new("/") });
    let mut child = spawn_writing_to(command, &output)
        .map_err(|cause| error!(CannotRun, program = program.display(), cause = cause))?;
    let pid = child.id();
    std::thread::spawn(move || child.wait());
    files::write_json(&pid_file(setup), &pid)
}

fn spawn_writing_to(mut command: Command, output: &File) -> io::Result<Box<dyn ChildWrapper>> {
    command.stdin(Stdio::null());
    command.stdout(output.try_clone()?);
    command.stderr(output.try_clone()?);
    platform::spawn_detached(command)
}

/// The sessions that a host has loaded. Where the system does not say who holds one, it may be the host.
pub fn loaded_in(host: u32, sessions: &[Session]) -> Vec<&Session> {
    let family = platform::family(host);
    let mut loaded = Vec::new();
    for session in sessions {
        if let Some(holder) = session.holder
            && (holder == 0 || family.contains(&holder))
        {
            loaded.push(session);
        }
    }
    loaded
}

/// Ends our host, unless it is at work. False if there was none.
pub async fn stop(setup: &Setup, sessions: &[Session], force: bool) -> Result<bool> {
    let Some(pid) = pid(setup) else { return Ok(false) };
    let loaded = loaded_in(pid, sessions);
    let at_work: Vec<&Session> = loaded.iter().copied().filter(|session| session.is_at_work()).collect();
    if !at_work.is_empty() && !force {
        let names: Vec<_> = at_work.iter().take(3).map(|session| work_of(session)).collect();
        return Err(error!(HostBusy, n = at_work.len(), work = names.join("; ")));
    }
    for session in &loaded {
        let is_cut_off =
            at_work.iter().any(|it| it.id == session.id || it.parent.as_ref() == Some(&session.id));
        if is_cut_off {
            let record = Record::new(&session.id, Action::StopHost, Stage::Ended, &work_of(session));
            setup.journal().append(&Record { after: session.work.last_request.clone(), ..record })?;
        }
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
    if !has_gone(setup).await {
        return Err(error!(HostLingers, pid = pid));
    }
    Ok(true)
}

/// A session's name, with the jobs that it has running.
fn work_of(session: &Session) -> String {
    match &session.work.running_jobs[..] {
        [] => session.name(),
        jobs => format!("{} ({})", session.name(), text::brief(&jobs.join(", "), 120)),
    }
}

/// Kills a host and its tools, as a power cut would.
pub fn kill(pid: u32) {
    platform::signal(pid, Signal::STOP);
    let family = platform::family(pid);
    for member in &family {
        platform::signal(*member, Signal::KILL);
    }
    platform::signal_group(pid, Signal::KILL);
    platform::await_end(&family, STOP_TIMEOUT);
}

pub async fn has_gone(setup: &Setup) -> bool {
    let deadline = Instant::now() + STOP_TIMEOUT;
    while is_up(setup) && Instant::now() < deadline {
        sleep(POLL).await;
    }
    !is_up(setup)
}
