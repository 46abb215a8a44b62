//! The survey of inputs that have been probed, skimmed or screened already. What was found then shortens it.

use super::pass::{BATCH, FIRST_BATCH};
use crate::device::Block;
use crate::device::host::Patterned;
use crate::enclosure::{Enclosure, Pattern};
use crate::error::{Error, Result};
use crate::float::{Inputs, Span};
use crate::sweep::revisit::Seen;
use crate::sweep::{Sweep, Tally};

/// Consecutive blocks of one piece whose outputs follow its pattern.
pub(in crate::sweep) struct Streak {
    pub block: Block,
    pub pattern: Pattern,
    pub digest: u64,
}

impl Streak {
    /// Adds it to `streaks`, as a part of the last if it goes on from there.
    pub fn add_to(self, streaks: &mut Vec<Self>) {
        let Block { span, piece, .. } = self.block;
        match streaks.last_mut() {
            Some(last)
                if last.block.piece == piece && last.block.span.last + 1 == span.first && last.leads_to(&self) =>
            {
                (last.block.span.last, last.digest) = (span.last, last.digest.wrapping_add(self.digest));
            }
            _ => streaks.push(self),
        }
    }

    /// Whether `next` has the same pattern, with the same bounds on its errors.
    fn leads_to(&self, next: &Self) -> bool {
        let (ours, theirs) = (self.pattern, next.pattern);
        (ours.at(self.block.span.count() as u32), ours.stride, ours.error)
            == (theirs.output, theirs.stride, theirs.error)
    }
}

impl Sweep<'_> {
    /// Surveys `inputs`, in which the screen has `seen` these blocks and found these `streaks`. The outputs that are
    /// computed again must have the `digest` that the screen's had.
    pub(in crate::sweep) fn survey_apart(
        &self,
        tally: &mut Tally,
        enclosure: &Enclosure,
        inputs: &Inputs,
        (seen, streaks): (&[Seen], &[Streak]),
        digest: u64,
    ) -> Result<()> {
        // The blocks that may add to a list come first, so that its floor has risen for the others.
        let least = tally.survey.list.least_wanted(&self.judge.goal.plan.questions);
        let promising: Inputs = seen.iter().filter(|seen| seen.error.hi > least).map(|seen| seen.block.span).collect();
        let unpatterned = inputs.without(&streaks.iter().map(|streak| streak.block.span).collect());
        let first = self.blocks_to_survey(enclosure, &unpatterned.intersect(&promising));
        let others = self.blocks_by_column(enclosure, &unpatterned.without(&promising));
        let mut sum = self.survey_all(tally, enclosure, &first, FIRST_BATCH)?;
        sum = sum.wrapping_add(self.survey_all(tally, enclosure, &others, BATCH)?);

        let mut left = Vec::new();
        for streak in streaks {
            match self.add_streak(tally, enclosure, streak) {
                true => sum = sum.wrapping_add(streak.digest),
                false => left.push(streak.block.span),
            }
        }
        let left = self.blocks_to_survey(enclosure, &left.into_iter().collect());
        sum = sum.wrapping_add(self.survey_all(tally, enclosure, &left, FIRST_BATCH)?);
        match inputs.spans() {
            [first, ..] if sum != digest => {
                Err(Error::not_repeatable(Span::new(first.first, inputs.spans()[inputs.spans().len() - 1].last)))
            }
            _ => Ok(()),
        }
    }

    /// Surveys `blocks` in batches that grow from this `size`, and gives the digest of their outputs.
    fn survey_all(&self, tally: &mut Tally, enclosure: &Enclosure, blocks: &[Block], size: usize) -> Result<u64> {
        let (goal, mut digest) = (self.judge.goal, 0u64);
        let ask = |asked: &[_]| self.screen.survey(enclosure, goal.rules, asked);
        // The tally has these inputs already, so none can be left out.
        Sweep { deadline: None, ..*self }.in_batches(
            blocks,
            (tally.survey.floor(goal), size),
            ask,
            |done, mut surveyed| {
                digest = surveyed.blocks.iter().fold(digest, |sum, block| sum.wrapping_add(block.2));
                (self.progress)(0)?;
                self.take_surveyed(tally, done, &mut surveyed)
            },
        )?;
        Ok(digest)
    }

    /// Adds a streak without its outputs, column by column, or else nothing of it.
    fn add_streak(&self, tally: &mut Tally, enclosure: &Enclosure, streak: &Streak) -> bool {
        let (goal, survey, Block { span: whole, piece, .. }) = (self.judge.goal, &mut tally.survey, streak.block);
        let part = |span: Span| {
            let pattern = Pattern { output: streak.pattern.at(span.first - whole.first), ..streak.pattern };
            let question = goal.question(span, survey.floor(goal));
            Some((span, Patterned::new(&enclosure.pieces[piece], span, pattern, goal.rules, question)?))
        };
        let Some(parts) = goal.plan.by_column(whole).map(part).collect::<Option<Vec<_>>>() else { return false };
        for (span, Patterned { relief, course, sum }) in parts {
            survey.add_relief(goal, span.first, &relief);
            survey.add_course(course);
            survey.add_to_sum(sum);
            survey.add_peaks(span, &relief);
        }
        true
    }
}
