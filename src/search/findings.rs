//! What a search has found. Every figure in it is MPFR's.

use std::cmp::Reverse;

use crate::device::sample::{Marks, Point};
use crate::exact::Verdict;
use crate::float::{Bits, Mismatch};

/// The arguments that show a figure, their output, and the correctly rounded value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Example {
    pub point: Point,
    pub output: Bits,
    pub rounded: Bits,
}

pub(super) struct Judged {
    pub example: Example,
    pub verdict: Verdict,
}

/// The maxima are lower bounds on those over all inputs. Among equals, the smallest bit patterns win.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Findings {
    /// The points that the guided search ranked. One may count several times.
    pub samples: u64,
    /// The largest error in the metric of the rules.
    pub max_error: Option<(f64, Example)>,
    pub max_steps: Option<(u32, Example)>,
    /// By [`Mismatch`], the one with the most steps that the guided search met.
    pub mismatches: [Option<(u32, Example)>; 3],
    /// The combinations of special values that were judged.
    pub specials: u64,
    /// Those of them with a mismatch, and its steps. They are in no other figure.
    pub special_mismatches: Vec<(Mismatch, u32, Example)>,
    /// The points that MPFR could not decide. They are in no figure.
    pub undecided: u64,
}

fn raise<T: PartialOrd + Copy>(maximum: &mut Option<(T, Example)>, value: T, example: Example) {
    if maximum.is_none_or(|(best, own)| (value, Reverse(example.point)) > (best, Reverse(own.point))) {
        *maximum = Some((value, example));
    }
}

impl Findings {
    pub(super) fn add(&mut self, judged: &[Option<Judged>]) {
        judged.iter().for_each(|judged| self.add_one(judged.as_ref()));
    }

    pub(super) fn add_specials(&mut self, judged: &[Option<Judged>]) {
        self.specials += judged.len() as u64;
        for judged in judged {
            match judged.as_ref().and_then(|own| Some((own.verdict.comparison.mismatch()?, own))) {
                Some((kind, own)) => self.special_mismatches.push((kind, own.verdict.comparison.steps(), own.example)),
                None => self.add_one(judged.as_ref()),
            }
        }
    }

    fn add_one(&mut self, judged: Option<&Judged>) {
        let Some(&Judged { example, verdict: Verdict { comparison, error } }) = judged else {
            return self.undecided += 1;
        };
        if let Some(error) = error {
            raise(&mut self.max_error, error.hi, example);
        }
        if !comparison.output.is_nan() && !comparison.rounded.is_nan() {
            raise(&mut self.max_steps, comparison.steps(), example);
        }
        if let Some(kind) = comparison.mismatch() {
            raise(&mut self.mismatches[kind as usize], comparison.steps(), example);
        }
    }

    /// The mismatch of this kind with the most steps, at special values or not.
    pub fn worst_mismatch(&self, kind: Mismatch) -> Option<(u32, Example)> {
        let mut worst = self.mismatches[kind as usize];
        let special = self.special_mismatches.iter().filter(|(own, ..)| *own == kind);
        special.for_each(|&(_, steps, example)| raise(&mut worst, steps, example));
        worst
    }

    /// The marks that an output must exceed to be news, with `error` as that for its error.
    pub(super) fn floors(&self, error: f64) -> Marks {
        let [nan, infinity, zero_sign] = self.mismatches.map(|found| found.map_or(0, |(steps, _)| steps.max(1)));
        [nan, infinity, zero_sign, self.max_steps.map_or(0, |(steps, _)| steps), (error as f32).to_bits()]
    }
}
