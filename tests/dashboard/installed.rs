//! The first commands that a new user runs, from the checkout and from an installed package.

use std::{path::Path, process::Command};

use crate::support::{BINARY, Ran, deadline::Timed, terminal::Terminal};
use dsh_revive::lab::{Lab, wait_until};

fn assert_demo_works(binary: &Path) {
    dsh_revive::lab::install_dsh(dsh_revive::lab::PINNED_DSH).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let mut demo = Command::new(binary);
    demo.arg("demo").envs(std::env::vars_os().filter(|(name, _)| name == "HOME" || name == "XDG_CACHE_HOME"));
    let mut terminal = Terminal::run(demo.env("PATH", "/no/programs").env("TMPDIR", scratch.path()), 120, 36);
    terminal
        .shows("8 are ready")
        .press("ary")
        .shows("has a question")
        .shows("1 waits for you")
        .press("i")
        .shows("Stockholm")
        .press("\r")
        .shows("8 revived");
    let family = dsh_revive::platform::family(terminal.pid());
    assert_eq!(
        terminal.press("q").shows("scratch home is deleted").shows("leaves out its shell task").exit_code(),
        0
    );
    assert!(family.len() > 1 && std::fs::read_dir(scratch.path()).unwrap().next().is_none());
    wait_until("its processes to end", || {
        family.iter().all(|pid| !dsh_revive::platform::is_alive(*pid)).then_some(())
    })
    .unwrap();
}

#[test]
fn the_demo_revives_for_real_without_bubblewrap_and_leaves_nothing() {
    assert_demo_works(Path::new(BINARY));
}

#[test]
#[ignore = "needs a build of its own"]
fn installed_from_its_package_it_runs_the_demo_and_installs_the_plugin() {
    let (scratch, builds) =
        (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("installed"));
    let run = |command: &mut Command| {
        Ran::from(
            command
                .env("CARGO_TARGET_DIR", &builds)
                .output_within(std::time::Duration::from_secs(1800))
                .unwrap(),
        )
        .exits(0)
    };
    run(Command::new(env!("CARGO"))
        .args(["package", "--no-verify", "--allow-dirty"])
        .current_dir(env!("CARGO_MANIFEST_DIR")));
    let name = concat!("dsh-revive-", env!("CARGO_PKG_VERSION"));
    run(Command::new("tar")
        .arg("xzmf")
        .arg(builds.join(format!("package/{name}.crate")))
        .current_dir(&scratch));
    run(Command::new(env!("CARGO"))
        .args(["install", "--debug", "--locked", "--root", ".", "--path", name])
        .current_dir(&scratch));
    std::fs::remove_dir_all(scratch.path().join(name)).unwrap();

    let binary = scratch.path().join("bin/dsh-revive");
    assert_demo_works(&binary);
    let lab = Lab::new().unwrap();
    lab.start_host().unwrap();
    run(lab.command(&binary).args(["plugin", "install"])).says("has loaded it");
}
