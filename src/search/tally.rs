//! What a search has found so far. Every figure in it is MPFR's.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::device::rank::Marks;
use crate::exact::Judgement;
use crate::float::{Input, Mismatch};
use crate::record::{Coverage, Figures, Maximum, Occurrences, Sampling, Witness};

pub struct Judged {
    pub input: Input,
    pub output: f32,
    /// For an undecided point, what is certain about it.
    pub judgement: Option<Judgement>,
    pub is_decided: bool,
}

/// The largest value of something, and where it is. Among equals, the smallest bit patterns win.
type Largest = Option<(f64, Witness)>;

fn raise(largest: &mut Largest, value: f64, witness: Witness) {
    if largest.is_none_or(|(best, known)| (value, Reverse(witness.input)) > (best, Reverse(known.input))) {
        *largest = Some((value, witness));
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub samples: u64,
    max_error: Largest,
    max_steps: Largest,
    /// By [`Mismatch`], the one with the most steps.
    mismatches: [Largest; 3],
    specials: u64,
    /// By [`Mismatch`], the count and the first of the special values that are kept apart.
    special_mismatches: [(u64, Option<Witness>); 3],
    undecided: u64,
    first_undecided: Option<Input>,
}

impl Tally {
    pub fn add(&mut self, judged: &Judged) {
        if !judged.is_decided {
            self.undecided += 1;
            self.first_undecided = self.first_undecided.into_iter().chain([judged.input]).min();
        }
        let Some(Judgement { comparison, error }) = judged.judgement else { return };
        let (witness, steps) = (Witness::new(judged.input, judged.output, &comparison), f64::from(comparison.steps()));
        if let Some(error) = error {
            raise(&mut self.max_error, error.hi, witness);
        }
        if !comparison.has_nan() {
            raise(&mut self.max_steps, steps, witness);
        }
        if let Some(kind) = comparison.mismatch() {
            raise(&mut self.mismatches[kind as usize], steps, witness);
        }
    }

    /// Adds a combination of special values. If a mismatch is kept `apart`, it is in no other figure.
    pub fn add_special(&mut self, judged: &Judged, apart: bool) {
        self.specials += 1;
        match judged.judgement.and_then(|Judgement { comparison, .. }| Some((comparison.mismatch()?, comparison))) {
            Some((kind, comparison)) if apart => {
                let (count, first) = &mut self.special_mismatches[kind as usize];
                *count += 1;
                first.get_or_insert(Witness::new(judged.input, judged.output, &comparison));
            }
            _ => self.add(judged),
        }
    }

    /// The marks that an output must exceed to be news, with `error` as that for its error.
    pub fn floors(&self, error: f64) -> Marks {
        let floor = |kind: Mismatch| self.mismatches[kind as usize].map_or(0, |(steps, _)| (steps as u32).max(1));
        let [nan, infinity, zero_sign] = Mismatch::ALL.map(floor);
        [nan, infinity, zero_sign, self.max_steps.map_or(0, |(steps, _)| steps as u32), (error as f32).to_bits()]
    }

    pub fn figures(&self, seed: u64) -> Figures {
        let maximum = |largest: Largest| largest.map(|(value, witness)| Maximum { value, witness, plateau: false });
        let special_mismatches = self.special_mismatches.map(|(count, first)| Occurrences { count, first });
        Figures {
            maximum: maximum(self.max_error),
            max_steps: maximum(self.max_steps),
            mismatches: self
                .mismatches
                .map(|found| Occurrences { count: found.is_some().into(), first: found.map(|found| found.1) }),
            undecided: self.undecided,
            first_undecided: self.first_undecided,
            coverage: Coverage::Sampled(Sampling {
                seed,
                samples: self.samples,
                specials: self.specials,
                special_mismatches,
            }),
        }
    }
}
