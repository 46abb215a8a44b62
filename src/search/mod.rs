//! A search: a lower bound on the error of a function whose inputs are too many to sweep.
//!
//! The device ranks points against a reference in double precision. MPFR judges each point that stands out, and only
//! its verdicts steer the search and reach the figures.

mod findings;
mod moves;
mod population;
mod ranges;
mod special;
mod target;

use std::time::{Duration, Instant};

use rayon::prelude::*;

pub use findings::{Example, Findings};
pub use ranges::Ranges;
pub use target::{Outcome, Target};

use self::findings::Judged;
use self::moves::Moves;
use self::population::Population;
use crate::device::sample::{Marks, Point, Region, Round, Sampler};
use crate::error::Result;
use crate::exact::{Accuracy, Expr, Reference};
use crate::float::{Bits, Rules};
use crate::record::Journal;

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

/// How hard to search.
#[derive(Clone, Copy, Debug)]
pub struct Effort<'a> {
    pub budget: Budget,
    pub seed: u64,
    /// Points to judge first, and to search around.
    pub starts: &'a [Point],
}

/// One subject against one reference.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub sampler: &'a dyn Sampler,
    pub reference: &'a Expr,
    pub rules: Rules,
    pub ranges: &'a Ranges,
    /// Is told of each number of points that are done.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

/// The work of one round.
#[derive(serde::Serialize, serde::Deserialize)]
struct Plan {
    regions: Vec<Region>,
    points: u32,
    floors: Marks,
}

/// All that a search has between two rounds.
#[derive(serde::Serialize, serde::Deserialize)]
struct State {
    round: u32,
    /// The state of the generator.
    seed: u64,
    findings: Findings,
    population: Population,
    /// The outputs of the last round, which MPFR has yet to judge.
    pending: Vec<(Point, f32)>,
    next: Plan,
    /// The time that the rounds have taken.
    spent: Duration,
}

impl Search<'_> {
    /// The result depends on the subject, the effort and the kind of device, and not on timing or the number of cores.
    pub fn run(&self, effort: Effort) -> Result<Findings> {
        Ok(self.run_with(effort, None)?.0)
    }

    /// The same, from the journal's checkpoint if there is one. Also gives the time that earlier runs spent.
    fn run_with(&self, effort: Effort, mut journal: Option<Journal>) -> Result<(Findings, Duration)> {
        let (start, ranges) = (Instant::now(), self.ranges.judged(self.rules.flush)?);
        let moves = Moves::new(self.reference, &ranges);
        let Round { regions, points: most } = self.sampler.round();
        let plan = |round: u32, seed: &mut u64, findings: &Findings, population: &Population| {
            let (points, mut random) =
                ((FIRST_POINTS << (round / RAMP).min(20)).min(most), fastrand::Rng::with_seed(*seed));
            let seeds: Vec<u64> = (0..regions).map(|_| random.u64(..)).collect();
            *seed = random.get_seed();
            let region = |seed| moves.region(population, points, &mut fastrand::Rng::with_seed(seed));
            let regions = seeds.into_par_iter().with_min_len(64).map(region).collect();
            Plan { regions, points, floors: findings.floors(population.floor()) }
        };
        let fresh = || -> Result<State> {
            let (mut findings, population, mut seed) =
                (Findings::default(), Population::new(ranges.inputs().len()), effort.seed);
            findings.add_specials(&self.judge(&self.outputs(special::combinations(&ranges))?));
            let pending =
                self.outputs(effort.starts.iter().copied().filter(|point| ranges.contains(point)).collect())?;
            let next = plan(0, &mut seed, &findings, &population);
            Ok(State { round: 0, seed, findings, population, pending, next, spent: Duration::ZERO })
        };
        let mut state = journal.as_ref().and_then(Journal::resume).map_or_else(fresh, Ok)?;
        let earlier = state.spent;
        (self.progress)(state.findings.samples);

        // While the device is busy with one round, MPFR judges the last and the next is planned.
        loop {
            let samples = state.findings.samples;
            let is_last = match effort.budget {
                Budget::Samples(limit) => samples >= limit,
                Budget::Time(limit) => samples > 0 && state.spent >= limit,
            };
            journal.iter_mut().for_each(|journal| journal.keep(&state, is_last));
            let State { round, seed, findings, population, pending, next: current, spent } = &mut state;
            if is_last {
                findings.add(&self.judge(pending));
                return Ok((state.findings, earlier));
            } else if let Budget::Samples(limit) = effort.budget {
                current.regions.truncate((limit - samples).div_ceil(current.points.into()) as usize);
            }
            *round += 1;
            let mut next = None;
            let ranked = rayon::in_place_scope(|scope| {
                scope.spawn(|_| {
                    let judged = self.judge(pending);
                    findings.add(&judged);
                    population.add(&judged);
                    next = Some(plan(*round, seed, findings, population));
                });
                self.rank(current)
            });
            let done = current.regions.len() as u64 * u64::from(current.points);
            (self.progress)(done);
            findings.samples += done;
            (*pending, *current, *spent) = (ranked?, next.expect("the scope has ended"), earlier + start.elapsed());
        }
    }

    /// The points that stand out in a round, with their outputs.
    fn rank(&self, Plan { regions, points, floors }: &Plan) -> Result<Vec<(Point, f32)>> {
        let best = self.sampler.rank(regions, *points, *floors)?;
        let mut points: Vec<Point> = (regions.iter().zip(best))
            .flat_map(|(region, indices)| indices.into_iter().flatten().map(|index| region.point(index)))
            .map(|point| self.ranges.as_passed(point))
            .collect();
        points.dedup();
        self.outputs(points)
    }

    fn outputs(&self, points: Vec<Point>) -> Result<Vec<(Point, f32)>> {
        let outputs = self.sampler.outputs(&points)?;
        Ok(points.into_iter().zip(outputs).collect())
    }

    /// Has MPFR judge each output, as a sweep of the slice through its point would.
    fn judge(&self, outputs: &[(Point, f32)]) -> Vec<Option<Judged>> {
        let judge = |&(point, output): &(Point, f32)| {
            let values = point.map(f32::from_bits);
            let mut arguments = values.map(|value| Expr::from(f64::from(value)));
            arguments[0] = Expr::X;
            let slice = Reference::of(self.reference.substitute(&arguments)).beside(&values);
            let verdict = slice.settle(values[0], output, self.rules, Accuracy::Exact)?;
            let rounded = Bits(crate::float::canonical(verdict.comparison.rounded));
            Some(Judged { example: Example { point, output: output.into(), rounded }, verdict })
        };
        outputs.par_iter().with_min_len(16).map(judge).collect()
    }
}
