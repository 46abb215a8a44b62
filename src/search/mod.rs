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
struct Plan {
    regions: Vec<Region>,
    points: u32,
    floors: Marks,
}

impl Search<'_> {
    /// The result depends on the subject, the effort and the kind of device, and not on timing or the number of cores.
    pub fn run(&self, effort: Effort) -> Result<Findings> {
        let (start, ranges) = (Instant::now(), self.ranges.judged(self.rules.flush)?);
        let (mut findings, mut population) = (Findings::default(), Population::new(ranges.inputs().len()));
        let specials = special::combinations(&ranges);
        findings.add_specials(&self.judge(&self.outputs(specials)?));

        let moves = Moves::new(self.reference, &ranges);
        let mut random = fastrand::Rng::with_seed(effort.seed);
        let Round { regions, points: most } = self.sampler.round();
        let mut plan = |round: u32, findings: &Findings, population: &Population| {
            let points = (FIRST_POINTS << (round / RAMP).min(20)).min(most);
            let seeds: Vec<u64> = (0..regions).map(|_| random.u64(..)).collect();
            let region = |seed| moves.region(population, points, &mut fastrand::Rng::with_seed(seed));
            let regions = seeds.into_par_iter().with_min_len(64).map(region).collect();
            Plan { regions, points, floors: findings.floors(population.floor()) }
        };

        // While the device is busy with one round, MPFR judges the last and the next is planned.
        let mut pending =
            self.outputs(effort.starts.iter().copied().filter(|point| ranges.contains(point)).collect())?;
        let (mut current, mut samples) = (plan(0, &findings, &population), 0);
        for round in 1.. {
            match effort.budget {
                Budget::Samples(limit) if samples >= limit => break,
                Budget::Samples(limit) => {
                    current.regions.truncate((limit - samples).div_ceil(current.points.into()) as usize)
                }
                Budget::Time(limit) if samples > 0 && start.elapsed() >= limit => break,
                Budget::Time(_) => {}
            }
            let mut next = None;
            let ranked = rayon::in_place_scope(|scope| {
                scope.spawn(|_| {
                    let judged = self.judge(&pending);
                    findings.add(&judged);
                    population.add(&judged);
                    next = Some(plan(round, &findings, &population));
                });
                self.rank(&current)
            });
            let done = current.regions.len() as u64 * u64::from(current.points);
            (self.progress)(done);
            (pending, current, samples) = (ranked?, next.expect("the scope has ended"), samples + done);
        }
        findings.add(&self.judge(&pending));
        Ok(Findings { samples, ..findings })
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
