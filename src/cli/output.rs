//! Printing and asking, for every command. A closed pipe is an error to return, never a panic.

use std::{
    fmt::Display,
    io::{self, BufWriter, IsTerminal, StdoutLock, Write},
};

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::{Result, session::text};

pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(128 << 10, io::stdout().lock())
}

pub fn line(text: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// For the person, not for the pipe.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// One value on one line.
pub fn json(value: &impl Serialize) -> Result<()> {
    let mut out = stdout();
    serde_json::to_writer(&mut out, value).map_err(io::Error::from)?;
    out.write_all(b"\n")?;
    Ok(out.flush()?)
}

/// Asks a yes-or-no question, unless `--yes` has answered it. With no terminal it refuses.
pub fn confirm(question: &str, yes: bool) -> Result<bool> {
    if yes {
        return Ok(true);
    }
    if !io::stdin().is_terminal() {
        return Err(error!(NeedsYes));
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

/// Aligns cells that are already safe to print. On a terminal, `flexible` columns shrink to fit it.
pub fn table<const N: usize>(heads: [&str; N], rows: &[[String; N]], flexible: &[usize]) -> Result<()> {
    let heads = heads.map(str::to_owned);
    let mut widths = [0; N];
    for row in std::iter::once(&heads).chain(rows) {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }
    if io::stdout().is_terminal()
        && let Ok((cells, _)) = crossterm::terminal::size()
    {
        shrink(&mut widths, flexible, cells.into());
    }
    let mut out = stdout();
    for row in std::iter::once(&heads).chain(rows) {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| text::pad(cell, width)).collect();
        writeln!(out, "{}", cells.join("  ").trim_end())?;
    }
    Ok(out.flush()?)
}

/// Narrows the widest flexible column, again and again, until the table fits or none can give more.
fn shrink(widths: &mut [usize], flexible: &[usize], screen: usize) {
    const WIDEST: usize = 80;
    const NARROWEST: usize = 12;
    let gaps = 2 * (widths.len() - 1);
    while widths.iter().sum::<usize>() + gaps > screen {
        let Some(&widest) = flexible.iter().max_by_key(|at| widths[**at]) else {
            break;
        };
        if widths[widest] <= NARROWEST {
            break;
        }
        widths[widest] = widths[widest].min(WIDEST + 1) - 1;
    }
}

/// A value from a log as a cell, or a dash.
pub fn cell(value: Option<impl AsRef<str>>) -> String {
    match value {
        Some(value) => text::line(value.as_ref()),
        None => "-".to_owned(),
    }
}
