//! The trial that shows whether an output of code for arrays depends on more than its input.

use serde::{Deserialize, Serialize};

use super::{Binding, first_difference};
use crate::domain::Domain;
use crate::float::Input;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dependence {
    /// The other inputs of the array, or the place among them.
    Neighbours,
    Length,
}

/// The seeded arrays of a trial.
const ARRAYS: usize = 256;

pub struct Trial {
    /// Whole arrays, as a sweep has them.
    pub usual: Vec<Input>,
    /// The same inputs, each beside those of other arrays.
    pub mixed: Vec<Input>,
}

fn transposed<T: Copy>(arrays: &[T]) -> Vec<T> {
    (0..arrays.len()).map(|index| arrays[index % ARRAYS * (arrays.len() / ARRAYS) + index / ARRAYS]).collect()
}

impl Trial {
    pub fn new(binding: Binding, domain: &Domain) -> Self {
        let usual: Vec<Input> =
            domain.sample(ARRAYS, binding.dtypes.input).into_iter().flat_map(|input| binding.array_of(input)).collect();
        Self { mixed: transposed(&usual), usual }
    }

    /// Whether the outputs for the two orders disagree.
    pub fn shows_neighbours(&self, usual: &[f32], mixed: &[f32]) -> bool {
        first_difference(&transposed(usual), mixed).is_some()
    }
}
