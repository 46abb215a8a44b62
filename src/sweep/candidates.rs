//! Finding the input with the largest error, in bounded memory.
//!
//! Let τ be the tolerance of a plateau. An input is set aside only if it is certainly below the maximum,
//! or if more than [`PLATEAU`] others are kept whose lower bounds are within τ of its upper bound or above it. In the
//! second case it can be the maximum only on a plateau. So in the end either a plateau is certain, or the true
//! maximum is among those kept.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Judge;
use super::revisit::NEGLIGIBLE;
use crate::exact::{Accuracy, Bracket};
use crate::float::{SIGN, pow2};

/// With more inputs than this within the tolerance of the maximum, any of them may stand for it.
pub const PLATEAU: usize = 1 << 16;

/// An input that may have the largest error, or be within the tolerance of it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Candidate {
    pub input: u32,
    pub output: u32,
    pub error: Bracket,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Candidates {
    kept: Vec<Candidate>,
    /// A lower bound on the maximum.
    floor: f64,
    /// If more than [`PLATEAU`] candidates have at least some lower bound, that bound.
    cut: Option<f64>,
    /// An upper bound on the inputs that were set aside because of the cut.
    most_set_aside: f64,
    /// How many times MPFR narrowed a candidate.
    pub refinements: u64,
}

impl Candidates {
    /// An empty set that sets aside what this one would. It can be merged back.
    pub fn branch(&self) -> Self {
        Self { floor: self.floor, cut: self.cut, ..Self::default() }
    }

    /// τ, or less: it grows with the maximum.
    fn tolerance(&self, judge: Judge) -> f64 {
        pow2(-20) * self.floor.clamp(judge.goal.unit(), f64::MAX)
    }

    /// The upper bound below which an input is of no interest.
    pub fn threshold(&self, judge: Judge) -> f64 {
        self.floor - self.tolerance(judge)
    }

    pub fn floor(&self) -> f64 {
        self.floor
    }

    /// The smallest input that certainly has an error of the floor, or else the last of all.
    pub fn first_at_floor(&self) -> u32 {
        self.leader().filter(|leader| leader.error.lo >= self.floor).map_or(u32::MAX, |leader| leader.input)
    }

    pub fn len(&self) -> usize {
        self.kept.len()
    }

    /// Notes that some input has at least this error.
    pub fn raise(&mut self, error: f64) {
        self.floor = self.floor.max(error);
    }

    /// Sets aside inputs with this upper bound, if the cut allows it and the goal's limit does not depend on them.
    pub fn set_aside(&mut self, judge: Judge, hi: f64) -> bool {
        let allowed = self.cut.is_some_and(|cut| {
            hi <= cut + self.tolerance(judge) && (hi <= judge.goal.ceiling() || cut > judge.goal.ceiling())
        });
        self.most_set_aside = self.most_set_aside.max(if allowed { hi } else { 0.0 });
        allowed
    }

    pub fn offer(&mut self, judge: Judge, candidate: Candidate) {
        let Bracket { lo, hi } = candidate.error;
        if hi >= self.threshold(judge) && !(self.cut.is_some_and(|cut| lo <= cut) && self.set_aside(judge, hi)) {
            self.raise(lo);
            self.kept.push(candidate);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.raise(other.floor);
        self.most_set_aside = self.most_set_aside.max(other.most_set_aside);
        self.refinements += other.refinements;
        self.kept.extend(other.kept);
    }

    /// Bracket the number of candidates, and sets the cut if there are enough.
    pub fn tidy(&mut self, judge: Judge) {
        self.prune(judge);
        if self.kept.len() <= PLATEAU {
            return;
        }
        // After this, whatever is behind the cut can be set aside, or else a candidate that is kept exceeds the limit.
        let (width, limit) = (self.tolerance(judge) / 2.0, judge.goal.ceiling());
        self.refine(judge, |error, _| error.width() > width || (error.lo <= limit && limit < error.hi));
        if self.kept.len() > PLATEAU {
            let order = |a: &Candidate, b: &Candidate| b.error.lo.total_cmp(&a.error.lo).then(a.input.cmp(&b.input));
            self.cut = Some(self.kept.select_nth_unstable_by(PLATEAU, order).1.error.lo);
            self.most_set_aside =
                self.kept.drain(PLATEAU + 1..).fold(self.most_set_aside, |most, behind| most.max(behind.error.hi));
        }
    }

    fn prune(&mut self, judge: Judge) {
        let threshold = self.threshold(judge);
        self.kept.retain(|candidate| candidate.error.hi >= threshold);
    }

    /// Has MPFR find the exact error of each candidate that is `chosen`, given a floor. One that it cannot decide keeps
    /// its bounds.
    fn refine(&mut self, judge: Judge, chosen: impl Fn(Bracket, f64) -> bool + Sync) {
        let is_open = |error: Bracket, floor: f64| error.width() > 0.0 && chosen(error, floor);
        let mut open: Vec<&mut Candidate> =
            self.kept.iter_mut().filter(|candidate| is_open(candidate.error, self.floor)).collect();
        open.par_sort_unstable_by_key(|candidate| candidate.input);
        let is_one_run = |a: &&mut Candidate, b: &&mut Candidate| {
            a.output == b.output
                && (a.input ^ b.input) & SIGN == 0
                && a.error.lo.max(b.error.lo) <= judge.goal.unit() * NEGLIGIBLE
        };
        let runs = open.par_chunk_by_mut(is_one_run).map(|run| refine_run(judge, run, self.floor, &is_open));
        self.refinements += runs.sum::<u64>();
        self.floor = self.kept.iter().fold(self.floor, |floor, candidate| floor.max(candidate.error.lo));
        self.prune(judge);
    }

    fn is_plateau(&self, judge: Judge) -> bool {
        let ceiling = self.kept.iter().fold(self.most_set_aside, |most, candidate| most.max(candidate.error.hi));
        let near = ceiling - self.tolerance(judge);
        self.kept.iter().filter(|candidate| candidate.error.lo >= near).count() > PLATEAU
    }

    /// The candidate with the largest lower bound, and among equals the smallest input.
    fn leader(&self) -> Option<Candidate> {
        self.kept.iter().copied().max_by(|a, b| a.error.lo.total_cmp(&b.error.lo).then(b.input.cmp(&a.input)))
    }

    /// The input with the largest error, or one on its plateau, and whether it is a plateau.
    pub fn decide(&mut self, judge: Judge) -> Option<(Candidate, bool)> {
        self.tidy(judge);
        if !self.is_plateau(judge) {
            self.refine(judge, |error, floor| error.hi >= floor);
        }
        Some((self.leader()?, self.is_plateau(judge)))
    }
}

/// Fewer candidates than this are not bounded together.
const SHORT_RUN: usize = 16;

/// Refines those of `run` that are open, and gives the calls of MPFR. They are in order, and have one sign and output.
///
/// A negligible error may take a thousand bits. So the two ends raise the floor, and one interval bounds all the
/// others. If that leaves some open, the halves are tried.
fn refine_run(
    judge: Judge,
    run: &mut [&mut Candidate],
    floor: f64,
    is_open: &(impl Fn(Bracket, f64) -> bool + Sync),
) -> u64 {
    let refine = |candidate: &mut Candidate| {
        let [x, y] = [candidate.input, candidate.output].map(f32::from_bits);
        let exact =
            judge.reference.settle(x, y, judge.goal.rules, Accuracy::Exact).and_then(|judgement| judgement.error);
        candidate.error = exact.map_or(candidate.error, |error| judge.goal.weigh_at(candidate.input, error));
    };
    let count = run.len();
    let (first, inner, last) = match run {
        [first, inner @ .., last] if count >= SHORT_RUN => (first, inner, last),
        _ => {
            return run
                .iter_mut()
                .filter(|candidate| is_open(candidate.error, floor))
                .map(|candidate| refine(candidate))
                .count() as u64;
        }
    };
    let (ends, y) = ([inner[0].input, inner[inner.len() - 1].input].map(f32::from_bits), f32::from_bits(first.output));
    refine(first);
    refine(last);
    let floor = floor.max(first.error.lo).max(last.error.lo);
    if !judge.goal.is_ratio() {
        let most = judge.reference.most_error(ends, y, judge.goal.rules, floor);
        inner.iter_mut().for_each(|candidate| candidate.error.hi = candidate.error.hi.min(most));
    }
    if !inner.iter().any(|candidate| is_open(candidate.error, floor)) {
        return 3;
    }
    let (low, high) = inner.split_at_mut(inner.len() / 2);
    let (low, high) =
        rayon::join(|| refine_run(judge, low, floor, is_open), || refine_run(judge, high, floor, is_open));
    3 + low + high
}
