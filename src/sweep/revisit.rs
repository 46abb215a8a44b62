//! The second pass: back to the few blocks whose errors the first left in doubt.

use rayon::prelude::*;

use super::candidates::Candidate;
use super::{Judge, Sweep, Tally};
use crate::device::Block;
use crate::enclosure::Enclosure;
use crate::error::{Error, Result};
use crate::exact::{Accuracy, Bracket};
use crate::float::{Span, pow2};

/// A block of the first pass in which the metric is defined.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    pub block: Block,
    pub digest: u64,
    /// Whether none of its outputs is misrounded, close calls aside.
    pub is_right: bool,
    /// Bounds on its largest error, close calls aside.
    pub error: Bracket,
}

/// An error of this many units is well within the tolerance of a plateau.
pub(super) const NEGLIGIBLE: f64 = pow2(-22);

/// Half of what a row of the error map may be off by. The rest is left for rounding it.
pub(super) fn row_tolerance(error: f64) -> f64 {
    pow2(-11).max(error * pow2(-21))
}

impl Sweep<'_> {
    pub(super) fn revisit(&self, tally: &mut Tally, enclosure: &Enclosure, mut seen: Vec<Seen>) -> Result<()> {
        if self.judge.goal.has_map() {
            self.sharpen_rows(tally, enclosure, &seen)?;
        }
        self.sharpen_constants(tally, enclosure, &mut seen);
        if self.judge.goal.is_ratio() {
            seen.par_iter_mut().for_each(|seen| seen.error = self.judge.goal.weigh(seen.block.span, seen.error));
        }
        let candidates = &mut tally.candidates;
        seen.iter().for_each(|seen| candidates.raise(seen.error.lo));
        let threshold = candidates.threshold(self.judge);
        seen.retain(|seen| seen.error.hi >= threshold);
        seen.sort_unstable_by(|a, b| b.error.hi.total_cmp(&a.error.hi).then(a.block.span.cmp(&b.block.span)));

        // The most promising blocks come first, and few at first, since they may be enough to show a plateau.
        let (mut rest, mut batch, mut density) = (&seen[..], 4, f64::INFINITY);
        loop {
            let threshold = candidates.threshold(self.judge);
            rest = &rest[..rest.partition_point(|seen| seen.error.hi >= threshold)];
            // Blocks that cannot hold the maximum serve only to show a plateau. They are left if the last ones had
            // too few inputs near it, since the exact maximum is right in any case.
            // That includes those which at best tie with a smaller input, as the blocks of a conversion do.
            if density * (rest.len() as f64) + (candidates.len() as f64) < super::PLATEAU as f64 {
                let (floor, first) = (candidates.floor(), candidates.first_at_floor());
                let may_win =
                    |seen: &Seen| seen.error.hi > floor || (seen.error.hi == floor && seen.block.span.first <= first);
                rest = &rest[..rest.partition_point(may_win)];
            }
            if rest.first().is_none_or(|next| candidates.set_aside(self.judge, next.error.hi)) {
                return Ok(());
            }
            let floor =
                |span| if threshold > 0.0 { threshold.min(f64::MAX) * self.judge.goal.divisor(span).lo } else { 0.0 };
            let (done, mut found) = self.again(enclosure, &rest[..batch.min(rest.len())], floor)?;
            found.par_iter_mut().for_each(|found| found.error = self.judge.goal.weigh_at(found.input, found.error));
            batch *= if found.len() < super::PLATEAU / 4 { 1024 } else { 2 };
            density = found.len() as f64 / done as f64;
            found.into_iter().for_each(|found| candidates.offer(self.judge, found));
            candidates.tidy(self.judge);
            (self.progress)(0)?;
            (rest, batch) = (&rest[done..], batch.min(seen.len()));
        }
    }

    /// A constant piece bounds the error of its right output only to f64's resolution. Where that could be the
    /// maximum, MPFR bounds it over the whole piece.
    fn sharpen_constants(&self, tally: &Tally, enclosure: &Enclosure, seen: &mut [Seen]) {
        let (Judge { reference, goal }, floor) = (self.judge, tally.candidates.floor());
        let floor = seen.iter().fold(floor, |floor, seen| floor.max(seen.error.lo));
        let is_vague = |seen: &Seen| seen.is_right && seen.error.hi > floor.max(NEGLIGIBLE * goal.unit());
        let mut vague: Vec<&mut Seen> = seen.iter_mut().filter(|seen| is_vague(seen)).collect();
        vague.par_chunk_by_mut(|a, b| a.block.piece == b.block.piece).for_each(|blocks| {
            let piece = &enclosure.pieces[blocks[0].block.piece];
            let Some(right) = piece.constant(goal.rules) else { return };
            let ends = [piece.first, piece.last].map(f32::from_bits);
            let most = reference.most_error(ends, right, goal.rules, NEGLIGIBLE * goal.unit());
            blocks.iter_mut().for_each(|seen| seen.error.hi = seen.error.hi.min(most));
        });
    }

    /// Raises the lower bound of each row until no block of it can be much higher.
    fn sharpen_rows(&self, tally: &mut Tally, enclosure: &Enclosure, seen: &[Seen]) -> Result<()> {
        let enough: Vec<f64> =
            tally.rows.iter().map(|row| row.error.map_or(0.0, |lo| lo + row_tolerance(lo))).collect();
        let doubtful: Vec<Seen> =
            seen.iter().filter(|seen| seen.error.hi > enough[seen.block.span.row()]).copied().collect();
        let mut rest = &doubtful[..];
        while !rest.is_empty() {
            let (done, found) = self.again(enclosure, rest, |span| enough[span.row()])?;
            let settle = |found: &Candidate| {
                let [x, y] = [found.input, found.output].map(f32::from_bits);
                let judgement = self.judge.reference.settle(x, y, self.judge.goal.rules, Accuracy::Rough);
                judgement.and_then(|judgement| judgement.error).unwrap_or(found.error).lo
            };
            for (found, error) in found.iter().zip(found.par_iter().map(settle).collect::<Vec<_>>()) {
                tally.rows[Span::single(found.input).row()].raise(Some(error));
            }
            tally.settled += found.len() as u64;
            rest = &rest[done..];
        }
        Ok(())
    }

    /// Screens a prefix of `seen` again. Gives its length, and its inputs whose error may reach the block's `floor`.
    fn again(
        &self,
        enclosure: &Enclosure,
        seen: &[Seen],
        floor: impl Fn(Span) -> f64,
    ) -> Result<(usize, Vec<Candidate>)> {
        // The device compares bounds before they are widened, so the floor is lowered by more than that.
        let block = |seen: &Seen| Block { floor: floor(seen.block.span) * (1.0 - pow2(-48)), ..seen.block };
        let screened =
            self.screen.judge(enclosure, self.judge.goal.rules, &seen.iter().map(block).collect::<Vec<_>>())?;
        if let Some((changed, _)) = seen.iter().zip(&screened.summaries).find(|(seen, now)| seen.digest != now.digest) {
            return Err(Error::not_repeatable(changed.block.span));
        }
        let found = screened.flagged.iter().filter_map(|flagged| {
            let error =
                enclosure.pieces[seen[flagged.block].block.piece].widen(flagged.error?, self.judge.goal.rules.metric);
            Some(Candidate { input: flagged.input, output: flagged.output.to_bits(), error })
        });
        Ok((screened.summaries.len(), found.collect()))
    }
}
