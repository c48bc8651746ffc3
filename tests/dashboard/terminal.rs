//! The binary in a real pseudo-terminal, with no DSH.

use dsh_revive::platform::{self, Signal};

use crate::support::{Home, Place, log::Log, terminal::Terminal, write};

fn home() -> Home {
    let home = Home::new();
    Log::new("s").ask("Why was the connection refused?").title("Flaky test").save(&home);
    home
}

fn is_restored(terminal: &Terminal) -> bool {
    let screen = terminal.screen();
    !screen.alternate_screen()
        && !screen.hide_cursor()
        && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
}

#[test]
fn the_terminal_is_restored_on_quit_ctrl_c_and_signals() {
    let home = home();
    let ways: [&dyn Fn(&mut Terminal); 4] = [
        &|terminal| _ = terminal.press("q"),
        &|terminal| _ = terminal.press("\x03"),
        &|terminal| assert!(platform::signal(terminal.pid(), Signal::TERM)),
        &|terminal| assert!(platform::signal(terminal.pid(), Signal::HUP)),
    ];
    for leave in ways {
        let mut terminal = Terminal::run(&home.binary(), 80, 24);
        assert!(!is_restored(terminal.shows("Flaky test")));
        leave(&mut terminal);
        assert_eq!(terminal.until("a restored screen", is_restored).exit_code(), 0);
    }
}

/// The test runs itself in a terminal, as a dashboard that panics.
#[test]
fn the_terminal_is_restored_on_a_panic() {
    const NAME: &str = "terminal::the_terminal_is_restored_on_a_panic";
    if std::env::var_os("IN_THE_TERMINAL").is_some() {
        let _taken = dsh_revive::tui::Terminal::take_over(true).unwrap();
        std::thread::spawn(|| panic!("on another thread")).join().unwrap();
    }
    let mut ourselves = std::process::Command::new(std::env::current_exe().unwrap());
    ourselves.args([NAME, "--exact", "--nocapture"]).env("IN_THE_TERMINAL", "1");
    let mut terminal = Terminal::run(&ourselves, 80, 24);
    assert!(is_restored(terminal.shows("on another thread")));
    assert_eq!(terminal.exit_code(), 101);
}

#[test]
fn the_list_follows_the_disk_and_survives_a_resize() {
    let home = Home::new();
    let mut terminal = Terminal::run(&home.binary(), 80, 24);
    terminal.shows("No DSH home found");
    let log = Log::new("s").ask("Go").title("Flaky test");
    let path = log.save_bytes(&home, &log.framed(1));
    terminal.shows("✕ killed");
    let lock = std::fs::File::create(path.with_file_name("session.lock")).unwrap();
    lock.lock().unwrap();
    terminal.shows("► running");
    drop(lock);
    terminal
        .shows("✕ killed")
        .resize(30, 8)
        .shows("at least")
        .resize(210, 50)
        .shows("CAUSE")
        .press("\r")
        .shows("end ─");
    log.clone().save_bytes(&home, &log.answer("All green now").stop().framed(1));
    terminal.shows("All green now").press("q").shows("■ stopped");
    write(&home.dsh_home().join("storages/workspace.json"), br#"{"global": {"archivedSessionIds": ["s"]}}"#);
    terminal.shows("archived");
    std::fs::remove_dir_all(path.parent().unwrap()).unwrap();
    terminal.shows("No DSH sessions");
}

#[test]
fn a_long_transcript_opens_at_its_end_and_scrolls_to_either_end() {
    let home = Home::new();
    (0..900).fold(Log::new("s"), |log, n| log.turn(&format!("Prompt <{n}>"), "Done")).save(&home);
    let mut terminal = Terminal::run(&home.binary(), 80, 24);
    terminal.shows("completed").press("\r").shows("end ─").shows("Prompt <899>");
    for n in (500..899).rev() {
        terminal.press("kkk").shows(&format!("Prompt <{}>", n - 5));
    }
    terminal.press("g").shows("Prompt <0>").press("G").shows("Prompt <899>");
}

#[test]
fn text_is_searched_on_enter_and_an_id_is_copied() {
    let home = home();
    Log::new("other").ask("Go").title("Another one").save(&home);
    let mut terminal = Terminal::run(&home.binary(), 100, 24);
    terminal
        .shows("Another one")
        .press("/text:refused")
        .shows("enter searches")
        .press("\r")
        .shows("1 of 2")
        .stops_showing("Another one");
    terminal.press("c").shows("Copied s");
    assert!(String::from_utf8_lossy(&terminal.raw.lock().unwrap()).contains("\x1b]52;c;cw=="));
}

#[test]
fn keys_themes_and_language_follow_the_config_and_the_locale() {
    let home = home();
    write(&home.user().join(".config/dsh-revive/themes/mine.toml"), b"bad = { fg = '#ff00ff' }");
    home.configure("theme = 'mine'\n[keys]\nrevive = ['R', 'ctrl-r']");
    let mut terminal = Terminal::run(&home.binary(), 80, 24);
    terminal.shows("1 is ready to revive").shows("R revive");
    assert_eq!(terminal.screen().cell(4, 5).unwrap().fgcolor(), vt100::Color::Rgb(255, 0, 255));
    terminal.press("\x12").shows("Review");

    let mut terminal = Terminal::run(home.binary().env("LANG", "zh_CN.UTF-8").env("NO_COLOR", "1"), 80, 24);
    terminal.shows("被终止").shows("退出");
    assert!(
        terminal
            .screen()
            .cell(4, 5)
            .is_some_and(|cell| cell.inverse() && cell.fgcolor() == vt100::Color::Default)
    );

    for (toml, words) in [
        ("[keys]\n\nrevve = ['R']", "line 3"),
        ("[keys]\nrevive = ['hyper']", "is not a key"),
        ("theme = 'x'", "no theme"),
    ] {
        home.configure(toml);
        assert_eq!(Terminal::run(&home.binary(), 200, 24).shows(words).exit_code(), 2);
        home.run(&["doctor"]).exits(1).says(words);
    }
}
