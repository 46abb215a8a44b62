//! The crate's one error type.

use std::fmt::Display;
use std::path::Path;

/// A failure. Its message names the cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    remedy: Option<Remedy>,
}

/// Whose failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Bad usage or input.
    Input,
    /// The device, a compiler or the file system failed.
    System,
    /// The subject crashed, ended its process, or changed its answer.
    Subject,
    /// An audit failed: a fault of ulpmap, or of the device.
    Audit,
    /// The caller cancelled the work.
    Cancelled,
}

/// What would help. Each interface words it with its own options.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    ListFunctions,
    GiveReference,
    GiveBounds,
    /// Name one of these entries of a file.
    NameEntry(Vec<String>),
    /// Say how an entry is called, as in one of these examples.
    StateCall(Vec<String>),
    GiveLanes,
    /// Choose formats that the subject has, or call it in an expression.
    ChooseDtype,
    /// Choose the library whose arrays a callable takes, or the host.
    ChooseArrays,
    /// Type these words in place of the first.
    Retype(String, Vec<String>),
    /// Sweep this subject.
    Sweep(String),
    Search,
    /// Give the ranges of a box, or fix an argument, perhaps as in this slice.
    GiveBox(Option<String>),
    UseHost,
    UseGpu,
    UseOtherGpu,
    ListFewer,
    UseOtherCpu,
    UseOtherFolder,
    /// Choose another build of the catalogue, or compile one.
    UseOtherBuild,
    /// Compile the catalogue to machine code.
    UseMachineCode,
    /// Search an expression in place of a function of the catalogue.
    UseExpression,
    /// Compile with this release of CUDA.
    UseNvcc(String),
    /// Send every output to MPFR.
    UseMpfrOnly,
}

/// The result of all that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// An error of any kind. A [`Source`](crate::Source) that fails gives one.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), remedy: None }
    }

    /// Whose failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn system(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::System, message)
    }

    /// A failure to `action` a file, such as "write".
    pub(crate) fn file(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::system(format!("cannot {action} {}: {cause}", path.display()))
    }

    pub(crate) fn audit(finding: impl Display) -> Self {
        let message =
            format!("the audit failed: {finding}. This is a fault of ulpmap or of the device; please report it");
        Self::new(ErrorKind::Audit, message).with(Remedy::UseMpfrOnly)
    }

    /// The subject's outputs at `place` were not the same twice.
    pub(crate) fn not_repeatable(place: impl Display) -> Self {
        let rule = "only a function of its input alone can be measured";
        Self::new(
            ErrorKind::Subject,
            format!("the subject gave other outputs when it was run again on {place}; {rule}"),
        )
    }

    /// The same failure, with `place` in front of its message.
    pub(crate) fn at(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    pub(crate) fn with(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    pub(crate) fn remedy(&self) -> Option<&Remedy> {
        self.remedy.as_ref()
    }
}
