//! Code that takes or gives a narrow format, as a source of floats.

use multiversion::multiversion;

use super::block::vectorised;
use crate::error::Result;
use crate::float::{Dtype, Dtypes, Rounding, for_each_dtype};
use crate::subject::Source;

/// How a value of a narrow format crosses a call. C has no one way, so a trial shows which the code takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Passing {
    /// As the float that equals it.
    #[default]
    Float,
    /// As `_Float16` or `__bf16`.
    Native,
    /// As its bits, in an unsigned integer.
    Bits,
}

/// A result that is bits, among results that may be numbers, is in the low half of a word with this high half. No
/// number is, since the loop makes every NaN positive.
pub const BITS_MARK: u32 = 0xffff_0000;

/// How the values of some code lie in the words that stand for its floats.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coding {
    pub dtypes: Dtypes,
    pub passing: Passing,
    /// Whether a result is a float that is still to be rounded, unless it has the [`BITS_MARK`]. Otherwise it is bits.
    pub may_round: bool,
    pub rounding: Rounding,
    pub saturates: bool,
}

/// A source whose words have the bits of narrow values in their low ends.
pub struct Coded {
    pub words: Box<dyn Source>,
    pub coding: Coding,
}

impl Source for Coded {
    fn run(&self, arguments: &[&[f32]], outputs: &mut [f32]) -> Result<()> {
        let Dtypes { input, output } = self.coding.dtypes;
        if input == Dtype::F32 || self.coding.passing == Passing::Float {
            self.words.run(arguments, outputs)?;
        } else {
            let encoded: Vec<_> = arguments.iter().map(|values| encode(input, values)).collect();
            self.words.run(&encoded.iter().map(Vec::as_slice).collect::<Vec<_>>(), outputs)?;
        }
        if output.bytes() < size_of::<f32>() {
            decode(self.coding, outputs);
        }
        Ok(())
    }
}

vectorised! {
    fn encode(dtype: Dtype, values: &[f32]) -> Vec<f32> {
        let mut words = values.to_vec();
        for_each_dtype!(dtype, |dtype| words.iter_mut().for_each(|word| *word = f32::from_bits(dtype.encode(*word))));
        words
    }
}

vectorised! {
    /// Rounding to nearest has a loop of its own, which has no branch.
    fn decode(coding: Coding, words: &mut [f32]) {
        let Coding { dtypes, may_round, rounding, saturates, .. } = coding;
        let has_numbers = may_round && words.iter().fold(false, |found, word| found | (word.to_bits() & BITS_MARK != BITS_MARK));
        for_each_dtype!(dtypes.output, |dtype| match (has_numbers, rounding) {
            (true, Rounding::Nearest) => words.iter_mut().for_each(|word| *word = dtype.round((*word).into(), Rounding::Nearest, saturates)),
            (true, _) => words.iter_mut().for_each(|word| *word = dtype.round((*word).into(), rounding, saturates)),
            (false, _) => words.iter_mut().for_each(|word| *word = dtype.decode(word.to_bits())),
        })
    }
}
