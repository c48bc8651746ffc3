//! A morning's work in the real DSH, cut off by a SIGKILL.

use std::{os::unix::fs::PermissionsExt, process::Stdio};

use serde_json::json;

use super::{Lab, LabHost, Reply, wait_until};
use crate::{
    Error, Result,
    session::{Activity, Ending, Kind, Session, Verdict},
    state::files,
};

const FLASH: &str = "deepseek-flash";
const PRO: &str = "deepseek-v4-pro";
/// Slow enough to watch.
const PACE: u64 = 70;

struct Task {
    title: &'static str,
    project: &'static str,
    preset: &'static str,
    model: &'static str,
    prompt: &'static str,
    before: Vec<Reply>,
    /// What the user does while the model is still answering.
    meanwhile: Meanwhile,
    /// What the model says once it is revived.
    after: Vec<Reply>,
}

#[derive(Clone, Copy, PartialEq)]
enum Meanwhile {
    Nothing,
    Queues(&'static str),
    Stops,
}

fn task(
    title: &'static str,
    [project, preset, model]: [&'static str; 3],
    prompt: &'static str,
    before: Vec<Reply>,
    after: Vec<Reply>,
) -> Task {
    Task { title, project, preset, model, prompt, before, meanwhile: Meanwhile::Nothing, after }
}

fn read(text: &str, file: &str) -> Reply {
    Reply::say(text).call("read", json!({"file_path": file}))
}

fn finished_tasks() -> Vec<Task> {
    let say = Reply::say;
    vec![
        task(
            "Paginate orders endpoint",
            ["shop-api", "standard", FLASH],
            "Add cursor paging to GET /orders",
            vec![
                read("I will start with the handler.", "src/orders.rs"),
                say(
                    "`GET /orders` now takes `cursor` and `limit`, and returns `next_cursor`. The default page is **50** rows.",
                ),
            ],
            vec![],
        ),
        task(
            "Tidy the deploy script",
            ["infra", "minimal", FLASH],
            "Remove the dead flags from deploy.sh",
            vec![say("I removed `--legacy-dns` and `--no-cdn`. Nothing has passed either since March.")],
            vec![],
        ),
        task(
            "Migration guide",
            ["docs", "standard", FLASH],
            "Write the guide for moving from v1 to v2 of the API",
            vec![Reply::http(402)],
            vec![say(
                "The guide has three parts: renamed fields, the new paging, and the removed `/carts/merge` route. Each has a request from before and after.",
            )],
        ),
        task(
            "API reference",
            ["docs", "standard", PRO],
            "Document every public route, with examples",
            vec![Reply::max_tokens(
                "## Orders\n\n`GET /orders` lists orders, newest first. `POST /orders` creates",
            )],
            vec![say(
                "Picking up at `POST /orders`. It creates an order from a cart and answers **201**. The other eleven routes follow the same layout.",
            )],
        ),
        Task {
            meanwhile: Meanwhile::Stops,
            ..task(
                "Replace the ORM",
                ["shop-api", "standard", PRO],
                "Swap the ORM for plain SQL everywhere",
                vec![say("This touches 41 files. I will begin with the models").then_hang()],
                vec![say(
                    "I have moved the `orders` queries to plain SQL, and will do the other models one at a time.",
                )],
            )
        },
    ]
}

fn tasks_under_way(has_shell: bool) -> Vec<Task> {
    let say = Reply::say;
    let mut tasks = vec![
        task("Compare regions", ["infra", "ptc", FLASH], "Which region is cheapest for the nightly jobs?",
            vec![Reply::hang()],
            vec![say("Frankfurt is 14% cheaper than Dublin for the nightly jobs once egress is counted. Moving would save about a fifth of the batch bill.").thinking("The price table was already loaded, so only the egress is left to add.")]),
        task("Slow report queries", ["shop-api", "standard", FLASH], "Find out why the weekly report takes a minute",
            vec![say("I will have the queries timed.").subagent("Time queries", "Time each query in reports.sql"), say("I will report when the timings are in.")],
            vec![say("The timings are in: the report needs an index on `orders(created_at, status)`.")]),
        Task { meanwhile: Meanwhile::Queues("Then add a test for an empty cart"), ..task("Rework checkout form", ["storefront", "cordis", FLASH], "Split the checkout form into address and payment steps",
            vec![Reply::hang()],
            vec![say("The form is now two steps, and the address survives a failed payment. I also added the empty-cart test that you queued.")]) },
        task("Backup region", ["infra", "standard", FLASH], "Set up nightly database backups in a second region",
            vec![say("One thing to settle first.").ask("Which region should hold the backups?", &["Frankfurt", "Stockholm"])],
            vec![say("My question was lost in the crash.").ask("Which region should hold the backups?", &["Frankfurt", "Stockholm"]),
                 say("Backups will be copied there each night at 02:00 and kept for 30 days.")]),
        task("重构订单导出任务", ["数据平台", "minimal", FLASH], "把订单导出任务改成分批处理，避免内存溢出",
            vec![say("我先看一下现在的导出逻辑，").then_hang()],
            vec![say("导出任务已改为每批处理五千行，写完一批就释放内存。峰值内存从 3.2 GB 降到 180 MB，输出文件与原来逐字节一致。")]),
        task("Flaky payment test", ["shop-api", "standard", PRO], "test_refund_retry fails about one run in ten. Find out why",
            vec![read("Let me look at the test.", "tests/refund.rs").thinking("One run in ten smells of a timer."), Reply::hang()],
            vec![read("Back to the test.", "tests/refund.rs"),
                 say("The failure comes from the retry timer: the test waits **100 ms** and the jitter can reach 110. I pinned the clock in the test, so it no longer depends on how fast the machine is.")]),
    ];
    if has_shell {
        tasks.push(task(
            "Migrate and seed",
            ["shop-api", "standard", PRO],
            "Run the migration, then seed the database",
            vec![
                say("The migration first.")
                    .thinking("Seeding needs the new columns, so the order matters.")
                    .bash("./migrate.sh"),
            ],
            vec![
                say("I do not know whether the migration finished, so I will check before running it again.")
                    .bash("./migrate.sh --status"),
                say("All three migrations had been applied. I seeded 200 products and 50 customers."),
            ],
        ));
    }
    tasks
}

const FILES: [(&str, &str); 3] = [
    ("src/orders.rs", "pub async fn list(db: &Db) -> Vec<Order> {\n    db.all_orders().await\n}\n"),
    (
        "tests/refund.rs",
        "#[test]\nfn test_refund_retry() {\n    refund_with_retry();\n    sleep_ms(100);\n    assert!(refunded());\n}\n",
    ),
    (
        "migrate.sh",
        "#!/bin/sh\n[ \"$1\" = --status ] && { sleep 2; echo '3 of 3 applied'; exit; }\nsleep 600\n",
    ),
];

/// Whether DSH's shell can run here. On Linux it needs a bubblewrap that works.
pub fn has_shell(lab: &Lab) -> bool {
    let mut probe = lab.command("bwrap");
    probe.args(["--ro-bind", "/", "/", "true"]).stderr(Stdio::null());
    !cfg!(target_os = "linux") || probe.status().is_ok_and(|status| status.success())
}

/// Leaves the lab's home as a crash would. `step` is told of each stage, and may end it early.
pub fn stage_crash(lab: &Lab, step: impl Fn(&str) -> Result<()>) -> Result<()> {
    for (name, content) in FILES {
        let path = lab.path().join("shop-api").join(name);
        files::write(&path, content.as_bytes())?;
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).map_err(Error::writing(&path))?;
    }
    step(&say!("demo.starting"))?;
    let host = lab.start_host()?;
    let child = "Time each query in reports.sql";
    lab.model.script(
        child,
        vec![
            Reply::hang(),
            Reply::say("The join on `orders` takes 54 s. The rest take under a second.").paced(PACE),
        ],
    );
    let mut revivals = Vec::new();
    for task in finished_tasks().into_iter().chain(tasks_under_way(has_shell(lab))) {
        step(&say!("demo.task", title = task.title))?;
        let id = begin(lab, &host, &task)?;
        revivals.push((id, task.after));
    }
    wait_until("the sub-agent", || {
        lab.sessions().into_iter().find(|it| it.kind == Kind::Subagent && is_streaming(it))
    })?;
    step(&say!("demo.killing"))?;
    lab.kill(&host);
    for (id, replies) in revivals {
        lab.model.script(&id, replies.into_iter().map(|reply| reply.paced(PACE)).collect());
    }
    lab.model.rule(|_| {
        Some(Reply::say("This demo's model only follows a script, and the script ends here.").paced(PACE))
    });
    Ok(())
}

fn is_streaming(session: &Session) -> bool {
    session.ending == Ending::Open(Activity::Answering) && session.model.is_some()
}

fn begin(lab: &Lab, host: &LabHost, task: &Task) -> Result<String> {
    let id = lab.create(host, task.project, task.preset, Some(task.model))?;
    lab.model.title(task.prompt, task.title);
    lab.prompt(host, &id, task.prompt, task.before.clone())?;
    let last = task.before.last();
    let (hangs, calls) = (
        last.is_some_and(|it| it.end == super::script::End::Hang),
        last.is_some_and(|it| !it.calls.is_empty()),
    );
    wait_until(task.title, || (lab.model.requests_of(&id).len() >= task.before.len()).then_some(()))?;
    lab.wait_for(&id, |session| {
        let settled = match &session.ending {
            Ending::Open(Activity::Tool(_) | Activity::Question) => calls,
            Ending::Open(_) => hangs && is_streaming(session),
            ending => *ending != Ending::None,
        };
        settled && session.title.as_deref() == Some(task.title)
    })?;
    match task.meanwhile {
        Meanwhile::Nothing => {}
        Meanwhile::Queues(text) => {
            lab.prompt(host, &id, text, Vec::new())?;
            lab.wait_for(&id, |session| !session.work.waiting.is_empty())?;
        }
        Meanwhile::Stops => {
            lab.block_on(host.client.cancel(&id))?;
            lab.wait_for(&id, |session| session.verdict() == Verdict::Aborted)?;
        }
    }
    Ok(id)
}
