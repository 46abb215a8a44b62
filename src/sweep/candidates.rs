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
use crate::device::Key;
use crate::exact::{Accuracy, Bracket};
use crate::float::{SIGN, plateau_tolerance};

/// With more inputs than this within the tolerance of the maximum, any of them may stand for it.
pub const PLATEAU: usize = 1 << 16;

/// An input that may have the largest error, or be within the tolerance of it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Candidate<K = u32> {
    pub input: K,
    pub output: u32,
    pub error: Bracket,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidates<K = u32> {
    kept: Vec<Candidate<K>>,
    /// A lower bound on the maximum.
    floor: f64,
    /// If more than [`PLATEAU`] candidates have at least some lower bound, that bound.
    cut: Option<f64>,
    /// An upper bound on the inputs that were set aside because of the cut.
    most_set_aside: f64,
    /// How many times MPFR narrowed a candidate.
    pub refinements: u64,
}

impl<K> Default for Candidates<K> {
    fn default() -> Self {
        Self { kept: Vec::new(), floor: 0.0, cut: None, most_set_aside: 0.0, refinements: 0 }
    }
}

impl Candidates {
    /// The smallest input that certainly has an error of the floor, or else the last of all.
    pub fn first_at_floor(&self) -> u32 {
        self.leader().filter(|leader| leader.error.lo >= self.floor).map_or(u32::MAX, |leader| leader.input)
    }
}

impl<K: Key> Candidates<K> {
    /// An empty set that sets aside what this one would. It can be merged back.
    pub fn branch(&self) -> Self {
        Self { floor: self.floor, cut: self.cut, ..Self::default() }
    }

    /// τ, or less: it grows with the maximum.
    fn tolerance(&self, judge: Judge) -> f64 {
        plateau_tolerance(self.floor.min(f64::MAX), judge.goal.unit())
    }

    /// The upper bound below which an input is of no interest.
    pub fn threshold(&self, judge: Judge) -> f64 {
        self.floor - self.tolerance(judge)
    }

    pub fn floor(&self) -> f64 {
        self.floor
    }

    /// The upper bound below which an input is of no interest, or may be set aside.
    pub fn bar(&self, judge: Judge) -> f64 {
        let ceiling = judge.goal.ceiling();
        let by_cut =
            |cut: f64| (cut + self.tolerance(judge)).min(if cut > ceiling { f64::INFINITY } else { ceiling.next_up() });
        self.cut.map_or(f64::NEG_INFINITY, by_cut).max(self.threshold(judge))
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

    pub fn offer(&mut self, judge: Judge, candidate: Candidate<K>) {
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
            let order =
                |a: &Candidate<K>, b: &Candidate<K>| b.error.lo.total_cmp(&a.error.lo).then(a.input.cmp(&b.input));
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
        let mut open: Vec<&mut Candidate<K>> =
            self.kept.iter_mut().filter(|candidate| is_open(candidate.error, self.floor)).collect();
        open.par_sort_unstable_by_key(|candidate| candidate.input);
        let is_one_run = |a: &&mut Candidate<K>, b: &&mut Candidate<K>| {
            let [[p, first @ ..], [q, second @ ..]] = [a.input, b.input].map(|input| input.into().point);
            a.output == b.output
                && (p ^ q) & SIGN == 0
                && first == second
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
    fn leader(&self) -> Option<Candidate<K>> {
        self.kept.iter().copied().max_by(|a, b| a.error.lo.total_cmp(&b.error.lo).then(b.input.cmp(&a.input)))
    }

    /// The input with the largest error, or one on its plateau, and whether it is a plateau.
    pub fn decide(&mut self, judge: Judge) -> Option<(Candidate<K>, bool)> {
        self.tidy(judge);
        if !self.is_plateau(judge) {
            self.refine(judge, |error, floor| error.hi >= floor);
        }
        Some((self.leader()?, self.is_plateau(judge)))
    }
}

/// Fewer candidates than this are not bounded together.
const SHORT_RUN: usize = 16;

/// Refines those of `run` that are open, and gives the calls of MPFR. They are in order, and have one output, one sign
/// of x, and the same further arguments.
///
/// A negligible error may take a thousand bits. So the two ends raise the floor, and one interval bounds all the
/// others. If that leaves some open, the halves are tried.
fn refine_run<K: Key>(
    judge: Judge,
    run: &mut [&mut Candidate<K>],
    floor: f64,
    is_open: &(impl Fn(Bracket, f64) -> bool + Sync),
) -> u64 {
    let (reference, x_of) = (judge.slice(run[0].input.into()), |input: K| input.into().x().float);
    let refine = |candidate: &mut Candidate<K>| {
        let [x, y] = [x_of(candidate.input), candidate.output].map(f32::from_bits);
        let exact = reference.settle(x, y, judge.goal.rules, Accuracy::Exact).and_then(|judgement| judgement.error);
        candidate.error = exact.map_or(candidate.error, |error| judge.goal.weigh_at(x.to_bits(), error));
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
    let (ends, y) =
        ([inner[0].input, inner[inner.len() - 1].input].map(x_of).map(f32::from_bits), f32::from_bits(first.output));
    refine(first);
    refine(last);
    let floor = floor.max(first.error.lo).max(last.error.lo);
    if !judge.goal.is_ratio() {
        let most = reference.most_error(ends, y, judge.goal.rules, floor);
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
