//! The tally of a sweep so far, and the settling of outputs into it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Sweep;
use super::contest::{Contender, Contest};
use crate::device::{Counts, First};
use crate::exact::Accuracy;
use crate::float::{Inputs, ROWS, Span};

/// The outputs that one thread settles at a time: few enough that slow ones spread over the cores.
const SETTLING: usize = 64;

/// One sign and binade of x.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Row {
    /// A lower bound on the largest error, if the metric is defined anywhere.
    pub error: Option<f64>,
    pub misrounded: u64,
    pub digest: u64,
}

impl Row {
    pub fn raise(&mut self, error: Option<f64>) {
        self.error = self.error.into_iter().chain(error).reduce(f64::max);
    }

    fn merge(&mut self, other: &Self) {
        self.raise(other.error);
        self.misrounded += other.misrounded;
        self.digest = self.digest.wrapping_add(other.digest);
    }
}

/// All that is known of some inputs. Tallies of disjoint inputs merge in any order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tally {
    pub(super) inputs: Inputs,
    pub(super) rows: Vec<Row>,
    pub(super) counts: Counts,
    pub(super) contest: Contest,
    pub(super) undecided: First,
    pub(super) flushed: u64,
    /// How many outputs MPFR has settled.
    pub(super) settled: u64,
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            inputs: Inputs::default(),
            rows: vec![Row::default(); ROWS],
            counts: Counts::default(),
            contest: Contest::default(),
            undecided: First::default(),
            flushed: 0,
            settled: 0,
        }
    }
}

impl Tally {
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    pub fn merge(&mut self, other: Self) {
        self.inputs = self.inputs.union(&other.inputs);
        self.rows.iter_mut().zip(&other.rows).for_each(|(row, more)| row.merge(more));
        self.counts.merge(&other.counts);
        self.contest.merge(other.contest);
        self.undecided.merge(other.undecided);
        self.flushed += other.flushed;
        self.settled += other.settled;
    }

    pub(super) fn add_digest(&mut self, span: Span, digest: u64) {
        self.rows[span.row()].merge(&Row { digest, ..Row::default() });
    }
}

impl Sweep<'_> {
    /// Judges each input and output with MPFR, on all cores, and adds all but their digest to the tally.
    pub(super) fn settle_all(&self, tally: &mut Tally, pairs: &[(u32, f32)]) {
        let branch = || Tally { contest: tally.contest.branch(), ..Tally::default() };
        let settle = |pairs: &[(u32, f32)]| {
            let mut part = branch();
            pairs.iter().for_each(|&(input, output)| self.settle(&mut part, input, output));
            part
        };
        let length = SETTLING.max(pairs.len() / 256);
        let parts: Vec<Tally> = pairs.par_chunks(length).map(settle).collect();
        parts.into_iter().for_each(|part| tally.merge(part));
        tally.contest.tidy(self);
    }

    fn settle(&self, tally: &mut Tally, input: u32, output: f32) {
        tally.settled += 1;
        let Some(verdict) = self.reference.settle(f32::from_bits(input), output, self.goal.rules, Accuracy::Rough)
        else {
            return tally.undecided.add(input);
        };
        let (span, comparison) = (Span::single(input), verdict.comparison);
        tally.counts.add(input, &comparison);
        let row = &mut tally.rows[span.row()];
        row.misrounded += u64::from(comparison.is_misrounded());
        if let Some(error) = verdict.error {
            row.raise(Some(error.lo));
            tally
                .contest
                .offer(self, Contender { input, output: output.to_bits(), error: self.goal.weigh(span, error) });
        }
    }
}
