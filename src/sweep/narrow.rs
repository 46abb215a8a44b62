//! The inputs of a narrow format: at most 2^16, which MPFR judges sooner than it could prove an enclosure.

use super::{Sweep, Tally};
use crate::error::Result;
use crate::float::{Input, Inputs, Span, canonical, digest};

/// The outputs that are settled between two reports of progress.
const BATCH: usize = 1 << 15;
/// The first batch is small, since each of its errors may be the largest, and so must be known well.
const FIRST: usize = 1 << 9;

impl Sweep<'_> {
    /// Those of `inputs` that are `flushed` are only counted, and their outputs digested.
    pub(super) fn add_narrow(&self, tally: &mut Tally, inputs: &Inputs, flushed: &Inputs) -> Result<()> {
        let values: Vec<Input> = inputs.values(self.judge.goal.rules.dtypes.input).map(Input::from).collect();
        let mut pairs = Vec::with_capacity(values.len());
        for (input, output) in values.iter().map(|input| input.x().float).zip(self.subject.replay(&values)?) {
            tally.add_digest(Span::single(input), digest(input, canonical(output)));
            if !flushed.contains(input) {
                pairs.push((input, output));
            }
        }
        let left_out = (values.len() - pairs.len()) as u64;
        tally.flushed += left_out;
        (self.progress)(left_out)?;
        // In a shuffled order the cores have equal shares, and a large error is known early.
        fastrand::Rng::with_seed(0).shuffle(&mut pairs);
        let (first, rest) = pairs.split_at(pairs.len().min(FIRST));
        [first].into_iter().chain(rest.chunks(BATCH)).try_for_each(|pairs| {
            self.judge.settle_all(tally, pairs);
            (self.progress)(pairs.len() as u64)
        })
    }
}
