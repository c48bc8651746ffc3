use crate::support::{Home, Place, Ran, deadline::Timed, log::Log, write};

fn prompt(home: &Home, flags: &[&str]) -> String {
    let plan = home.run(&[&["revive", "s", "--dry-run", "--json"], flags].concat()).exits(0).json();
    plan["sessions"][0]["prompt"].as_str().unwrap().to_owned()
}

#[test]
fn flags_beat_variables_which_beat_the_file() {
    let home = Home::new();
    Log::new("s").ask("Go").save(&home);
    assert_eq!(prompt(&home, &[]), "Continue");
    home.configure("resume_prompt = 'Carry on'");
    assert_eq!(prompt(&home, &[]), "Carry on");
    assert_eq!(prompt(&home, &["--prompt", "Go on"]), "Go on");

    home.configure("dsh_home = '~/elsewhere'");
    home.run(&["list"]).says("elsewhere/sessions");
    let with = |value: &str, args: &[&str]| {
        Ran::from(home.binary().env("DSH_HOME", value).args(args).timed_output().unwrap())
    };
    with("~/.dsh", &["list"]).says("killed-mid-turn");
    with(" ", &["list"]).says("elsewhere/sessions");
    with("~/.dsh", &["list", "--sessions-dir", "/moved"]).says("/moved");
}

#[test]
fn an_unknown_key_or_a_bad_value_is_named_with_its_line() {
    let home = Home::new();
    for (toml, words) in [
        ("max_age = '3d'\n\nmax_runing = 2", "line 3: unknown field `max_runing`"),
        ("[watch]\nmax_age = 'soon'", "line 2: \"soon\" is not a length of time"),
        ("max_running = 0", "line 1: Give a whole number"),
        ("handover_budget = 10", "at least 300"),
        ("resume_prompt = ' '", "line 1: The prompt is blank"),
        ("\0\0\0\0", "line 1"),
    ] {
        home.configure(toml);
        home.run(&["list"]).exits(2).says("config.toml").says(words);
    }
}

#[test]
fn a_file_as_windows_saves_it_reads_alike_or_says_why_not() {
    let home = Home::new();
    Log::new("s").ask("Go").save(&home);
    home.configure(
        "\u{feff}\r\n# mine\r\nresume_prompt = \"继续吧\"\r\nmax_age = \"2 Days\"\r\nstartup_delay = 5\r\n",
    );
    assert_eq!(prompt(&home, &[]), "继续吧");
    write(&home.user().join(".config/dsh-revive/config.toml"), b"\xff\xfem\0");
    home.run(&["list"]).exits(2).says("Save it again as UTF-8");
}
