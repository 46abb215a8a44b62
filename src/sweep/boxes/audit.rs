//! The audit of a box: on seeded patches, the device's screen must find what MPFR finds in outputs from another kernel.

use rayon::prelude::*;

use super::{BoxSweep, term};
use crate::device::{Counts, PatchOrder, PatchSummary};
use crate::enclosure::quintic::LONGEST;
use crate::enclosure::{PairEnclosure, Patch, ShortCut};
use crate::error::{Error, Result};
use crate::exact::{Accuracy, Bracket, Judgement};
use crate::float::{Area, Input, Inputs, Span, canonical};

/// The values of x that are audited in each pair of classes.
const FEW: u64 = 4;
/// The parcels in which a whole tile is audited.
const TILES: u64 = 3;

/// An output, and MPFR's judgement unless it has none.
struct Truth {
    pair: Input,
    output: f32,
    judgement: Option<Judgement>,
}

impl BoxSweep<'_> {
    /// The screen runs twice: once with every short cut, and once with every error flagged.
    pub fn audit(&self, enclosure: &PairEnclosure) -> Result<()> {
        let patches = self.audited(enclosure);
        if patches.is_empty() {
            return Ok(());
        }
        let rules = self.judge.goal.rules;
        let pairs: Vec<Input> = patches.iter().flat_map(|patch| patch.area.pairs(rules.dtypes.input)).collect();
        let truth = |(&pair, output): (&Input, f32)| {
            let judgement = self.judge.slice(pair).settle(pair.x().value(), output, rules, Accuracy::Rough);
            Truth { pair, output, judgement }
        };
        let truths: Vec<Truth> = pairs.par_iter().zip(self.subject.replay(&pairs)?).map(truth).collect();
        let digest = truths.iter().fold(0, |sum, truth| term(truth.pair, truth.output).wrapping_add(sum));

        let unbeaten = Counts { worst_steps: Some((u32::MAX - 1, pairs[0])), ..Counts::default() };
        for floor in [f64::INFINITY, 0.0] {
            let batch: Vec<PatchOrder> = patches.iter().map(|&patch| self.order(patch, floor, &unbeaten)).collect();
            let (found, mut rest) = (self.subject.pair_screen().screen(enclosure, rules, &batch, floor)?, &truths[..]);
            if found.digest != digest {
                return Err(Error::not_repeatable(format_args!("one of {} pairs", pairs.len())));
            }
            for (index, (patch, summary)) in patches.iter().zip(&found.summaries).enumerate() {
                // A patch is one row, so the index of a pair is its place.
                let truths = rest.split_off(..patch.area.count() as usize).expect("each pair has its truth");
                let mut counted: Vec<Option<&Truth>> = truths.iter().map(Some).collect();
                let widen = |error| enclosure.enclosure.pieces[patch.piece].widen(error, rules.metric);
                for flagged in found.flagged.iter().filter(|flagged| flagged.block == index) {
                    let truth = &truths[flagged.input as usize];
                    let is_confirmed = |error: Bracket| truth.error().is_none_or(|exact| overlap(exact, widen(error)));
                    if canonical(flagged.output) != canonical(truth.output) || !flagged.error.is_none_or(is_confirmed) {
                        return Err(refuted(truth.pair));
                    } else if flagged.error.is_none() {
                        counted[flagged.input as usize] = None;
                    }
                }
                let summary = PatchSummary { error: summary.error.map(widen), ..*summary };
                if !matches!(patch.short_cut, ShortCut::Flushed) && !agrees(summary, counted.into_iter().flatten()) {
                    return Err(refuted(truths[0].pair));
                }
            }
        }
        Ok(())
    }

    /// Single rows: a short one in each pair of classes, and a long one in each of the first parcels.
    fn audited(&self, enclosure: &PairEnclosure) -> Vec<Patch> {
        let mut random = fastrand::Rng::with_seed(0);
        let mut row = |area: Area, width: u64| {
            let first = area.x.first + random.u64(..=area.x.count().saturating_sub(width)) as u32;
            let y = Span::single(random.u32(area.y.first..=area.y.last));
            Area { x: Span::new(first, area.x.last).split(width).0, y }
        };
        let mut patches = Vec::new();
        for parcel in self.parcels.range.clone().take(TILES as usize) {
            // The short cut is that which the sweep will take.
            let whole = enclosure.patches(self.parcels.get(parcel).each_ref());
            let with_tiles = whole.into_iter().find(|patch| matches!(patch.short_cut, ShortCut::Tiles { .. }));
            patches.extend(with_tiles.map(|patch| Patch { area: row(patch.area, LONGEST.into()), ..patch }));
        }
        for area in enclosure.corners() {
            let Area { x, y } = row(area, FEW);
            patches.extend(enclosure.patches([&Inputs::from(x), &Inputs::from(y)]));
        }
        patches.into_iter().flat_map(Patch::in_whole_tiles).collect()
    }
}

impl Truth {
    fn error(&self) -> Option<Bracket> {
        self.judgement?.error
    }
}

fn overlap(a: Bracket, b: Bracket) -> bool {
    a.lo <= b.hi && b.lo <= a.hi
}

/// Whether a summary is that of these outputs. What MPFR cannot decide is no disagreement.
fn agrees<'a>(summary: PatchSummary, truths: impl Iterator<Item = &'a Truth>) -> bool {
    let Some(judgements) = truths.map(|truth| truth.judgement).collect::<Option<Vec<_>>>() else { return true };
    let misrounded = judgements.iter().filter(|judgement| judgement.comparison.is_misrounded()).count();
    let largest = judgements.iter().filter_map(|judgement| judgement.error).reduce(Bracket::max);
    let is_alike =
        largest.zip(summary.error).map_or(largest.is_none() && summary.error.is_none(), |(a, b)| overlap(a, b));
    misrounded as u64 == summary.misrounded && is_alike
}

fn refuted(pair: Input) -> Error {
    Error::audit(format_args!("MPFR does not confirm the screen's figures in the row of {pair}"))
}
