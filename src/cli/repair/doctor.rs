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
    for problem in scan.problems {
        checks.push(SetupCheck { check: "home", status: Severity::Fault, message: problem.error.message });
    }

    let diagnoses = diagnoses?;
    let Tally { damaged, repairable, unjudged, out_of_reach, unreadable } = Tally::of(&diagnoses);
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
    let has_setup_fault = checks.iter().any(|it| it.status == Severity::Fault);
    Ok(Exit::failed_if(damaged > 0 || unreadable > 0 || has_setup_fault))
}

/// How many logs there are of each kind. One log may count as several.
#[derive(Default)]
struct Tally {
    damaged: usize,
    repairable: usize,
    unjudged: usize,
    out_of_reach: usize,
    unreadable: usize,
}

impl Tally {
    fn of(diagnoses: &[Diagnosis]) -> Self {
        let mut tally = Self::default();
        for diagnosis in diagnoses {
            if !diagnosis.faults.is_empty() {
                tally.damaged += 1;
            } else if diagnosis.remedy != Remedy::NotNeeded {
                tally.out_of_reach += 1;
            }
            if diagnosis.remedy == Remedy::Repair && diagnosis.doubt.is_none() {
                tally.repairable += 1;
            }
            if diagnosis.remedy == Remedy::AskHost {
                tally.unjudged += 1;
            }
            if diagnosis.session.damage.as_ref().is_some_and(Damage::hides_everything) {
                tally.unreadable += 1;
            }
        }
        tally.out_of_reach -= tally.unjudged;
        tally
    }
}

fn describe(check: &SetupCheck) -> String {
    let mark = match check.status {
        Severity::Ok => '✓',
        Severity::Note => '!',
        Severity::Fault => '✕',
    };
    format!("{mark} {:<7} {}\n", check.check, check.message)
}
