//! Diagnoses as text, with like ones together.

use std::{collections::BTreeMap, fmt::Write};

use crate::repair::{Diagnosis, FaultKind, Remedy};

/// Of a larger group, the rest are only named.
const MOST_IN_FULL: usize = 3;

/// Sessions with the same kinds of fault and the same remedy. Those that break the host come first.
pub fn groups(diagnoses: &[Diagnosis]) -> Vec<Vec<&Diagnosis>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for diagnosis in diagnoses.iter().filter(|it| it.remedy != Remedy::NotNeeded) {
        // Logs with no fault are told apart by their reason.
        let reason = diagnosis.reason.as_ref().map(|reason| reason.kind);
        let key = (
            !diagnosis.breaks_host(),
            diagnosis.faults.is_empty(),
            diagnosis.remedy,
            kinds(diagnosis),
            reason,
        );
        groups.entry(key).or_default().push(diagnosis);
    }
    groups.into_values().collect()
}

pub fn kinds(diagnosis: &Diagnosis) -> Vec<FaultKind> {
    diagnosis.faults.iter().map(|fault| fault.kind).collect()
}

pub fn title(diagnosis: &Diagnosis) -> String {
    format!("{}  {}", diagnosis.session.short_id(), diagnosis.session.name())
}

pub fn in_full(diagnosis: &Diagnosis) -> String {
    let lines: String = diagnosis.lines().iter().map(|line| format!("  {line}\n")).collect();
    format!("{}\n{lines}", title(diagnosis))
}

/// With `everything`, no diagnosis is shortened.
pub fn describe(diagnoses: &[Diagnosis], everything: bool) -> String {
    let mut text = String::new();
    for group in groups(diagnoses) {
        let in_full_count = match group[0].faults.len() {
            _ if everything => group.len(),
            0 => 1,
            _ => MOST_IN_FULL.min(group.len()),
        };
        let (shown, named) = group.split_at(in_full_count);
        for diagnosis in shown {
            text += &in_full(diagnosis);
            text.extend(
                diagnosis.command().map(|command| format!("  {}\n", say!("repair.run", command = command))),
            );
            text.push('\n');
        }
        if !named.is_empty() {
            let _ = writeln!(text, "{}", count!("doctor.alike", named.len()));
            text.extend(named.iter().map(|diagnosis| format!("  {}\n", title(diagnosis))));
            text.push('\n');
        }
    }
    text
}
