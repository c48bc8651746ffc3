//! What a hand-over does in the project's own directory.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use crate::support::{
    Home, Place, contents,
    deadline::Timed,
    rollout::{Rollout, assert_has, brief, section},
    write,
};

pub fn git(project: &Path, line: &str) {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"]);
    let output = git.args(line.split(' ')).current_dir(project).timed_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs git"]
fn looking_at_git_runs_nothing_that_the_repository_configures() {
    let home = Home::new();
    let (project, ran) = (home.user().join("shop"), home.user().join("ran"));
    write(&project.join(".gitattributes"), b"*.txt filter=tidy\n");
    write(&project.join("a.txt"), b"one\n");
    write(&project.join("inner/b.txt"), b"one\n");
    write(&project.join("inner/.gitattributes"), b"*.txt filter=inner\n");
    for folder in [project.join("inner"), project.clone()] {
        ["init -q -b trunk", "add .", "commit -qm first"].iter().for_each(|line| git(&folder, line));
    }
    let program = project.join(".git/hooks/post-index-change");
    write(&program, format!("#!/bin/sh\n: > {}\n", ran.display()).as_bytes());
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    for key in ["core.fsmonitor", "core.pager", "filter.tidy.clean"] {
        git(&project, &format!("config {key} {}", program.display()));
    }
    git(&project, "config filter.tidy.required true");
    git(&project.join("inner"), &format!("config filter.inner.clean {}", program.display()));
    write(&project.join("a.txt"), b"two\n");
    write(&project.join("inner/b.txt"), b"two\n");
    Rollout::new("s", &project).turn("Edit a", "Done.").save(&home);

    let before = contents(&project);
    assert_has(section(&brief(&home, "s", 2000), "Directory now"), &["exists", "`trunk`", "M a.txt"], &[]);
    assert!(!ran.exists());
    assert_eq!(contents(&project), before);
    git(&project, "status");
    assert!(ran.exists(), "plain git runs the program");
}

#[test]
fn resume_md_replaces_only_an_untouched_brief_of_ours() {
    let home = Home::new();
    let (project, path) = (home.user().join("shop"), home.user().join("shop/RESUME.md"));
    let rollout = Rollout::new("s", &project).turn("Fix the cart", "Done.");
    rollout.save(&home);
    let save = || home.run(&["handover", "s", "--write", "--json"]);
    assert_has(&brief(&home, "s", 2000), &["no longer exists"], &[]);
    save().exits(2).says("is gone");

    fs::create_dir(&project).unwrap();
    let saved = save().exits(0).json();
    let first = fs::read_to_string(&path).unwrap();
    assert!(saved["path"] == path.to_str().unwrap() && first.starts_with(saved["brief"].as_str().unwrap()));
    rollout.turn("Now the checkout", "Done.").save(&home);
    write(&path, format!("\u{feff}{}", first.replace('\n', "\r\n")).as_bytes());
    save().exits(0);
    assert_has(&fs::read_to_string(&path).unwrap(), &["Now the checkout"], &[]);

    let theirs = [
        (first.replace("cart", "basket").into_bytes(), "has been edited"),
        (format!("{first}My notes").into_bytes(), "has been edited"),
        (b"# My career".to_vec(), "not written by"),
        (b"\xff\xfe".to_vec(), "not written by"),
        (Vec::new(), "not written by"),
    ];
    for (bytes, why) in theirs {
        write(&path, &bytes);
        save().exits(2).says(why);
        assert_eq!(contents(&project), [(path.clone(), bytes)].into());
    }
    fs::remove_file(&path).unwrap();
    std::os::unix::fs::symlink(home.user().join("elsewhere"), &path).unwrap();
    save().exits(2).says("not written by");
    assert!(path.is_symlink() && !path.exists());
}
