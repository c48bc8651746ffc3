use serde_json::json;

use crate::support::{
    Home, Place,
    rollout::{Rollout, assert_has, brief, section, transcript},
};

fn script_output(state: &str, printed: &[&str]) -> serde_json::Value {
    let header = format!("Script {state}\nWall time 0.1 seconds\nOutput:\n");
    [&*header].iter().chain(printed).map(|text| json!({"text": text})).collect()
}

#[test]
fn a_script_gives_each_command_and_patch_one_call_and_one_result() {
    let home = Home::new();
    let ran = |line: &str, code: i32| json!({"id": line, "command": ["/bin/bash", "-lc", line], "exit_code": code, "aggregated_output": format!("out of {line}")});
    let patch = |file: &str| {
        format!("await tools.apply_patch(`*** Begin Patch\n*** Update File: {file}\n*** End Patch`);")
    };
    let both = "await Promise.all([tools.exec_command({cmd: 'lint'}), tools.exec_command({cmd: \"test\"})])";
    (Rollout::new("s", home.user()).ask("Fix it"))
        .script("a", both)
        .item("CommandExecution", ran("test", 1))
        .item("CommandExecution", ran("lint", 0))
        .output("a", script_output("completed", &["whatever"]))
        .script("b", "for (const f of files) await tools.exec_command({cmd: `fmt ${f}`})")
        .item("CommandExecution", ran("fmt x", 0))
        .output("b", script_output("completed", &[]))
        .script("c", &(patch("good.rs") + &patch("rejected.rs")))
        .item(
            "FileChange",
            json!({"id": "p", "changes": {"/x/good.rs": {"type": "update"}}, "status": "completed"}),
        )
        .output("c", script_output("failed", &["Script error: no such lines"]))
        .script("d", "text(await tools.exec_command({cmd: 'no item'}))")
        .output("d", script_output("completed", &[r#"{"exit_code":3,"output":"from the chunk"}"#]))
        .script("e", "await tools.exec_command({cmd: './migrate.sh'})")
        .save(&home);
    let entries = transcript(&home, "s");
    let count = |role: &str| entries.iter().filter(|entry| entry["role"] == role).count();
    assert_eq!((count("tool-call"), count("tool-result")), (8, 7));
    let brief = brief(&home, "s", 4000);
    let commands = [
        "`test`: exit code 1",
        "out of test",
        "`lint`: exit code 0",
        "`fmt x`: exit code 0",
        "`no item`: exit code 3",
        "from the chunk",
    ];
    assert_has(section(&brief, "Latest commands"), &commands, &["migrate"]);
    assert_has(section(&brief, "Files changed"), &["M good.rs"], &["rejected"]);
    assert_has(section(&brief, "Outcome unknown"), &["./migrate.sh"], &["lint"]);
}

#[test]
fn a_long_command_is_followed_through_its_polls() {
    let home = Home::new();
    let running = |id: u32| format!("Process running with session ID {id}\nOutput:\n");
    (Rollout::new("s", home.user()).ask("Build it"))
        .call("a", "exec_command", json!({"cmd": "cargo build"}))
        .output("a", running(7))
        .call("b", "exec_command", json!({"cmd": "npm run dev"}))
        .output("b", running(8))
        .call("c", "write_stdin", json!({"session_id": 7, "chars": ""}))
        .output("c", running(7))
        .call("d", "write_stdin", json!({"session_id": 7, "chars": ""}))
        .output("d", "Process exited with code 101\nOutput:\nerror[E0308]")
        .script("quiet", "text((await tools.exec_command({cmd: 'slow test'})).output)")
        .output("quiet", script_output("completed", &["collecting"]))
        .item("CommandExecution", json!({"id": "late", "command": ["sh", "-c", "slow test"], "exit_code": 2}))
        .call("e", "exec_command", json!({"cmd": "flaky"}))
        .turn("Go on with it", "Trying again.")
        .command("flaky", 0, "")
        .save(&home);
    let brief = brief(&home, "s", 4000);
    assert_has(
        section(&brief, "Latest commands"),
        &["`cargo build`: exit code 101", "E0308", "`slow test`: exit code 2"],
        &["wait"],
    );
    assert_has(section(&brief, "Outcome unknown"), &["npm run dev"], &["cargo", "flaky"]);
}
