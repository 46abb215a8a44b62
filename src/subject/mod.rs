//! Subjects: the code under test, with its reference.

mod call;
mod callable;
mod catalogue;
mod declared;
mod exports;
mod expression;
mod formula;
mod kernel;
mod library;
mod name;
mod symbols;
mod typed;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use call::{ARRAYS, Argument, Shape, StatedCall};
pub use callable::{Array, Callable, Framework};
pub use catalogue::{Double, Entry, Flush, Native, Signature, catalogue, place_in_catalogue};
pub use declared::{Declaration, VectorName};
pub use exports::{EACH, Exports};
pub use expression::Expression;
pub use formula::implied_reference;
pub use kernel::Elementwise;
pub use library::{Calling, Library, LibraryFunction};

use crate::error::{Error, Remedy, Result};
use crate::exact::{self, Reference};
use crate::float::{Dtype, Dtypes, Point, Rounding, Rules};

/// Code that turns a buffer of inputs into a buffer of outputs, on the host. A closure of one float is one.
pub trait Source: Send + Sync {
    /// Sets `outputs[i]` to the result for `arguments[0][i]`, `arguments[1][i]` and so on. There is a buffer for each
    /// argument of the subject, as long as `outputs`. Several threads call this at once, and each output must depend
    /// on its arguments alone. An error ends the job. The values of a narrow format come and go as the floats that
    /// equal them.
    fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()>;
}

impl<F: Fn(f32) -> f32 + Send + Sync> Source for F {
    fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        outputs.iter_mut().zip(arguments[0]).for_each(|(output, &x)| *output = self(x));
        Ok(())
    }
}

/// nvcc's floating-point flags.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    derive_more::Display,
)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub enum Mode {
    /// No flag.
    #[default]
    Default,
    /// -ftz=true.
    Ftz,
    /// --use_fast_math.
    Fast,
}

impl Mode {
    /// The three modes.
    pub const ALL: [Self; 3] = [Self::Default, Self::Ftz, Self::Fast];

    pub(crate) fn flag(self) -> Option<&'static str> {
        [None, Some("-ftz=true"), Some("--use_fast_math")][self as usize]
    }
}

/// What is run.
#[derive(Clone)]
pub enum Code {
    Catalogue(&'static Entry),
    Expression(Arc<Expression>),
    /// For a GPU.
    Kernel(Arc<Elementwise>),
    /// For the host.
    Library(Arc<LibraryFunction>),
    /// For the host.
    Source(Arc<dyn Source>),
    Callable(Arc<dyn Callable>),
}

/// One argument that varies, and constants for the others.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slice {
    pub swept: usize,
    /// The later places that have x too, as in `x/x`.
    pub repeats: [bool; 4],
    /// Zero in the places that have x.
    pub constants: [f32; 4],
}

/// Where a subject's reference comes from.
#[derive(Clone, Debug)]
enum Formula {
    /// The user's text.
    Given(String),
    /// The text for a function of C, whose `rint` and `nearbyint` follow the rounding mode.
    Standard(String),
    /// What the C expression means.
    Implied(String),
}

/// The code under test, a function of one to four floats, with its exact reference.
#[derive(Clone)]
pub struct Subject {
    pub(crate) name: String,
    /// The expression, the entry or the function as the user gave it, if that is not the name.
    pub(crate) written: Option<String>,
    pub(crate) code: Code,
    /// The function of the catalogue whose name, arguments and reference it has, whatever its code.
    pub(crate) standard: Option<&'static Entry>,
    /// How many arguments the code takes.
    pub(crate) parameters: usize,
    /// If there is one, the subject has the one argument x.
    pub(crate) slice: Option<Slice>,
    formula: Formula,
    ftz: bool,
    pub(crate) dtypes: Dtypes,
    saturates: bool,
}

/// A name for people, which has the formats unless they are floats.
pub fn title(name: &str, dtypes: Dtypes) -> String {
    if dtypes.is_f32() { name.into() } else { format!("{name} ({dtypes})") }
}

/// How many arguments a formula or an expression takes, by the last that it names.
fn arity_of(text: &str) -> usize {
    exact::words(text).filter_map(exact::variable).max().map_or(1, |last| last + 1)
}

fn wants_reference(name: &str) -> Error {
    Error::input(format!("the name {name} does not say what it computes")).with(Remedy::GiveReference)
}

impl Subject {
    /// A closure or another source, against a `reference` such as `exp(x)`. Its arguments are x, y, z and w, up to
    /// the last that the reference names.
    pub fn new(name: &str, source: impl Source + 'static, reference: &str) -> Result<Self> {
        let formula = Formula::Given(reference.into());
        Self::with_formula(name, Code::Source(Arc::new(source)), arity_of(reference), formula)
    }

    /// The user's expression. Without a `reference`, it must imply one.
    #[doc(hidden)]
    pub fn of_expression(expression: Expression, reference: Option<&str>) -> Result<Self> {
        let (text, arity) = (expression.text.clone(), expression.arity().max(reference.map_or(1, arity_of)));
        let formula = reference.map_or(Formula::Implied(text.clone()), |given| Formula::Given(given.into()));
        Self::with_formula(&text, Code::Expression(expression.into()), arity, formula)
    }

    fn with_formula(name: &str, code: Code, parameters: usize, formula: Formula) -> Result<Self> {
        let subject = Self {
            name: name.into(),
            written: None,
            code,
            standard: None,
            parameters,
            slice: None,
            formula,
            ftz: false,
            dtypes: Dtypes::F32,
            saturates: false,
        };
        subject.reference(Rounding::Nearest).map(|_| subject)
    }

    /// The same code, judged as code that is built to flush subnormals if `ftz` is true.
    pub fn with_ftz(self, ftz: bool) -> Self {
        Self { ftz, ..self }
    }

    /// The same code, as one that takes and gives values of these formats. A function of the catalogue has its own,
    /// which [`Subject::named_in`] chooses.
    pub fn with_dtypes(self, dtypes: Dtypes) -> Result<Self> {
        let own = match &self.code {
            Code::Catalogue(entry) => Some(entry.dtypes),
            Code::Library(function) => function.dtypes(),
            Code::Expression(_) | Code::Kernel(_) | Code::Source(_) | Code::Callable(_) => None,
        };
        if let Some(own) = own.filter(|&own| !own.serve(dtypes)) {
            let message = format!("{} is a function of {own}, not of {dtypes}", self.name);
            return Err(Error::input(message).with(Remedy::ChooseDtype));
        }
        let reference = self.reference_text(Rounding::Nearest)?;
        if dtypes.output != Dtype::F32 && exact::words(&reference).any(|word| word.starts_with("nextafter")) {
            return Err(Error::input(format!("nextafter steps by a float, and is no reference for {dtypes}")));
        }
        let constants = self.slice.unwrap_or_default().constants;
        match constants.into_iter().find(|&constant| !dtypes.input.holds(constant)) {
            Some(constant) => Err(Error::input(format!("{} cannot hold the constant {constant:?}", dtypes.input))),
            None => Ok(Self { dtypes, ..self }),
        }
    }

    /// The same code, judged as code that gives the largest finite value of a narrow format for an overflow.
    pub fn saturating(self) -> Result<Self> {
        if self.dtypes.output == Dtype::F32 {
            return Err(Error::input(format!("{} gives f32, and only a narrower format can saturate", self.name)));
        }
        Ok(Self { saturates: true, ..self })
    }

    /// The same subject, recorded and compared under another name.
    pub fn labelled(self, name: &str) -> Self {
        // The name of a callable does not say where to find it.
        let earlier = Some(self.name.clone()).filter(|_| !matches!(self.code, Code::Callable(_)));
        let written = self.written.clone().or(earlier).filter(|written| written != name);
        Self { name: name.into(), written, ..self }
    }

    /// The name under which it is recorded.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The formats of its arguments and of its result.
    pub fn dtypes(&self) -> Dtypes {
        self.dtypes
    }

    /// The same code with all its arguments free.
    pub(crate) fn unsliced(&self) -> Self {
        Self { slice: None, ..self.clone() }
    }

    pub(crate) fn title(&self) -> String {
        title(&self.name, self.dtypes)
    }

    /// How many arguments vary.
    pub fn arity(&self) -> usize {
        if self.slice.is_some() { 1 } else { self.parameters }
    }

    #[doc(hidden)]
    pub fn entry(&self) -> Option<&'static Entry> {
        match self.code {
            Code::Catalogue(entry) => Some(entry),
            _ => None,
        }
    }

    /// The place of an argument that varies and is truncated to an integer.
    pub(crate) fn integer(&self) -> Option<usize> {
        match &self.code {
            _ if self.slice.is_some() || self.parameters == 1 => None,
            Code::Library(function) => function.integer(),
            _ => self.standard?.integer,
        }
    }

    /// The floats in each of the code's arguments.
    pub(crate) fn lanes(&self) -> u32 {
        match &self.code {
            Code::Expression(expression) => expression.lanes,
            Code::Library(function) => function.lanes,
            Code::Catalogue(_) | Code::Kernel(_) | Code::Source(_) | Code::Callable(_) => 1,
        }
    }

    /// The user's files that the code comes from.
    pub(crate) fn files(&self) -> Vec<String> {
        match &self.code {
            Code::Catalogue(_) | Code::Source(_) | Code::Callable(_) => vec![],
            Code::Expression(expression) => expression.includes.clone(),
            Code::Kernel(kernel) => vec![kernel.path.display().to_string()],
            Code::Library(function) => vec![function.library.file.clone()],
        }
    }

    /// The text of the reference where the host rounds in this direction.
    pub(crate) fn reference_text(&self, rounding: Rounding) -> Result<String> {
        let text = match &self.formula {
            Formula::Given(text) => text.clone(),
            Formula::Implied(text) => implied_reference(text, rounding)?.text,
            Formula::Standard(text)
                if rounding != Rounding::Nearest && ["rint(x)", "nearbyint(x)"].contains(&&**text) =>
            {
                ["ceil(x)", "floor(x)", "trunc(x)"][rounding as usize - 1].into()
            }
            Formula::Standard(text) => text.clone(),
        };
        Ok(self.slice.map_or(text.clone(), |slice| slice.formula(&text)))
    }

    /// The reference where the host rounds in this direction.
    #[doc(hidden)]
    pub fn reference(&self, rounding: Rounding) -> Result<Reference> {
        let reference = Reference::parse_in(&self.reference_text(rounding)?, self.arity());
        Ok(reference.map_err(|error| error.at("the reference"))?.beside(&self.slice.unwrap_or_default().constants))
    }

    /// The function of the catalogue that the subject is, or else the first with its reference.
    pub(crate) fn stands_for(&self) -> Option<&'static Entry> {
        self.standard.or_else(|| {
            let reference = self.reference(Rounding::Nearest).ok()?;
            let is_same = |other: Reference| other.expr(Rounding::Nearest) == reference.expr(Rounding::Nearest);
            let mut alike = catalogue()
                .iter()
                .filter(|entry| entry.arity == self.arity() && entry.integer.is_none() && entry.dtypes == self.dtypes);
            alike.find(|entry| Reference::parse_in(&entry.reference, entry.arity).is_ok_and(is_same))
        })
    }

    /// The direction of r where the host rounds in this one. An intrinsic may have a direction of its own.
    #[doc(hidden)]
    pub fn rounding_under(&self, rounding: Rounding) -> Rounding {
        let direction = match &self.code {
            Code::Catalogue(entry) => entry.rounding,
            Code::Expression(expression) => {
                implied_reference(&expression.text, rounding).ok().and_then(|implied| implied.direction)
            }
            _ => None,
        };
        direction.unwrap_or(rounding)
    }

    /// Whether the subject is built to flush subnormals in this mode. nvcc's flag is about those below 2^-126.
    #[doc(hidden)]
    pub fn flushes(&self, mode: Mode) -> bool {
        let heeds_flag = self.dtypes.output.min_normal() == f32::MIN_POSITIVE;
        self.ftz
            || match &self.code {
                Code::Catalogue(entry) => {
                    entry.flush == Flush::Always || (entry.flush == Flush::ByMode && mode != Mode::Default)
                }
                Code::Expression(expression) => heeds_flag && expression.flushes(mode),
                Code::Kernel(_) | Code::Library(_) | Code::Source(_) | Code::Callable(_) => false,
            }
    }

    /// How its outputs are judged where the host rounds in this direction, but for what the reference adds.
    #[doc(hidden)]
    pub fn rules(&self, rounding: Rounding, mode: Mode) -> Rules {
        let Self { dtypes, saturates, .. } = *self;
        Rules { dtypes, saturates, flush: self.flushes(mode), ..self.rounding_under(rounding).into() }
    }
}

impl Slice {
    /// The slice through `point` in which the argument at `swept` varies.
    pub fn through(point: Point, swept: usize) -> Self {
        let mut constants = point.map(f32::from_bits);
        constants[swept] = 0.0;
        Self { swept, constants, ..Self::default() }
    }

    /// All the arguments of the call at x.
    pub fn point(self, x: u32) -> Point {
        std::array::from_fn(|place| if self.has_x(place) { x } else { self.constants[place].to_bits() })
    }

    pub fn has_x(self, place: usize) -> bool {
        place == self.swept || self.repeats[place]
    }
}
