//! Makes text from logs safe to show: it can neither drive a terminal nor leak a key.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::mask;

/// Controls, and the marks that reorder or break the text around them.
pub fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n')
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Keeps lines, and turns whatever else a terminal would act on into a visible sign.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => shown.push_str("    "),
            '\r' => {}
            '\x1b' => shown.push('␛'),
            c if is_unsafe(c) => shown.push('\u{fffd}'),
            c => shown.push(c),
        }
    }
    shown.into()
}

/// Printable, with secrets masked.
pub fn safe(text: &str) -> String {
    printable(&mask(text)).into_owned()
}

/// Printable, on one line.
pub fn line(text: &str) -> String {
    let shown = printable(text);
    if shown.contains('\n') {
        shown.split_whitespace().collect::<Vec<_>>().join(" ")
    } else {
        shown.into_owned()
    }
}

/// Masked, on one line and at most `cells` wide. Masking comes first, or a cut key would pass.
pub fn brief(text: &str, cells: usize) -> String {
    const LONGEST_SECRET: usize = 8192;
    let head = &text[..text.floor_char_boundary(cells * 4 + LONGEST_SECRET)];
    fit(line(&mask(head)).trim(), cells).into_owned()
}

/// Cuts to at most `cells` terminal cells, ending in an ellipsis if anything was cut.
pub fn fit(text: &str, cells: usize) -> Cow<'_, str> {
    if text.len() <= cells || text.width() <= cells {
        return text.into();
    }
    let mut used = 1;
    let kept = text.graphemes(true).take_while(|grapheme| {
        used += grapheme.width();
        used <= cells
    });
    kept.chain((cells > 0).then_some("…")).collect::<String>().into()
}

/// Cuts or pads to exactly `cells` terminal cells.
pub fn pad(text: &str, cells: usize) -> String {
    let fitted = fit(text, cells);
    format!("{fitted}{}", " ".repeat(cells.saturating_sub(fitted.width())))
}

/// Whether the writer uses Chinese: Han characters, with no kana or hangul beside them.
pub fn is_chinese(text: &str) -> bool {
    let opening = || text.chars().take(400);
    !text.is_ascii()
        && opening().any(|c| matches!(c, '\u{4e00}'..='\u{9fff}'))
        && !opening().any(|c| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}'))
}

/// A token count in few cells: `950`, `18.2k`, `1.4M`.
pub fn tokens(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        1000..999_950 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_bidi_marks_become_visible() {
        assert_eq!(line("a\x1b]0;x\x07\u{202e}b\r\nc\u{9b}"), "a␛]0;x��b c�");
    }

    #[test]
    fn wide_text_is_measured_in_cells() {
        assert_eq!(pad("重构订单导出", 8), "重构订… ");
        assert_eq!(pad("🚨 up", 6), "🚨 up ");
        assert_eq!(fit("abc", 0), "");
    }

    #[test]
    fn a_key_is_masked_before_it_is_cut() {
        assert!(!brief("use sk-0123456789abcdef0123456789abcdef now", 14).contains("0123"));
    }

    #[test]
    fn japanese_is_not_chinese() {
        assert!(is_chinese("修复 login 的问题"));
        assert!(!is_chinese("問題を直して"));
        assert!(!is_chinese("café"));
    }
}
