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
        let color = |name: &Option<String>| {
            name.as_ref()
                .map(|name| name.parse::<Color>().map_err(|_| say!("theme.bad-colour", name = name)))
                .transpose()
        };
        let modifiers = [
            (self.bold, Modifier::BOLD),
            (self.dim, Modifier::DIM),
            (self.italic, Modifier::ITALIC),
            (self.underlined, Modifier::UNDERLINED),
            (self.reversed, Modifier::REVERSED),
        ];
        let add_modifier =
            modifiers.into_iter().filter(|(set, _)| *set).map(|(_, modifier)| modifier).collect();
        Ok(Style { fg: color(&self.fg)?, bg: color(&self.bg)?, add_modifier, ..Style::new() })
    }
}

impl Theme {
    /// `NO_COLOR` beats any name. A user's theme patches the built-in one that suits the terminal.
    pub fn choose(name: Option<&str>, folder: &Path) -> Result<Self> {
        let variable = |name| std::env::var(name).unwrap_or_default();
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
        let looks: BTreeMap<Spanned<String>, StyleInFile> = toml::from_str(text)
            .map_err(|fault| (fault.span().map_or(0, |at| at.start), fault.message().to_owned()))?;
        for (name, look) in looks {
            let unknown = || say!("theme.bad-role", name = name.get_ref(), known = Self::ROLES);
            let set = self
                .role(name.get_ref())
                .ok_or_else(unknown)
                .and_then(|role| look.style().map(|style| *role = style));
            set.map_err(|cause| (name.span().start, cause))?;
        }
        Ok(self)
    }
}
