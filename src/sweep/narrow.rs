//! The inputs of a narrow format: at most 2^16, which the host judges one by one.

use rayon::prelude::*;

use super::tally::share;
use super::{Sweep, Tally};
use crate::enclosure::Enclosure;
use crate::error::Result;
use crate::float::{Input, Inputs, Span, canonical, digest};

/// The outputs that are settled between two reports of progress.
const BATCH: usize = 1 << 15;
/// The first batch is small, since each of its errors may be the largest, and so must be known well.
const FIRST: usize = 1 << 9;

impl Sweep<'_> {
    /// Those of `inputs` that are `flushed` are only counted, and their outputs digested.
    pub(super) fn add_narrow(
        &self,
        tally: &mut Tally,
        inputs: &Inputs,
        flushed: &Inputs,
        enclosure: Option<&Enclosure>,
    ) -> Result<()> {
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
            let floor = tally.survey.floor(self.judge.goal);
            self.judge.add_parts(tally, pairs.par_chunks(share(pairs.len())), |part, pairs| match enclosure {
                Some(enclosure) => self.screen_each(part, floor, pairs, enclosure),
                None => pairs.iter().for_each(|&(input, output)| {
                    self.judge.settle(part, input, output);
                    self.judge.survey_plainly(&mut part.survey, floor, input, &[output]);
                }),
            });
            (self.progress)(pairs.len() as u64)
        })
    }

    fn screen_each(&self, tally: &mut Tally, floor: f64, pairs: &[(u32, f32)], enclosure: &Enclosure) {
        let with_piece = |&(input, output): &(u32, f32)| {
            (enclosure.pieces.partition_point(|piece| piece.last < input), input, output)
        };
        let (mut all, rules): (Vec<_>, _) = (pairs.iter().map(with_piece).collect(), self.judge.goal.rules);
        all.sort_by_key(|&(piece, ..)| piece);
        for pairs in all.chunk_by(|a, b| a.0 == b.0) {
            let (piece, inputs) = (&enclosure.pieces[pairs[0].0], pairs.iter().map(|pair| pair.1).collect::<Vec<_>>());
            assert!(inputs.iter().all(|&input| input >= piece.first), "pieces tile the inputs");
            for (&(_, input, output), disc) in pairs.iter().zip(enclosure.discs(piece, &inputs)) {
                self.judge.survey_by(&mut tally.survey, floor, (input, output), piece, disc);
                self.judge.settle_unless(
                    tally,
                    input,
                    output,
                    piece.estimate_by(disc, output, rules).judgement(piece, rules),
                );
            }
        }
    }
}
