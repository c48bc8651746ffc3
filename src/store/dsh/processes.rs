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
    home_of(process).is_some_and(|its| home.canonicalize().is_ok_and(|ours| ours == its))
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(OsStr::to_str).unwrap_or_default()
}

/// A program that runs JavaScript, or that is named after DSH.
fn may_be_dsh(arguments: &[&str]) -> bool {
    let program = file_name(arguments[0]).to_lowercase();
    let is_script = |word: &&str| [".js", ".mjs", ".cjs", ".ts"].iter().any(|suffix| word.ends_with(suffix));
    ["node", "bun", "electron", "deepseek", "dsh"].iter().any(|name| program.starts_with(name))
        || arguments.iter().any(is_script)
}

/// The PyPI build's executable, or Node on the npm build's script.
fn is_dsh(arguments: &[&str]) -> bool {
    let Some((program, rest)) = arguments.split_first() else { return false };
    let program = file_name(program);
    let script = rest.iter().find(|word| !word.starts_with('-'));
    let is_dsh_script = |script: &&str| file_name(script) == "dsh" || script.ends_with("/dsh/lib/bin.js");
    program.starts_with("deepseek-harness")
        || program == "dsh"
        || (program.starts_with("node") && script.is_some_and(is_dsh_script))
}

fn home_of(process: &Running) -> Option<PathBuf> {
    let variable = |name: &str| {
        let value = process.variables.get(OsStr::new(name))?.to_str()?.trim();
        (!value.is_empty()).then(|| PathBuf::from(value))
    };
    let named = variable("DSH_HOME").unwrap_or("~/.dsh".into());
    let in_user = named.strip_prefix("~").ok().zip(variable("HOME")).map(|(rest, user)| user.join(rest));
    process.directory.join(in_user.unwrap_or(named)).canonicalize().ok()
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
