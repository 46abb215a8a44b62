//! The second pass: back to the few blocks whose errors the first left in doubt.

use rayon::prelude::*;

use super::contest::Contender;
use super::{Sweep, Tally};
use crate::device::Block;
use crate::enclosure::Enclosure;
use crate::error::{Error, Result};
use crate::exact::{Accuracy, Bounds};
use crate::float::{Bits, Span, pow2};

/// A block of the first pass in which the metric is defined.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    pub block: Block,
    pub digest: u64,
    /// Bounds on its largest error, close calls aside.
    pub error: Bounds,
}

/// Half of what a row of the error map may be off by. The rest is left for rounding it.
fn row_tolerance(error: f64) -> f64 {
    pow2(-11).max(error * pow2(-21))
}

impl Sweep<'_> {
    pub(super) fn revisit(&self, tally: &mut Tally, enclosure: &Enclosure, mut seen: Vec<Seen>) -> Result<()> {
        if self.goal.has_map() {
            self.sharpen_rows(tally, enclosure, &seen)?;
        }
        if self.goal.per.is_some() {
            seen.par_iter_mut().for_each(|seen| seen.error = self.goal.weigh(seen.block.span, seen.error));
        }
        let contest = &mut tally.contest;
        seen.iter().for_each(|seen| contest.raise(seen.error.lo));
        let threshold = contest.threshold(self);
        seen.retain(|seen| seen.error.hi >= threshold);
        seen.sort_unstable_by(|a, b| b.error.hi.total_cmp(&a.error.hi).then(a.block.span.cmp(&b.block.span)));

        // The most promising blocks come first, and few at first, since they may be enough to show a plateau.
        let (mut rest, mut batch, mut density) = (&seen[..], 4, f64::INFINITY);
        loop {
            let threshold = contest.threshold(self);
            rest = &rest[..rest.partition_point(|seen| seen.error.hi >= threshold)];
            // Blocks that cannot hold the maximum serve only to show a plateau. They are left if the last ones had
            // too few inputs near it, since the exact maximum is right in any case.
            if density * (rest.len() as f64) + (contest.len() as f64) < super::PLATEAU as f64 {
                rest = &rest[..rest.partition_point(|seen| seen.error.hi >= contest.floor())];
            }
            if rest.first().is_none_or(|next| contest.waive(self, next.error.hi)) {
                return Ok(());
            }
            let floor = |span| if threshold > 0.0 { threshold.min(f64::MAX) * self.goal.divisor(span).lo } else { 0.0 };
            let (done, mut found) = self.again(enclosure, &rest[..batch.min(rest.len())], floor)?;
            found
                .par_iter_mut()
                .for_each(|found| found.error = self.goal.weigh(Span::single(found.input), found.error));
            batch *= if found.len() < super::PLATEAU / 4 { 1024 } else { 2 };
            density = found.len() as f64 / done as f64;
            found.into_iter().for_each(|found| contest.offer(self, found));
            contest.tidy(self);
            (rest, batch) = (&rest[done..], batch.min(seen.len()));
        }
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
            let settle = |found: &Contender| {
                let [x, y] = [found.input, found.output].map(f32::from_bits);
                let verdict = self.reference.settle(x, y, self.goal.rules, Accuracy::Rough);
                verdict.and_then(|verdict| verdict.error).unwrap_or(found.error).lo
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
    ) -> Result<(usize, Vec<Contender>)> {
        // The device compares bounds before they are widened, so the floor is lowered by more than that.
        let block = |seen: &Seen| Block { floor: floor(seen.block.span) * (1.0 - pow2(-48)), ..seen.block };
        let screened = self.runner.screen(enclosure, self.goal.rules, &seen.iter().map(block).collect::<Vec<_>>())?;
        if let Some((changed, _)) = seen.iter().zip(&screened.summaries).find(|(seen, now)| seen.digest != now.digest) {
            return Err(not_repeatable(changed.block.span));
        }
        let found = screened.calls.iter().filter_map(|call| {
            let error = enclosure.pieces[seen[call.block].block.piece].widen(call.error?, self.goal.rules.metric);
            Some(Contender { input: call.input, output: call.output.to_bits(), error })
        });
        Ok((screened.summaries.len(), found.collect()))
    }
}

pub(super) fn not_repeatable(span: Span) -> Error {
    Error::system(format!(
        "the subject gave other outputs when it was run again on {}:{}; only a function of its input alone can be measured",
        Bits(span.first),
        Bits(span.last)
    ))
}
