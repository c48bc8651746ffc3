//! A verdict as a sign, a word and a style, so that it never rests on colour alone.

use ratatui::{style::Style, text::Span};

use crate::{
    session::{Session, Verdict, text},
    tui::model::App,
};

/// The cause to show beside the badge, which has the status of a failure already.
pub fn cause(session: &Session) -> Option<String> {
    let has_status_in_badge = !session.is_damaged() && session.handed_to.is_none();
    match session.failure() {
        Some(failure)
            if has_status_in_badge
                && session.verdict() == Verdict::Error
                && session.surviving_call().is_none() =>
        {
            Some(text::line(&failure.words()))
        }
        _ => session.cause(),
    }
}

pub fn badge(app: &App, session: &Session) -> Span<'static> {
    let theme = &app.theme;
    let verdict = session.verdict();
    let word = |key: &str| say!(format!("verdict.{key}"));
    let (sign, word, style): (_, _, Style) = match verdict {
        Verdict::Unreadable => ("#", word("unreadable"), theme.bad),
        _ if session.is_damaged() => ("#", word("damaged"), theme.bad),
        Verdict::Running if app.is_asking(&session.id) => ("?", word("asking"), theme.warning),
        Verdict::Running => ("►", word("running"), theme.busy),
        _ if session.handed_to.is_some() => ("→", word("handed-over"), theme.good),
        Verdict::KilledMidTurn | Verdict::Interrupted | Verdict::Unfinished => {
            ("✕", word(verdict.word()), theme.bad)
        }
        Verdict::Error => {
            let status = session.failure().and_then(|failure| failure.status);
            (
                "!",
                word("error") + &status.map(|status| format!(" {status}")).unwrap_or_default(),
                theme.warning,
            )
        }
        Verdict::MaxTokens | Verdict::UsageLimit => ("!", word(verdict.word()), theme.warning),
        Verdict::PendingUserMessage => ("…", word(verdict.word()), theme.warning),
        Verdict::Paused => ("‖", word("paused"), theme.busy),
        Verdict::Aborted | Verdict::Blocked => ("■", word(verdict.word()), theme.faint),
        Verdict::Completed if session.work.has_loose_end() => ("~", word("loose-end"), theme.warning),
        Verdict::Completed => ("✓", word("completed"), theme.good),
        Verdict::Empty => ("·", word("empty"), theme.faint),
        Verdict::Other => ("?", text::line(session.verdict_word()), theme.faint),
    };
    Span::styled(format!("{sign} {word}"), style)
}
