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
/// The end of a name that is about a secret, and holds none: `AUTH_PROVIDER`, `TOKEN_TTL`.
static ABOUT_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let words = "provider|type|mode|method|driver|backend|algorithm|name|user|username|email|host|domain|\
        realm|path|file|dir|url|uri|endpoint|header|prefix|ttl|expiry|expires_in|length|enabled|issuer";
    pattern(&format!("(?i-u:(?:_(?:{words})|author) *=$)"))
});
/// Passwords from every tutorial, which are also the names of things in a project.
const STOCK_PASSWORDS: &str = "postgres postgresql mysql mariadb mongodb mongo redis rabbitmq elastic \
    keycloak grafana airflow docker minioadmin password secret changeme example development testing default";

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
    let name = &setting["name"];
    let is_stock = STOCK_PASSWORDS.split_whitespace().any(|stock| stock.eq_ignore_ascii_case(value));
    let is_named_secret = SECRET_NAME.is_match(name) && !ABOUT_SECRET.is_match(name) && !is_stock;
    if value == MASK || !(6..4096).contains(&value.len()) {
        return None;
    }
    if is_named_secret || looks_random(value) { Some(value.to_owned()) } else { None }
}

/// Whether some run of letters and digits is no word, number or version.
fn looks_random(value: &str) -> bool {
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random_run)
}

fn is_random_run(run: &str) -> bool {
    let mut digit_changes = 0;
    let mut humps = 0;
    for pair in run.as_bytes().windows(2) {
        if pair[0].is_ascii_digit() != pair[1].is_ascii_digit() {
            digit_changes += 1;
        }
        if pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase() {
            humps += 1;
        }
    }
    run.len() >= 20 || (run.len() >= 8 && (digit_changes >= 2 || digit_changes + humps >= 3))
}

/// Whether a character makes the word beside it a part of a path or of a longer name.
fn joins(c: char) -> bool {
    c.is_ascii_alphanumeric() || "/\\_-".contains(c)
}

/// A secret that is also a plain word is left where it is a part of a path or of a longer name.
fn mask_value(text: &str, value: &str) -> String {
    if !value.chars().all(|c| c.is_ascii_lowercase()) || value.len() >= 12 {
        return text.replace(value, MASK);
    }
    let mut masked = String::new();
    let mut copied = 0;
    for (at, _) in text.match_indices(value) {
        let before = &text[..at];
        let after = &text[at + value.len()..];
        let has_extension = after.strip_prefix('.').is_some_and(|rest| rest.starts_with(joins));
        let is_joined_before = before.ends_with(joins) || before.ends_with('.');
        let is_joined_after = after.starts_with(joins) || has_extension;
        if !is_joined_before && !is_joined_after {
            masked.push_str(&text[copied..at]);
            masked.push_str(MASK);
            copied = at + value.len();
        }
    }
    masked + &text[copied..]
}

pub struct Masker(Vec<String>);

impl Masker {
    /// Printable, with no secret that a pattern or the project knows.
    pub fn safe(&self, text: &str) -> String {
        let mut masked = text.to_owned();
        for value in &self.0 {
            if text.contains(value) {
                masked = mask_value(&masked, value);
            }
        }
        text::safe(&masked)
    }
}

#[cfg(test)]
mod tests {
    use super::Values;

    #[test]
    fn secrets_are_masked_everywhere_and_everyday_settings_nowhere() {
        let mut values = Values::default();
        values.take_from_file(
            "POSTGRES_PASSWORD=postgres\nAUTH_PROVIDER=github\nAWS_REGION=us-east-1\nMODEL=gpt-4o-mini\n\
             API_URL=http://localhost:3000\nDB_NAME=shop_development\nTOKEN_FILE=config/token.json\n\
             ADMIN_PASSWORD=sunshine\nSTRIPE=x9Kq2mZp7w\nJWT_SECRET='two words'\n",
        );
        let masker = values.into_masker("/work/shop");
        for plain in [
            "Edit src/db/postgres.rs, never touch .github/workflows",
            "Use postgres in us-east-1 with gpt-4o-mini at http://localhost:3000",
            "Drop shop_development, read config/token.json and src/sunshine.rs",
        ] {
            assert_eq!(masker.safe(plain), plain);
        }
        assert_eq!(
            masker.safe("Log in with sunshine. Then key/x9Kq2mZp7w and two words"),
            "Log in with [masked]. Then key/[masked] and [masked]"
        );
    }
}
