//! Checking a bound on a function of several arguments, which a search can break but never prove.

use super::{Case, Finding, Verdict, Work};
use crate::device::Device;
use crate::device::sample::Point;
use crate::error::Result;
use crate::float::{Bits, Metric, Mismatch};
use crate::record::Bench;
use crate::search::{Budget, Effort, Example, Outcome, Target};
use crate::sweep::{Goal, Maximum, Witness};

/// The samples for one bound on a GPU, and on the host.
const SAMPLES: [u64; 2] = [1 << 31, 1 << 23];

fn samples(device: &dyn Device) -> u64 {
    SAMPLES[usize::from(device.platform().capability.is_none())]
}

/// What a finding by search has beyond that of a sweep.
#[derive(Clone, Debug)]
pub struct Searched {
    /// The bits of all the arguments of the finding's witness, and of that of its `max_ulp`.
    pub arguments: Vec<u32>,
    pub max_ulp_arguments: Vec<u32>,
}

fn witness(Example { point, output, rounded }: Example) -> Witness {
    Witness { input: Bits(point[0]), output, rounded }
}

impl Case {
    /// The inputs or the samples that checking the bound takes.
    pub fn size(&self, device: &dyn Device) -> Result<u64> {
        Ok(match self.work {
            Ok(Work::Sweep(_)) => self.bound.inputs()?.count(),
            Ok(Work::Search(_)) => samples(device),
            Err(_) => 0,
        })
    }

    pub(super) fn search(&self, target: &Target, bench: &Bench, starts: &[Point]) -> Result<Finding> {
        let (metric, ranges) = (self.bound.metric, target.ranges(&self.bound.domain, bench.device)?);
        let limit = self.bound.formula()?.map(|bound| Goal { per: Some(bound), ..Goal::default() }.divisor_at(0.0));
        let ranked = if metric == Metric::Steps { Metric::Ulp } else { metric };
        let effort = Effort { budget: Budget::Samples(samples(bench.device)), seed: 0, starts };
        let Outcome { findings: found, flushes, .. } = target.search(bench, &ranges, ranked, effort)?;

        // As in a sweep: steps include the infinities. Ulps allow as many steps to one as the bound, and the others one.
        let [nan, infinity] = [Mismatch::Nan, Mismatch::Infinity].map(|kind| found.worst_mismatch(kind));
        let steps = infinity.into_iter().chain(found.max_steps).max_by_key(|(steps, _)| *steps);
        let steps = steps.map(|(steps, example)| (f64::from(steps), example));
        let maximum = if metric == Metric::Steps { steps } else { found.max_error };
        let allowed = limit.map(|limit| if ranked == Metric::Ulp { limit } else { 1.0 });
        let infinity = infinity.filter(|(steps, _)| allowed.is_some_and(|allowed| f64::from(*steps) > allowed));
        let mismatches = nan.into_iter().chain(infinity).map(|(_, example)| example);
        let excess = maximum.filter(|(value, _)| Some(*value) > limit).map(|(_, example)| example);
        let breach = limit.and(excess.or(mismatches.clone().next()));
        let (shown, max_ulp) =
            (breach.or(maximum.map(|(_, example)| example)), found.max_error.filter(|_| ranked == Metric::Ulp));

        let arguments =
            |example: Option<Example>| example.map_or(vec![], |own| own.point[..ranges.inputs().len()].into());
        let gives = |example: Example| {
            let at = Bits::listed(&arguments(Some(example)));
            format!("gives {:?} for {:?} at {at}", example.output.value(), example.rounded.value())
        };
        let at_edge =
            |own: &Example| flushes && own.output.value() == 0.0 && own.rounded.value().abs() == f32::MIN_POSITIVE;
        let flushed =
            excess.filter(at_edge).map(|_| "a result that rounds to the least normal float is flushed".into());
        let undecided = (found.undecided > 0).then(|| format!("{} points undecided", found.undecided));
        let note: Vec<String> = ["a lower bound, by search".into()]
            .into_iter()
            .chain(mismatches.map(gives))
            .chain(flushed)
            .chain(undecided)
            .collect();
        Ok(Finding {
            verdict: limit.map(|_| if breach.is_some() { Verdict::Broken } else { Verdict::NotRefuted }),
            measured: maximum.map(|(value, _)| value),
            witness: shown.map(witness),
            max_steps: steps.map(|(steps, _)| steps),
            max_ulp: max_ulp.map(|(value, example)| Maximum { value, witness: witness(example), plateau: false }),
            search: Some(Searched {
                arguments: arguments(shown),
                max_ulp_arguments: arguments(max_ulp.map(|found| found.1)),
            }),
            ..self.skipped(&note.join("; "))
        })
    }
}
