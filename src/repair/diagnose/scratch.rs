//! The installed DSH in a scratch home, as the judge of mended logs.
//!
//! It gets none of the user's settings, a dummy key, and a model address on loopback that never answers.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, BufRead, BufReader},
    net::TcpListener,
    path::{Path, PathBuf},
};

use serde_json::json;
use tempfile::TempDir;

use crate::{
    Code, Error, Result,
    host::{Client, managed},
    session::Format,
    state::{Config, Setup, files},
    store::{
        dsh::{layout, row::Header},
        frames::Encoding,
    },
};

/// DSH holds several times a log's decoded size in memory while it opens it.
pub const LARGEST_CHECKED: u64 = 256 << 20;

/// Runs the host, beside a watcher that ends it if we are killed.
const WITH_WATCHER: &str =
    r#"(while kill -0 $PPID; do sleep 1; done; kill -KILL 0) >/dev/null 2>&1 & exec "$@""#;

/// What the installed DSH made of a mended log.
#[derive(Clone, Debug, PartialEq)]
pub enum Check {
    Opened,
    /// It could not be asked, for this reason.
    NotMade(String),
}

impl std::fmt::Display for Check {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&match self {
            Self::Opened => say!("check.opened"),
            Self::NotMade(why) => say!("check.not-made", why = why),
        })
    }
}

pub struct Scratch {
    client: Client,
    owner: Owner,
}

struct Owner {
    setup: Setup,
    _model: TcpListener,
    _folder: TempDir,
}

impl Drop for Owner {
    fn drop(&mut self) {
        managed::pid(&self.setup).into_iter().for_each(managed::kill);
    }
}

/// The whole environment of a DSH that must touch nothing of the user's.
pub fn environment(setup: &Setup, folder: &Path) -> Vec<(String, OsString)> {
    let inherited = |name: &str| match &setup.host_environment {
        Some(all) => all.iter().find(|it| it.0 == name).map(|it| it.1.clone()),
        None => env::var_os(name),
    };
    let or_in_home =
        |name, usual: &str| (name, inherited(name).unwrap_or(setup.dirs.user.join(usual).into()));
    let variables = [
        ("PATH", inherited("PATH").unwrap_or_default()),
        ("HOME", folder.into()),
        // The PyPI build may be installed for the user alone, and unpacks 80 MB on its first start.
        or_in_home("PYTHONUSERBASE", ".local"),
        or_in_home("PKG_NATIVE_CACHE_PATH", ".cache"),
        ("DSH_HOME", folder.join(".dsh").into()),
        ("DSH_TELEMETRY_DISABLED", "1".into()),
        ("DEEPSEEK_API_KEY", "dummy".into()),
    ];
    variables.map(|(name, value)| (name.to_owned(), value)).into()
}

impl Scratch {
    /// The one in `slot`, which is started if there is none yet.
    pub async fn once<'a>(slot: &'a mut Option<Result<Self>>, users: &Setup) -> &'a Result<Self> {
        let scratch = match slot.take() {
            Some(scratch) => scratch,
            None => Self::start(users).await,
        };
        slot.insert(scratch)
    }

    pub async fn start(users: &Setup) -> Result<Self> {
        let program = users.dsh()?.to_string_lossy().into_owned();
        let folder = tempfile::Builder::new().prefix("dsh-revive-check-").tempdir();
        let folder = folder.map_err(Error::writing(&env::temp_dir()))?;
        let model = TcpListener::bind("127.0.0.1:0")?;
        let mut variables = environment(users, folder.path());
        variables.push(("DEEPSEEK_BASE_URL".into(), format!("http://{}", model.local_addr()?).into()));
        let host_command = ["/bin/sh", "-c", WITH_WATCHER, "sh", &program, "web"].map(str::to_owned).into();
        let mut setup = users.clone();
        setup.homes.dsh = folder.path().join(".dsh");
        setup.homes.sessions = setup.homes.dsh.join("sessions");
        setup.dirs.user = folder.path().into();
        setup.dirs.state = folder.path().into();
        setup.config = Config { host_command, port: 0, ..Config::default() };
        setup.launch_url = None;
        setup.host_environment = Some(variables);
        let owner = Owner { setup, _model: model, _folder: folder };
        Ok(Self { client: managed::start(&owner.setup).await?, owner })
    }

    fn path_of(&self, id: &str, cwd: Option<&str>, format: Format) -> PathBuf {
        let directory = layout::session_directory(&self.owner.setup.homes.sessions, id, cwd);
        directory.join(layout::log_name(format, Encoding::Zstd))
    }

    /// Fails if DSH refuses the log.
    pub async fn check(&self, log: &Path, encoding: Encoding, header: &Header) -> Result<Check> {
        let copy = self.path_of(&header.id, header.cwd.as_deref(), header.version);
        let from = log.to_owned();
        let to = copy.clone();
        if let Err(cause) = crate::off_thread(move || copy_compressed(&from, encoding, &to)).await {
            return Ok(Check::NotMade(Error::writing(&copy)(cause).message));
        }
        let restored = self.client.restore(&header.id).await;
        let was_read = if restored.is_ok() { Some(true) } else { self.client.opens(&header.id).await };
        let _ = copy.parent().map(fs::remove_dir_all);
        let Err(why) = restored else { return Ok(Check::Opened) };
        // The user's presets and a child's parent are not here, and are no part of the log.
        let lacks_context = why.is(Code::PresetGone) || why.is(Code::AgentBusy) || header.cwd.is_none();
        match was_read {
            _ if why.is(Code::CannotMigrate) => Ok(Check::NotMade(say!("check.no-migration"))),
            _ if why.is(Code::HostLost) || why.is(Code::HostTooOld) => Ok(Check::NotMade(why.message)),
            Some(true) if lacks_context => Ok(Check::Opened),
            None if lacks_context => Ok(Check::NotMade(why.message)),
            _ => Err(error!(RepairRefused, said = why.message)),
        }
    }

    /// Whether it resumes an empty v3 session; `None` if it failed in some other way.
    pub async fn migrates(&self) -> Option<bool> {
        let id = "migration-probe";
        let cwd = self.owner.setup.dirs.user.to_str()?;
        let header = json!({
            "type": "session", "version": 3, "id": id, "createdAt": 0, "cwd": cwd,
            "isSeeded": false, "delegationDepth": 0,
        });
        let frame = zstd::encode_all(format!("{header}\n").as_bytes(), 0).ok()?;
        files::write(&self.path_of(id, Some(cwd), Format(3)), &frame).ok()?;
        match self.client.restore(id).await {
            Ok(()) => Some(true),
            Err(why) => why.is(Code::CannotMigrate).then_some(false),
        }
    }
}

fn copy_compressed(from: &Path, encoding: Encoding, to: &Path) -> io::Result<()> {
    files::create_parent(to)?;
    if encoding == Encoding::Zstd {
        return fs::copy(from, to).map(drop);
    }
    let mut rows = BufReader::new(File::open(from)?);
    let mut header = Vec::new();
    let out = File::create(to)?;
    rows.read_until(b'\n', &mut header)?;
    zstd::stream::copy_encode(&*header, &out, 0)?;
    zstd::stream::copy_encode(rows, &out, 0)
}
