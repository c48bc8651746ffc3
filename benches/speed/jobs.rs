//! Every other command that reads a home, on a small one and a large one.

use crate::{
    floor,
    homes::Homes,
    measure::{Subject, by_turns, row, time},
};

pub fn on_growing_homes(homes: &Homes) {
    for name in ["fifty", "many"] {
        let home = homes.get(name);
        let subject = Subject::on(&home);
        let log = floor::logs(&home.join("sessions")).remove(0).0;
        let id = log.parent().unwrap().file_name().unwrap().to_str().unwrap();
        for command in ["show ID", "revive --all --dry-run", "handover ID", "state ID"] {
            let args: Vec<_> = command.split(' ').map(|word| if word == "ID" { id } else { word }).collect();
            row(
                &format!("`{command}`, `{name}`"),
                by_turns(|| time(subject.command(&args)), || subject.list()),
                "cached `list`",
                "",
            );
        }
        let check = || time(subject.command(&["repair", "--all", "--dry-run"]));
        row(
            &format!("`repair --all --dry-run`, `{name}`"),
            by_turns(check, || subject.floor("--decode")),
            "floor",
            "",
        );
    }
}
