//! Shortens a text to its telling parts, and marks each cut.

use std::sync::LazyLock;

use regex::Regex;

use super::estimate_tokens;

const GAP: &str = "[…]";
/// The most that a gap and the space around it cost.
const GAP_TOKENS: usize = 7;
/// Keeps an endless line from being all or nothing.
const LONGEST_UNIT: usize = 400;

/// How people word a rule or a correction.
static RULE: LazyLock<Regex> = LazyLock::new(|| {
    let english = "no|not|dont|never|always|must|only|instead|rather|actually|avoid|keep|leave|stop|without|\
        except|unless|wrong|revert|undo|should|make sure|ensure|prefer|important|remember|forget|required?|\
        correction|constraints?|rules?|use|stick|stay|at most|at least|scratch that|i meant|i said|wait";
    let chinese = "不|别|勿|禁止|必须|务必|一定|只|仅|改成|改为|改用|换成|而是|错|保持|保留|注意|记住|应该|撤销|要求|请用|使用";
    Regex::new(&format!(r"(?i-u:\b(?:{english})\b|n't\b)|n’t|{chinese}")).expect("a tested pattern")
});

static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
    let words = "error|fail|assert|panic|exception|fatal|expected|denied|not found|no such|cannot|not ok";
    Regex::new(&format!("(?i-u:{words})|错误|失败")).expect("a tested pattern")
});

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// By sentences: the opening, then rules and corrections, then the close.
    Words,
    /// By lines: the end, then those that tell of trouble, then the start.
    Output,
}

pub fn has_rule(text: &str) -> bool {
    RULE.is_match(text)
}

/// What an excerpt needs to hold every rule in a message.
pub fn tokens_of_rules(text: &str) -> usize {
    let mut tokens = GAP_TOKENS;
    for (index, unit) in units(text, Style::Words).into_iter().enumerate() {
        if index == 0 || has_rule(unit) {
            tokens += estimate_tokens(unit) + GAP_TOKENS;
        }
    }
    tokens
}

/// Costs at most `tokens`. Mask the text first, or a cut could hide a secret from the patterns.
pub fn excerpt(text: &str, style: Style, tokens: usize) -> String {
    if estimate_tokens(text) <= tokens {
        return text.to_owned();
    }
    let units = units(text, style);
    let order = order_of_need(&units, style);
    let mut kept = vec![false; units.len()];
    let mut used = GAP_TOKENS;
    for (tried, &at) in order.iter().enumerate() {
        if kept[at] {
            continue;
        }
        let has_gap_before = at > 0 && !kept[at - 1];
        let has_gap_after = at + 1 < kept.len() && !kept[at + 1];
        let gaps = usize::from(has_gap_before) + usize::from(has_gap_after);
        let cost = used + estimate_tokens(units[at]) + gaps * GAP_TOKENS - GAP_TOKENS;
        if cost <= tokens {
            kept[at] = true;
            used = cost;
        } else if tried == 0 {
            return head(units[at], tokens);
        } else if tried + units.len() >= order.len() {
            // The filling is one run, not whatever scraps would still fit.
            break;
        }
    }
    let mut shown = String::new();
    for (at, unit) in units.iter().enumerate() {
        if kept[at] {
            shown.push_str(unit);
        } else if at == 0 || kept[at - 1] {
            shown.push_str(GAP);
            shown.push(if style == Style::Output { '\n' } else { ' ' });
        }
    }
    shown.trim_end().to_owned()
}

/// The places of the units, the most telling first. A place may come more than once.
fn order_of_need(units: &[&str], style: Style) -> Vec<usize> {
    let all = 0..units.len();
    let last = units.len() - 1;
    let mut order = Vec::new();
    match style {
        Style::Words => {
            order.push(0);
            order.extend(all.clone().filter(|at| has_rule(units[*at])));
            order.push(last);
            order.extend(all);
        }
        Style::Output => {
            order.push(last);
            // The first error is often the cause, and the last the verdict.
            let trouble: Vec<_> = all.clone().filter(|at| TROUBLE.is_match(units[*at])).collect();
            for (&late, &early) in trouble.iter().rev().zip(&trouble) {
                order.extend([late, early]);
            }
            order.push(0);
            order.extend(all.rev());
        }
    }
    order
}

fn head(text: &str, tokens: usize) -> String {
    let ends: Vec<_> = text.char_indices().map(|(at, _)| at).collect();
    let fitting = ends.partition_point(|end| estimate_tokens(&text[..*end]) + GAP_TOKENS <= tokens);
    if fitting == 0 {
        return String::new();
    }
    let end = ends[fitting - 1];
    format!("{}{GAP}", &text[..end])
}

fn units(text: &str, style: Style) -> Vec<&str> {
    let mut units = Vec::new();
    let mut start = 0;
    let mut previous = ' ';
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        let ends_sentence = "。！？；".contains(c) || (c == ' ' && ".!?".contains(previous));
        let longest = if c == ' ' { LONGEST_UNIT * 3 / 4 } else { LONGEST_UNIT };
        let is_long = end - start >= longest;
        if c == '\n' || is_long || (style == Style::Words && ends_sentence) || end == text.len() {
            units.push(&text[start..end]);
            start = end;
        }
        previous = c;
    }
    units
}

/// Bounds a text that is not yet masked. The cuts fall between words, so no secret is split.
pub fn clip(text: &str, each_end: usize) -> String {
    let text = text.trim_end();
    if text.len() <= 2 * each_end {
        return text.to_owned();
    }
    let is_in_word = |c: char| c.is_ascii() && !c.is_whitespace();
    let head = text[..text.floor_char_boundary(each_end)].trim_end_matches(is_in_word);
    let tail = text[text.ceil_char_boundary(text.len() - each_end)..].trim_start_matches(is_in_word);
    format!("{head}\n{GAP}\n{tail}")
}
