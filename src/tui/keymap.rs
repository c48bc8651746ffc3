//! One table that dispatches keys, and from which the footer and the help are made.

use crokey::KeyCombination;
use crossterm::event::KeyEvent;
use strum::{EnumString, IntoStaticStr};

use crate::{
    Result,
    state::{Setup, config::fault_at},
};

/// The names are also those of `[keys]` in `config.toml`, and of the sentences in `locales/`.
/// The help lists them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Up,
    Down,
    PageUp,
    PageDown,
    Top,
    Bottom,
    Back,
    Help,
    Quit,
    Select,
    SelectReady,
    Revive,
    Open,
    Search,
    NextPane,
    Expand,
    Collapse,
    Sort,
    Reverse,
    Group,
    ShowDsh,
    ShowCodex,
    Answer,
    Message,
    Pause,
    PauseHow,
    Resume,
    Cancel,
    HandOver,
    StopSending,
    Browser,
    CopyId,
    Host,
    WholeOutput,
    Confirm,
    Drop,
    EditPrompt,
    EditAllPrompts,
    ChooseModel,
    ChooseAllModels,
    ChoosePreset,
    ResendDropped,
    Force,
    StopSurvivors,
    WriteBrief,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Context {
    Everywhere,
    List,
    Transcript,
    Review,
    Handover,
}

/// In the order of the footer, which shows as many as fit.
const DEFAULTS: &[(Context, &[(Action, &str)])] = {
    use Action::*;
    &[
        (
            Context::List,
            &[
                (Answer, "i"),
                (StopSending, "X"),
                (Select, "space"),
                (SelectReady, "a"),
                (Revive, "r"),
                (Resume, "u"),
                (Pause, "p"),
                (Open, "enter"),
                (Search, "/"),
                (NextPane, "tab"),
                (Cancel, "x"),
                (Expand, "l right"),
                (Collapse, "h left"),
                (Message, "m"),
                (HandOver, "t"),
                (Sort, "s"),
                (Browser, "o"),
                (CopyId, "c"),
                (Group, "b"),
                (Host, "H"),
                (Reverse, "S"),
                (PauseHow, "P"),
                (ShowDsh, "1"),
                (ShowCodex, "2"),
            ],
        ),
        (
            Context::Transcript,
            &[(Revive, "r"), (WholeOutput, "z"), (Message, "m"), (HandOver, "t"), (CopyId, "c")],
        ),
        (
            Context::Review,
            &[
                (Confirm, "y"),
                (Back, "esc n"),
                (Drop, "space d"),
                (StopSurvivors, "K"),
                (Force, "f"),
                (ResendDropped, "s"),
                (EditPrompt, "e"),
                (ChooseModel, "m"),
                (Open, "enter"),
                (HandOver, "t"),
                (EditAllPrompts, "E"),
                (ChooseAllModels, "M"),
            ],
        ),
        (
            Context::Handover,
            &[(Confirm, "y"), (Back, "esc n"), (ChooseModel, "m"), (ChoosePreset, "p"), (WriteBrief, "w")],
        ),
        (
            Context::Everywhere,
            &[
                (Up, "up k"),
                (Down, "down j"),
                (PageUp, "pageup ctrl-u ctrl-b"),
                (PageDown, "pagedown ctrl-d ctrl-f"),
                (Top, "g home"),
                (Bottom, "G end"),
                (Back, "esc"),
                (Help, "?"),
                (Quit, "q"),
            ],
        ),
    ]
};

#[derive(Clone, Debug)]
pub struct Binding {
    pub context: Context,
    pub action: Action,
    /// Each key, with its name as the user would write it.
    pub keys: Vec<(KeyCombination, String)>,
}

#[derive(Clone, Debug)]
pub struct Keymap(Vec<Binding>);

fn parse_key(name: &str) -> Option<(KeyCombination, String)> {
    let is_capital = name.len() == 1 && name.starts_with(|c: char| c.is_ascii_uppercase());
    let spelled = if is_capital { format!("shift-{name}") } else { name.to_owned() };
    let key = crokey::parse(&spelled).ok()?;
    Some((key.normalized(), name.to_owned()))
}

impl Default for Keymap {
    fn default() -> Self {
        let mut bindings = Vec::new();
        for &(context, actions) in DEFAULTS {
            for &(action, names) in actions {
                let keys = names.split(' ').filter_map(parse_key).collect();
                bindings.push(Binding { context, action, keys });
            }
        }
        Self(bindings)
    }
}

impl Keymap {
    /// A key that the user binds is taken from whatever else had it on the same screen.
    pub fn configured(setup: &Setup) -> Result<Self> {
        let mut keymap = Self::default();
        for (name, names) in &setup.config.keys {
            let fault = |cause: String| fault_at(&setup.dirs.config_file(), name.span().start, &cause);
            let Ok(action) = name.get_ref().parse::<Action>() else {
                return Err(fault(say!("keys.bad-action", name = name.get_ref())));
            };
            let mut keys = Vec::new();
            for key_name in names.iter() {
                let Some(key) = parse_key(key_name) else {
                    return Err(fault(say!("keys.bad-key", name = key_name)));
                };
                keys.push(key);
            }
            keymap.rebind(action, &keys);
        }
        Ok(keymap)
    }

    fn rebind(&mut self, action: Action, keys: &[(KeyCombination, String)]) {
        let mut contexts = Vec::new();
        for binding in &self.0 {
            if binding.action == action {
                contexts.push(binding.context);
            }
        }
        for binding in &mut self.0 {
            if binding.action == action {
                binding.keys = keys.to_vec();
            } else if contexts.contains(&binding.context) || contexts.contains(&Context::Everywhere) {
                for (taken, _) in keys {
                    binding.keys.retain(|(held, _)| held != taken);
                }
            }
        }
    }

    pub fn of(&self, context: Context) -> impl Iterator<Item = &Binding> {
        self.0.iter().filter(move |binding| binding.context == context && !binding.keys.is_empty())
    }

    fn in_force(&self, context: Context) -> impl Iterator<Item = &Binding> {
        self.of(context).chain(self.of(Context::Everywhere))
    }

    pub fn action(&self, context: Context, pressed: KeyEvent) -> Option<Action> {
        let pressed = KeyCombination::from(pressed).normalized();
        for binding in self.in_force(context) {
            if binding.keys.iter().any(|(key, _)| *key == pressed) {
                return Some(binding.action);
            }
        }
        None
    }

    /// The name of the first key for an action.
    pub fn key(&self, context: Context, action: Action) -> &str {
        match self.in_force(context).find(|binding| binding.action == action) {
            Some(binding) => &binding.keys[0].1,
            None => "-",
        }
    }
}

impl Action {
    /// A word or two, for the footer.
    pub fn label(self) -> String {
        say!(format!("action.{}.label", <&str>::from(self)))
    }

    pub fn help(self) -> String {
        say!(format!("action.{}.help", <&str>::from(self)))
    }
}
