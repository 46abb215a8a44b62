//! The tally of a sweep so far, and the settling of outputs into it.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::candidates::{Candidate, Candidates};
use super::revisit::row_tolerance;
use super::{Judge, Survey};
use crate::device::{Counts, First, Key};
use crate::exact::{Accuracy, Bracket, Judgement};
use crate::float::{Input, Inputs, ROWS, Span};

/// How many of `count` outputs one thread settles at a time: few enough that slow ones spread over the cores.
pub(super) fn share(count: usize) -> usize {
    (count / (32 * rayon::current_num_threads()).min(512)).max(64).next_power_of_two()
}

/// A part of the error map: one sign and binade of x, or a cell of a box.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Row {
    /// A lower bound on the largest error, if the metric is defined anywhere.
    pub error: Option<f64>,
    pub misrounded: u64,
    pub digest: u64,
}

impl Row {
    pub fn raise(&mut self, error: Option<f64>) {
        self.error = self.error.zip(error).map(|(known, other)| known.max(other)).or(self.error).or(error);
    }

    fn merge(&mut self, other: &Self) {
        self.raise(other.error);
        self.misrounded += other.misrounded;
        self.digest = self.digest.wrapping_add(other.digest);
    }
}

/// All that is known of some inputs. Tallies of disjoint inputs merge in any order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tally<K = u32> {
    /// A box keeps track of its pairs by itself, and has no survey.
    pub(super) inputs: Inputs,
    pub(super) rows: Vec<Row>,
    pub(super) counts: Counts<K>,
    pub(super) candidates: Candidates<K>,
    pub(super) undecided: First<K>,
    /// Those of the undecided inputs that are not certainly misrounded.
    pub(super) perhaps_right: u64,
    pub(super) flushed: u64,
    /// How many outputs MPFR has settled.
    pub(super) settled: u64,
    /// The outputs of the witnesses, from running them again.
    pub(super) replayed: BTreeMap<Input, f32>,
    pub survey: Survey,
}

impl Default for Tally {
    fn default() -> Self {
        Self::with_rows(ROWS)
    }
}

impl<K: Key> Tally<K> {
    pub(super) fn with_rows(rows: usize) -> Self {
        Self {
            inputs: Inputs::default(),
            rows: vec![Row::default(); rows],
            counts: Counts::default(),
            candidates: Candidates::default(),
            undecided: First::default(),
            perhaps_right: 0,
            flushed: 0,
            settled: 0,
            replayed: BTreeMap::new(),
            survey: Survey::default(),
        }
    }

    /// An empty tally that sets aside what this one would. It can be merged back.
    pub(super) fn branch(&self) -> Self {
        Self { candidates: self.candidates.branch(), ..Self::with_rows(self.rows.len()) }
    }

    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    pub(super) fn merge(&mut self, other: Self) {
        if !other.inputs.is_empty() {
            self.inputs = self.inputs.union(&other.inputs);
        }
        self.rows.iter_mut().zip(&other.rows).for_each(|(row, more)| row.merge(more));
        self.counts.merge(&other.counts);
        self.candidates.merge(other.candidates);
        self.undecided.merge(other.undecided);
        self.perhaps_right += other.perhaps_right;
        self.replayed.extend(other.replayed);
        self.survey.merge(other.survey);
        self.flushed += other.flushed;
        self.settled += other.settled;
    }

    /// The digest of all its outputs.
    pub(super) fn digest(&self) -> u64 {
        self.rows.iter().map(|row| row.digest).fold(0, u64::wrapping_add)
    }

    pub(super) fn add_digest(&mut self, span: Span, digest: u64) {
        self.rows[span.row()].merge(&Row { digest, ..Row::default() });
    }
}

impl Judge<'_> {
    /// Adds the tally of other inputs to `tally`, in bounded memory. A part's tolerance is no more than that of the
    /// whole, so what it set aside the whole may too.
    pub fn join<K: Key>(self, tally: &mut Tally<K>, other: Tally<K>) {
        tally.merge(other);
        tally.survey.tidy(self);
        tally.candidates.tidy(self);
    }

    /// Judges each input and output with MPFR, on all cores, and adds all but their digest to the tally.
    pub(super) fn settle_all(self, tally: &mut Tally, pairs: &[(u32, f32)]) {
        self.add_parts(tally, pairs.par_chunks(share(pairs.len())), |part, pairs| {
            pairs.iter().for_each(|&(input, output)| self.settle(part, input, output))
        });
    }

    /// Has `add` put each of `parts` in a separate tally, on all cores, and merges those in order.
    pub(super) fn add_parts<K: Key, P>(
        self,
        tally: &mut Tally<K>,
        parts: impl IndexedParallelIterator<Item = P>,
        add: impl Fn(&mut Tally<K>, P) + Sync,
    ) {
        let tally_of = |part| {
            let mut separate = tally.branch();
            add(&mut separate, part);
            separate
        };
        let parts: Vec<Tally<K>> = parts.with_max_len(1).map(tally_of).collect();
        parts.into_iter().for_each(|part| tally.merge(part));
        tally.candidates.tidy(self);
    }

    /// Judges one output with MPFR, and adds all but its digest to the tally.
    pub(super) fn settle(self, tally: &mut Tally, input: u32, output: f32) {
        self.settle_unless(tally, input, output, None);
    }

    /// The same, but a judgement that is `known` from an enclosure spares MPFR if it is sharp enough.
    pub(super) fn settle_unless(self, tally: &mut Tally, input: u32, output: f32, known: Option<Judgement>) {
        self.settle_in(tally, (input, Span::single(input).row()), output, known);
    }

    /// The same for an input in any `row` of the map. The reference must be a function of its x alone.
    pub(super) fn settle_in<K: Key>(
        self,
        tally: &mut Tally<K>,
        (input, row): (K, usize),
        output: f32,
        known: Option<Judgement>,
    ) {
        let (x, rules) = (input.into().x().value(), self.goal.rules);
        let span = Span::single(x.to_bits());
        // A coarse error is good enough for the error map, and so for any input that cannot be the worst.
        let threshold = tally.candidates.threshold(self);
        let suffices =
            |error: Bracket| self.goal.weigh(span, error).hi < threshold || error.is_rough_enough(rules.metric);
        let is_sharp =
            |error: Bracket| suffices(error) && (!self.goal.has_map() || error.width() <= row_tolerance(error.lo));
        let known = known.filter(|known| known.error.is_none_or(is_sharp));
        tally.settled += u64::from(known.is_none());
        let coarse =
            || self.reference.settle_coarsely(x, output, rules).filter(|coarse| coarse.error.is_none_or(suffices));
        let decided = known.or_else(coarse).or_else(|| self.reference.settle(x, output, rules, Accuracy::Rough));
        let Some(Judgement { comparison, error }) =
            decided.or_else(|| self.reference.least_judgement(x, output, rules))
        else {
            tally.perhaps_right += 1;
            return tally.undecided.add(input);
        };
        if decided.is_none() {
            tally.undecided.add(input);
            tally.perhaps_right += u64::from(!comparison.is_misrounded());
        }
        if decided.is_some() || comparison.is_misrounded() || comparison.mismatch().is_some() {
            tally.counts.add(input, &comparison);
        }
        tally.survey.sketch(self.goal, span, error);
        let row = &mut tally.rows[row];
        row.misrounded += u64::from(comparison.is_misrounded());
        if let Some(error) = error {
            row.raise(Some(error.lo));
            tally
                .candidates
                .offer(self, Candidate { input, output: output.to_bits(), error: self.goal.weigh(span, error) });
        }
    }
}
