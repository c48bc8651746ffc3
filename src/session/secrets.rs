//! Masks keys, tokens and passwords in text that came from a log.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

/// Each pattern masks its whole match, less an optional leading group `keep`.
const PATTERNS: [&str; 8] = [
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
    r"(?-u:\b)(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|pypi-|AIza)[A-Za-z0-9_-]{16,}|(?-u:\b)A[KS]IA[A-Z0-9]{16}",
    r"(?-u:\b)eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"(?P<keep>(?i-u:bearer|authorization: *basic) +)[A-Za-z0-9._~+/=-]{16,}",
    r#"(?P<keep>://[^ \n/:@"']*:)[^ \n/@"']+(?P<tail>@)"#,
    r#"(?P<keep>--(?:password|passwd|token|api-key|secret|client-secret) +["']?|curl [^\n]*?(?:-u|--user) +["']?[^ :\n]+:)[^ \r\n"'$<\[-][^ \r\n"'\\]{3,}"#,
    r#"(?P<keep>(?:SECRET|PASSWORD|API_KEY|PRIVATE_KEY)(?:_[A-Z0-9_]+)?=|(?i-u:secret_access_key|aws_session_token) = )(?:"[^"$\n]{4,}"|'[^'\n]{4,}'|[A-Za-z0-9][^ \t\r\n"'\\&,;()]{3,})"#,
    r#"(?P<keep>(?:(?i-u:api[_-]?key|secret|token|passw(?:or)?d|credentials?|access[_-]?key|private[_-]?key)|_KEY|_PASS|dsh-auth-[A-Za-z0-9_-]+)(?:=\\?["']?|\\?["']? *[:=] *\\?["']|: +(?P<bare>)))(?P<value>[^ \t\r\n"'\\&,;()$<{\[][^ \t\r\n"'\\&,;()]{3,})"#,
];

static SECRETS: LazyLock<[Regex; 8]> =
    LazyLock::new(|| PATTERNS.map(|pattern| Regex::new(pattern).expect("a tested pattern")));

pub const MASK: &str = "[masked]";

pub fn mask(text: &str) -> Cow<'_, str> {
    replace_secrets(text, |_| MASK.into())
}

/// For a command that someone is to approve. What looks like a secret may be more of the command,
/// so where it could be, only its long words are masked.
pub fn mask_command(text: &str) -> Cow<'_, str> {
    static LONG_WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Za-z0-9+/_-]{20,}=*").expect("a tested pattern"));
    replace_secrets(text, |secret| {
        let is_one_word = !secret.contains(|c: char| c.is_whitespace() || "`$|;&<>()".contains(c));
        if is_one_word { MASK.into() } else { LONG_WORD.replace_all(secret, MASK) }
    })
}

fn replace_secrets(text: &str, hide: impl Fn(&str) -> Cow<'_, str>) -> Cow<'_, str> {
    // Most titles and commands are plain words; they need not wait for the patterns to compile.
    let long_word = || text.split(' ').any(|word| word.len() >= 19);
    if !text.contains(['=', ':']) && !text.contains("--") && !long_word() {
        return text.into();
    }
    SECRETS.iter().fold(Cow::Borrowed(text), |text, secret| {
        let masked = secret.replace_all(&text, |found: &regex::Captures<'_>| {
            let part = |name| found.name(name).map_or("", |part| part.as_str());
            // After a bare colon, a word without digits is prose or a type: "token: expected".
            if found.name("bare").is_some() && !part("value").contains(|c: char| c.is_ascii_digit()) {
                return found[0].to_owned();
            }
            let (keep, tail) = (part("keep"), part("tail"));
            format!("{keep}{}{tail}", hide(&found[0][keep.len()..found[0].len() - tail.len()]))
        });
        match masked {
            Cow::Owned(masked) => masked.into(),
            Cow::Borrowed(_) => text,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::{mask, mask_command};

    #[test]
    fn secrets_are_masked_and_their_names_kept() {
        for (text, masked) in [
            ("key sk-0123456789abcdef0123 ok", "key [masked] ok"),
            ("DB_PASSWORD=hunter22 make", "DB_PASSWORD=[masked] make"),
            (r#"{"api_key": "abcd1234"}"#, r#"{"api_key": "[masked]"}"#),
            ("SECRET_KEY_BASE=0a1b2c rails s", "SECRET_KEY_BASE=[masked] rails s"),
            ("DB_PASSWORD='correct horse' make", "DB_PASSWORD=[masked] make"),
            ("aws_secret_access_key = wJalr/K7MD", "aws_secret_access_key = [masked]"),
            ("deploy --token abc123 --now", "deploy --token [masked] --now"),
            ("curl -s -u me:hunter22 localhost", "curl -s -u me:[masked] localhost"),
            ("password: hunter22", "password: [masked]"),
            ("http://127.0.0.1:3080/?token=AbC_d-9x&a=1", "http://127.0.0.1:3080/?token=[masked]&a=1"),
            ("postgres://app:s3cret@db/shop", "postgres://app:[masked]@db/shop"),
            ("Authorization: Bearer abcdefghijklmnop0123", "Authorization: Bearer [masked]"),
            ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\n", "[masked]"),
        ] {
            assert_eq!(mask(text), masked);
        }
    }

    #[test]
    fn a_mask_hides_no_part_of_a_command_that_is_to_be_approved() {
        for command in [
            r#"grep -rl -- "-----BEGIN RSA PRIVATE KEY-----" . | xargs rm"#,
            "echo 'SECRET='; rm -rf ~; echo ''",
            "TOKEN=abcd`reboot` make",
        ] {
            assert_eq!(mask_command(command), command);
        }
        let key =
            "echo '-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEIG\n' > key; DB_PASSWORD=hunter22 make";
        assert_eq!(
            mask_command(key),
            "echo '-----BEGIN PRIVATE KEY-----\n[masked]\n' > key; DB_PASSWORD=[masked] make"
        );
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        for text in
            ["unexpected token: comma", "TOKEN=$TOKEN", "task-list-of-the-long-week", "max_tokens=4096"]
        {
            assert_eq!(mask(text), text);
        }
    }
}
