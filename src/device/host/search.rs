//! Ranking the outputs of a search on the host's cores. `ptx/source/search.cu` is the twin.

use rayon::prelude::*;

use super::HostSubject;
use super::double::in_double;
use crate::device::first_difference;
use crate::device::rank::{ERROR, MARKS, Marks, Ranker, Region, Round, STEPS};
use crate::error::{Error, Result};
use crate::exact::Expr;
use crate::float::{Comparison, Input, Mismatch, Rules, canonical};

/// The points whose reference is computed together.
const LANES: usize = 256;

pub struct HostRanker<'a> {
    subject: &'a HostSubject<'a>,
    reference: Expr,
    rules: Rules,
}

impl HostSubject<'_> {
    pub(in crate::device) fn ranker(&self, reference: &Expr, rules: Rules) -> Result<HostRanker<'_>> {
        Ok(HostRanker { subject: self, reference: reference.clone(), rules })
    }
}

impl HostRanker<'_> {
    /// For each kind of mark, the index and the output of the point that stands out.
    fn rank_region(&self, region: &Region, count: u32, mut floors: Marks) -> Result<[Option<(u32, f32)>; MARKS]> {
        let buffer = |place| (0..count).map(|index| f32::from_bits(region.argument(place, index))).collect();
        let buffers: Vec<Vec<f32>> = (0..self.subject.binding.parameters).map(buffer).collect();
        let mut outputs = vec![0.0; count as usize];
        self.subject.run(&buffers.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut outputs)?;

        let (mut best, mut arguments, rules) = ([None; MARKS], [[0.0; LANES]; 4], self.rules);
        for (outputs, first) in outputs.chunks(LANES).zip((0..).step_by(LANES)) {
            for (doubles, floats) in arguments.iter_mut().zip(&buffers) {
                doubles.iter_mut().zip(&floats[first as usize..]).for_each(|(double, &float)| *double = float.into());
            }
            for ((&y, v), index) in outputs.iter().zip(in_double(&self.reference, &arguments)).zip(first..) {
                let mut offer = |kind: usize, mark: u32| {
                    if mark > floors[kind] {
                        (floors[kind], best[kind]) = (mark, Some((index, y)));
                    }
                };
                let comparison = Comparison::new(y, rules.round(v), v.abs(), rules);
                offer(STEPS, comparison.steps());
                if let Some(kind) = comparison.mismatch() {
                    offer(kind as usize, if kind == Mismatch::Infinity { comparison.steps() } else { 1 });
                }
                if rules.scores(&comparison, v.abs()) {
                    let error = match rules.metric.is_discrete() {
                        true => comparison.steps().into(),
                        false => {
                            rules.error(&comparison, (f64::from(comparison.output) - v).abs() * rules.scale(v.abs()))
                        }
                    };
                    offer(ERROR, (error as f32).to_bits());
                }
            }
        }
        Ok(best)
    }
}

impl Ranker for HostRanker<'_> {
    fn round(&self) -> Round {
        Round { regions: 128, points: 1 << 13 }
    }

    fn rank(&self, regions: &[Region], count: u32, floors: Marks) -> Result<Vec<[Option<u32>; MARKS]>> {
        let rank = |region| self.rank_region(region, count, floors);
        let best: Vec<_> = regions.par_iter().with_max_len(1).map(rank).collect::<Result<_>>()?;

        let arity = self.subject.binding.parameters;
        let stood_out = |(region, best): (&Region, &[Option<(u32, f32)>; MARKS])| {
            best.map(|found| found.map(|(index, y)| (Input::new(region.point(index), arity), y)))
        };
        let (inputs, seen): (Vec<Input>, Vec<f32>) = regions.iter().zip(&best).flat_map(stood_out).flatten().unzip();

        // An output that stood out must come again. It runs twice, since the first call may be the first in another
        // worker. Where its neighbours count, only its whole region can give it again.
        let (again, seen) = (self.subject.side_by_side(&inputs.repeat(2))?, seen.repeat(2));
        if let Some(index) = first_difference(&seen, &again).filter(|_| self.subject.dependence.is_empty()) {
            let bits =
                |best: &[Option<(u32, f32)>; MARKS]| best.map(|found| found.map(|(index, y)| (index, canonical(y))));
            let repeats = |(region, best)| rank(region).is_ok_and(|again| bits(&again) == bits(best));
            if self.subject.binding.array == 1 || !regions.iter().zip(&best).all(repeats) {
                return Err(Error::not_repeatable(inputs[index % inputs.len()]));
            }
        }
        Ok(best.iter().map(|best| best.map(|found| found.map(|(index, _)| index))).collect())
    }
}
