//! The finished figures of a sweep. MPFR confirms the witness of each.

use serde::{Deserialize, Serialize};

use super::revisit::not_repeatable;
use super::{Sweep, Tally};
use crate::device::First;
use crate::error::{Error, Result};
use crate::exact::{Accuracy, Verdict};
use crate::float::{Bits, Inputs, Metric, Mismatch, Rules, Span, canonical, pow2};

/// An input that shows a figure, its output, and the correctly rounded value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    pub input: Bits,
    pub output: Bits,
    pub rounded: Bits,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Maximum {
    pub value: f64,
    #[serde(flatten)]
    pub witness: Witness,
    /// Whether more than 2^16 inputs are within the tolerance of the maximum, and the witness is just one of them.
    pub plateau: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occurrences {
    pub count: u64,
    /// The smallest such input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first: Option<Witness>,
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

/// What a sweep found.
#[derive(Clone, Debug)]
pub struct Figures {
    pub inputs: Inputs,
    /// The maximum of the goal, if its metric is defined for any input.
    pub maximum: Option<Maximum>,
    pub max_steps: Option<Maximum>,
    pub misrounded: u64,
    /// By [`Mismatch`].
    pub mismatches: [Occurrences; 3],
    pub undecided: First,
    pub flushed_inputs: u64,
    /// The inputs with 0, 1, 2, 3 to 4, 5 to 8 ... steps, up to the last that has any. Two NaNs are 0 steps apart.
    pub histogram: Vec<u64>,
    /// The rows that the inputs touch. They have errors only if the goal is the plain error in ulps.
    pub map: Vec<MapRow>,
    /// How many times MPFR judged an output.
    pub mpfr_calls: u64,
}

impl Maximum {
    /// Whether two methods agree on a maximum: exactly, unless it is a plateau.
    pub fn is_same(a: Option<Self>, b: Option<Self>, unit: f64) -> bool {
        a == b
            || a.zip(b).is_some_and(|(a, b)| {
                (a.plateau || b.plateau) && (a.value - b.value).abs() <= pow2(-20) * a.value.max(b.value).max(unit)
            })
    }
}

impl MapRow {
    pub fn is_same(&self, other: &Self) -> bool {
        let near = |(a, b): (f64, f64)| (a - b).abs() <= pow2(-10).max(a.max(b) * pow2(-20));
        (self.row, self.misrounded, self.digest) == (other.row, other.misrounded, other.digest)
            && (self.max_ulp == other.max_ulp || self.max_ulp.zip(other.max_ulp).is_some_and(near))
    }
}

impl Figures {
    /// The first figure that differs by more than its tolerance, if any does. `unit` is that of the goal's metric.
    pub fn difference(&self, other: &Self, unit: f64) -> Option<String> {
        let counts = |of: &Self| {
            (
                of.inputs.clone(),
                of.max_steps,
                of.misrounded,
                of.mismatches,
                of.undecided,
                of.flushed_inputs,
                of.histogram.clone(),
            )
        };
        if counts(self) != counts(other) {
            Some(format!("{:?} against {:?}", counts(self), counts(other)))
        } else if !Maximum::is_same(self.maximum, other.maximum, unit) {
            Some(format!("{:?} against {:?}", self.maximum, other.maximum))
        } else {
            self.map.iter().zip(&other.map).find(|(a, b)| !a.is_same(b)).map(|(a, b)| format!("{a:?} against {b:?}"))
        }
    }
}

/// `error`, rounded down to four decimals or eight digits: by less than the half of the tolerance that is left.
fn shorten(error: f64) -> f64 {
    if error < 1e4 {
        ((error * 1e4).floor() / 1e4).min(error)
    } else {
        format!("{:.7e}", error * (1.0 - 1e-7)).parse().expect("a formatted number parses")
    }
}

impl Sweep<'_> {
    /// Finishes a tally.
    pub fn figures(&self, mut tally: Tally) -> Result<Figures> {
        let (winner, counts) = (tally.contest.decide(self), &tally.counts);
        let maximum = winner.map(|(contender, plateau)| {
            let (witness, verdict) = self.witness(contender.input, self.goal.rules.metric)?;
            if witness.output.0 != contender.output {
                return Err(not_repeatable(Span::single(contender.input)));
            }
            let value = verdict.error.map(|error| self.goal.weigh(Span::single(contender.input), error).hi);
            let value = value.filter(|value| (contender.error.lo..=contender.error.hi).contains(value));
            Ok(Maximum { value: value.ok_or_else(|| unconfirmed(witness))?, witness, plateau })
        });
        let max_steps = counts.worst_steps.map(|(steps, input)| {
            let (witness, verdict) = self.witness(input, Metric::Steps)?;
            let maximum = Maximum { value: steps.into(), witness, plateau: false };
            (verdict.comparison.steps() == steps).then_some(maximum).ok_or_else(|| unconfirmed(witness))
        });
        let occurrences = |kind: Mismatch| {
            let First { count, input } = counts.mismatches[kind as usize];
            let first = input.map(|input| {
                let (witness, verdict) = self.witness(input, Metric::Steps)?;
                (verdict.comparison.mismatch() == Some(kind)).then_some(witness).ok_or_else(|| unconfirmed(witness))
            });
            first.transpose().map(|first| Occurrences { count, first })
        };

        let misrounded = counts.histogram.iter().sum::<u64>() + counts.mismatches[Mismatch::Nan as usize].count;
        assert_eq!(
            misrounded,
            tally.rows.iter().map(|row| row.misrounded).sum::<u64>(),
            "the rows add up to the histogram"
        );
        let mut histogram = counts.histogram.clone();
        histogram.truncate(histogram.iter().rposition(|&count| count > 0).unwrap_or(0) + 1);
        histogram[0] = tally.inputs.count() - misrounded - tally.undecided.count - tally.flushed;
        let map_row = |row: usize| {
            let own = tally.rows[row];
            let max_ulp = own.error.filter(|_| self.goal.has_map()).map(shorten);
            MapRow { row, max_ulp, misrounded: own.misrounded, digest: own.digest }
        };
        Ok(Figures {
            maximum: maximum.transpose()?,
            max_steps: max_steps.transpose()?,
            misrounded,
            mismatches: [
                occurrences(Mismatch::Nan)?,
                occurrences(Mismatch::Infinity)?,
                occurrences(Mismatch::ZeroSign)?,
            ],
            undecided: tally.undecided,
            flushed_inputs: tally.flushed,
            histogram,
            map: tally.inputs.rows().map(map_row).collect(),
            mpfr_calls: tally.settled + tally.contest.refinements,
            inputs: tally.inputs.clone(),
        })
    }

    /// Runs the subject on one input again, and has MPFR judge it.
    pub fn witness(&self, input: u32, metric: Metric) -> Result<(Witness, Verdict)> {
        let (x, y) = (f32::from_bits(input), self.runner.outputs(&[Span::single(input)])?[0]);
        let settle = |accuracy| self.reference.settle(x, y, Rules { metric, ..self.goal.rules }, accuracy);
        let verdict = settle(Accuracy::Exact).or_else(|| settle(Accuracy::Rough)).ok_or_else(|| {
            Error::system(format!(
                "MPFR cannot decide {} at {}, the witness of a figure",
                self.reference.text(),
                Bits(input)
            ))
        })?;
        Ok((
            Witness { input: Bits(input), output: y.into(), rounded: Bits(canonical(verdict.comparison.rounded)) },
            verdict,
        ))
    }
}

fn unconfirmed(witness: Witness) -> Error {
    Error::system(format!(
        "MPFR does not confirm the figure at {}, where the output is {}. Either the subject does not repeat itself, or \
         this is a fault of ulpmap; --mpfr-only tells which",
        witness.input, witness.output
    ))
}
