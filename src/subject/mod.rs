//! Subjects: the code under test, with its reference.

mod binary;
mod catalogue;
pub mod compile;
mod doubles;
mod expression;
mod formula;
mod kernels;
mod name;
mod nvcc;

use std::sync::Arc;

pub use binary::{Elementwise, LibraryFunction};
pub use catalogue::{Entry, Flush, Native, STANDARD_SLICES, Signature, catalogue, place_in_catalogue};
pub use doubles::Double;
pub use expression::Expression;
pub use formula::implied_reference;
pub use kernels::{Build, Choice, Kernels, Mode, Release, Target, inlined};
pub use nvcc::{Nvcc, fingerprint, run};

use crate::error::Result;
use crate::exact::Reference;
use crate::float::Rounding;

/// What is run.
#[derive(Clone, Debug)]
pub enum Code {
    Catalogue(&'static Entry),
    Expression(Arc<Expression>),
    /// For a GPU.
    Kernel(Arc<Elementwise>),
    /// For the host.
    Library(Arc<LibraryFunction>),
}

/// The arguments of a call: x in one place, and constants in the others.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arguments {
    /// The place of x.
    pub swept: usize,
    pub constants: [f32; 4],
}

/// A function of one float, to be measured.
#[derive(Clone, Debug)]
pub struct Subject {
    pub name: String,
    pub code: Code,
    pub arguments: Arguments,
    pub reference: Reference,
    /// Whether the user says that it flushes subnormals.
    pub ftz: bool,
}

impl Subject {
    /// The subjects that a name stands for: one, or each result of a function such as `sincosf`.
    pub fn named(name: &str) -> Result<Vec<Self>> {
        name::resolve(name)
    }

    /// The user's own code.
    pub fn own(name: &str, code: Code, reference: Reference) -> Self {
        Self { name: name.into(), code, arguments: Arguments::default(), reference, ftz: false }
    }

    /// Every function of one argument, and the standard slices.
    pub fn all() -> Vec<Self> {
        let functions = catalogue().iter().filter(|entry| entry.arity == 1).map(|entry| entry.name.as_str());
        functions.chain(STANDARD_SLICES).flat_map(|name| Self::named(name).expect("the catalogue is valid")).collect()
    }

    pub fn entry(&self) -> Option<&'static Entry> {
        match self.code {
            Code::Catalogue(entry) => Some(entry),
            _ => None,
        }
    }

    /// The user's files that the code comes from.
    pub fn files(&self) -> Vec<String> {
        match &self.code {
            Code::Catalogue(_) => vec![],
            Code::Expression(expression) => expression.includes.clone(),
            Code::Kernel(kernel) => vec![kernel.path.display().to_string()],
            Code::Library(function) => vec![function.path.display().to_string()],
        }
    }

    /// The function of the catalogue that the subject is, or else the first with its reference.
    pub fn stands_for(&self) -> Option<&'static Entry> {
        let is_same = |entry: &&Entry| {
            Reference::parse(&entry.reference)
                .is_ok_and(|own| own.expr(Rounding::Nearest) == self.reference.expr(Rounding::Nearest))
        };
        self.entry().or_else(|| catalogue().iter().find(is_same))
    }

    /// The reference when the host rounds in this direction: rint and nearbyint follow the rounding mode.
    pub fn reference_under(&self, rounding: Rounding) -> Reference {
        let follows = self.entry().is_some_and(|entry| ["rintf", "nearbyintf"].contains(&entry.name.as_str()));
        let text = [None, Some("ceil(x)"), Some("floor(x)"), Some("trunc(x)")][rounding as usize].filter(|_| follows);
        text.map_or(self.reference.clone(), |text| Reference::parse(text).expect("these references are valid"))
    }

    /// The direction of r when the host rounds in this one: an intrinsic may have a direction of its own.
    pub fn rounding_under(&self, rounding: Rounding) -> Rounding {
        self.entry().and_then(|entry| entry.rounding).unwrap_or(rounding)
    }

    /// Whether the subject is built to flush subnormals in this mode.
    pub fn flushes(&self, mode: Mode) -> bool {
        self.ftz
            || match &self.code {
                Code::Catalogue(entry) => {
                    entry.flush == Flush::Always || (entry.flush == Flush::ByMode && mode != Mode::Default)
                }
                Code::Expression(expression) => expression.flushes(mode),
                Code::Kernel(_) | Code::Library(_) => false,
            }
    }
}
