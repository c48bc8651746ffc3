//! A question laid over the screen, and what its answer is for.

use tui_input::Input;

use super::Editor;
use crate::{
    control::Mode,
    host::asks::{Ask, Reply},
    session::{Column, Model},
};

pub struct Dialog {
    pub title: String,
    pub body: String,
    pub form: Form,
    pub purpose: Purpose,
    /// How far a body that does not fit is scrolled.
    pub scroll: usize,
}

pub enum Form {
    /// Only to be read.
    Notice,
    YesNo,
    Text(Editor),
    /// One line that is not shown.
    Secret(Input),
    /// With `ticked`, several can be chosen.
    Pick {
        options: Vec<String>,
        cursor: usize,
        ticked: Option<Vec<bool>>,
    },
}

pub enum Purpose {
    None,
    Quit,
    StartHost,
    /// And then start a host on the one that is chosen.
    Profile(Vec<String>),
    StopHost,
    HostMenu(Vec<HostChoice>),
    Connect,
    Sort(Vec<Option<Column>>),
    Message(String),
    Prompt {
        all: bool,
    },
    Model {
        all: bool,
        models: Vec<Option<Model>>,
    },
    Preset(Vec<Option<String>>),
    HandOverAgain,
    PauseHow(Vec<String>),
    Resume(String),
    Cancel(Vec<String>),
    /// And then pause these sessions.
    InstallPlugin(Vec<String>, Option<Mode>),
    Approve(Ask),
    /// With the replies to its earlier questions.
    Question(Ask, Vec<Reply>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum HostChoice {
    Start,
    Paste,
    Plugin,
    Open,
    Stop,
}

impl Dialog {
    pub fn new(title: String, body: String, form: Form, purpose: Purpose) -> Self {
        Self { title, body, form, purpose, scroll: 0 }
    }
}

impl Form {
    pub fn text(value: &str) -> Self {
        Self::Text(Editor::new(value))
    }

    pub fn pick(options: Vec<String>, cursor: usize) -> Self {
        Self::Pick { options, cursor, ticked: None }
    }
}
