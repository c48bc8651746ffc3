//! The transcript screen.

use ratatui::{Frame, layout::Rect};

use super::{draw_lines, inside, pane, progress_bar, wrap};
use crate::tui::model::{App, Reader};

pub fn draw(app: &App, reader: &Reader, frame: &mut Frame<'_>, area: Rect) {
    let room = inside(area);
    let at_start = reader.top == 0 && reader.window.at_start;
    let note = match &reader.loading {
        Some((_, progress)) if progress.percent() > 0 => {
            say!(
                "transcript.reading",
                bar = progress_bar(progress.percent().into(), 100),
                percent = progress.percent()
            )
        }
        _ if reader.follows => say!("transcript.at-end"),
        _ if at_start => say!("transcript.at-start"),
        _ => "↕".to_owned(),
    };
    pane(app, frame, area, &reader.session.name(), &note, true);
    if let Some(fault) = &reader.fault {
        draw_lines(frame, room, &wrap::plain(&fault.message, app.theme.bad, room.width.into()));
    } else if reader.lines.is_empty() && reader.loading.is_none() {
        draw_lines(frame, room, &wrap::plain(&say!("transcript.empty"), app.theme.faint, room.width.into()));
    } else {
        draw_lines(frame, room, reader.lines.iter().skip(reader.top).map(|(_, line)| line));
    }
}
