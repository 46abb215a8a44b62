//! Bounds on other figures than an error: a count, or the range of the outputs.

use crate::float::{Input, Mismatch, Rounding};
use crate::record::{Figures, Questions};
use crate::sweep::Plan;

#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "snake_case")]
pub enum Figure {
    Misrounded,
    MinOutput,
    MaxOutput,
    Rises,
    Falls,
}

/// A figure as it was measured.
pub struct Reading {
    pub value: Option<f64>,
    /// The input that shows it.
    pub input: Option<Input>,
    pub is_broken: bool,
    /// The inputs that count against the bound, and the first output that is beyond it.
    pub breaches: (u64, Option<Input>),
}

impl Figure {
    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Misrounded, Self::MinOutput, Self::MaxOutput, Self::Rises, Self::Falls];
        all.into_iter().find(|figure| figure.to_string() == name)
    }

    pub fn is_count(self) -> bool {
        !matches!(self, Self::MinOutput | Self::MaxOutput)
    }

    /// What a sweep must be asked for it.
    pub fn plan(self, limit: f64) -> Plan {
        let questions = Questions {
            outputs: !self.is_count(),
            monotone: matches!(self, Self::Rises | Self::Falls),
            ..Questions::default()
        };
        let allowed = match self {
            Self::MinOutput => Some([Rounding::Up.narrow(limit), f32::INFINITY]),
            Self::MaxOutput => Some([f32::NEG_INFINITY, Rounding::Down.narrow(limit)]),
            _ => None,
        };
        Plan { questions, allowed, ..Plan::default() }
    }

    /// The same from a record, unless its sweep was not asked for the figure. It has no count of the outputs beyond a limit.
    pub fn read_stored(self, limit: f64, figures: &Figures) -> Option<Reading> {
        let answers = &figures.census().answers;
        let is_beyond = match self {
            Self::Misrounded => false,
            Self::Rises | Self::Falls => answers.rises.and(answers.falls).map(|_| false)?,
            Self::MinOutput => answers.min_output?.output.double() < limit,
            Self::MaxOutput => answers.max_output?.output.double() > limit,
        };
        let reading = self.read(limit, figures);
        Some(Reading { is_broken: reading.is_broken || is_beyond, ..reading })
    }

    /// A NaN mismatch breaks any bound but one on the misrounded results, where it is counted.
    pub fn read(self, limit: f64, figures: &Figures) -> Reading {
        let (census, nans) = (figures.census(), figures.mismatch(Mismatch::Nan));
        let (answers, first_nan) = (&census.answers, nans.first.map(|witness| witness.input));
        let counted = |count: u64, input| Reading {
            value: Some(count as f64),
            input,
            is_broken: count as f64 > limit,
            breaches: (count, None),
        };
        let reading = match self {
            Self::Misrounded => {
                let furthest = figures.max_steps.filter(|most| most.value > 0.0).map(|most| most.witness.input);
                return counted(census.misrounded, furthest.or(first_nan));
            }
            Self::Rises | Self::Falls => {
                let turns =
                    if self == Self::Rises { answers.rises } else { answers.falls }.expect("they were asked for");
                counted(turns.count, turns.input)
            }
            Self::MinOutput | Self::MaxOutput => {
                let call = if self == Self::MinOutput { answers.min_output } else { answers.max_output };
                let (value, input) = (call.map(|call| call.output.double()), call.map(|call| call.input));
                Reading { value, input, is_broken: answers.outside.0 > 0, breaches: answers.outside }
            }
        };
        match (nans.count, reading.is_broken) {
            (0, _) | (_, true) => reading,
            (count, false) => Reading { input: first_nan, is_broken: true, breaches: (count, None), ..reading },
        }
    }
}
