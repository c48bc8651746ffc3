//! The logs that real programs wrote, and the damaged homes made from them.

use std::fs;

use crate::support::{
    Home, Place, Ran, contents, copy_folder, deadline::Timed, expected_rows, prompts_seen, shared_logs,
};
use dsh_revive::lab::Lab;

#[test]
#[ignore = "needs ../shared"]
fn no_sound_log_has_a_fault() {
    for folder in ["dsh", "dsh-long"].map(shared_logs) {
        let before = contents(&folder);
        for rows in expected_rows(&folder).chunk_by(|a, b| a["version"] == b["version"]) {
            let mut doctor = Home::new().binary();
            doctor.env("DSH_HOME", folder.join(&rows[0]["version"])).args(["doctor", "--json", "--no-cache"]);
            let report = Ran::from(doctor.timed_output().unwrap()).json();
            assert_eq!(
                (&report["checked"], &report["sessions"]),
                (&rows.len().into(), &serde_json::json!([]))
            );
        }
        assert!(contents(&folder) == before);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_damaged_home_is_repaired_and_revived_or_explained() {
    let folder = shared_logs("dsh-damaged");
    for row in expected_rows(&folder) {
        let (lab, case, id) = (Lab::new().unwrap(), &row["case"], &*row["id"]);
        eprintln!("{case}");
        copy_folder(&folder.join(case), &lab.dsh_home());
        fs::create_dir_all(&row["cwd"]).unwrap();
        match &*row["repairable"] {
            "no" => {
                lab.run(&["repair", id]).exits(1).says("No row is left");
                continue;
            }
            "not-needed" => lab.run(&["repair", id]).exits(0).says("left as it is"),
            _ if case == "v5-beside-v4" => {
                lab.run(&["repair", id, "--yes"]).exits(1);
                lab.run(&["repair", id, "--set-aside-newer"]).exits(0).says("The installed DSH opened")
            }
            _ => lab.run(&["repair", id]).exits(0).says("The installed DSH opened"),
        };
        lab.run(&["revive", id, "--wait"]).exits(0).says("1 revived");
        let seen = prompts_seen(&lab, id).concat();
        row["markers_kept"].split(',').for_each(|marker| assert!(seen.contains(marker), "{case}: {marker}"));
        lab.wait_for(id, |it| it.verdict() == dsh_revive::session::Verdict::Completed).unwrap();
        lab.run(&["doctor"]).exits(0);
    }
}
