//! The trial that a function with a bare name must pass. Called in the wrong way, it would still give a figure.

use std::time::Duration;

use super::worker::{Loader, try_out};
use crate::device::Binding;
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::exact::Reference;
use crate::float::{Input, Rules, canonical};

/// The inputs are tried in groups of like x, so that a function that fails outside its domain can still pass.
const GROUPS: usize = 16;
const GROUP: usize = 128;
const PATIENCE: Duration = Duration::from_millis(500);

/// An output is like the reference if it is within this factor of it.
const FACTOR: f32 = 4.0;
/// One in so many must be. An approximation may be made for a small part of the floats.
const SHARE: usize = 16;

/// Some hundreds suffice for MPFR, so it sees one in so many.
const STRIDE: usize = 8;

fn rounded(reference: &Reference, input: Input, rules: Rules) -> Option<f32> {
    reference.at(input.point.map(f32::from_bits)).rounded(input.x().value(), rules)
}

pub struct Trial {
    /// Seeded inputs from all the floats.
    inputs: Vec<Input>,
    /// The outputs of each group.
    outputs: Vec<Result<Vec<f32>>>,
    binding: Binding,
}

impl Trial {
    pub fn run(load: &Loader, binding: Binding) -> Self {
        let mut inputs = Domain::all(binding.parameters).sample(GROUPS * GROUP, binding.dtypes.input);
        inputs.sort_unstable();
        Self::on(inputs, load, binding)
    }

    fn on(inputs: Vec<Input>, load: &Loader, binding: Binding) -> Self {
        Self { outputs: try_out(load, binding, &inputs.chunks(GROUP).collect::<Vec<_>>(), PATIENCE), inputs, binding }
    }

    /// Each input that has an output, with that and its index.
    fn results(&self) -> impl Iterator<Item = (usize, Input, f32)> {
        let outputs = (0..)
            .step_by(GROUP)
            .zip(&self.outputs)
            .filter_map(|(start, group)| Some((start..).zip(group.as_ref().ok()?)));
        outputs.flatten().map(|(index, &output)| (index, self.inputs[index], output))
    }

    /// The failure of a group that had one.
    pub fn failure(&self) -> Option<&Error> {
        self.outputs.iter().find_map(|group| group.as_ref().err())
    }

    /// The mean number of bits in the steps of a sample, by which two ways to call the code are compared.
    pub fn distance(&self, reference: &Reference, rules: Rules) -> f64 {
        let (sample, most) = (self.results().step_by(STRIDE), rules.dtypes.output.encoding().width);
        let nearness = |(_, input, y): (usize, Input, f32)| match rounded(reference, input, rules) {
            Some(r) if !r.is_nan() && !y.is_nan() => {
                most - (u32::BITS - rules.dtypes.output.steps(y, r).leading_zeros()).min(most)
            }
            Some(r) if r.is_nan() != y.is_nan() => 0,
            _ => most,
        };
        f64::from(most) - f64::from(sample.map(nearness).sum::<u32>()) / (self.inputs.len() / STRIDE) as f64
    }

    /// How the function is unlike its reference in some lane, if it is.
    pub fn unlikeness(&self, reference: &Reference, rules: Rules, lanes: u32) -> Option<String> {
        let failure = self.failure().map(ToString::to_string);
        let fault = |lane: usize| {
            let results = self.results().filter(|(index, ..)| index % lanes as usize == lane);
            let judged = results
                .step_by(STRIDE.div_ceil(lanes as usize))
                .filter_map(|(_, input, y)| Some([input.x().value(), y, rounded(reference, input, rules)?]));
            let judged: Vec<[f32; 3]> = judged.filter(|[x, _, r]| x.is_normal() && r.is_finite()).collect();
            let all = |holds: &dyn Fn(&[f32; 3]) -> bool| judged.iter().all(holds);
            let is_like = |&&[_, y, r]: &&[f32; 3]| y == r || (1.0 / FACTOR..=FACTOR).contains(&(y / r));
            let like = judged.iter().filter(is_like).count();
            if judged.is_empty() {
                failure.clone()
            } else if all(&|[x, y, _]| x == y) && !all(&|[x, _, r]| x == r) {
                Some("it gives back its argument".into())
            } else if all(&|[_, y, _]| canonical(*y) == canonical(judged[0][1])) && !all(&|[.., r]| *r == judged[0][2])
            {
                Some("it always gives the same".into())
            } else {
                (like * SHARE < judged.len())
                    .then(|| failure.clone().unwrap_or("it is far from the reference nearly everywhere".into()))
            }
        };
        (0..lanes as usize).find_map(fault)
    }

    /// Whether the outputs change when the function is given further floats.
    pub fn takes_more(&self, load: &Loader) -> bool {
        let with = |further: f32| {
            let widen = |input: &Input| {
                let point =
                    std::array::from_fn(
                        |place| if place < input.arity { input.point[place] } else { further.to_bits() },
                    );
                Input::new(point, 4)
            };
            Self::on(self.inputs.iter().map(widen).collect(), load, Binding { parameters: 4, ..self.binding })
        };
        // Code that is wrong now and then is for the sweep to find.
        with(1.25).differences(&with(-3.5)) > SHARE
    }

    /// Whether it gives the same in every lane when it is called on vectors, and is no mere copy.
    pub fn takes_vectors(&self, on_vectors: &Loader) -> bool {
        let changes = self.results().any(|(_, input, output)| output.is_finite() && output != input.x().value());
        let again = Self::on(self.inputs.clone(), on_vectors, self.binding);
        changes && again.outputs.iter().all(Result::is_ok) && self.differences(&again) < self.inputs.len() / SHARE
    }

    fn differences(&self, other: &Self) -> usize {
        let groups = self
            .outputs
            .iter()
            .zip(&other.outputs)
            .filter_map(|(ours, theirs)| ours.as_ref().ok().zip(theirs.as_ref().ok()));
        let pairs = groups.flat_map(|(ours, theirs)| ours.iter().zip(theirs));
        pairs.filter(|&(&ours, &theirs)| canonical(ours) != canonical(theirs)).count()
    }
}
