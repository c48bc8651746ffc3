//! Masks the values in `.env` files, which no pattern would know for secrets.

use std::{collections::BTreeSet, fs, io::Read, path::Path, sync::LazyLock};

use regex::{Captures, Regex};

use crate::{
    platform,
    session::{MASK, text},
};

const MOST_VALUES: usize = 1000;
const LARGEST_FILE: u64 = 256 << 10;

fn line(name: &str) -> Regex {
    let before = r"(?:[^ \n]*:)?[\u{feff} \t0-9#+-]*(?:export |declare -x )?";
    pattern(&format!(r#"(?m)^(?P<name>{before}(?:{name}))(?P<value>"[^"]*"|'[^']*'|[^\r\n]+)"#))
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a tested pattern")
}

static FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:^|[ \n/"'=<>])\.env(?:rc)?(?:$|[^A-Za-z])|[A-Za-z]\.env(?:$|[ "';])"#));
/// A line of such a file, as `cat`, `grep` or `diff` prints it.
static LINE: LazyLock<Regex> = LazyLock::new(|| line("[A-Za-z_][A-Za-z0-9_]*=|[A-Z][A-Z0-9_]+ = "));
/// The same where nothing says what was printed, as from `env`.
static UPPER_CASE_LINE: LazyLock<Regex> = LazyLock::new(|| line("[A-Z][A-Z0-9_]+="));
/// A setting within a command that writes such a file.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?P<name>[A-Z][A-Z0-9_]+=)(?P<value>"[^"]*"|'[^']*'|[^ \r\n"']+)"#));
static SECRET_NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern("(?i-u:key|secret|token|pass|pwd|auth|dsn|salt|cred|private)"));

pub fn is_mentioned(text: &str) -> bool {
    text.contains(".env") && FILE.is_match(text)
}

fn mask(settings: &Regex, text: &str) -> String {
    settings.replace_all(text, format!("${{name}}{MASK}")).into_owned()
}

pub fn mask_printed(text: &str) -> String {
    mask(&UPPER_CASE_LINE, text)
}

/// Values to mask wherever they turn up, such as in a command or in the user's own words.
#[derive(Default)]
pub struct Values(BTreeSet<String>);

impl Values {
    /// Masks what such a file holds, and remembers it.
    pub fn take_from_file(&mut self, text: &str) -> String {
        self.take(&LINE, text)
    }

    /// The lines after the first may be a here-document.
    pub fn take_from_command(&mut self, command: &str) -> String {
        let (first, rest) = command.split_at(command.find('\n').unwrap_or(command.len()));
        let rest = self.take(&LINE, rest);
        self.take(&WORD, &format!("{first}{rest}"))
    }

    fn take(&mut self, settings: &Regex, text: &str) -> String {
        let room = MOST_VALUES - self.0.len();
        self.0.extend(settings.captures_iter(text).filter_map(|setting| secret(&setting)).take(room));
        mask(settings, text)
    }

    pub fn learn_from_project(&mut self, directory: &Path) {
        for file in fs::read_dir(directory).into_iter().flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            let is_sample = ["example", "sample", "template"].iter().any(|word| name.contains(word));
            if is_mentioned(&name)
                && !is_sample
                && let Ok((file, _)) = platform::open_regular(&file.path())
            {
                let mut bytes = Vec::new();
                let _ = file.take(LARGEST_FILE).read_to_end(&mut bytes);
                self.take_from_file(&String::from_utf8_lossy(&bytes));
            }
        }
    }

    /// A value that is part of the project's path is its name, and no secret.
    pub fn into_masker(self, cwd: &str) -> Masker {
        let mut values: Vec<_> = self.0.into_iter().filter(|value| !cwd.contains(value)).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Masker(values)
    }
}

/// Masking a plain setting such as `production` everywhere would garble the prose around it.
fn secret(setting: &Captures<'_>) -> Option<String> {
    let value = setting["value"].split(" #").next()?.trim().trim_matches(['"', '\'']);
    let has = |test: fn(char) -> bool| value.contains(test);
    let shortest = match (has(char::is_alphabetic), has(char::is_numeric)) {
        _ if SECRET_NAME.is_match(&setting["name"]) => 6,
        (true, true) => 8,
        _ => 12,
    };
    ((shortest..4096).contains(&value.len()) && value != MASK).then(|| value.to_owned())
}

pub struct Masker(Vec<String>);

impl Masker {
    /// Printable, with no secret that a pattern or the project knows.
    pub fn safe(&self, text: &str) -> String {
        let found = self.0.iter().filter(|value| text.contains(*value));
        text::safe(&found.fold(text.to_owned(), |text, value| text.replace(value, MASK)))
    }
}
