//! Counts tokens without a tokenizer, and errs on the high side.

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Lower,
    Upper,
    Digit,
    Space,
    Other(char),
}

/// Text is split where tokenizers split it, and each run is priced by its kind. A run never spans
/// a line break, so texts of whole lines cost together what they cost apart.
pub fn estimate_tokens(text: &str) -> usize {
    let mut classes = text.chars().map(class).peekable();
    let mut tokens = 0;
    let mut before = Class::Space;
    while let Some(first) = classes.next() {
        // A capital belongs to the word that it starts.
        let is_capitalised = first == Class::Upper && classes.peek() == Some(&Class::Lower);
        let class = if is_capitalised { Class::Lower } else { first };
        let length = 1 + std::iter::from_fn(|| classes.next_if_eq(&class)).count();
        tokens += match class {
            // No word is this long, and letters at random pair up at best.
            Class::Lower if length > 14 => (2 * length).div_ceil(3),
            // Letters right behind digits or capitals are a key or a hash, and no word.
            Class::Lower if matches!(before, Class::Digit | Class::Upper) => length.div_ceil(2),
            Class::Lower => length.div_ceil(4),
            Class::Upper => (2 * length).div_ceil(3),
            Class::Digit => length.div_ceil(2),
            Class::Space => {
                let joins = matches!(classes.peek(), Some(Class::Lower | Class::Upper));
                (length - usize::from(joins)).div_ceil(4)
            }
            Class::Other('\n') => length,
            Class::Other(c) if c.is_ascii() => length.div_ceil(2),
            Class::Other('\u{4e00}'..='\u{9fff}' | '\u{3000}'..='\u{30ff}' | '\u{ff00}'..='\u{ff20}') => {
                length
            }
            Class::Other(c) => length * (c.len_utf8() - 1),
        };
        before = class;
    }
    tokens
}

fn class(c: char) -> Class {
    match c {
        'a'..='z' => Class::Lower,
        'A'..='Z' => Class::Upper,
        '0'..='9' => Class::Digit,
        ' ' => Class::Space,
        other => Class::Other(other),
    }
}
