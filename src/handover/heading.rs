//! A brief's first line, by which one is known again in a later log.
//!
//! It is a stored format and no sentence to reword: users' logs hold briefs with these very lines.

use crate::session::Source;

pub fn heading(source: Source, is_chinese: bool) -> String {
    let source = source.name();
    if is_chinese { format!("# 来自 {source} 的交接\n") } else { format!("# Hand-over from {source}\n") }
}

/// The first message of a session that itself took work over. Most of it is not the user's words.
pub fn is_brief(text: &str) -> bool {
    let opens_as =
        |source| text.starts_with(&heading(source, false)) || text.starts_with(&heading(source, true));
    text.starts_with("# ") && Source::ALL.into_iter().any(opens_as)
}

#[cfg(test)]
mod tests {
    use super::is_brief;

    #[test]
    fn the_briefs_of_every_release_are_known() {
        assert!(is_brief(
            "# Hand-over from Codex\nCarry on this work from where an earlier session stopped."
        ));
        assert!(is_brief("# 来自 DSH 的交接\n请从上一个会话停下的地方继续这项工作。"));
        assert!(!is_brief("# Hand-over from Codex to the other team\nPlease write one."));
    }
}
