//! The one error type: a stable code for scripts, and a sentence with the cause and the next step.

use std::{fmt, io, path::Path};

use serde::{Deserialize, Serialize};

use crate::session::text;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub code: String,
    pub message: String,
}

impl Error {
    /// Messages quote logs and hosts, so they are made safe to print here, once.
    pub fn new(code: &str, message: impl AsRef<str>) -> Self {
        Self { code: code.to_owned(), message: text::safe(message.as_ref()) }
    }

    pub fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| error!("read", path = path.display(), cause = cause)
    }

    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| error!("write", path = path.display(), cause = cause)
    }

    pub fn is(&self, code: &str) -> bool {
        self.code == code
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A failure of the terminal or of standard output. Files use `reading` and `writing`.
impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::BrokenPipe => Self::new("closed-pipe", cause.to_string()),
            _ => error!("io", cause = cause),
        }
    }
}
