//! What a sweep or a search found.

use serde::{Deserialize, Serialize};

use super::Answers;
use crate::float::{Bits, Comparison, Dtypes, Input, Mismatch, Span, canonical, fingerprint};

/// An input that shows a figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    /// The arguments.
    pub input: Input,
    /// The subject's result.
    pub output: Bits,
    /// The correctly rounded value.
    pub rounded: Bits,
}

impl Witness {
    pub(crate) fn new(input: Input, output: f32, comparison: &Comparison) -> Self {
        Self { input, output: output.into(), rounded: Bits::of(canonical(comparison.rounded)) }
    }

    pub(crate) fn write_as(&mut self, Dtypes { input, output }: Dtypes) {
        (self.input, self.output, self.rounded) =
            (self.input.written_as(input), self.output.written_as(output), self.rounded.written_as(output));
    }
}

/// The largest error in some metric.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Maximum {
    /// MPFR's error at the witness.
    pub value: f64,
    /// Among equal errors, the one with the smallest bits.
    #[serde(flatten)]
    pub witness: Witness,
    /// Whether more than 2^16 inputs are within 2^-20 of the maximum, and the witness is just one of them.
    pub plateau: bool,
}

/// The inputs with some kind of mismatch. A search counts only one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occurrences {
    pub count: u64,
    /// In a sweep the smallest such input, and in a search the one with the most steps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first: Option<Witness>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Figures {
    /// The maximum of the goal, if its metric is defined for any input. In a record it is in ulps.
    pub maximum: Option<Maximum>,
    pub max_steps: Option<Maximum>,
    /// By [`Mismatch`].
    pub mismatches: [Occurrences; 3],
    /// The inputs that MPFR could not decide. The other figures have only what is certain about them.
    pub undecided: u64,
    pub first_undecided: Option<Input>,
    pub coverage: Coverage,
}

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a record has one, and most are exhaustive")]
pub enum Coverage {
    /// Every input was judged.
    Exhaustive(Census),
    /// Some were, so the figures are lower bounds.
    Sampled(Sampling),
}

/// What only a sweep knows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Census {
    /// A box may have 2^64.
    pub inputs: u128,
    pub misrounded: u64,
    pub flushed_inputs: u64,
    /// Whether the largest errors have the pattern of a flush to zero, in a subject that is not built to flush.
    pub looks_flushed: bool,
    /// The inputs with 0, 1, 2, 3 to 4, 5 to 8 ... steps, up to the last that has any. Two NaNs are 0 steps apart.
    pub histogram: Vec<u128>,
    /// The rows that the inputs touch. They have errors only if the goal is the plain error in ulps.
    pub map: Vec<MapRow>,
    /// What a box has in place of `map`.
    pub heat: Option<HeatMap>,
    /// How many times MPFR judged an output.
    pub mpfr_calls: u64,
    pub answers: Answers,
}

/// One sign and binade of x.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MapRow {
    /// The sign and the exponent field of x.
    pub row: usize,
    /// The largest error, never too high, and too low by at most 2^-10 or 2^-20 of itself.
    pub max_ulp: Option<f64>,
    pub misrounded: u64,
    pub digest: u64,
}

/// The error map of a box. Its cells are in the order of x, and then of y.
#[derive(Clone, Debug, PartialEq)]
pub struct HeatMap {
    /// The ends of the cells along x and along y, as bits of the format of the inputs.
    pub sides: [Vec<Span>; 2],
    /// Each cell's largest error, to the tolerance of a [`MapRow`].
    pub max_ulp: Vec<Option<f64>>,
    pub misrounded: Vec<u64>,
    /// That of the whole box.
    pub digest: u64,
}

/// What only a search knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    pub seed: u64,
    /// The points that were ranked. One may count several times.
    pub samples: u64,
    /// The combinations of special values that were judged.
    pub specials: u64,
    /// Those of them that are kept apart for a mismatch, by [`Mismatch`].
    pub special_mismatches: [Occurrences; 3],
}

impl Figures {
    pub fn mismatch(&self, kind: Mismatch) -> Occurrences {
        self.mismatches[kind as usize]
    }

    /// That of a search is empty.
    pub fn census(&self) -> &Census {
        static EMPTY: std::sync::LazyLock<Census> = std::sync::LazyLock::new(Census::default);
        match &self.coverage {
            Coverage::Exhaustive(census) => census,
            Coverage::Sampled(_) => &EMPTY,
        }
    }

    pub fn sampling(&self) -> Option<&Sampling> {
        match &self.coverage {
            Coverage::Exhaustive(_) => None,
            Coverage::Sampled(sampling) => Some(sampling),
        }
    }

    /// Whether inputs that were not tried, or not decided, could raise the figures.
    pub fn are_lower_bounds(&self) -> bool {
        self.undecided > 0 || self.sampling().is_some()
    }

    /// The same figures, with each value to be written in its format.
    pub fn written_as(mut self, dtypes: Dtypes) -> Self {
        let specials = match &mut self.coverage {
            Coverage::Sampled(sampling) => &mut sampling.special_mismatches[..],
            Coverage::Exhaustive(census) => {
                census.answers.write_as(dtypes);
                &mut []
            }
        };
        let mismatches =
            self.mismatches.iter_mut().chain(specials).filter_map(|occurrences| occurrences.first.as_mut());
        let maxima = self.maximum.iter_mut().chain(&mut self.max_steps).map(|maximum| &mut maximum.witness);
        maxima.chain(mismatches).for_each(|witness| witness.write_as(dtypes));
        Self { first_undecided: self.first_undecided.map(|input| input.written_as(dtypes.input)), ..self }
    }

    pub fn witnesses(&self) -> impl Iterator<Item = Witness> + '_ {
        let specials = self.sampling().into_iter().flat_map(|sampling| &sampling.special_mismatches);
        let mismatches = self.mismatches.iter().chain(specials).filter_map(|occurrences| occurrences.first);
        [self.maximum, self.max_steps].into_iter().flatten().map(|maximum| maximum.witness).chain(mismatches)
    }
}

impl Census {
    /// A hash of the digests of all rows, or of that of the box.
    pub fn digest(&self) -> String {
        let words = self.map.iter().flat_map(|row| [row.row as u64, row.digest]);
        let words = words.chain(self.heat.as_ref().map(|heat| heat.digest));
        fingerprint(&words.flat_map(u64::to_le_bytes).collect::<Vec<_>>())
    }

    /// Whether the counts and the map are those of some sweep of so many `inputs`.
    pub fn fits(&self, inputs: u128) -> bool {
        let parts =
            self.map.iter().map(|row| &row.misrounded).chain(self.heat.iter().flat_map(|heat| &heat.misrounded));
        let counts = [self.misrounded, self.flushed_inputs].map(u128::from);
        self.inputs == inputs
            && parts.map(|&count| u128::from(count)).sum::<u128>() == counts[0]
            && self.histogram.iter().chain(&counts).all(|&count| count <= inputs)
    }
}
