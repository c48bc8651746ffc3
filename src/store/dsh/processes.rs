//! The DSH processes that run on a home, for what their locks do not show.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use crate::platform::{self, Running};

/// The native module through which DSH loads its plugins, whatever started it.
const LOADER: &str = "node-addon-require-builtin";

pub fn running_on(home: &Path) -> Vec<Running> {
    let mut found = running();
    found.retain(|process| has_home(process, home));
    found
}

/// Every DSH of our user's, on any home.
pub fn running() -> Vec<Running> {
    let mut found = platform::processes(may_be_dsh);
    found.retain(|process| {
        let arguments: Vec<&str> = process.arguments.iter().map(String::as_str).collect();
        is_dsh(&arguments) || platform::has_loaded(process.pid, LOADER)
    });
    found
}

pub fn has_home(process: &Running, home: &Path) -> bool {
    let Some(its) = home_of(process) else { return false };
    let Ok(ours) = home.canonicalize() else { return false };
    ours == its
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(OsStr::to_str).unwrap_or_default()
}

/// A program that runs JavaScript, or that is named after DSH.
fn may_be_dsh(arguments: &[&str]) -> bool {
    let program = file_name(arguments[0]).to_lowercase();
    if ["node", "bun", "electron", "deepseek", "dsh"].iter().any(|name| program.starts_with(name)) {
        return true;
    }
    arguments.iter().copied().any(is_script)
}

fn is_script(word: &str) -> bool {
    [".js", ".mjs", ".cjs", ".ts"].iter().any(|suffix| word.ends_with(suffix))
}

/// The PyPI build's executable, or Node on the npm build's script.
fn is_dsh(arguments: &[&str]) -> bool {
    let Some((program, rest)) = arguments.split_first() else { return false };
    let program = file_name(program);
    if program.starts_with("deepseek-harness") || program == "dsh" {
        return true;
    }
    if !program.starts_with("node") {
        return false;
    }
    let Some(script) = rest.iter().find(|word| !word.starts_with('-')) else { return false };
    file_name(script) == "dsh" || script.ends_with("/dsh/lib/bin.js")
}

fn home_of(process: &Running) -> Option<PathBuf> {
    let mut home = path_variable(process, "DSH_HOME").unwrap_or("~/.dsh".into());
    if let Ok(rest) = home.strip_prefix("~")
        && let Some(user) = path_variable(process, "HOME")
    {
        home = user.join(rest);
    }
    process.directory.join(home).canonicalize().ok()
}

/// The path in one of a process's environment variables, unless that is blank.
fn path_variable(process: &Running, name: &str) -> Option<PathBuf> {
    let value = process.variables.get(OsStr::new(name))?.to_str()?.trim();
    if value.is_empty() {
        return None;
    }
    Some(PathBuf::from(value))
}

#[cfg(test)]
mod tests {
    use super::is_dsh;

    #[test]
    fn only_dsh_itself_is_taken_for_dsh() {
        let judged = |line: &str| is_dsh(&line.split(' ').collect::<Vec<_>>());
        assert!(judged("node --max-old-space-size=8192 /usr/local/bin/dsh web"));
        assert!(judged("/usr/bin/node /usr/lib/node_modules/@deepseek-ai/dsh/lib/bin.js"));
        assert!(
            ["dsh-revive watch", "vim dsh", "tmux new dsh web", "node app.js dsh"]
                .iter()
                .all(|it| !judged(it))
        );
    }
}
