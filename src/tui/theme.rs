//! Styles by role, from `themes/` or from a file of the user's.

use std::{collections::BTreeMap, path::Path};

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;
use toml::Spanned;

use crate::{Error, Result, state::config::fault_at};

const BUILT_IN: [(&str, &str); 3] = [
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("mono", include_str!("../../themes/mono.toml")),
];

macro_rules! roles {
    ($($role:ident)+) => {
        #[derive(Clone, Debug, Default)]
        pub struct Theme { $(pub $role: Style,)+ }

        impl Theme {
            const ROLES: &str = stringify!($($role),+);

            fn role(&mut self, name: &str) -> Option<&mut Style> {
                match name { $(stringify!($role) => Some(&mut self.$role),)+ _ => None }
            }
        }
    };
}

roles!(text faint heading brand accent border focus cursor good warning bad busy user assistant reasoning tool code);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StyleInFile {
    fg: Option<String>,
    bg: Option<String>,
    bold: bool,
    dim: bool,
    italic: bool,
    underlined: bool,
    reversed: bool,
}

impl StyleInFile {
    fn style(&self) -> Result<Style, String> {
        let fg = color(self.fg.as_deref())?;
        let bg = color(self.bg.as_deref())?;
        let modifiers = [
            (self.bold, Modifier::BOLD),
            (self.dim, Modifier::DIM),
            (self.italic, Modifier::ITALIC),
            (self.underlined, Modifier::UNDERLINED),
            (self.reversed, Modifier::REVERSED),
        ];
        let mut add_modifier = Modifier::empty();
        for (is_set, modifier) in modifiers {
            if is_set {
                add_modifier.insert(modifier);
            }
        }
        Ok(Style { fg, bg, add_modifier, ..Style::new() })
    }
}

fn color(name: Option<&str>) -> Result<Option<Color>, String> {
    let Some(name) = name else { return Ok(None) };
    match name.parse() {
        Ok(color) => Ok(Some(color)),
        Err(_) => Err(say!("theme.bad-colour", name = name)),
    }
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

impl Theme {
    /// `NO_COLOR` beats any name. A user's theme patches the built-in one that suits the terminal.
    pub fn choose(name: Option<&str>, folder: &Path) -> Result<Self> {
        let is_light = matches!(variable("COLORFGBG").rsplit(';').next(), Some("7" | "15"));
        let suited = if is_light { "light" } else { "dark" };
        let name = if variable("NO_COLOR").is_empty() { name.unwrap_or(suited) } else { "mono" };
        if let Some(theme) = Self::built_in(name) {
            return Ok(theme);
        }
        let path = if name.ends_with(".toml") { name.into() } else { folder.join(format!("{name}.toml")) };
        if !path.exists() {
            return Err(error!(NoTheme, name = name, path = path.display()));
        }
        let text = std::fs::read_to_string(&path).map_err(Error::reading(&path))?;
        let base = Self::built_in(suited).unwrap_or_default();
        base.patched(&text).map_err(|(offset, cause)| fault_at(&path, offset, &cause))
    }

    pub fn built_in(name: &str) -> Option<Self> {
        let (_, text) = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Self::default().patched(text).ok()
    }

    fn patched(mut self, text: &str) -> Result<Self, (usize, String)> {
        let looks: BTreeMap<Spanned<String>, StyleInFile> = match toml::from_str(text) {
            Ok(looks) => looks,
            Err(fault) => {
                let offset = fault.span().unwrap_or_default().start;
                return Err((offset, fault.message().to_owned()));
            }
        };
        for (name, look) in looks {
            let offset = name.span().start;
            let Some(role) = self.role(name.get_ref()) else {
                return Err((offset, say!("theme.bad-role", name = name.get_ref(), known = Self::ROLES)));
            };
            *role = look.style().map_err(|cause| (offset, cause))?;
        }
        Ok(self)
    }
}
