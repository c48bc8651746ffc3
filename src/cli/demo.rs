//! The two ways into the dashboard: on the user's home, and on a lab that has just crashed.

use std::{io::IsTerminal, time::Duration};

use indicatif::ProgressBar;
use tokio_util::sync::CancellationToken;

use super::{Exit, block_on, output};
use crate::{
    Result,
    lab::{Lab, demo},
    platform,
    state::Setup,
    tui::{self, Appearance},
};

fn need_terminal() -> Result<()> {
    if std::io::stdout().is_terminal() { Ok(()) } else { Err(error!(NoTerminal)) }
}

pub fn dashboard(setup: Setup, appearance: &Appearance) -> Result<Exit> {
    need_terminal()?;
    block_on(tui::run(setup, appearance))?.iter().for_each(output::note);
    Ok(Exit::Done)
}

pub fn run(appearance: &Appearance) -> Result<Exit> {
    need_terminal()?;
    let lab = Lab::new()?;
    // A signal must end in the lab's clean-up, or its DSH would be left running.
    let interrupted = CancellationToken::new();
    lab.block_on(async {
        let mut signals = platform::EndSignals::listen()?;
        let interrupted = interrupted.clone();
        tokio::spawn(async move {
            signals.next().await;
            interrupted.cancel();
        });
        std::io::Result::Ok(())
    })?;
    let has_shell = demo::has_shell(&lab);
    if !has_shell {
        output::note(say!("demo.no-shell"));
    }
    let spinner = ProgressBar::new_spinner();
    spinner.enable_steady_tick(Duration::from_millis(100));
    demo::stage_crash(&lab, |step| {
        spinner.set_message(step.to_owned());
        if interrupted.is_cancelled() { Err(error!(Stopped)) } else { Ok(()) }
    })?;
    spinner.finish_and_clear();
    block_on(tui::run(lab.setup.clone(), appearance))?;
    drop(lab);
    output::note(say!("demo.cleaned-up"));
    Ok(Exit::Done)
}
