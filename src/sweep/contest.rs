//! Finding the input with the largest error, in bounded memory.
//!
//! Let τ be the tolerance of a plateau. An input is set aside only if it is certainly below the maximum,
//! or if more than [`PLATEAU`] others are kept whose lower bounds are within τ of its upper bound or above it. In the
//! second case it can be the maximum only on a plateau. So in the end either a plateau is certain, or the true
//! maximum is among those kept.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Sweep;
use crate::exact::{Accuracy, Bounds};
use crate::float::{Span, pow2};

/// With more inputs than this within the tolerance of the maximum, any of them may stand for it.
pub const PLATEAU: usize = 1 << 16;

/// An input that may have the largest error, or be within the tolerance of it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Contender {
    pub input: u32,
    pub output: u32,
    pub error: Bounds,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contest {
    contenders: Vec<Contender>,
    /// A lower bound on the maximum.
    floor: f64,
    /// If more than [`PLATEAU`] contenders have at least some lower bound, that bound.
    cut: Option<f64>,
    /// An upper bound on the inputs that were set aside because of the cut.
    waived: f64,
    /// How many times MPFR narrowed a contender.
    pub refinements: u64,
}

impl Contest {
    /// A contest with no contenders that sets aside what this one would. It can be merged back.
    pub fn branch(&self) -> Self {
        Self { floor: self.floor, cut: self.cut, ..Self::default() }
    }

    /// τ, or less: it grows with the maximum.
    fn tolerance(&self, sweep: &Sweep) -> f64 {
        pow2(-20) * self.floor.clamp(sweep.goal.unit(), f64::MAX)
    }

    /// The upper bound below which an input is of no interest.
    pub fn threshold(&self, sweep: &Sweep) -> f64 {
        self.floor - self.tolerance(sweep)
    }

    pub fn floor(&self) -> f64 {
        self.floor
    }

    pub fn len(&self) -> usize {
        self.contenders.len()
    }

    /// Notes that some input has at least this error.
    pub fn raise(&mut self, error: f64) {
        self.floor = self.floor.max(error);
    }

    /// Sets aside inputs with this upper bound, if the cut allows it and the goal's limit does not depend on them.
    pub fn waive(&mut self, sweep: &Sweep, hi: f64) -> bool {
        let allowed = self.cut.is_some_and(|cut| {
            hi <= cut + self.tolerance(sweep) && sweep.goal.limit.is_none_or(|limit| hi <= limit || cut > limit)
        });
        self.waived = self.waived.max(if allowed { hi } else { 0.0 });
        allowed
    }

    pub fn offer(&mut self, sweep: &Sweep, contender: Contender) {
        let Bounds { lo, hi } = contender.error;
        if hi >= self.threshold(sweep) && !(self.cut.is_some_and(|cut| lo <= cut) && self.waive(sweep, hi)) {
            self.raise(lo);
            self.contenders.push(contender);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.raise(other.floor);
        self.waived = self.waived.max(other.waived);
        self.refinements += other.refinements;
        self.contenders.extend(other.contenders);
    }

    /// Bounds the number of contenders, and sets the cut if there are enough.
    pub fn tidy(&mut self, sweep: &Sweep) {
        self.prune(sweep);
        if self.contenders.len() <= PLATEAU {
            return;
        }
        // After this, whatever is behind the cut can be waived, or else a contender that is kept exceeds the limit.
        let (width, limit) = (self.tolerance(sweep) / 2.0, sweep.goal.limit.unwrap_or(f64::INFINITY));
        self.refine(sweep, |error| error.width() > width || (error.lo <= limit && limit < error.hi));
        if self.contenders.len() > PLATEAU {
            let order = |a: &Contender, b: &Contender| b.error.lo.total_cmp(&a.error.lo).then(a.input.cmp(&b.input));
            self.cut = Some(self.contenders.select_nth_unstable_by(PLATEAU, order).1.error.lo);
            self.waived =
                self.contenders.drain(PLATEAU + 1..).fold(self.waived, |most, behind| most.max(behind.error.hi));
        }
    }

    fn prune(&mut self, sweep: &Sweep) {
        let threshold = self.threshold(sweep);
        self.contenders.retain(|contender| contender.error.hi >= threshold);
    }

    /// Has MPFR find the exact error of each contender that is `chosen`. One that it cannot decide keeps its bounds.
    fn refine(&mut self, sweep: &Sweep, chosen: impl Fn(Bounds) -> bool + Sync) {
        let refine = |contender: &mut Contender| {
            let [x, y] = [contender.input, contender.output].map(f32::from_bits);
            let exact =
                sweep.reference.settle(x, y, sweep.goal.rules, Accuracy::Exact).and_then(|verdict| verdict.error);
            contender.error =
                exact.map_or(contender.error, |error| sweep.goal.weigh(Span::single(contender.input), error));
            contender.error.lo
        };
        let wide =
            self.contenders.par_iter_mut().filter(|contender| contender.error.width() > 0.0 && chosen(contender.error));
        let errors: Vec<f64> = wide.map(refine).collect();
        self.refinements += errors.len() as u64;
        errors.into_iter().for_each(|error| self.raise(error));
        self.prune(sweep);
    }

    fn is_plateau(&self, sweep: &Sweep) -> bool {
        let ceiling = self.contenders.iter().fold(self.waived, |most, contender| most.max(contender.error.hi));
        let near = ceiling - self.tolerance(sweep);
        self.contenders.iter().filter(|contender| contender.error.lo >= near).count() > PLATEAU
    }

    /// The contender with the largest lower bound, and among equals the smallest input.
    fn leader(&self) -> Option<Contender> {
        self.contenders.iter().copied().max_by(|a, b| a.error.lo.total_cmp(&b.error.lo).then(b.input.cmp(&a.input)))
    }

    /// The input with the largest error, or one on its plateau, and whether it is a plateau.
    pub fn decide(&mut self, sweep: &Sweep) -> Option<(Contender, bool)> {
        self.tidy(sweep);
        if !self.is_plateau(sweep) {
            let floor = self.floor;
            self.refine(sweep, |error| error.hi >= floor);
        }
        Some((self.leader()?, self.is_plateau(sweep)))
    }
}
