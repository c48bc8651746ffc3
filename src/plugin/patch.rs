//! Our row in the home's `cordis.patch.yml`. The file is the user's, so it is edited as lines.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use crate::{
    Result,
    state::{files, user_files},
};

const BEGIN: &str = "# dsh-revive: begin. `dsh-revive plugin remove` takes these lines out.";
const END: &str = "# dsh-revive: end";
/// Starts a line that we have turned into a comment, and will turn back.
const PARKED: &str = "#dsh-revive# ";
/// DSH refuses a file that holds no list, so one of only comments gets this.
const EMPTY: &str = "[] # dsh-revive";
const NAME: &str = "name: ./dsh-revive/";

pub struct Patch {
    path: PathBuf,
    bom: &'static str,
    /// Each with its line ending.
    lines: Vec<String>,
}

fn is_content(line: &str) -> bool {
    let line = line.trim();
    !(line.is_empty() || line.starts_with(['#', '%']) || without_comment(line) == "---")
}

fn without_comment(line: &str) -> &str {
    line.split(" #").next().unwrap_or_default().trim()
}

fn unpark(line: &mut String) {
    if let Some(rest) = line.strip_prefix(PARKED) {
        *line = rest.to_owned();
    }
}

impl Patch {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::of(path, &user_files::read(path)?.unwrap_or_default()))
    }

    fn of(path: &Path, text: &str) -> Self {
        let (bom, text) = match text.strip_prefix('\u{feff}') {
            Some(rest) => ("\u{feff}", rest),
            None => ("", text),
        };
        let mut lines = Vec::new();
        for line in text.split_inclusive('\n') {
            if line.trim() != EMPTY {
                lines.push(line.to_owned());
            }
        }
        Self { path: path.to_owned(), bom, lines }
    }

    fn has_content(&self) -> bool {
        self.lines.iter().any(|line| is_content(line))
    }

    fn first_line_starting(&self, start: &str) -> Option<usize> {
        self.lines.iter().position(|line| line.trim_start().starts_with(start))
    }

    /// The lines between our two comments, and those comments.
    fn block(&self) -> Result<Option<Range<usize>>> {
        let begin = self.first_line_starting("# dsh-revive: begin");
        let end = self.first_line_starting(END);
        let has_row = self.lines.iter().any(|line| is_content(line) && line.contains(NAME));
        match (begin, end) {
            (Some(begin), Some(end)) if begin < end => Ok(Some(begin..end + 1)),
            (None, None) if !has_row => Ok(None),
            _ => Err(error!(PatchEdited, path = self.path.display())),
        }
    }

    /// The folder that our row loads, under `dsh-revive` in the home.
    pub fn folder(&self) -> Result<Option<String>> {
        let Some(block) = self.block()? else { return Ok(None) };
        for line in &self.lines[block] {
            if is_content(line)
                && let Some((_, path)) = line.split_once(NAME)
                && let Some((folder, _)) = path.split_once('/')
            {
                return Ok(Some(folder.to_owned()));
            }
        }
        Ok(None)
    }

    /// Turns our row into a comment, so that a host unloads it and its options are kept.
    pub fn park(&mut self) -> Result<()> {
        let Some(block) = self.block()? else { return Ok(()) };
        for line in &mut self.lines[block] {
            if is_content(line) {
                line.insert_str(0, PARKED);
            }
        }
        Ok(())
    }

    /// Adds our row, or points the one that is there at another folder.
    pub fn load_from(&mut self, folder: &str) -> Result<()> {
        let name = format!("{NAME}{folder}/index.js");
        let Some(block) = self.block()? else { return self.add(&name) };
        let mut named = false;
        for line in &mut self.lines[block] {
            unpark(line);
            if is_content(line)
                && let Some(at) = line.find(NAME)
            {
                line.replace_range(at..line.trim_end().len(), &name);
                named = true;
            }
        }
        if !named {
            return Err(error!(PatchEdited, path = self.path.display()));
        }
        Ok(())
    }

    /// It goes before the user's entries, so that those can set its options or disable it.
    fn add(&mut self, name: &str) -> Result<()> {
        let content: Vec<usize> = (0..self.lines.len()).filter(|at| is_content(&self.lines[*at])).collect();
        let first = match content.first() {
            Some(&at) => self.lines[at].clone(),
            None => String::new(),
        };
        let mut indent = &first[..first.len() - first.trim_start().len()];
        match first.split_whitespace().next() {
            None | Some("-") => {}
            _ if content.len() == 1 && without_comment(&first).replace(' ', "") == "[]" => {
                self.lines[content[0]].insert_str(0, PARKED);
                indent = "";
            }
            _ => return Err(error!(PatchShape, path = self.path.display())),
        }
        // A comment that stands right above an entry belongs to it.
        let mut at = content.first().copied().unwrap_or(self.lines.len());
        while !content.is_empty() && at > 0 && self.lines[at - 1].trim_start().starts_with('#') {
            at -= 1;
        }
        let newline = self.newline();
        if at > 0 && !self.lines[at - 1].ends_with('\n') {
            self.lines[at - 1].push_str(newline);
        }
        let row = [BEGIN, "- insert:", "    - id: dsh-revive", &format!("      {name}"), END];
        self.lines.splice(at..at, row.map(|line| format!("{indent}{line}{newline}")));
        Ok(())
    }

    pub fn remove_row(&mut self) -> Result<()> {
        if let Some(block) = self.block()? {
            self.lines.drain(block);
        }
        // The `[]` that we parked comes back only if the list is empty again.
        if self.has_content() {
            self.lines.retain(|line| !line.starts_with(PARKED));
        }
        for line in &mut self.lines {
            unpark(line);
        }
        Ok(())
    }

    fn newline(&self) -> &'static str {
        match self.lines.first() {
            Some(line) if line.ends_with("\r\n") => "\r\n",
            _ => "\n",
        }
    }

    fn text(&self) -> String {
        let mut text = format!("{}{}", self.bom, self.lines.concat());
        if self.has_content() {
            return text;
        }
        if let Some(last) = self.lines.last()
            && !last.ends_with('\n')
        {
            text.push_str(self.newline());
        }
        text.push_str(EMPTY);
        text.push_str(self.newline());
        text
    }

    pub fn save(&self) -> Result<()> {
        if self.lines.is_empty() && !self.path.is_symlink() {
            return files::remove(&self.path);
        }
        user_files::rewrite(&self.path, self.text().as_bytes())
    }
}
