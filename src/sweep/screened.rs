//! The first pass of the screen, over every input.

use std::collections::HashMap;
use std::time::Instant;

use rayon::prelude::*;

use super::revisit::Seen;
use super::skim::Sample;
use super::survey::Streak;
use super::{Sweep, Tally};
use crate::device::{BLOCK, Block, Probe, Screened, Summary};
use crate::enclosure::{Enclosure, Pattern};
use crate::error::{Error, Result};
use crate::float::Inputs;

/// The close calls that each core settles between two reports of progress.
const SETTLED: usize = 1 << 11;
/// A survey shares the screen's run of the subject, unless that has less than one input in this many. Those are not
/// worth the small batches with which a list starts.
const FEW: u64 = 16;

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
    sample: Sample,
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

    /// Takes out the blocks that have had no earlier run, unless they have fewer inputs than `least`.
    fn take_fresh(&mut self, least: u64) -> Inputs {
        let is_fresh = |block: &Block| !self.digests.contains_key(&block.span.first);
        let fresh: Inputs = self.blocks.iter().filter(|block| is_fresh(block)).map(|block| block.span).collect();
        if fresh.count() < least {
            return Inputs::default();
        }
        self.blocks.retain(|block| !is_fresh(block));
        fresh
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
        let (goal, before) = (self.judge.goal, tally.digest());
        let (digests, sample) = Default::default();
        let mut pass = Pass { tally, blocks: Vec::new(), seen, streaks: Vec::new(), digests, sample };
        if self.screen.has_fused_short_cuts() {
            self.probe(&mut pass, inputs, enclosure)?;
            pass.sample = self.skim(&mut pass, enclosure)?;
        } else {
            pass.blocks = Block::all(enclosure, inputs);
        }
        let together = if goal.is_surveyed() { pass.take_fresh(inputs.count() / FEW) } else { Inputs::default() };

        let blocks = std::mem::take(&mut pass.blocks);
        let mut rest = &blocks[..];
        while !rest.is_empty() && self.has_time() {
            let screened = self.screen.judge(enclosure, rules, rest)?;
            let done = rest.split_off(..screened.summaries.len()).expect("a device finishes a prefix");
            self.take_screened(&mut pass, enclosure, done, &screened)?;
        }
        let mut left_out: Inputs = rest.iter().map(|block| block.span).collect();
        if goal.is_surveyed() {
            let (apart, earlier) = (inputs.without(&left_out).without(&together), pass.seen.len());
            let digest = pass.tally.digest().wrapping_sub(before);
            pass.tally.survey.foresee(goal, pass.seen.iter().map(|seen| seen.error.lo));
            left_out = left_out.union(&self.survey_with_screen(&mut pass, enclosure, &together)?);
            self.survey_apart(pass.tally, enclosure, &apart, (&pass.seen[..earlier], &pass.streaks), digest)?;
        }
        pass.seen.iter().for_each(|seen| pass.tally.survey.sketch(goal, seen.block.span, Some(seen.error)));
        self.revisit(pass.tally, enclosure, pass.seen)?;
        Ok(left_out)
    }

    pub(super) fn has_time(&self) -> bool {
        self.deadline.is_none_or(|deadline| Instant::now() < deadline)
    }

    /// Screens and surveys `inputs` in one run of the subject, and gives those that the deadline left out.
    fn survey_with_screen(&self, pass: &mut Pass, enclosure: &Enclosure, inputs: &Inputs) -> Result<Inputs> {
        let (goal, blocks) = (self.judge.goal, self.blocks_to_survey(enclosure, inputs));
        let ask = |asked: &[_]| self.screen.survey_and_judge(enclosure, goal.rules, asked);
        let (floor, size) = (pass.tally.survey.floor(goal), pass.tally.survey.first_batch(goal));
        let rest = self.in_batches(&blocks, (floor, size), ask, |done, mut surveyed| {
            let floor = self.take_surveyed(pass.tally, done, &mut surveyed)?;
            let screened = surveyed.screened.expect("the device judged what it surveyed");
            self.take_screened(pass, enclosure, done, &screened).map(|()| floor)
        })?;
        Ok(rest.iter().map(|block| block.span).collect())
    }

    /// Adds what the screen found in the blocks that are `done`, and settles their close calls.
    fn take_screened(&self, pass: &mut Pass, enclosure: &Enclosure, done: &[Block], screened: &Screened) -> Result<()> {
        let metric = self.judge.goal.rules.metric;
        for (&block, summary) in done.iter().zip(&screened.summaries) {
            if pass.digests.get(&block.span.first).is_some_and(|&digest| digest != summary.digest) {
                return Err(Error::not_repeatable(block.span));
            }
            let error = summary.error.map(|error| enclosure.pieces[block.piece].widen(error, metric));
            pass.note(block, Summary { error, ..*summary });
        }
        pass.sample.audit(done, screened)?;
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
        (self.progress)(left)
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
