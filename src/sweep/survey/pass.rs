//! The survey of blocks on a device, and the passes for absolute and relative errors that it shortens.

use rayon::prelude::*;

use super::Survey;
use crate::device::{Block, Look, Screened, Surveyed};
use crate::enclosure::Enclosure;
use crate::error::Result;
use crate::float::Inputs;
use crate::sweep::{Sweep, Tally};

/// The floor of a list rises between batches, so they start with so few blocks, and grow by this factor.
pub(super) const FIRST_BATCH: usize = 2;
pub(super) const GROWTH: usize = 4;

/// The blocks that are swept first for an absolute or a relative maximum, to learn how large it is at least.
const LEADERS: usize = 8;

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

    /// Surveys a prefix of `blocks` on a device without fused short cuts, which screens the same outputs.
    pub(in crate::sweep) fn survey(
        &self,
        tally: &mut Tally,
        enclosure: &Enclosure,
        blocks: &[Block],
    ) -> Result<Screened> {
        let (goal, survey) = (self.judge.goal, &tally.survey);
        let most = if goal.plan.questions.list { GROWTH * survey.peaks.len() + FIRST_BATCH } else { usize::MAX };
        let mut surveyed = self.ask(enclosure, &blocks[..blocks.len().min(most)], survey.floor(goal))?;
        self.take_in(tally, blocks, &mut surveyed)?;
        Ok(surveyed.screened.expect("this device screens what it surveys"))
    }

    /// Has the device survey a prefix of `blocks`, for a list with this `floor`.
    pub(super) fn ask(&self, enclosure: &Enclosure, blocks: &[Block], floor: f64) -> Result<Surveyed> {
        let goal = self.judge.goal;
        let asked = |&block: &Block| (block, goal.question(block.span, floor));
        // Only a limit that is a formula makes a question slow.
        let asked: Vec<_> =
            if goal.is_ratio() { blocks.par_iter().map(asked).collect() } else { blocks.iter().map(asked).collect() };
        self.screen.survey(enclosure, goal.rules, &asked)
    }

    /// Adds what the device found in a prefix of `blocks`, and has MPFR look at the outputs that it left in doubt.
    pub(super) fn take_in(&self, tally: &mut Tally, blocks: &[Block], surveyed: &mut Surveyed) -> Result<()> {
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
        survey.check(goal)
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
