//! The inputs of a list: all those above a threshold, or those that may be among the worst.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::device::MISMATCHED;
use crate::error::{Error, Remedy, Result};
use crate::exact::Bracket;
use crate::float::{plateau_tolerance, pow2};
use crate::record::{Listed, Questions, Witness};
use crate::sweep::candidates::Candidate;
use crate::sweep::{Judge, PLATEAU};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct List {
    candidates: Vec<Candidate>,
    /// No input whose error is at most this is wanted any more.
    floor: Option<f64>,
}

impl List {
    pub fn floor(&self, questions: &Questions) -> f64 {
        if questions.list { self.floor.unwrap_or(-1.0) } else { MISMATCHED }
    }

    /// The error that an input must exceed to be listed, by the floor or by the threshold.
    pub fn least_wanted(&self, questions: &Questions) -> f64 {
        let threshold = questions.above.filter(|_| questions.worst.is_none());
        threshold.into_iter().fold(self.floor(questions), f64::max)
    }

    pub fn foresee(&mut self, questions: &Questions, errors: impl Iterator<Item = f64>) {
        let (Some(worst), floor) = (questions.worst, self.floor(questions)) else { return };
        let mut errors: Vec<f64> = errors.filter(|&error| error > floor).collect();
        if errors.len() >= worst {
            self.floor = Some(errors.select_nth_unstable_by(worst - 1, |a, b| b.total_cmp(a)).1.next_down());
        }
    }

    pub fn offer(&mut self, input: u32, output: f32, error: Bracket) {
        self.candidates.push(Candidate { input, output: output.to_bits(), error });
    }

    pub fn merge(&mut self, other: Self) {
        self.candidates.extend(other.candidates);
        self.floor = self.floor.into_iter().chain(other.floor).reduce(f64::max);
    }

    /// Drops the candidates that enough others certainly exceed. If more than a plateau's worth are then left over,
    /// those within its tolerance of the last place stand for one another.
    pub fn tidy(&mut self, judge: Judge) {
        let Some(worst) = judge.goal.plan.questions.worst.filter(|&worst| self.candidates.len() >= worst) else {
            return;
        };
        let last = self.rank(worst);
        self.raise(worst, last.next_down());
        if self.candidates.len() > worst + PLATEAU {
            let is_wide = |error: Bracket| error.hi > tolerated(last) && error.lo <= tolerated(last);
            self.candidates.par_iter_mut().filter(|candidate| is_wide(candidate.error)).for_each(|candidate| {
                candidate.error =
                    listed(judge, candidate).and_then(|listed| listed.ulp).map_or(candidate.error, Bracket::exactly);
            });
            let last = self.rank(worst);
            self.raise(worst, tolerated(last));
        }
    }

    /// Puts the `worst` by their lower bounds first, and gives the least of those bounds.
    fn rank(&mut self, worst: usize) -> f64 {
        let order = |a: &Candidate, b: &Candidate| b.error.lo.total_cmp(&a.error.lo).then(a.input.cmp(&b.input));
        self.candidates.select_nth_unstable_by(worst - 1, order).1.error.lo
    }

    fn raise(&mut self, worst: usize, floor: f64) {
        let floor = self.floor.map_or(floor, |known| known.max(floor));
        let others = self.candidates.split_off(worst);
        self.candidates.extend(others.into_iter().filter(|candidate| candidate.error.hi > floor));
        self.floor = Some(floor);
    }

    /// Fails as soon as a list of all above a threshold is too long.
    pub fn check(&self, questions: &Questions) -> Result<()> {
        match questions.above.filter(|_| questions.worst.is_none() && self.candidates.len() > Questions::MAX_LISTED) {
            None => Ok(()),
            Some(threshold) => {
                let message = format!("more than 1,000,000 inputs are above {threshold} ulp, and a list holds no more");
                Err(Error::input(message).with(Remedy::ListFewer))
            }
        }
    }

    /// The list, with MPFR's figures: the mismatches, and then by error and by input.
    pub fn finish(&self, judge: Judge) -> Result<Vec<Listed>> {
        let questions = &judge.goal.plan.questions;
        self.check(questions)?;
        let confirmed = |candidate: &Candidate| {
            let Bracket { lo, hi } = candidate.error;
            listed(judge, candidate).filter(|listed| (lo..=hi).contains(&listed.ulp.unwrap_or(MISMATCHED))).ok_or_else(
                || Error::audit(format_args!("MPFR does not confirm the listed error at {:#010x}", candidate.input)),
            )
        };
        let mut list: Vec<Listed> = self.candidates.par_iter().map(confirmed).collect::<Result<_>>()?;
        list.par_sort_unstable_by_key(|listed| {
            (!listed.ulp.unwrap_or(MISMATCHED).to_bits(), listed.witness.input.x().float)
        });
        list.truncate(questions.worst.unwrap_or(usize::MAX));
        Ok(list)
    }
}

/// The largest error that stands for `error` on a plateau.
fn tolerated(error: f64) -> f64 {
    (error + plateau_tolerance(error, 1.0)).clamp(pow2(-10), MISMATCHED)
}

fn listed(judge: Judge, &Candidate { input, output, .. }: &Candidate) -> Option<Listed> {
    let [x, y] = [input, output].map(f32::from_bits);
    let judgement = judge.reference.judge(x, y, judge.goal.rules)?;
    Some(Listed {
        witness: Witness::new(input.into(), y, &judgement.comparison),
        ulp: judgement.error.map(|error| error.hi),
        steps: (!judgement.comparison.has_nan()).then(|| judgement.comparison.steps()),
    })
}
