//! The crate's one error type. Its two kinds are the command line's exit statuses 2 and 3.

use std::fmt::Display;
use std::path::Path;

/// A failure, with a message that names the cause and the fix.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Bad usage or input.
    #[error("{0}")]
    Input(String),
    /// A failure of the device or the system, or a failed audit.
    #[error("{0}")]
    System(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn input(message: impl Into<String>) -> Self {
        Self::Input(message.into())
    }

    pub fn system(message: impl Into<String>) -> Self {
        Self::System(message.into())
    }

    /// A failure to `action` a file, such as "write".
    pub fn file(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::System(format!("cannot {action} {}: {cause}", path.display()))
    }

    /// The same failure, with `place` in front of its message.
    pub fn at(self, place: impl Display) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{place}: {message}")),
            Self::System(message) => Self::System(format!("{place}: {message}")),
        }
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Input(_) => 2,
            Self::System(_) => 3,
        }
    }
}
