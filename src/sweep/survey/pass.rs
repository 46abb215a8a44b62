//! The survey of blocks on a device, and the passes for absolute and relative errors that it shortens.

use rayon::prelude::*;

use super::Survey;
use crate::device::{Block, Look, Screened};
use crate::enclosure::Enclosure;
use crate::error::{Error, Result};
use crate::float::{Inputs, Span};
use crate::sweep::{Sweep, Tally};

/// The blocks that are swept first for an absolute or a relative maximum, to learn how large it is at least.
const LEADERS: usize = 8;

impl Sweep<'_> {
    /// The blocks of `inputs`, each within one column of the curve. A list has them shuffled, so that it soon has its
    /// large errors, or is soon known to be too long.
    pub(in crate::sweep) fn blocks_to_survey(&self, enclosure: &Enclosure, inputs: &Inputs) -> Vec<Block> {
        let (plan, mut blocks) = (self.judge.goal.plan, Block::all(enclosure, inputs));
        if let Some(axis) = plan.axis {
            blocks = blocks
                .into_iter()
                .flat_map(|block| axis.cut(block.span).map(move |span| Block { span, ..block }))
                .collect();
        }
        if plan.questions.list {
            fastrand::Rng::with_seed(0).shuffle(&mut blocks);
        }
        blocks
    }

    /// Surveys a prefix of `blocks`. Gives the digest of each, and what the screen found if the device has that too.
    pub(in crate::sweep) fn survey(
        &self,
        tally: &mut Tally,
        enclosure: &Enclosure,
        blocks: &[Block],
    ) -> Result<(Vec<u64>, Option<Screened>)> {
        let (judge, goal, survey) = (self.judge, self.judge.goal, &mut tally.survey);
        let floor = survey.floor(goal);
        // The floor of a list rises between batches, so they start small.
        let most = if goal.plan.questions.list { 4 * survey.peaks.len() + 2 } else { usize::MAX };
        let asked: Vec<_> = blocks[..blocks.len().min(most)]
            .par_iter()
            .with_min_len(1 << 12)
            .map(|&block| (block, goal.question(block.span, floor)))
            .collect();
        let mut surveyed = self.screen.survey(enclosure, goal.rules, &asked)?;

        survey.add_sums(&surveyed.sums);
        for (block, (relief, course, _)) in blocks.iter().zip(&surveyed.blocks) {
            survey.add_relief(goal, block.span.first, relief);
            survey.courses.push(*course);
        }
        let doubts: Vec<_> = surveyed.flagged.iter().filter(|flagged| flagged.error.is_none()).collect();
        for doubts in doubts.chunks(1 << 14) {
            let looks: Vec<Option<Look>> =
                doubts.par_iter().map(|doubt| judge.look(doubt.input, doubt.output, floor)).collect();
            for (doubt, look) in doubts.iter().zip(looks) {
                look.iter().for_each(|look| surveyed.blocks[doubt.block].0.add(look));
                judge.take(survey, doubt.input, doubt.output, look);
            }
            (self.progress)(0)?;
        }
        tally.settled += doubts.len() as u64;
        for flagged in &surveyed.flagged {
            flagged.error.into_iter().for_each(|error| survey.list.offer(flagged.input, flagged.output, error));
        }
        for (block, (relief, ..)) in blocks.iter().zip(&surveyed.blocks) {
            survey.peaks.push((block.span, [1, 2].map(|metric| relief.highest[metric].max(-relief.lowest[metric]))));
        }
        survey.list.tidy(judge);
        survey.check(goal)?;
        Ok((surveyed.blocks.iter().map(|block| block.2).collect(), surveyed.screened))
    }

    /// Surveys `inputs` in a run of their own, whose outputs must have the `digest` that the screen's had.
    pub(in crate::sweep) fn survey_apart(
        &self,
        tally: &mut Tally,
        enclosure: &Enclosure,
        inputs: &Inputs,
        digest: u64,
    ) -> Result<()> {
        let blocks = self.blocks_to_survey(enclosure, inputs);
        let (mut rest, mut sum) = (&blocks[..], 0u64);
        while !rest.is_empty() {
            let (digests, _) = self.survey(tally, enclosure, rest)?;
            rest = &rest[digests.len()..];
            sum = digests.into_iter().fold(sum, u64::wrapping_add);
            (self.progress)(0)?;
        }
        match inputs.spans() {
            [first, ..] if sum != digest => {
                Err(Error::not_repeatable(Span::new(first.first, inputs.spans()[inputs.spans().len() - 1].last)))
            }
            _ => Ok(()),
        }
    }

    /// Starts a pass for absolute or relative errors with the blocks that may hold the largest, by an `earlier` survey,
    /// and takes those as done that cannot. The pass then has only its maximum.
    pub fn add_known(&self, tally: &mut Tally, earlier: &Survey, enclosure: Option<&Enclosure>) -> Result<()> {
        let metric = self.judge.goal.rules.metric;
        let leaders = earlier.highest_blocks(metric, LEADERS).without(&tally.inputs);
        if leaders.is_empty() {
            return Ok(());
        }
        self.add(tally, &leaders, enclosure)?;
        let below = earlier.blocks_below(metric, tally.candidates.threshold(self.judge)).without(&tally.inputs);
        tally.inputs = tally.inputs.union(&below);
        (self.progress)(below.count())
    }
}
