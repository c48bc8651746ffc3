//! The command line: what was typed, and one short match that hands it to a command.

mod control;
mod demo;
mod handover;
mod history;
mod host;
mod list;
mod manual;
pub mod output;
pub mod progress;
mod repair;
mod revive;
mod send;
mod show;
mod watch;

use std::{path::PathBuf, process::ExitCode};

use clap::{Parser, Subcommand};

use crate::{
    Code, Error, Result,
    home::Home,
    json::{ErrorJson, versioned},
    state::{Overrides, Setup, config::Language},
    tui,
};

const EXAMPLES: &str = "\
Examples:
  dsh-revive                            open the dashboard
  dsh-revive demo                       try it on a DSH that has just crashed in a scratch home
  dsh-revive list is:ready              what a crash cut off
  dsh-revive revive --all --dry-run     what reviving it would send
  dsh-revive watch --restart-host       revive by itself after each crash

Exit status: 0 done or nothing to do, 1 some sessions failed, 2 could not start.";

/// See which DeepSeek Harness sessions a crash cut off, and revive them.
#[derive(Parser)]
#[command(name = "dsh-revive", version, after_help = EXAMPLES, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON; long commands print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
    /// Where DSH keeps its logs, if a profile moved them [default: $DSH_HOME/sessions]
    #[arg(long, global = true, value_name = "DIR")]
    sessions_dir: Option<PathBuf>,
    /// Read every log afresh, and leave the cache alone
    #[arg(long, global = true)]
    no_cache: bool,
    /// The language of messages [default: English; the dashboard follows the locale]
    #[arg(long, global = true, env = "DSH_REVIVE_LANGUAGE", ignore_case = true)]
    language: Option<Language>,
    /// The dashboard's theme: dark, light, mono, or a file of yours
    #[arg(long, global = true, env = "DSH_REVIVE_THEME")]
    theme: Option<String>,
    /// Append a debug log, which holds no secrets, to this file
    #[arg(long, global = true, env = "DSH_REVIVE_LOG", value_name = "FILE")]
    log: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Open the dashboard on a real DSH that has just been crashed in a scratch home
    Demo,
    List(list::Args),
    Show(show::Args),
    Revive(revive::Args),
    Send(send::Args),
    Watch(watch::Args),
    History(history::Args),
    #[command(flatten)]
    Repair(repair::Command),
    #[command(flatten)]
    Handover(handover::Command),
    #[command(flatten)]
    Control(control::Command),
    Host(host::Args),
    /// Print completions for a shell
    Completions {
        shell: clap_complete::Shell,
    },
    /// Write the man pages into a folder
    Man {
        folder: PathBuf,
    },
}

/// How a command that ran came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    SomeFailed = 1,
}

impl Exit {
    pub fn failed_if(failed: bool) -> Self {
        if failed { Self::SomeFailed } else { Self::Done }
    }
}

pub fn run() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(usage) => return explain_usage(&usage),
    };
    let json = arguments.json;
    match dispatch(arguments) {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(error) if error.is(Code::ClosedPipe) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(code = %error.code, "failed");
            output::note(format_args!("dsh-revive: {error}"));
            if json {
                print_json_error(&error);
            }
            ExitCode::from(2)
        }
    }
}

/// Prints help, or what is wrong with the arguments.
fn explain_usage(usage: &clap::Error) -> ExitCode {
    if !usage.use_stderr() {
        let _ = usage.print();
        return ExitCode::SUCCESS;
    }
    // It quotes what was typed, which may hold a token.
    let error = Error::new(Code::Usage, usage.to_string().trim_end());
    output::note(&error);
    let mut flags = std::env::args_os().take_while(|word| word != "--");
    if flags.any(|word| word == "--json") {
        print_json_error(&error);
    }
    ExitCode::from(2)
}

fn print_json_error(error: &Error) {
    let _ = output::json(&versioned(ErrorJson { error }));
}

fn dispatch(arguments: Arguments) -> Result<Exit> {
    if let Some(language) = arguments.language {
        language.apply();
    }
    if let Some(path) = &arguments.log {
        start_log(path)?;
    }
    let overrides = Overrides { sessions_dir: arguments.sessions_dir, no_cache: arguments.no_cache };
    let setup = || Setup::from_environment(&overrides);
    let appearance = tui::Appearance { theme: arguments.theme, language: arguments.language };
    let json = arguments.json;
    match arguments.command {
        None => demo::dashboard(setup()?, &appearance),
        Some(Command::Demo) => demo::run(&appearance),
        Some(Command::List(args)) => list::run(&setup()?, args, json),
        Some(Command::Show(args)) => show::run(&Home::new(setup()?), &args, json),
        Some(Command::Revive(args)) => block_on(revive::run(setup()?, args, json)),
        Some(Command::Send(args)) => block_on(send::run(&Home::new(setup()?), args, json)),
        Some(Command::Watch(args)) => block_on(watch::run(setup()?, args, json)),
        Some(Command::History(args)) => history::run(&setup()?, &args, json),
        Some(Command::Repair(command)) => repair::run(&overrides, command, json),
        Some(Command::Handover(command)) => handover::run(&overrides, command, json),
        Some(Command::Control(command)) => control::run(&overrides, command, json),
        Some(Command::Host(args)) => block_on(host::run(setup()?, args, json)),
        Some(Command::Completions { shell }) => manual::completions(shell),
        Some(Command::Man { folder }) => manual::man_pages(&folder),
    }
}

/// Commands that only read need no runtime, so each that does starts its own.
pub fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result
}

/// Only our own events are kept: those of the HTTP libraries hold URLs and headers.
fn start_log(path: &std::path::Path) -> Result<()> {
    use std::os::unix::fs::OpenOptionsExt;
    let file = std::fs::File::options().create(true).append(true).mode(0o600).open(path);
    let file = std::sync::Mutex::new(file.map_err(Error::writing(path))?);
    tracing_subscriber::fmt().with_env_filter("dsh_revive=debug").with_writer(file).init();
    let version = env!("CARGO_PKG_VERSION");
    tracing::info!(version, os = std::env::consts::OS, arch = std::env::consts::ARCH, "started");
    Ok(())
}
