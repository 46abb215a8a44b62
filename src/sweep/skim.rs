//! The parts of whole blocks that a device skims while it runs the subject, so that their outputs are never stored.

use std::collections::HashMap;

use super::Sweep;
use super::screened::Pass;
use crate::device::{BLOCK, Block, Screened, Skimmed, Summary};
use crate::enclosure::Enclosure;
use crate::error::{Error, Result};
use crate::float::Span;

/// One skimmed block in this many is screened as well, and the two must agree. It is a prime, so that the sample
/// takes other places in each binade.
const SAMPLING: usize = 251;

/// What the skim found in the spans that are screened as well, by their first inputs.
#[derive(Default)]
pub(super) struct Sample(HashMap<u32, Summary>);

impl Sweep<'_> {
    /// Takes what the device can skim out of the blocks that remain.
    pub(super) fn skim(&self, pass: &mut Pass, enclosure: &Enclosure) -> Result<Sample> {
        let suits = |block: &mut Block| {
            block.span.count() == u64::from(BLOCK) && enclosure.pieces[block.piece].skims(self.judge.goal.rules)
        };
        let offered: Vec<Block> = pass.blocks.extract_if(.., suits).collect();
        let skims = self.screen.skim(enclosure, &offered)?;
        // A skim does not know which input has the most steps, so the first that has them is in the sample.
        let rank = |skimmed: &Skimmed| (skimmed.skim.steps(), !skimmed.span.first);
        let worst = skims.iter().flatten().flatten().map(rank).max();
        let (mut sample, mut done) = (Sample::default(), 0);
        for (index, (ends, block)) in skims.into_iter().zip(offered).enumerate() {
            let [head, tail] = ends.map(|end| end.map_or(0, |end| end.span.count() as u32));
            // Digests add up, so that of an earlier run says what the rest of the block must give.
            let earlier = pass.digests.remove(&block.span.first);
            let left =
                earlier.map(|whole| ends.iter().flatten().fold(whole, |left, end| left.wrapping_sub(end.digest)));
            if head + tail < BLOCK {
                let span = Span::new(block.span.first + head, block.span.last - tail);
                pass.digests.extend(left.map(|left| (span.first, left)));
                pass.blocks.push(Block { span, ..block });
            } else if left.is_some_and(|left| left != 0) {
                return Err(Error::not_repeatable(block.span));
            }
            for skimmed @ Skimmed { span, digest, skim } in ends.into_iter().flatten() {
                // The largest error is clear of a tie, so it rounds to the most steps.
                if [skim.error.lo, skim.error.hi].iter().any(|error| (error - f64::from(skim.steps())).abs() > 0.5) {
                    return Err(unsound(span));
                }
                let summary = Summary { digest, error: Some(skim.error), misrounded: skim.misrounded() };
                if index % SAMPLING == 0 || worst == Some(rank(&skimmed)) {
                    sample.0.insert(span.first, summary);
                    pass.digests.insert(span.first, digest);
                    pass.blocks.push(Block { span, ..block });
                } else {
                    pass.tally.counts.add_skim(&skim);
                    pass.note(Block { span, ..block }, summary);
                    done += span.count();
                }
            }
        }
        (self.progress)(done)?;
        Ok(sample)
    }
}

impl Sample {
    /// Demands that the screen found what the skim did, in those of `blocks` that both saw.
    pub fn audit(&self, blocks: &[Block], screened: &Screened) -> Result<()> {
        for (index, (block, found)) in blocks.iter().zip(&screened.summaries).enumerate() {
            let Some(skimmed) = self.0.get(&block.span.first) else { continue };
            let overlap = found.error.zip(skimmed.error).is_some_and(|(a, b)| a.lo <= b.hi && b.lo <= a.hi);
            let is_clear = screened.flagged.iter().all(|flagged| flagged.block != index);
            if !(overlap && is_clear && found.misrounded == skimmed.misrounded) {
                return Err(unsound(block.span));
            }
        }
        Ok(())
    }
}

fn unsound(span: Span) -> Error {
    Error::audit(format_args!("the skim of {span} is wrong"))
}
