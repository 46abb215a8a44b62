//! The survey of blocks on a device, and the passes for absolute and relative errors that it shortens.

use rayon::prelude::*;

use super::Survey;
use crate::device::{Block, Look, Question, Surveyed};
use crate::enclosure::Enclosure;
use crate::error::Result;
use crate::float::Inputs;
use crate::sweep::{Goal, Sweep, Tally};

/// The floor of a list rises between batches, so they start with so few blocks, and grow by this factor.
pub(super) const FIRST_BATCH: usize = 2;
const GROWTH: usize = 4;
/// The most blocks in a batch: a few milliseconds of a GPU, in which the host takes in the batch before.
pub(super) const BATCH: usize = 1 << 13;

/// The blocks that are swept first for an absolute or a relative maximum, to learn how large it is at least.
const LEADERS: usize = 8;

impl Survey {
    /// The blocks to start with. The more it has had, the higher the floor of its list already is.
    pub(in crate::sweep) fn first_batch(&self, goal: &Goal) -> usize {
        if goal.plan.questions.list { BATCH.min(GROWTH * self.peaks.len() + FIRST_BATCH) } else { BATCH }
    }
}

impl Sweep<'_> {
    /// The blocks of `inputs`, each within one column of the curve.
    pub(super) fn blocks_by_column(&self, enclosure: &Enclosure, inputs: &Inputs) -> Vec<Block> {
        let by_column = |(piece, part)| self.judge.goal.plan.by_column(part).map(move |span| (piece, span));
        enclosure.parts(inputs).flat_map(by_column).flat_map(Block::cut).collect()
    }

    /// The same, but a list has them shuffled, so that it soon has its large errors, or is soon known to be too long.
    pub(in crate::sweep) fn blocks_to_survey(&self, enclosure: &Enclosure, inputs: &Inputs) -> Vec<Block> {
        let mut blocks = self.blocks_by_column(enclosure, inputs);
        if self.judge.goal.plan.questions.list {
            fastrand::Rng::with_seed(0).shuffle(&mut blocks);
        }
        blocks
    }

    /// Passes `blocks` to `ask` in batches that grow from this `size`, and each result to `take`, which gives the next
    /// `floor` of the list. Gives the blocks that the deadline left out.
    pub(in crate::sweep) fn in_batches<'b>(
        &self,
        mut blocks: &'b [Block],
        (mut floor, mut size): (f64, usize),
        ask: impl Fn(&[(Block, Question)]) -> Result<Surveyed> + Sync,
        mut take: impl FnMut(&[Block], Surveyed) -> Result<f64> + Send,
    ) -> Result<&'b [Block]> {
        let mut fetch = |floor: f64, size: usize| -> Result<_> {
            if blocks.is_empty() || !self.has_time() {
                return Ok(None);
            }
            // The last batches shrink, since the device is idle while the host takes in the very last.
            let size = size.min((2 * blocks.len() / 3).max(BATCH / 4)).min(blocks.len());
            let surveyed = ask(&self.questions(&blocks[..size], floor))?;
            Ok(Some((blocks.split_off(..surveyed.blocks.len()).expect("a device finishes a prefix"), surveyed)))
        };
        let mut next = fetch(floor, size)?;
        while let Some((done, surveyed)) = next {
            // A device goes ahead with the floor that it has, once that has had time to rise. The host has no core to spare.
            if size == BATCH && self.screen.has_fused_short_cuts() {
                let (fetched, taken) = rayon::join(|| fetch(floor, size), || take(done, surveyed));
                (floor, next) = (taken?, fetched?);
            } else {
                (floor, size) = (take(done, surveyed)?, BATCH.min(GROWTH * size));
                next = fetch(floor, size)?;
            }
        }
        Ok(blocks)
    }

    fn questions(&self, blocks: &[Block], floor: f64) -> Vec<(Block, Question)> {
        let goal = self.judge.goal;
        let asked = |&block: &Block| (block, goal.question(block.span, floor));
        // Only a limit that is a formula makes a question slow.
        if goal.is_ratio() { blocks.par_iter().map(asked).collect() } else { blocks.iter().map(asked).collect() }
    }

    /// Adds what the device found in `blocks`, and has MPFR look at the outputs that it left in doubt. Gives the list's floor.
    pub(in crate::sweep) fn take_surveyed(
        &self,
        tally: &mut Tally,
        blocks: &[Block],
        surveyed: &mut Surveyed,
    ) -> Result<f64> {
        let (judge, goal, survey) = (self.judge, self.judge.goal, &mut tally.survey);
        let floor = survey.floor(goal);
        survey.add_sums(&surveyed.sums);
        for (block, (relief, course, _)) in blocks.iter().zip(&surveyed.blocks) {
            survey.add_relief(goal, block.span.first, relief);
            survey.add_course(*course);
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
        blocks.iter().zip(&surveyed.blocks).for_each(|(block, (relief, ..))| survey.add_peaks(block.span, relief));
        survey.list.tidy(judge);
        survey.check(goal).map(|()| survey.floor(goal))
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
