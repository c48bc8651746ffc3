//! Masks keys, tokens and passwords in text that came from a log.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

/// Each pattern masks its whole match, less the groups `keep` and `tail`. A match with the group
/// `bare` may be prose, and one with `value` may be code, so those are looked at again.
const PATTERNS: [&str; 12] = [
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
    r"(?-u:\b)(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|pypi-|AIza)[A-Za-z0-9_-]{16,}|(?-u:\b)A[KS]IA[A-Z0-9]{16}",
    r"(?-u:\b)eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"(?P<keep>(?i-u:bearer) +)[A-Za-z0-9._~+/=-]{16,}",
    r#"(?P<keep>(?i-u:authorization\\?["']?: *\\?["']?(?:basic|bearer|token|bot|key|api-?key|digest|oauth) +|(?:x-api-key|x-auth-token|private-token): *))[A-Za-z0-9._~+/=:-]{6,}"#,
    r#"(?P<keep>(?-u:\b)(?:(?:mysql|mariadb)[a-z-]* (?:[^\n|;&]*? )?-p|sshpass +-p *|redis-cli (?:[^\n|;&]*? )?-a +|(?:(?:docker|podman) login|mongosh|mongodump) (?:[^\n|;&]*? )?-p +))(?:\\?"[^"$\n]+"|'[^'\n]+'|[^ \t\r\n"'\\$<`-][^ \t\r\n"'\\`]*)"#,
    r#"(?P<keep>(?:密码|密碼|口令|密钥|秘钥|令牌) *(?:[：:=]|(?P<bare>是|为)[：:]?) *["'“`]?)(?P<value>[[:graph:]&&[^"'`\\$<{\[]][[:graph:]&&[^"'`\\]]{3,})"#,
    r#"(?P<keep>(?i-u:passw(?:or)?d|passphrase|api[_ -]?key|secret|token)(?P<bare> = | is |： *))(?P<value>[A-Za-z0-9][[:graph:]&&[^"'`\\,;()\[]]{5,})(?P<tail>[(\[]?)"#,
    r#"(?P<keep>://[^ \n/:@"']*:)[^ \n/@"']+(?P<tail>@)"#,
    r#"(?P<keep>--(?:password|passwd|token|api-key|secret|client-secret) +["']?|curl [^\n]*?(?:-u|--user) +["']?[^ :\n]+:)[^ \r\n"'$<\[-][^ \r\n"'\\]{3,}"#,
    r#"(?P<keep>(?:SECRET|PASSWORD|API_KEY|PRIVATE_KEY)(?:_[A-Z0-9_]+)?=|(?i-u:secret_access_key|aws_session_token) = )(?:"[^"$\n]{4,}"|'[^'\n]{4,}'|(?P<value>[A-Za-z0-9][^ \t\r\n"'\\&,;()]{3,}))"#,
    r#"(?P<keep>(?:(?i-u:api[_-]?key|secret|token|passw(?:or)?d|credentials?|access[_-]?key|private[_-]?key)|_KEY|_PASS|_PWD|dsh-auth-[A-Za-z0-9_-]+)(?:=\\?["']?|\\?["']? *[:=] *\\?["']|: +(?P<bare>)))(?P<value>[^ \t\r\n"'\\&,;()$<{\[][^ \t\r\n"'\\&,;()]{3,})(?P<tail>\(?)"#,
];

/// A variable, a member or a keyword, which stands for a secret and is none.
const CODE: &str = r"(?ix-u) ^(?:
    (?: self|this|os|process|env|config|cfg|settings|args|opts|options|ctx|req|request|params|props ) \. [a-z_.]+ \[?
    | (?: [a-z]+ [._] )* (?: token|key|secret|passw(?:or)?d|credentials? )
    | [a-z]+ (?-i: Token|Key|Secret|Password )
    | none|null|true|false|undefined
)$";

/// Some part of every pattern that needs no `=`, `:`, `--` or long word.
const HINTS: [&str; 9] = [" -p", " -a ", " is ", "密", "秘钥", "口令", "令牌", "：", "--"];

static SECRETS: LazyLock<[Regex; PATTERNS.len()]> =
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
    if !text.contains(['=', ':']) && !HINTS.iter().any(|hint| text.contains(hint)) && !long_word() {
        return text.into();
    }
    SECRETS.iter().fold(Cow::Borrowed(text), |text, secret| {
        let masked = secret.replace_all(&text, |found: &regex::Captures<'_>| {
            let part = |name| found.name(name).map_or("", |part| part.as_str());
            if is_harmless(found) {
                return found[0].to_owned();
            }
            let keep = part("keep");
            let tail = part("tail");
            format!("{keep}{}{tail}", hide(&found[0][keep.len()..found[0].len() - tail.len()]))
        });
        match masked {
            Cow::Owned(masked) => masked.into(),
            Cow::Borrowed(_) => text,
        }
    })
}

fn is_harmless(found: &regex::Captures<'_>) -> bool {
    static IS_CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(CODE).expect("a tested pattern"));
    let Some(value) = found.name("value").map(|value| value.as_str()) else { return false };
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    // After a bare colon, a word without digits is prose or a type: "token: expected".
    if found.name("bare").is_some() && !has_digit {
        return true;
    }
    let is_quoted = found["keep"].ends_with(['"', '\'', '“']);
    let is_name = value.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c));
    let is_called = is_name && found.name("tail").is_some_and(|tail| !tail.is_empty());
    !is_quoted && (IS_CODE.is_match(value) || (is_called && (value.contains(['.', '_']) || !has_digit)))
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
            ("mysql -uroot -phunter shop", "mysql -uroot -p[masked] shop"),
            ("mysqldump -p'two words' shop", "mysqldump -p[masked] shop"),
            ("sshpass -p hunter ssh -p 22 db", "sshpass -p [masked] ssh -p 22 db"),
            ("redis-cli -h db -a hunter ping", "redis-cli -h db -a [masked] ping"),
            ("docker login -u me -p hunter", "docker login -u me -p [masked]"),
            ("-H 'Authorization: token abc123def'", "-H 'Authorization: token [masked]'"),
            (r#"{"Authorization": "Basic bWU6eA=="}"#, r#"{"Authorization": "Basic [masked]"}"#),
            ("X-Api-Key: abcdefgh", "X-Api-Key: [masked]"),
            ("MYSQL_PWD=hunter mysql", "MYSQL_PWD=[masked] mysql"),
            ("数据库密码：hunter，请登录", "数据库密码：[masked]，请登录"),
            ("密码是Abc12345", "密码是[masked]"),
            ("the password is hunter22 now", "the password is [masked] now"),
            ("password = hunter22", "password = [masked]"),
            ("password=correct.horse", "password=[masked]"),
            (r#"token="self.token""#, r#"token="[masked]""#),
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
        for text in [
            "unexpected token: comma",
            "TOKEN=$TOKEN",
            "task-list-of-the-long-week",
            "max_tokens=4096",
            "Client(token=self.token, api_key=os.environ[\"KEY\"])",
            "connect(password=password, secret=None, token=accessToken)",
            "API_KEY=process.env.API_KEY",
            "token=get_token(user)",
            "token = base64.b64encode(raw)",
            "password: string",
            "mysql -u root -p shop",
            "mysql -P3306 -p$PASSWORD; mkdir -p build",
            "docker run -p 8080:80 mysql",
            "ssh -p 2222 db",
            "Authorization: token $GITHUB_TOKEN",
            "the token is expired",
            "密码：至少八位",
            "密码是 bcrypt 加密的",
        ] {
            assert_eq!(mask(text), text);
        }
    }
}
