//! The first pass of the screen, over every input.

use std::collections::HashMap;
use std::time::Instant;

use rayon::prelude::*;

use super::revisit::Seen;
use super::skim::Sample;
use super::survey::Streak;
use super::{Sweep, Tally};
use crate::device::{BLOCK, Block, Probe, Summary};
use crate::enclosure::{Enclosure, Pattern};
use crate::error::{Error, Result};
use crate::float::Inputs;

/// The close calls that each core settles between two reports of progress.
const SETTLED: usize = 1 << 11;

/// The first pass so far.
pub(super) struct Pass<'a> {
    pub tally: &'a mut Tally,
    /// The blocks that are still to be screened.
    pub blocks: Vec<Block>,
    seen: Vec<Seen>,
    /// Only a sweep with a survey keeps them.
    streaks: Vec<Streak>,
    /// The digests that some of `blocks` had in an earlier run, by their first inputs.
    pub digests: HashMap<u32, u64>,
}

impl Pass<'_> {
    /// Adds a block's summary, whose bounds are true ones.
    pub fn note(&mut self, block: Block, summary: Summary) {
        self.tally.add_digest(block.span, summary.digest);
        let row = &mut self.tally.rows[block.span.row()];
        row.misrounded += u64::from(summary.misrounded);
        row.raise(summary.error.map(|error| error.lo));
        self.seen.extend(summary.error.map(|error| Seen {
            block,
            digest: summary.digest,
            is_right: summary.misrounded == 0,
            error,
        }));
    }
}

impl Sweep<'_> {
    /// Gives the inputs that were left out because of the deadline.
    pub(super) fn add_screened(&self, tally: &mut Tally, inputs: &Inputs, enclosure: &Enclosure) -> Result<Inputs> {
        assert_eq!(
            enclosure.parts(inputs).map(|(_, part)| part.count()).sum::<u64>(),
            inputs.count(),
            "pieces tile the inputs"
        );
        let (rules, seen) = (self.judge.goal.rules, Vec::with_capacity((inputs.count() / u64::from(BLOCK)) as usize));
        // A device without fused short cuts surveys the outputs that it screens, which spares a run of the subject.
        let (is_surveyed, is_fused, before) =
            (self.judge.goal.is_surveyed(), self.screen.has_fused_short_cuts(), tally.digest());
        let (mut pass, mut sample) =
            (Pass { tally, blocks: Vec::new(), seen, streaks: Vec::new(), digests: HashMap::new() }, Sample::default());
        if is_fused {
            self.probe(&mut pass, inputs, enclosure)?;
            sample = self.skim(&mut pass, enclosure)?;
        } else if is_surveyed {
            pass.blocks = self.blocks_to_survey(enclosure, inputs);
        } else {
            pass.blocks = Block::all(enclosure, inputs);
        }

        let blocks = std::mem::take(&mut pass.blocks);
        let mut rest = &blocks[..];
        while !rest.is_empty() && self.deadline.is_none_or(|deadline| Instant::now() < deadline) {
            let screened = match is_surveyed && !is_fused {
                true => self.survey(pass.tally, enclosure, rest)?,
                false => self.screen.judge(enclosure, rules, rest)?,
            };
            let done = rest.split_off(..screened.summaries.len()).expect("a device finishes a prefix");
            for (&block, summary) in done.iter().zip(&screened.summaries) {
                if pass.digests.get(&block.span.first).is_some_and(|&digest| digest != summary.digest) {
                    return Err(Error::not_repeatable(block.span));
                }
                let error = summary.error.map(|error| enclosure.pieces[block.piece].widen(error, rules.metric));
                pass.note(block, Summary { error, ..*summary });
            }
            sample.audit(done, &screened)?;
            pass.tally.counts.merge(&screened.counts);
            let close = screened.flagged.iter().filter(|flagged| flagged.error.is_none());
            let mut close: Vec<(u32, f32)> = close.map(|call| (call.input, call.output)).collect();
            close.par_sort_unstable_by_key(|(input, _)| *input);
            self.subject.binding().confirm_outputs(close.iter().map(|&(input, output)| (input.into(), output)))?;
            // Progress follows the close calls, since it is they that take the time if there are many.
            let (batches, mut left) = (close.chunks(SETTLED * rayon::current_num_threads()), Block::count(done));
            let share = left / batches.len().max(1) as u64;
            for close in batches {
                self.judge.settle_all(pass.tally, close);
                (self.progress)(share)?;
                left -= share;
            }
            (self.progress)(left)?;
        }
        let left_out = rest.iter().map(|block| block.span).collect();
        if is_surveyed && is_fused {
            let digest = pass.tally.digest().wrapping_sub(before);
            self.survey_apart(pass.tally, enclosure, &inputs.without(&left_out), (&pass.seen, &pass.streaks), digest)?;
        }
        pass.seen.iter().for_each(|seen| pass.tally.survey.sketch(self.judge.goal, seen.block.span, Some(seen.error)));
        self.revisit(pass.tally, enclosure, pass.seen)?;
        Ok(left_out)
    }

    /// Where the right outputs follow a pattern, a block that shows it needs no more. The others remain.
    fn probe(&self, pass: &mut Pass, inputs: &Inputs, enclosure: &Enclosure) -> Result<()> {
        let mut patterned: Vec<(Block, Pattern)> = Vec::new();
        for (piece, part) in enclosure.parts(inputs) {
            let blocks = Block::cut((piece, part));
            match enclosure.pieces[piece].pattern(part, self.judge.goal.rules) {
                Some(pattern) => patterned
                    .extend(blocks.map(|block| {
                        (block, Pattern { output: pattern.at(block.span.first - part.first), ..pattern })
                    })),
                None => pass.blocks.extend(blocks),
            }
        }
        let probes: Vec<Probe> =
            patterned.iter().map(|&(block, pattern)| Probe { span: block.span, pattern: Some(pattern) }).collect();
        let (mut done, is_surveyed) = (0, self.judge.goal.is_surveyed());
        self.screen.probe_all(&probes, |index, probed| {
            let (block, pattern) = patterned[index];
            if probed.follows {
                pass.tally.counts.add_pattern(block.span.first, &pattern);
                pass.note(block, Summary { digest: probed.digest, error: pattern.error, misrounded: 0 });
                done += block.span.count();
                if is_surveyed {
                    Streak { block, pattern, digest: probed.digest }.add_to(&mut pass.streaks);
                }
            } else {
                pass.digests.insert(block.span.first, probed.digest);
                pass.blocks.push(block);
            }
            Ok(())
        })?;
        (self.progress)(done)
    }
}
