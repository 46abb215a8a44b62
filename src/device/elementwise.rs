//! The trial that a function of whole arrays must pass: an output may not depend on the rest of the array.

use super::{Loaded, first_difference};
use crate::domain::Domain;
use crate::error::{Error, Result};
use crate::float::{Input, Inputs};

/// The inputs of one call. Every callable takes as many at once.
const INPUTS: usize = 1 << 13;
/// Magnitudes at which no input of a softmax or a norm hides the others.
const MODERATE: (f32, f32) = (0.125, 8.0);
/// Vector code may choose its method by all its lanes, which moves an output by fewer steps than this.
const BY_LANES: u32 = 16;

impl Loaded<'_> {
    /// Refuses a subject whose outputs for some aligned arrays of `domain` change with what is beside them. No figure of
    /// such a subject could be replayed.
    pub fn confirm_elementwise(&self, domain: &Domain) -> Result<()> {
        let (dtype, (low, high)) = (self.binding().dtypes.input, MODERATE);
        let moderate = Inputs::between(-high, -low).union(&Inputs::between(low, high));
        for wanted in [moderate, Inputs::between(f32::MIN, f32::MAX)] {
            let part = domain.intersect(&Domain(vec![wanted; domain.arity()])).fitted(dtype);
            if let Some(input) = if part.is_empty() { None } else { self.dependent_input(&part)? } {
                return Err(Error::input(format!(
                    "the subject is not elementwise, or not repeatable: its output at {} changes with the rest of the array",
                    input.written_as(dtype)
                )));
            }
        }
        Ok(())
    }

    fn dependent_input(&self, domain: &Domain) -> Result<Option<Input>> {
        let binding = self.binding();
        let firsts = domain.sample(INPUTS / binding.array as usize, binding.dtypes.input);
        let inputs: Vec<Input> = firsts.into_iter().flat_map(|input| binding.array_of(input)).collect();
        let together = self.side_by_side(&inputs)?;
        // The second half moves to the front, and each half loses the other.
        for half in [INPUTS / 2..INPUTS, 0..INPUTS / 2] {
            let (inputs, together) = (&inputs[half.clone()], &together[half]);
            if let Some(index) = first_difference(together, &self.side_by_side(inputs)?) {
                return Ok(Some(inputs[index]));
            }
        }
        // A small domain has only one array, so an input also loses its neighbours.
        let (among, alone) = (together[0], self.side_by_side(&inputs[..1])?[0]);
        let is_near = among.is_nan() == alone.is_nan()
            && (among.is_nan() || binding.dtypes.output.steps(among, alone) < BY_LANES);
        Ok((!is_near).then_some(inputs[0]))
    }
}
