//! What people come to do, by keyboard, against the real DSH.

use dsh_revive::{
    host::managed,
    lab::{Lab, Reply},
    session::Verdict,
};

use crate::support::{Place, contents, crash, prompts_seen, start_turn, terminal::Terminal};

#[test]
fn six_killed_turns_stream_and_complete_after_a_r_y() {
    let lab = Lab::new().unwrap();
    let host = lab.start_host().unwrap();
    let pairs: Vec<_> = ["standard", "minimal", "cordis"]
        .into_iter()
        .flat_map(|it| [(it, "deepseek-flash"), (it, "deepseek-v4-pro")])
        .collect();
    let ids: Vec<_> =
        pairs.iter().map(|(preset, model)| start_turn(&lab, &host, "Fix it", preset, Some(model))).collect();
    let mut terminal = Terminal::run(&lab.binary(), 80, 24);
    terminal.shows("6 running");
    lab.kill(&host);
    lab.model.rule(|_| Some(Reply::say(&"streaming ".repeat(100)).paced(50)));

    let before = contents(&lab.dsh_home());
    terminal
        .shows("6 sessions were cut off")
        .shows("DSH is not running")
        .press("ar")
        .shows("6 sessions to revive");
    assert_eq!(contents(&lab.dsh_home()), before);
    let live_lines = |terminal: &Terminal, words: &str| {
        terminal.text().lines().filter(|line| line.contains(words)).count()
    };
    terminal.press("y").until("six streams", |it| live_lines(it, "streaming streaming") == 6);
    terminal.until("six completions", |it| live_lines(it, "completed in") == 6).shows("6 revived");
    assert!(terminal.raw.lock().unwrap().contains(&7), "no bell");
    assert_eq!(terminal.press("q").shows("host stop").exit_code(), 0);

    assert!(managed::pid(&lab.setup).is_some());
    for (id, (_, model)) in ids.iter().zip(pairs) {
        let [first, second] = &lab.model.requests_of(id)[..] else { panic!("not exactly one more request") };
        assert_eq!((&second.tools, &*second.model), (&first.tools, model));
    }
}

#[test]
fn a_pasted_url_logs_in_and_the_review_picks_a_model_and_a_message_follows() {
    let lab = Lab::new().unwrap();
    let id = &crash(&lab, 1)[0];
    let host = lab.start_host().unwrap();
    lab.block_on(host.client.restore(id)).unwrap();
    let mut terminal = Terminal::run(&lab.binary(), 110, 30);
    terminal.shows("to log in").shows("interrupted").press("ry").shows("has no login to it");
    terminal.press(&format!("\x1b[200~{}\x1b[201~", host.launch_url())).shows("● host");
    terminal
        .press("m")
        .shows("Its own model")
        .press("G\r")
        .shows("deepseek-official/deepseek-v4-pro ·")
        .press("y")
        .shows("completed in");
    assert_eq!(lab.model.requests_of(id)[1].model, "deepseek-v4-pro");

    lab.model.script(id, vec![Reply::say("Postgres it is.").then_hang()]);
    terminal
        .shows("revive ended")
        .press("mUse Postgres\r")
        .shows("Postgres it is.")
        .press("q")
        .shows("1 turn goes on");
    assert_eq!(prompts_seen(&lab, id), ["Task number 0", "Continue", "Use Postgres"]);
    assert_eq!(lab.listed(id)["verdict"], "running");
    let token = host.launch_url().rsplit('=').next().unwrap();
    assert!(!String::from_utf8_lossy(&terminal.raw.lock().unwrap()).contains(token));
}

fn waiting_on(lab: &Lab, reply: Reply) -> (String, Terminal) {
    let host = lab.start_host().unwrap();
    lab.run(&["host", "connect", host.launch_url()]).exits(0);
    let id = lab.create(&host, "shop", "standard", None).unwrap();
    lab.prompt(&host, &id, "Set it up", vec![reply]).unwrap();
    // A dashboard that comes and goes answers nothing.
    assert_eq!(Terminal::run(&lab.binary(), 100, 30).shows("1 waits for you").press("q").exit_code(), 0);
    let mut terminal = Terminal::run(&lab.binary(), 100, 30);
    terminal.shows("asks you").press("i");
    (id, terminal)
}

fn tool_result(lab: &Lab, id: &str) -> String {
    lab.wait_for(id, |it| it.verdict() == Verdict::Completed).unwrap();
    lab.model.requests_of(id).pop().unwrap().tool_results.concat()
}

#[test]
fn a_question_is_answered_by_choice_or_in_own_words() {
    let lab = Lab::new().unwrap();
    let question = |id, text| serde_json::json!({"id": id, "question": text, "options": [{"label": "Postgres"}, {"label": "SQLite"}]});
    let questions =
        serde_json::json!({"questions": [question("a", "For tests?"), question("b", "For production?")]});
    let (id, mut terminal) = waiting_on(&lab, Reply::say("Two things.").call("ask_user_question", questions));
    terminal.shows("For tests?").press("j\r").shows("For production?").press("G\rCockroach\r");
    let answers = tool_result(&lab, &id);
    assert!(
        answers.contains("SQLite") && answers.contains("Cockroach") && !answers.contains("Postgres"),
        "{answers}"
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_approval_shows_the_whole_command_and_enter_alone_decides_nothing() {
    let lab = Lab::new().unwrap();
    let (id, mut terminal) = waiting_on(
        &lab,
        Reply::say("May I?").bash_outside_sandbox(": 'SECRET='; echo appro''ved", "To print a word"),
    );
    terminal
        .shows("command: : 'SECRET='; echo appro''ved")
        .press("\r")
        .stops_showing("Allow once")
        .press("i")
        .shows("Allow once")
        .press("j\r");
    assert!(tool_result(&lab, &id).contains("approved"));
}
