//! A whole library: its versions of the catalogue's functions.

use std::sync::Arc;

use super::library::HALF;
use super::{Code, Library, Signature, StatedCall, Subject};
use crate::error::{Error, Remedy, Result};
use crate::float::{Dtype, Dtypes};

/// In an entry, this stands for C's name of each function of the catalogue.
pub const EACH: &str = "{}";

/// A library's versions of the catalogue's functions.
pub struct Exports {
    pub library: Arc<Library>,
    /// An entry with [`EACH`] in it.
    pub template: String,
    pub lanes: Option<u32>,
    /// The formats in which its functions are measured.
    pub dtypes: Dtypes,
}

impl Exports {
    /// The library's version of a function of the catalogue for floats, or of a slice, if it has one.
    pub fn version_of(&self, subject: &Subject) -> Result<Option<Subject>> {
        let Some((entry, (name, signature))) = subject.entry().and_then(|entry| Some((entry, entry.in_c()?))) else {
            return Ok(None);
        };
        // Only C's own names say where the integers and the pointers go.
        let is_half = self.template == EACH && self.dtypes == Dtype::F16.into();
        let text = match (self.template == EACH && !is_half, signature) {
            (false, Signature::Floats) if is_half => format!("{name}{HALF}"),
            (true, _) => entry.name.clone(),
            (false, Signature::Floats) if self.template.starts_with("_ZGV") => {
                let (head, tail) = self.template.split_once("v_").unwrap_or((&self.template, ""));
                format!("{}{}_{tail}", head.trim_end_matches('v'), "v".repeat(entry.arity)).replace(EACH, name)
            }
            (false, Signature::Floats) => self.template.replace(EACH, name),
            (false, _) => return Ok(None),
        };
        let symbol = if self.template == EACH && !is_half { name } else { StatedCall::split(&text).0 };
        if self.library.symbols.binary_search_by(|known| known.as_str().cmp(symbol)).is_err() {
            return Ok(None);
        }
        let (function, parameters) = self.library.function(&text, self.lanes, entry.arity)?;
        let version =
            Subject { code: Code::Library(function.into()), written: Some(self.template.clone()), ..subject.clone() };
        // No reference steps by a narrow value.
        let has_reference = entry.name != "nextafterf" || self.dtypes.output == Dtype::F32;
        (parameters == entry.arity && has_reference).then(|| version.with_dtypes(self.dtypes)).transpose()
    }

    /// The same, for a function that the user named.
    pub fn demand(&self, subject: &Subject) -> Result<Subject> {
        self.version_of(subject)?.ok_or_else(|| self.lacks(&subject.name))
    }

    /// The versions that it has of `subjects`, of which there must be one.
    pub fn among(&self, subjects: &[Subject]) -> Result<Vec<Subject>> {
        let versions = subjects.iter().filter_map(|subject| self.version_of(subject).transpose());
        let versions: Vec<Subject> = versions.collect::<Result<_>>()?;
        if versions.is_empty() {
            return Err(self
                .lacks("function of the catalogue that this command measures")
                .with(Remedy::NameEntry(self.library.symbols.clone())));
        }
        Ok(versions)
    }

    fn lacks(&self, what: &str) -> Error {
        let under = if self.template == EACH { String::new() } else { format!(" as {}", self.template) };
        Error::input(format!("{} has no {}{under}", self.library.path.display(), super::title(what, self.dtypes)))
    }
}
