//! The one error type: a stable code for scripts, and a sentence with the cause and the next step.

mod code;

use std::{fmt, io, path::Path};

use serde::Serialize;

pub use self::code::Code;
use crate::session::text;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Error {
    pub code: Code,
    pub message: String,
}

impl Error {
    /// Messages quote logs and hosts, so they are made safe to print here, once.
    pub fn new(code: Code, message: impl AsRef<str>) -> Self {
        Self { code, message: text::safe(message.as_ref()) }
    }

    pub fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| error!(Read, path = path.display(), cause = cause)
    }

    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| error!(Write, path = path.display(), cause = cause)
    }

    pub fn is(&self, code: Code) -> bool {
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
            io::ErrorKind::BrokenPipe => Self::new(Code::ClosedPipe, cause.to_string()),
            _ => error!(Io, cause = cause),
        }
    }
}
