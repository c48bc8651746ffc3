use serde_json::json;

use super::{chosen, diagnose, report};
use crate::{
    Result,
    cli::{Exit, output},
    repair::{
        Diagnosis, Doctor, Remedy,
        checkup::{self, Finding, Status},
    },
    session::{Damage, Source},
    state::Overrides,
    survey,
};

/// Check the set-up and the logs, and say what is wrong and what can be done
#[derive(clap::Args)]
pub struct Args {
    /// Only these sessions, each in full [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

pub async fn run(overrides: &Overrides, args: Args, json: bool) -> Result<Exit> {
    let (setup, mut config) = checkup::config(overrides)?;
    if let Err(why) = crate::tui::configured(&setup, None) {
        (config.status, config.message) = (Status::Fault, why.message);
    }
    let reading = setup.clone();
    let scanning = crate::off_thread(move || survey::take(&reading, &[Source::Dsh]));
    let (scan, doctor) = tokio::join!(scanning, Doctor::new(&setup));
    let sessions = chosen(&scan.sessions, &args.ids)?;
    let (mut findings, diagnoses) =
        tokio::join!(doctor.check_setup(&scan.sessions), diagnose(&doctor, sessions));
    findings.insert(0, config);
    let problem = |it: crate::store::Problem| Finding {
        check: "home",
        status: Status::Fault,
        message: it.error.message,
    };
    findings.extend(scan.problems.into_iter().map(problem));

    let diagnoses = diagnoses?;
    let count = |wanted: fn(&Diagnosis) -> bool| diagnoses.iter().filter(|it| wanted(it)).count();
    let damaged = count(|it| !it.faults.is_empty());
    let repairable = count(|it| it.remedy == Remedy::Repair && it.doubt.is_none());
    let unjudged = count(|it| it.remedy == Remedy::AskHost);
    let out_of_reach = count(|it| it.faults.is_empty() && it.remedy != Remedy::NotNeeded) - unjudged;
    if json {
        let groups = report::groups(&diagnoses);
        let group = |all: &Vec<&Diagnosis>| {
            let ids: Vec<_> = all.iter().map(|it| &it.session.id).collect();
            json!({"faults": report::kinds(all[0]), "remedy": all[0].remedy, "ids": ids})
        };
        output::json(&json!({
            "schema": 1, "setup": findings, "checked": diagnoses.len(), "damaged": damaged,
            "sessions": groups.iter().flatten().map(|it| it.json()).collect::<Vec<_>>(),
            "groups": groups.iter().map(group).collect::<Vec<_>>(),
        }))?;
    } else {
        let mut text: String = findings.iter().map(describe).collect();
        text += "\n";
        text += &report::describe(&diagnoses, !args.ids.is_empty());
        text += &count!("doctor.checked", diagnoses.len());
        text += &if damaged == 0 { say!("doctor.none-damaged") } else { count!("doctor.damaged", damaged) };
        text.extend((out_of_reach > 0).then(|| count!("doctor.out-of-reach", out_of_reach)));
        text.extend((unjudged > 0).then(|| say!("doctor.unjudged", n = unjudged)));
        text.extend((repairable > 1).then(|| format!("\n{}", say!("doctor.repair-all", n = repairable))));
        output::line(text)?;
    }
    // A log that is merely old is no fault. One that we cannot read at all needs attention.
    let unreadable = count(|it| it.session.damage.as_ref().is_some_and(Damage::hides_everything));
    Ok(Exit::failed_if(damaged + unreadable > 0 || findings.iter().any(|it| it.status == Status::Fault)))
}

fn describe(finding: &Finding) -> String {
    let mark = match finding.status {
        Status::Ok => '✓',
        Status::Note => '!',
        Status::Fault => '✕',
    };
    format!("{mark} {:<7} {}\n", finding.check, finding.message)
}
