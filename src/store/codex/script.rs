//! Finds the tool calls in the JavaScript through which current Codex models do everything.
//!
//! Nothing is run. An argument that is not written out, or kept in a constant, is `null`.

use std::collections::HashMap;

use serde_json::{Map, Value};

const DEEPEST: usize = 16;
const MOST_CALLS: usize = 64;

/// Each `tools.name(argument)`, in the order written.
pub fn calls(source: &str) -> Vec<(&str, Value)> {
    let mut script = Script { rest: source, constants: HashMap::new(), copies_left: MOST_CALLS };
    let mut calls = Vec::new();
    while let Some(next) = script.peek()
        && calls.len() < MOST_CALLS
    {
        match script.word() {
            "tools" if script.take(".") => {
                let name = script.word();
                if script.take("(") {
                    calls.push((name, script.value(0)));
                }
            }
            "const" | "let" | "var" => {
                let name = script.word();
                if script.take("=") && script.peek().is_some_and(|next| "\"'`[{S".contains(next)) {
                    let value = script.value(0);
                    script.constants.insert(name, value);
                }
            }
            "" if "\"'`".contains(next) => drop(script.string(next)),
            "" => script.rest = &script.rest[next.len_utf8()..],
            _ => {}
        }
    }
    calls
}

struct Script<'a> {
    rest: &'a str,
    constants: HashMap<&'a str, Value>,
    /// Constants built from constants could double at each step.
    copies_left: usize,
}

impl<'a> Script<'a> {
    /// The next character that is no space or comment.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.rest = self.rest.trim_start();
            let end = match self.rest.as_bytes() {
                [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return self.rest.chars().next(),
            };
            self.rest = self.rest[2..].split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn take(&mut self, token: &str) -> bool {
        self.peek();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        self.peek();
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    fn value(&mut self, depth: usize) -> Value {
        let value = match self.peek() {
            _ if depth > DEEPEST => None,
            Some(quote @ ('"' | '\'' | '`')) => self.string(quote).map(Value::String),
            _ if self.take("String.raw`") => self.rest.split_once('`').map(|(raw, rest)| {
                self.rest = rest;
                raw.into()
            }),
            _ if self.take("{") => return self.object(depth),
            _ if self.take("[") => Some(self.array(depth)),
            _ => {
                let word = self.word();
                word.parse().ok().or_else(|| self.constant(word, depth))
            }
        };
        // What an operator or a method makes of it cannot be known.
        match value {
            Some(value) if !matches!(self.peek(), Some('+' | '.' | '?')) => value,
            _ => Value::Null,
        }
    }

    fn constant(&mut self, name: &str, depth: usize) -> Option<Value> {
        self.copies_left = self.copies_left.checked_sub(1)?;
        let value = self.constants.get(name)?;
        if depth == 0 || value.is_string() { Some(value.clone()) } else { self.constants.remove(name) }
    }

    fn object(&mut self, depth: usize) -> Value {
        let mut object = Map::new();
        while !self.take("}") {
            let key = match self.peek() {
                Some(quote @ ('"' | '\'')) => self.string(quote).unwrap_or_default(),
                _ => self.word().to_owned(),
            };
            let value =
                if self.take(":") { self.value(depth + 1) } else { self.constant(&key, depth + 1).into() };
            object.insert(key, value);
            if !self.take(",") && self.peek() != Some('}') {
                break;
            }
        }
        object.into()
    }

    fn array(&mut self, depth: usize) -> Value {
        let mut array = Vec::new();
        while !self.take("]") {
            array.push(self.value(depth + 1));
            if !self.take(",") && self.peek() != Some(']') {
                break;
            }
        }
        array.into()
    }

    /// `None` for a template with something filled in.
    fn string(&mut self, quote: char) -> Option<String> {
        let mut chars = self.rest[1..].chars();
        let mut text = String::new();
        let mut literal = true;
        while let Some(c) = chars.next().filter(|c| *c != quote) {
            literal &= !(quote == '`' && c == '$' && chars.as_str().starts_with('{'));
            match if c == '\\' { chars.next() } else { None } {
                None => text.push(c),
                Some('n') => text.push('\n'),
                Some('t') => text.push('\t'),
                Some('r') => text.push('\r'),
                Some('\n') => {}
                Some('u') => text.push(unicode_escape(&mut chars)),
                Some(escaped) => text.push(escaped),
            }
        }
        self.rest = chars.as_str();
        literal.then_some(text)
    }
}

fn unicode_escape(chars: &mut std::str::Chars<'_>) -> char {
    let rest = chars.as_str();
    let unit = |at: usize| u16::from_str_radix(rest.get(at..at + 4)?, 16).ok();
    let second = if rest.get(4..6) == Some("\\u") { unit(6) } else { None };
    match char::decode_utf16(unit(0).into_iter().flat_map(|first| [Some(first), second]).flatten()).next() {
        Some(Ok(c)) => {
            *chars = rest[6 * c.len_utf16() - 2..].chars();
            c
        }
        _ => char::REPLACEMENT_CHARACTER,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::calls;

    #[test]
    fn calls_are_found_however_they_are_spelled() {
        let script = r#"
            // tools.commented_out({})
            const patch = `*** Begin Patch\n+tools.quoted()`;
            const cmd = 'echo \'\u4e2d\ud83d\ude00\'';
            await tools.apply_patch(patch);
            const [a, b] = await Promise.all([
              tools.exec_command({ cmd, yield_time_ms: 1000, }),
              tools.exec_command({"cmd": `cat ${file}`}),
            ]);
            tools.exec_command({cmd: "ls " + folder})"#;
        let expected = [
            ("apply_patch", json!("*** Begin Patch\n+tools.quoted()")),
            ("exec_command", json!({"cmd": "echo '中😀'", "yield_time_ms": 1000})),
            ("exec_command", json!({"cmd": null})),
            ("exec_command", json!({"cmd": null})),
        ];
        assert_eq!(calls(script), expected);
    }

    #[test]
    fn any_part_of_a_script_is_read_to_its_end() {
        let script =
            r#"const a = {b: ['\u中', "\ud83d\u12"], /* c */ 中}; tools.x(String.raw`\n`); tools.y(a)"#;
        assert_eq!(calls(script).len(), 2);
        for (cut, _) in script.char_indices() {
            assert!(calls(&script[..cut]).len() + calls(&script[cut..]).len() <= 2);
        }
        assert_eq!(calls(&format!("tools.x({}", "[".repeat(100_000))).len(), 1);
    }
}
