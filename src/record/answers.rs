//! The questions that a sweep answers besides its maxima, and its answers.

use serde::{Deserialize, Serialize};

use super::Witness;
use crate::error::{Error, Remedy, Result};
use crate::float::{Axis, Bits, Dtypes, Input};

/// What a sweep is to find besides its maxima. All of it together takes one further look at each output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Questions {
    /// How many inputs are more than so many ulps off.
    pub above: Option<f64>,
    /// The mean error, and the mean signed error.
    pub mean: bool,
    /// The least and the largest output.
    pub outputs: bool,
    /// How often the output rises and falls.
    pub monotone: bool,
    /// The `worst` inputs, or without that those that are `above`.
    pub list: bool,
    /// How many inputs to list.
    pub worst: Option<usize>,
    /// The least and the largest signed error along the range.
    pub curve: bool,
}

impl Questions {
    /// The most inputs that a list may have.
    pub const MAX_LISTED: usize = 1_000_000;

    pub(crate) fn check(&self) -> Result<()> {
        if self.above.is_some_and(|threshold| !(0.0..f64::INFINITY).contains(&threshold)) {
            Err(Error::input("a threshold is a finite number of ulps, of at least zero"))
        } else if self.worst.is_some_and(|worst| !(1..=Self::MAX_LISTED).contains(&worst)) {
            Err(Error::input("a list holds from 1 to 1,000,000 inputs"))
        } else if self.list && self.above.is_none() && self.worst.is_none() {
            Err(Error::input("a list needs a threshold or a length").with(Remedy::ListFewer))
        } else {
            Ok(())
        }
    }
}

/// The answers to [`Questions`]. One that was not asked for, or is not defined, is none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answers {
    /// The threshold in ulps.
    pub threshold: Option<f64>,
    /// The inputs whose error exceeds it, and the NaN and infinity mismatches.
    pub above: Option<u64>,
    /// The mean of |y - f| in ulps, to 2^-10 or 2^-20 of itself.
    pub mean_ulp: Option<f64>,
    /// The mean of y - f in ulps, to the same distance.
    pub mean_signed_ulp: Option<f64>,
    /// The least output that is no NaN, with the smallest input that gives it.
    pub min_output: Option<Call>,
    /// The largest.
    pub max_output: Option<Call>,
    /// The pairs of neighbouring inputs whose output goes up.
    pub rises: Option<Turns>,
    /// Those whose output goes down.
    pub falls: Option<Turns>,
    /// Worst first. It is not stored.
    #[serde(skip)]
    pub list: Vec<Listed>,
    /// It is not stored.
    #[serde(skip)]
    pub(crate) curve: Option<Curve>,
    /// For a check: the outputs beyond its bound, and the smallest input that has one.
    #[serde(skip)]
    pub(crate) outside: (u64, Option<Input>),
}

/// An input and its output.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// x.
    pub input: Input,
    /// y.
    pub output: Bits,
}

/// The rises or the falls of a subject.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turns {
    /// How many there are.
    pub count: u64,
    /// The least input that has one on the way to the next.
    pub input: Option<Input>,
}

/// An input of a list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Listed {
    /// x, y and r.
    pub witness: Witness,
    /// None for a mismatch.
    pub ulp: Option<f64>,
    /// None beside a NaN.
    pub steps: Option<u32>,
}

/// The errors along a range.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    pub axis: Axis,
    /// For each column that has an error: the lowest and the highest in ulps, absolute and relative. Unless the curve
    /// was asked for, there is only the largest magnitude in ulps.
    pub columns: Vec<(usize, [[f64; 2]; 3])>,
}

impl Answers {
    /// Has each value written in its format.
    pub(super) fn write_as(&mut self, dtypes: Dtypes) {
        for Call { input, output } in self.min_output.iter_mut().chain(&mut self.max_output) {
            (*input, *output) = (input.written_as(dtypes.input), output.written_as(dtypes.output));
        }
        for turns in self.rises.iter_mut().chain(&mut self.falls) {
            turns.input = turns.input.map(|input| input.written_as(dtypes.input));
        }
        self.outside.1 = self.outside.1.map(|input| input.written_as(dtypes.input));
        self.list.iter_mut().for_each(|listed| listed.witness.write_as(dtypes));
    }
}
