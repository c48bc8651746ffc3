//! Draws a terminal's cells as SVG. Each glyph is placed by its column, whatever the font.

use std::fmt::Write;

use vt100::{Color, Screen};

const CELL: (u32, u32) = (9, 19);
const MARGIN: u32 = 14;

#[derive(Clone, Copy)]
pub struct Palette {
    paper: &'static str,
    ink: &'static str,
}

pub const DARK: Palette = Palette { paper: "#16181d", ink: "#d8dce4" };
pub const LIGHT: Palette = Palette { paper: "#ffffff", ink: "#24292f" };

/// The themes use only the colour cube and the grey ramp.
fn css(color: Color, default: &str) -> String {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let [r, g, b] = match color {
        Color::Rgb(r, g, b) => [r, g, b],
        Color::Idx(grey @ 232..) => [8 + 10 * (grey - 232); 3],
        Color::Idx(cube @ 16..) => [(cube - 16) / 36, (cube - 16) / 6 % 6, (cube - 16) % 6].map(level),
        _ => return default.to_owned(),
    };
    format!("#{r:02x}{g:02x}{b:02x}")
}

/// Borders are drawn as lines, since a font's own leave gaps between rows.
fn border(glyph: &str) -> Option<&'static str> {
    Some(match glyph {
        "─" => "M0 9.5h9",
        "│" => "M4.5 0v19",
        "╭" => "M9 9.5q-4.5 0 -4.5 4.5v5",
        "╮" => "M0 9.5q4.5 0 4.5 4.5v5",
        "╰" => "M9 9.5q-4.5 0 -4.5 -4.5v-5",
        "╯" => "M0 9.5q4.5 0 4.5 -4.5v-5",
        _ => return None,
    })
}

pub fn draw(screen: &Screen, palette: Palette) -> Result<String, std::fmt::Error> {
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let (width, height) = (u32::from(columns) * CELL.0 + 2 * MARGIN, u32::from(rows) * CELL.1 + 2 * MARGIN);
    let (mut back, mut front) = (String::new(), String::new());
    for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
        let Some(cell) = screen.cell(row, column).filter(|cell| !cell.is_wide_continuation()) else {
            continue;
        };
        let (x, y) = (MARGIN + u32::from(column) * CELL.0, MARGIN + u32::from(row) * CELL.1);
        let (ink, paper) = (css(cell.fgcolor(), palette.ink), css(cell.bgcolor(), palette.paper));
        let (ink, paper) = if cell.inverse() { (paper, ink) } else { (ink, paper) };
        let across = CELL.0 * if cell.is_wide() { 2 } else { 1 };
        if paper != palette.paper {
            write!(back, r#"<rect x="{x}" y="{y}" width="{across}" height="{}" fill="{paper}"/>"#, CELL.1)?;
        }
        let looks = [
            (cell.bold(), r#" font-weight="bold""#),
            (cell.italic(), r#" font-style="italic""#),
            (cell.underline(), r#" text-decoration="underline""#),
            (cell.dim(), r#" opacity="0.6""#),
        ];
        let looks: String = looks.into_iter().filter(|look| look.0).map(|look| look.1).collect();
        let glyph = cell.contents().replace('&', "&amp;").replace('<', "&lt;");
        if let Some(path) = border(&glyph) {
            write!(
                front,
                r#"<path transform="translate({x} {y})" d="{path}" fill="none" stroke="{ink}"{looks}/>"#
            )?;
        } else if !glyph.trim().is_empty() {
            write!(
                front,
                r#"<text x="{}" y="{}" fill="{ink}"{looks}>{glyph}</text>"#,
                f64::from(2 * x + across) / 2.0,
                y + 14
            )?;
        }
    }
    Ok(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-size="15" text-anchor="middle" font-family="DejaVu Sans Mono, Noto Sans CJK SC"><rect width="100%" height="100%" rx="8" fill="{}"/><g shape-rendering="crispEdges">{back}</g>{front}</svg>"#,
        palette.paper
    ))
}
