//! Records: the figures of one subject on one platform, and what they are of.

mod answers;
mod figures;
mod format;

use serde::{Deserialize, Serialize};

pub use answers::{Answers, Call, Curve, Listed, Questions, Turns};
pub use figures::{Census, Coverage, Figures, HeatMap, MapRow, Maximum, Occurrences, Sampling, Witness};

use crate::device::{Backend, Dependence, Platform};
use crate::domain::Domain;
use crate::exact::Reference;
use crate::float::{Dtypes, Inputs, Rounding, Rules};
use crate::subject::Code;

/// What was measured. A record replaces another only if all of this is equal, as [`Identity::lasting`] has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub function: String,
    /// The expression, the entry or the function of the catalogue, if that is not `function`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    /// The floats in a vector, if the code takes vectors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lanes: Option<u32>,
    /// The user's files that the code came from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    pub reference: String,
    #[serde(default, rename = "dtype", skip_serializing_if = "Dtypes::is_f32")]
    pub dtypes: Dtypes,
    /// The values of x.
    pub spans: Inputs,
    /// Those of any further arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further_spans: Vec<Inputs>,
    pub rounding: Rounding,
    /// Whether the subject was judged as one that flushes subnormals.
    pub flushes: bool,
    /// Whether it was judged as one that gives the largest finite value for an overflow.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub saturates: bool,
    pub platform: Platform,
}

impl Identity {
    pub fn domain(&self) -> Domain {
        Domain([&self.spans].into_iter().chain(&self.further_spans).cloned().collect())
    }

    /// The function, with its formats unless they are floats.
    pub fn title(&self) -> String {
        crate::subject::title(&self.function, self.dtypes)
    }

    /// How many inputs its domain has.
    pub fn size(&self) -> u128 {
        self.domain().size(self.dtypes.input)
    }

    /// The ranges of all the arguments, as options give them.
    pub fn range(&self) -> String {
        self.domain().text(self.dtypes.input)
    }

    /// The rules for the error in ulps.
    pub fn rules(&self, reference: &Reference) -> Rules {
        let Self { dtypes, rounding, flushes: flush, saturates, .. } = *self;
        reference.complete(Rules { rounding, dtypes, saturates, flush, ..Rules::default() })
    }

    /// The identity without the driver's version and the libraries' hash, so that a run after an update of either
    /// replaces the old one.
    pub fn lasting(&self) -> Self {
        let mut identity = self.clone();
        identity.platform.library_hash = None;
        if let Backend::Cuda { driver, .. } = &mut identity.platform.backend {
            *driver = None;
        }
        identity
    }
}

/// What the subject was. With the identity, it says how to run it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub kind: Kind,
    /// The catalogue's folder of kernels, unless they were the embedded ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernels: Option<String>,
    /// The length of the arrays that it ran on, if it takes several inputs at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub array: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<Dependence>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Catalogue,
    Expression,
    Kernel,
    Library,
    Source,
    Python,
}

impl Kind {
    pub fn of(code: &Code) -> Self {
        match code {
            Code::Catalogue(_) => Self::Catalogue,
            Code::Expression(_) => Self::Expression,
            Code::Kernel(_) => Self::Kernel,
            Code::Library(_) => Self::Library,
            Code::Source(_) => Self::Source,
            Code::Callable(_) => Self::Python,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Screen,
    MpfrOnly,
    Search,
}

/// The figures of one subject on one platform, from a sweep or a search. `docs/records.md` describes its JSON, which
/// has every figure.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The version of the program that measured it.
    pub(crate) ulpmap: String,
    pub(crate) identity: Identity,
    pub(crate) recipe: Recipe,
    /// A hash of the code that ran, if that is known.
    pub(crate) code: Option<String>,
    /// A hash of the outputs for a seeded sample of the inputs.
    pub(crate) sample: Option<String>,
    pub(crate) method: Method,
    pub(crate) figures: Figures,
    pub(crate) max_abs: Option<Maximum>,
    pub(crate) max_rel: Option<Maximum>,
    pub(crate) seconds: f64,
}

impl Record {
    /// The subject's name.
    pub fn function(&self) -> &str {
        &self.identity.function
    }

    /// The formats of its arguments and of its result.
    pub fn dtypes(&self) -> Dtypes {
        self.identity.dtypes
    }

    /// Whether every input was tried. Otherwise the figures are a search's, and lower bounds.
    pub fn is_exhaustive(&self) -> bool {
        self.figures.sampling().is_none()
    }

    /// Whether it is of every pair of a box.
    pub fn is_box(&self) -> bool {
        self.census().heat.is_some()
    }

    /// The largest error in ulps, if that is defined for any input.
    pub fn max_ulp(&self) -> Option<Maximum> {
        self.figures.maximum
    }

    /// The most floats between an output and the correctly rounded value.
    pub fn max_steps(&self) -> Option<Maximum> {
        self.figures.max_steps
    }

    /// The largest absolute error, if the job asked for it.
    pub fn max_abs(&self) -> Option<Maximum> {
        self.max_abs
    }

    /// The largest relative error, if the job asked for it.
    pub fn max_rel(&self) -> Option<Maximum> {
        self.max_rel
    }

    /// How many outputs are not correctly rounded. A search does not count them.
    pub fn misrounded(&self) -> Option<u64> {
        self.is_exhaustive().then(|| self.census().misrounded)
    }

    /// The count and a witness of the NaN mismatches, the infinity mismatches, and the zeros of the wrong sign.
    pub fn mismatches(&self) -> [(u64, Option<Witness>); 3] {
        self.figures.mismatches.map(|occurrences| (occurrences.count, occurrences.first))
    }

    /// How many inputs MPFR could not decide. If there are any, the other figures are lower bounds.
    pub fn undecided(&self) -> u64 {
        self.figures.undecided
    }

    /// How many points a search tried.
    pub fn samples(&self) -> Option<u64> {
        self.figures.sampling().map(|sampling| sampling.samples)
    }

    /// How long the measurement took.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The answers to its job's [`Questions`].
    pub fn answers(&self) -> &Answers {
        &self.census().answers
    }

    #[doc(hidden)]
    pub fn census(&self) -> &Census {
        self.figures.census()
    }

    pub(crate) fn witnesses(&self) -> impl Iterator<Item = Witness> + '_ {
        self.figures
            .witnesses()
            .chain([self.max_abs, self.max_rel].into_iter().flatten().map(|maximum| maximum.witness))
    }

    /// What must be equal for one record to replace another. Only their outputs tell callables without a location apart.
    pub(crate) fn key(&self) -> impl PartialEq + use<> {
        let is_anonymous = self.recipe.kind == Kind::Python && self.identity.entry.is_none();
        let search = self.figures.sampling().map(|sampling| (sampling.seed, sampling.samples));
        (self.identity.lasting(), search, is_anonymous.then(|| (self.census().digest(), self.sample.clone())))
    }
}
