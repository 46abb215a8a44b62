//! Sampling a subject on the host's cores. `ptx/search.cu` is the twin of the ranking.

use rayon::prelude::*;

use super::double::estimate;
use super::environment::Environment;
use super::library::Calls;
use crate::device::sample::{ERROR, Marks, Point, Region, Round, STEPS, Sampler};
use crate::error::Result;
use crate::exact::Expr;
use crate::float::{Comparison, Mismatch, Rules};

/// The points that a thread takes at a time: enough to hide the change of environment, and still in the cache.
const LANES: usize = 256;

/// Writes the output for each point.
pub(super) type Apply<'a> = Box<dyn Fn(&[Point], &mut [f32]) + Send + Sync + 'a>;

/// A function of up to four floats that runs on the host's cores.
pub struct HostSampler<'a> {
    apply: Apply<'a>,
    reference: Expr,
    rules: Rules,
}

impl<'a> HostSampler<'a> {
    pub fn new(function: impl Fn([f32; 4]) -> f32 + Send + Sync + 'a, reference: &Expr, rules: Rules) -> Self {
        Self::applying(Box::new(move |points, outputs| apply(points, outputs, &function)), reference, rules)
    }

    pub(super) fn applying(apply: Apply<'a>, reference: &Expr, rules: Rules) -> Self {
        Self { apply, reference: reference.clone(), rules }
    }

    fn rank_region(&self, region: &Region, count: u32, mut floors: Marks) -> [Option<u32>; 5] {
        let (mut best, arity) = ([None; 5], self.reference.arity());
        let (mut points, mut arguments, mut outputs) = ([[0; 4]; LANES], [[0.0; LANES]; 4], [0.0; LANES]);
        // An argument that the reference ignores may still matter to the subject.
        let varied = region.axes.iter().rposition(|axis| axis.high > 0).map_or(0, |last| last + 1).max(arity);
        for first in (0..count).step_by(LANES) {
            for (place, values) in arguments.iter_mut().enumerate().take(varied) {
                for (lane, (point, value)) in points.iter_mut().zip(values).enumerate() {
                    point[place] = region.argument(place, first + lane as u32);
                    *value = f32::from_bits(point[place]).into();
                }
            }
            (self.apply)(&points, &mut outputs);
            for ((y, v), index) in outputs.into_iter().zip(estimate(&self.reference, &arguments)).zip(first..count) {
                let mut offer = |kind: usize, mark: u32| {
                    if mark > floors[kind] {
                        (floors[kind], best[kind]) = (mark, Some(index));
                    }
                };
                let comparison = Comparison::new(y, self.rules.rounding.narrow(v), self.rules.flush);
                offer(STEPS, comparison.steps());
                if let Some(kind) = comparison.mismatch() {
                    offer(kind as usize, if kind == Mismatch::Infinity { comparison.steps() } else { 1 });
                }
                if self.rules.metric.scores(&comparison, v.abs()) {
                    let error = (f64::from(comparison.output) - v).abs() * self.rules.metric.scale(v.abs());
                    offer(ERROR, (error as f32).to_bits());
                }
            }
        }
        best
    }
}

/// Calls at given points.
pub(super) struct Points;

impl<'a> Calls<'a> for Points {
    type Loop = Apply<'a>;

    fn calls(
        self,
        environment: Environment,
        function: impl Fn([f32; 4]) -> f32 + Copy + Send + Sync + 'a,
    ) -> Apply<'a> {
        Box::new(move |points, outputs| environment.run(|| apply(points, outputs, function)))
    }
}

#[inline(always)]
fn apply(points: &[Point], outputs: &mut [f32], function: impl Fn([f32; 4]) -> f32) {
    points.iter().zip(outputs).for_each(|(point, output)| *output = function(point.map(f32::from_bits)));
}

impl Sampler for HostSampler<'_> {
    fn round(&self) -> Round {
        Round { regions: 128, points: 1 << 13 }
    }

    fn outputs(&self, points: &[Point]) -> Result<Vec<f32>> {
        let mut outputs = vec![0.0; points.len()];
        (self.apply)(points, &mut outputs);
        Ok(outputs)
    }

    fn rank(&self, regions: &[Region], count: u32, floors: Marks) -> Result<Vec<[Option<u32>; 5]>> {
        Ok(regions.par_iter().with_max_len(1).map(|region| self.rank_region(region, count, floors)).collect())
    }
}
