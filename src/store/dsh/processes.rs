//! The DSH processes that run on a home, for what their locks do not show.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use crate::platform::{self, Running};

pub fn running_on(home: &Path) -> Vec<Running> {
    let mut found = platform::processes(is_dsh);
    found.retain(|process| {
        home_of(process).is_some_and(|its| home.canonicalize().is_ok_and(|ours| ours == its))
    });
    found
}

/// The PyPI build's executable, or Node on the npm build's script.
fn is_dsh(arguments: &[&str]) -> bool {
    let name = |path| Path::new(path).file_name().and_then(OsStr::to_str).unwrap_or_default();
    match arguments {
        [program, ..] if name(program).starts_with("deepseek-harness") || name(program) == "dsh" => true,
        [program, rest @ ..] if name(program).starts_with("node") => {
            let script = rest.iter().find(|word| !word.starts_with('-'));
            script.is_some_and(|script| name(script) == "dsh" || script.ends_with("/dsh/lib/bin.js"))
        }
        _ => false,
    }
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
