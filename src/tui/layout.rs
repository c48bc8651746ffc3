//! Where each part of the screen is. Drawing, paging and the mouse all ask here.

use ratatui::layout::{
    Constraint::{Fill, Length},
    Layout as Split, Position, Rect,
};

use super::model::{App, Pane};

/// From this width the list stands beside the other panes.
const WIDE: u16 = 200;
/// Below this width the detail and live panes share one place.
const NARROW: u16 = 110;

#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub tabs: Rect,
    pub summary: Rect,
    pub body: Rect,
    pub footer: Rect,
    pub list: Rect,
    pub detail: Rect,
    pub live: Rect,
}

impl Layout {
    pub fn of(app: &App) -> Self {
        let [tabs, summary, body, footer] =
            Split::vertical([Length(1), Length(1), Fill(1), Length(1)]).areas(app.area);
        let mut layout = Self { tabs, summary, body, footer, list: body, ..Self::default() };
        let has_live = !app.live.rows.is_empty();
        if app.list().sessions.is_empty() && !has_live {
            return layout;
        }
        let panes;
        if body.width >= WIDE {
            [layout.list, panes] = Split::horizontal([Fill(5), Fill(3)]).areas(body);
            [layout.detail, layout.live] =
                Split::vertical([Fill(2), Fill(if has_live { 3 } else { 0 })]).areas(panes);
        } else {
            // A short list gives its spare lines to the panes below. A search does not, or all would jump.
            let wanted = u16::try_from(app.list().full_length() + 3).unwrap_or(u16::MAX).max(6);
            let most = body.height * if has_live { 48 } else { 60 } / 100;
            [layout.list, panes] = Split::vertical([Length(wanted.min(most)), Fill(1)]).areas(body);
            match (has_live, body.width < NARROW) {
                (true, false) => {
                    [layout.detail, layout.live] = Split::horizontal([Fill(2), Fill(3)]).areas(panes)
                }
                (true, true) if app.pane != Pane::Detail => layout.live = panes,
                _ => layout.detail = panes,
            }
        }
        if !has_live {
            layout.detail = panes;
            layout.live = Rect::default();
        }
        layout
    }

    /// The rows that the list has room for, less its border and headings.
    pub fn list_height(&self) -> usize {
        self.list.height.saturating_sub(3).into()
    }

    pub fn pane_at(&self, at: Position) -> Option<Pane> {
        let panes = [(self.list, Pane::List), (self.detail, Pane::Detail), (self.live, Pane::Live)];
        panes.into_iter().find(|(area, _)| area.contains(at)).map(|(_, pane)| pane)
    }
}
