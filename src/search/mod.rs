//! A search: a lower bound on the error of a function whose inputs are too many to sweep.
//!
//! The device ranks points against a reference in double precision. MPFR judges each point that stands out, and only
//! its judgements steer the search and reach the figures.

mod moves;
mod population;
mod space;
mod special;
mod tally;

use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use space::Space;
pub use tally::{Judged, Tally};

use self::moves::Moves;
use self::population::Population;
use crate::device::Loaded;
use crate::device::rank::{Marks, Ranker, Region, Round};
use crate::error::{Error, Result};
use crate::exact::{Accuracy, Reference};
use crate::float::{Input, Point, Rules, canonical};
use crate::record::Figures;
use crate::sweep::Progress;

/// The points of each region in the first rounds. They double every [`RAMP`] rounds, so a brief search zooms in too.
const FIRST_POINTS: u32 = 1 << 8;
const RAMP: u32 = 3;

/// When a search ends.
#[derive(Clone, Copy, Debug)]
pub enum Budget {
    /// After this many points, rounded up to a whole region.
    Samples(u64),
    /// With the first round that starts after this time. The result is that of as many `Samples`.
    Time(Duration),
}

impl Budget {
    /// How much of the budget it is to have ranked `samples` in `time`, in points or milliseconds.
    fn share(self, samples: u64, time: Duration) -> u64 {
        match self {
            Self::Samples(_) => samples,
            Self::Time(_) => time.as_millis() as u64,
        }
    }

    /// The whole of it, in the same unit.
    pub(crate) fn size(self) -> u64 {
        match self {
            Self::Samples(samples) => samples,
            Self::Time(time) => time.as_millis() as u64,
        }
    }
}

/// How to search.
#[derive(Clone, Debug)]
pub struct Effort {
    pub budget: Budget,
    pub seed: u64,
    /// Points to judge first, and to search around.
    pub starts: Vec<Point>,
    /// Whether a mismatch at special values is counted apart, and so left out of the other figures.
    pub keeps_specials_apart: bool,
}

/// One subject against one reference.
pub struct Search<'a> {
    pub subject: &'a Loaded<'a>,
    pub reference: &'a Reference,
    pub rules: Rules,
    pub space: &'a Space,
    pub effort: &'a Effort,
    pub progress: Progress<'a>,
}

/// The work of one round.
#[derive(Serialize, Deserialize)]
struct Plan {
    regions: Vec<Region>,
    points: u32,
    floors: Marks,
}

/// All that a search has between two rounds.
#[derive(Serialize, Deserialize)]
pub struct State {
    round: u32,
    /// The state of the generator.
    seed: u64,
    tally: Tally,
    population: Population,
    /// The outputs of the last round, which MPFR has yet to judge.
    pending: Vec<(Input, f32)>,
    next: Plan,
    /// The time that the rounds have taken.
    pub spent: Duration,
}

impl Search<'_> {
    /// Goes on from `resumed`, or else starts. `keep` sees the state before each round, and is told of the last.
    ///
    /// The result depends on the subject, the effort and the kind of device, and not on timing or the number of cores.
    pub fn run(&self, resumed: Option<State>, mut keep: impl FnMut(&State, bool)) -> Result<Figures> {
        let (start, budget) = (Instant::now(), self.effort.budget);
        let formula = self.space.truncating(self.reference.expr(self.rules.rounding));
        let (ranker, moves) = (self.subject.ranker(&formula, self.rules)?, Moves::new(&formula, self.space));
        let Round { regions, points: most } = ranker.round();
        let plan = |round: u32, seed: &mut u64, tally: &Tally, population: &Population| {
            let (points, mut random) =
                ((FIRST_POINTS << (round / RAMP).min(20)).min(most), fastrand::Rng::with_seed(*seed));
            let seeds: Vec<u64> = (0..regions).map(|_| random.u64(..)).collect();
            *seed = random.get_seed();
            let region = |seed| moves.region(population, points, &mut fastrand::Rng::with_seed(seed));
            let regions = seeds.into_par_iter().with_min_len(64).map(region).collect();
            Plan { regions, points, floors: tally.floors(population.floor()) }
        };
        let fresh = || -> Result<State> {
            let (mut tally, population, mut seed) =
                (Tally::default(), Population::new(self.space.domain.arity()), self.effort.seed);
            let specials = self.judge(&self.replay(&special::combinations(&self.space.judged, self.space.dtype))?);
            specials.iter().for_each(|judged| tally.add_special(judged, self.effort.keeps_specials_apart));
            let (pending, next) = (self.replay(&self.effort.starts)?, plan(0, &mut seed, &tally, &population));
            Ok(State { round: 0, seed, tally, population, pending, next, spent: Duration::ZERO })
        };
        let mut state = resumed.map_or_else(fresh, Ok)?;
        let (earlier, mut reported) = (state.spent, 0);

        // While the device is busy with one round, MPFR judges the last and the next is planned.
        loop {
            let (samples, used) = (state.tally.samples, budget.share(state.tally.samples, state.spent));
            (self.progress)(used - std::mem::replace(&mut reported, used))?;
            let is_last = samples > 0 && used >= budget.size();
            keep(&state, is_last);
            let State { round, seed, tally, population, pending, next: current, spent } = &mut state;
            if is_last {
                self.judge(pending).iter().for_each(|judged| tally.add(judged));
                return self.confirm(tally.figures(self.effort.seed).written_as(self.rules.dtypes));
            } else if let Budget::Samples(limit) = budget {
                current.regions.truncate((limit.max(1) - samples).div_ceil(current.points.into()) as usize);
            }
            *round += 1;
            let mut next = None;
            let ranked = rayon::in_place_scope(|scope| {
                scope.spawn(|_| {
                    let judged = self.judge(pending);
                    judged.iter().for_each(|judged| tally.add(judged));
                    population.add(&judged);
                    next = Some(plan(*round, seed, tally, population));
                });
                self.rank(&*ranker, current)
            });
            tally.samples += current.regions.len() as u64 * u64::from(current.points);
            (*pending, *current, *spent) = (ranked?, next.expect("the scope has ended"), earlier + start.elapsed());
        }
    }

    /// The points that stand out in a round, with their outputs.
    fn rank(&self, ranker: &dyn Ranker, Plan { regions, points, floors }: &Plan) -> Result<Vec<(Input, f32)>> {
        let best = ranker.rank(regions, *points, *floors)?;
        let mut inputs: Vec<Input> = (regions.iter().zip(best))
            .flat_map(|(region, indices)| indices.into_iter().flatten().map(|index| region.point(index)))
            .map(|point| self.space.as_passed(point))
            .collect();
        inputs.dedup();
        Ok(inputs.iter().copied().zip(self.subject.outputs_at(&inputs)?).collect())
    }

    /// Those of `points` that lie in the space, with their outputs.
    fn replay(&self, points: &[Point]) -> Result<Vec<(Input, f32)>> {
        let inputs = self.space.select(points);
        Ok(inputs.iter().copied().zip(self.subject.replay(&inputs)?).collect())
    }

    /// Demands that the subject gives each witness's output again.
    fn confirm(&self, figures: Figures) -> Result<Figures> {
        let outputs = self.subject.replay(&figures.witnesses().map(|witness| witness.input).collect::<Vec<_>>())?;
        let changed = figures
            .witnesses()
            .zip(outputs)
            .find(|(witness, now)| canonical(witness.output.value()) != canonical(*now));
        changed.map_or(Ok(figures), |(witness, _)| Err(Error::not_repeatable(witness.input)))
    }

    /// Has MPFR judge each output, as a sweep of the slice through its point would.
    fn judge(&self, outputs: &[(Input, f32)]) -> Vec<Judged> {
        let judge = |&(input, output): &(Input, f32)| {
            let (slice, x) = (self.reference.at(input.point.map(f32::from_bits)), input.x().value());
            let decided = slice.settle(x, output, self.rules, Accuracy::Exact);
            let judgement = decided.or_else(|| slice.least_judgement(x, output, self.rules));
            Judged { input, output, judgement, is_decided: decided.is_some() }
        };
        outputs.par_iter().with_min_len(16).map(judge).collect()
    }
}
