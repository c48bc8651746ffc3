use super::{chosen, diagnose, report};
use crate::{
    Result,
    cli::{Exit, output},
    home::Home,
    json::{DoctorJson, versioned},
    repair::{
        Diagnosis, Doctor, Remedy,
        checkup::{self, SetupCheck, Severity},
    },
    session::{Damage, Source},
    state::Overrides,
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
        config.status = Severity::Fault;
        config.message = why.message;
    }
    let home = Home::new(setup);
    let reading = home.clone();
    let scanning = crate::off_thread(move || reading.scan(&[Source::Dsh]));
    let (scan, doctor) = tokio::join!(scanning, Doctor::new(&home));
    let sessions = chosen(&scan.sessions, &args.ids)?;
    let (mut checks, diagnoses) =
        tokio::join!(doctor.check_setup(&scan.sessions), diagnose(&doctor, sessions));
    checks.insert(0, config);
    let problem = |it: crate::store::Problem| SetupCheck {
        check: "home",
        status: Severity::Fault,
        message: it.error.message,
    };
    checks.extend(scan.problems.into_iter().map(problem));

    let diagnoses = diagnoses?;
    let count = |wanted: fn(&Diagnosis) -> bool| diagnoses.iter().filter(|it| wanted(it)).count();
    let damaged = count(|it| !it.faults.is_empty());
    let repairable = count(|it| it.remedy == Remedy::Repair && it.doubt.is_none());
    let unjudged = count(|it| it.remedy == Remedy::AskHost);
    let out_of_reach = count(|it| it.faults.is_empty() && it.remedy != Remedy::NotNeeded) - unjudged;
    if json {
        output::json(&versioned(DoctorJson::new(&checks, &diagnoses, &report::groups(&diagnoses))))?;
    } else {
        let mut text: String = checks.iter().map(describe).collect();
        text += "\n";
        text += &report::describe(&diagnoses, !args.ids.is_empty());
        text += &count!("doctor.checked", diagnoses.len());
        text += &if damaged == 0 { say!("doctor.none-damaged") } else { count!("doctor.damaged", damaged) };
        if out_of_reach > 0 {
            text += &count!("doctor.out-of-reach", out_of_reach);
        }
        if unjudged > 0 {
            text += &say!("doctor.unjudged", n = unjudged);
        }
        if repairable > 1 {
            text += &format!("\n{}", say!("doctor.repair-all", n = repairable));
        }
        output::line(text)?;
    }
    // A log that is merely old is no fault. One that we cannot read at all needs attention.
    let unreadable = count(|it| it.session.damage.as_ref().is_some_and(Damage::hides_everything));
    Ok(Exit::failed_if(damaged + unreadable > 0 || checks.iter().any(|it| it.status == Severity::Fault)))
}

fn describe(check: &SetupCheck) -> String {
    let mark = match check.status {
        Severity::Ok => '✓',
        Severity::Note => '!',
        Severity::Fault => '✕',
    };
    format!("{mark} {:<7} {}\n", check.check, check.message)
}
