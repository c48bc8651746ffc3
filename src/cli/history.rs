use super::{
    Exit,
    output::{self, cell},
};
use crate::{
    Result,
    json::{HistoryJson, versioned},
    session::{is_part_of, text, time},
    state::{Setup, journal::Record},
};

/// Show the journal of every revive, pause, repair and hand-over, oldest first
#[derive(clap::Args)]
pub struct Args {
    /// Only sessions whose id holds this
    id: Option<String>,
}

pub fn run(setup: &Setup, args: &Args, json: bool) -> Result<Exit> {
    let mut records = setup.journal().records()?;
    records.retain(|record| args.id.as_ref().is_none_or(|part| is_part_of(&record.session, part)));
    if json {
        output::json(&versioned(HistoryJson::new(&records)))?;
    } else if records.is_empty() {
        output::note(say!("history.empty"));
    } else {
        let row = |it: &Record| {
            [
                time::local(it.at),
                text::line(&it.session),
                it.action.to_string(),
                it.stage.to_string(),
                cell(Some(&it.detail)),
            ]
        };
        output::table(
            ["WHEN", "SESSION", "ACTION", "STAGE", "DETAIL"],
            &records.iter().map(row).collect::<Vec<_>>(),
            &[1, 4],
        )?;
    }
    Ok(Exit::Done)
}
