//! The tally of a sweep so far, and the settling of outputs into it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Sweep;
use super::contest::{Contender, Contest};
use crate::device::{Counts, First};
use crate::exact::{Accuracy, Bounds};
use crate::float::{Inputs, ROWS, Span};

/// How many of `count` outputs one thread settles at a time: few enough that slow ones spread over the cores.
pub(super) fn share(count: usize) -> usize {
    (count / 512).max(64).next_power_of_two()
}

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
        self.error = self.error.zip(error).map(|(own, other)| own.max(other)).or(self.error).or(error);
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
        if !other.inputs.is_empty() {
            self.inputs = self.inputs.union(&other.inputs);
        }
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
        self.add_parts(tally, pairs.par_chunks(share(pairs.len())), |part, pairs| {
            pairs.iter().for_each(|&(input, output)| self.settle(part, input, output))
        });
    }

    /// Has `add` put each of `parts` in a tally of its own, on all cores, and merges those in order.
    pub(super) fn add_parts<P>(
        &self,
        tally: &mut Tally,
        parts: impl IndexedParallelIterator<Item = P>,
        add: impl Fn(&mut Tally, P) + Sync,
    ) {
        let tally_of = |part| {
            let mut own = Tally { contest: tally.contest.branch(), ..Tally::default() };
            add(&mut own, part);
            own
        };
        let parts: Vec<Tally> = parts.with_max_len(1).map(tally_of).collect();
        parts.into_iter().for_each(|part| tally.merge(part));
        tally.contest.tidy(self);
    }

    /// Judges one output with MPFR, and adds all but its digest to the tally.
    pub(super) fn settle(&self, tally: &mut Tally, input: u32, output: f32) {
        tally.settled += 1;
        let (x, span, rules) = (f32::from_bits(input), Span::single(input), self.goal.rules);
        // A coarse error is good enough for the error map, and so for any input that cannot be the worst.
        let suffices = |error: Bounds| {
            self.goal.weigh(span, error).hi < tally.contest.threshold(self) || error.is_rough_enough(rules.metric)
        };
        let coarse = self.reference.settle_coarsely(x, output, rules).filter(|own| own.error.is_none_or(suffices));
        let Some(verdict) = coarse.or_else(|| self.reference.settle(x, output, rules, Accuracy::Rough)) else {
            return tally.undecided.add(input);
        };
        let comparison = verdict.comparison;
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
