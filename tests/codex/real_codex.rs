//! Long tasks in the real Codex CLI. The facts that a successor needs are set down with each task.

use std::path::PathBuf;

use crate::{
    codex_lab::{self, CodexLab, DIRECT_MODEL, SCRIPTING_MODEL, Step},
    project::git,
    support::{
        Home, Place,
        rollout::{assert_has, brief, list},
        write,
    },
};
use dsh_revive::{lab::wait_until, session::time};

struct Task {
    model: &'static str,
    goal: &'static str,
    correction: &'static str,
    last_request: &'static str,
    open_steps: [&'static str; 2],
    failure: &'static str,
    progress: &'static str,
}

const TASKS: [Task; 3] = [
    Task {
        model: SCRIPTING_MODEL,
        goal: "Move the invoice totals from floats to integer cents. The public JSON must keep its field names.",
        correction: "No, round half to even instead. Finance audits that.",
        last_request: "Now convert the refunds too.",
        open_steps: ["Convert refunds", "Backfill old rows"],
        failure: "refund total is 1999 but should be 2000",
        progress: "The refund test is off by one cent, probably in split().",
    },
    Task {
        model: DIRECT_MODEL,
        goal: "Add retries to the upload client. Python 3.9 is the oldest version we ship to.",
        correction: "Hmm, the gateway bans clients after three attempts, so three it is.",
        last_request: "Add jitter to the delay.",
        open_steps: ["Add jitter", "Document the policy"],
        failure: "slept 4.0 s between attempts",
        progress: "The delay test fails since the clock is real.",
    },
    Task {
        model: SCRIPTING_MODEL,
        goal: "把订单导出改成流式写入，内存不能超过 200 MB。",
        correction: "不对，表头必须保留中文，别改成英文。",
        last_request: "再加上按日期筛选。",
        open_steps: ["按日期筛选", "更新文档"],
        failure: "导出少了最后一行",
        progress: "最后一批数据没有写入，正在查 flush。",
    },
];

fn project(home: &Home) -> PathBuf {
    let project = home.user().join("shop");
    write(&project.join("AGENTS.md"), b"Injected house style.\n");
    write(&project.join("core.py"), b"LIMIT = 1\n");
    write(&project.join(".env"), b"GATEWAY=heron42marsh\n");
    ["init -q -b rework", "add AGENTS.md core.py", "commit -qm first"]
        .iter()
        .for_each(|line| git(&project, line));
    project
}

/// Reading that fills the context and that a successor does not need.
fn digging(turn: usize) -> impl Iterator<Item = Step> {
    let read = move |file| format!("seq -f 'def helper_{turn}_{file}_%g(value): return value' 150");
    (0..5).map(move |file| Step::run("Reading another module to see who calls this.", &read(file)))
}

fn drive(home: &Home, task: &Task) {
    let (lab, project) = (CodexLab::new(home.user()).unwrap(), project(home));
    let [doing, later] = task.open_steps;
    let plan =
        |first, second| Step::Plan(vec![("Survey the code", first), (doing, second), (later, "pending")]);
    let test =
        format!("*** Add File: test_core.py\n+print('ok\\n' * 400)\n+assert False, '{}'", task.failure);
    let turns = [
        (task.goal, vec![plan("in_progress", "pending"), Step::run("Checking the settings.", "cat .env")]),
        ("Show me the callers first.", vec![Step::patch("*** Add File: util/money.py\n+CENTS = 100")]),
        (task.correction, vec![Step::patch("*** Update File: core.py\n@@\n-LIMIT = 1\n+LIMIT = 3")]),
        ("What about the reports module?", vec![Step::patch("*** Update File: absent.py\n@@\n-a\n+b")]),
        ("continue", vec![Step::Patch(test), plan("completed", "in_progress")]),
    ];
    for (turn, (prompt, steps)) in turns.into_iter().enumerate() {
        let steps = steps.into_iter().chain(digging(turn)).chain([Step::answer("That part is done.")]);
        lab.run(&project, task.model, turn > 0, prompt, steps.collect()).unwrap();
    }
    let end = [Step::run(task.progress, "ls"), Step::Limit(7200)];
    let steps =
        [Step::run("Running the test.", "python3 test_core.py")].into_iter().chain(digging(5)).chain(end);
    lab.run(&project, task.model, true, task.last_request, steps.collect()).unwrap();
}

#[test]
#[ignore = "needs Node and git"]
fn briefs_of_2000_and_8000_tokens_keep_every_fact_that_a_successor_needs() {
    for task in &TASKS {
        let home = Home::new();
        drive(&home, task);
        let [session] = &list(&home)[..] else { panic!("not exactly one session") };
        let resets_at = session["resets_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
        assert!(resets_at.as_millisecond() > time::now() + time::HOUR);
        let reset = resets_at.strftime("%Y-%m-%d %H:%M").to_string();
        let [doing, later] = task.open_steps.map(|step| format!("[ ] `{step}`"));
        let exit = if task.goal.is_ascii() { "exit code" } else { "退出码" };
        let (failed, error) =
            (format!("`python3 test_core.py`: {exit} 1"), format!("AssertionError: {}", task.failure));
        let facts = [
            task.goal,
            task.correction,
            "usage-limit",
            &reset,
            task.last_request,
            task.progress,
            &doing,
            &later,
            "A util/money.py",
            "M core.py",
            "A test_core.py",
            &failed,
            &error,
            "`rework`",
            "?? util/",
        ];
        let unwanted = [
            "Injected house style",
            "environment_context",
            "opaque-reasoning",
            "heron42marsh",
            "M absent.py",
        ];
        for budget in [2000, 8000] {
            assert_has(&brief(&home, session["id"].as_str().unwrap(), budget), &facts, &unwanted);
        }
    }
}

#[test]
#[ignore = "needs Node and git"]
fn a_turn_is_running_until_codex_is_killed() {
    let home = Home::new();
    let (lab, project) = (CodexLab::new(home.user()).unwrap(), project(&home));
    let steps = vec![Step::run("Migrating.", "touch begun; sleep 600")];
    let turn = lab.begin(&project, SCRIPTING_MODEL, false, "Run the migration", steps).unwrap();
    wait_until("the command", || project.join("begun").exists().then_some(())).unwrap();
    let session =
        wait_until("its call", || list(&home).pop().filter(|it| it["cause"].to_string().contains("sleep")))
            .unwrap();
    assert_eq!(session["verdict"], "running");
    // Older versions have no such lock, and show only by the rollout that they keep open.
    std::fs::remove_dir_all(lab.home.join("thread-writer-locks")).unwrap();
    assert_eq!(list(&home)[0]["verdict"], "running");
    drop(turn);
    wait_until("the verdict", || list(&home).pop().filter(|it| it["verdict"] == "killed-mid-turn")).unwrap();
    let brief = brief(&home, session["id"].as_str().unwrap(), 2000);
    assert_has(&brief, &["check before repeating\n- `touch begun; sleep 600`"], &[]);
}

#[test]
#[ignore = "needs Node"]
fn the_homes_for_benchmarks_are_sound() {
    let home = Home::new();
    codex_lab::make_home(&home.user().join(".codex"), 12).unwrap();
    let giant = codex_lab::make_giant(&home.user().join(".codex"), 1 << 20).unwrap();
    let sessions = list(&home);
    let count =
        |verdict: &str| sessions.iter().filter(|it| it["verdict"] == verdict && it["health"] == "ok").count();
    assert_eq!(["completed", "usage-limit", "error"].map(count), [5, 4, 4]);
    assert!(sessions.iter().any(|it| it["id"] == giant && it["user_messages"].as_u64() > Some(10)));
}
