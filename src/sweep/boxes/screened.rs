//! The screen's work on one parcel, batch by batch.

use std::sync::atomic::Ordering;

use super::{BoxSweep, Shared};
use crate::device::{BLOCK, Counts, PairsScreened, PatchOrder};
use crate::enclosure::{PairEnclosure, Patch, ShortCut};
use crate::error::Result;
use crate::float::{Input, Inputs, Metric, pow2};
use crate::sweep::Tally;
use crate::sweep::candidates::Candidate;

/// The most by which a batch is larger than the last.
const GROWTH: f64 = 4.0;
/// The close calls that are settled between two reports of progress.
const SETTLED: usize = 1 << 15;

impl BoxSweep<'_> {
    pub(super) fn add_screened(&self, shared: &Shared, enclosure: &PairEnclosure, sides: [&Inputs; 2]) -> Result<()> {
        let patches = enclosure.patches(sides).into_iter().flat_map(|patch| self.grid.cut(patch));
        let mut left: Vec<Patch> = patches.flat_map(Patch::in_whole_tiles).collect();
        // The last is taken first, and the smallest pairs are the likeliest witnesses.
        left.reverse();
        // After an overflow, this parcel goes by its own load, whatever the others find.
        let mut own_reach = None;
        while !left.is_empty() {
            let (mut part, worst_steps) = {
                let tally = &shared.lock().tally;
                (tally.branch(), tally.counts.worst_steps)
            };
            // The device compares bounds before they are widened, so the floor is lower by more than that.
            let slack = if self.judge.goal.rules.metric.is_discrete() { 0.0 } else { pow2(-48) };
            let floor = part.candidates.bar(self.judge) * (1.0 - slack);
            let reach = own_reach.unwrap_or(shared.reach.load(Ordering::Relaxed));
            let (batch, taken) = self.take(&mut left, reach, floor, Counts { worst_steps, ..Counts::default() });
            let pairs: u64 = taken.iter().map(|patch| patch.area.count()).sum();
            let found = self.subject.pair_screen().screen(enclosure, self.judge.goal.rules, &batch, floor)?;
            let suitable = ((pairs as f64 * GROWTH.min(0.5 / found.load)) as u64).max(BLOCK.into());
            if found.load > 0.5 {
                shared.reach.store(suitable, Ordering::Relaxed);
            } else {
                shared.reach.fetch_max(suitable, Ordering::Relaxed);
            }
            own_reach = (own_reach.is_some() || found.load > 1.0).then_some(suitable);
            if found.load > 1.0 {
                let errors = found.summaries.iter().filter_map(|summary| summary.error);
                let candidates = &mut shared.lock().tally.candidates;
                errors.for_each(|error| candidates.raise(error.lo * (1.0 - slack)));
                left.extend(taken.into_iter().rev());
                continue;
            }
            self.absorb(&mut part, enclosure, (&batch, floor), found)?;
            shared.merge(self.judge, part, pairs);
        }
        Ok(())
    }

    /// Takes a batch of at most `reach` pairs, or one row. Gives its orders, and its patches as they were.
    fn take(
        &self,
        left: &mut Vec<Patch>,
        reach: u64,
        floor: f64,
        known: Counts<Input>,
    ) -> (Vec<PatchOrder>, Vec<Patch>) {
        let (mut batch, mut taken, mut spare) = (Vec::new(), Vec::new(), 1.0);
        while let Some(&patch) = left.last() {
            let order = self.order(patch, floor, &known);
            let room = self.subject.pair_screen().room(&order.patch).min(reach) as f64;
            let rows = (spare * room) as u64 / patch.area.x.count();
            if rows == 0 && !batch.is_empty() {
                break;
            }
            let (area, rest) = patch.area.split_rows(rows);
            left.pop();
            left.extend(rest.map(|area| Patch { area, ..patch }));
            spare -= area.count() as f64 / room;
            batch.push(PatchOrder { patch: Patch { area, ..order.patch }, ..order });
            taken.push(Patch { area, ..patch });
        }
        (batch, taken)
    }

    /// A patch keeps its short cut unless that could hide a witness, or the goal is not in ulps.
    pub(super) fn order(&self, patch: Patch, floor: f64, known: &Counts<Input>) -> PatchOrder {
        let rules = self.judge.goal.rules;
        let steps = match known.worst_steps {
            Some((most, _)) if known.is_worse(most, patch.area.at(0, rules.dtypes.input)) => most,
            Some((most, _)) => most + 1,
            None => 0,
        };
        let is_kept = match patch.short_cut {
            ShortCut::None | ShortCut::Flushed => true,
            _ if rules.metric != Metric::Ulp => false,
            ShortCut::Tiles { .. } => true,
            ShortCut::Pattern(_) if rules.smaller_gap => false,
            ShortCut::Pattern(pattern) => {
                (steps > 0 || f32::from_bits(pattern.output).is_nan())
                    && pattern.error.is_none_or(|error| error.hi < floor)
            }
        };
        PatchOrder { patch: if is_kept { patch } else { Patch { short_cut: ShortCut::None, ..patch } }, steps }
    }

    /// Adds what the screen found in a batch, in which it flagged every output whose error may reach the `floor`.
    fn absorb(
        &self,
        tally: &mut Tally<Input>,
        enclosure: &PairEnclosure,
        (batch, floor): (&[PatchOrder], f64),
        found: PairsScreened,
    ) -> Result<()> {
        let (judge, rules) = (self.judge, self.judge.goal.rules);
        let widen = |patch: Patch, error| enclosure.enclosure.pieces[patch.piece].widen(error, rules.metric);
        for (&PatchOrder { patch, .. }, summary) in batch.iter().zip(&found.summaries) {
            let cell = &mut tally.rows[self.grid.cell([patch.area.x.first, patch.area.y.first])];
            cell.misrounded += summary.misrounded;
            if let Some(error) = summary.error.map(|error| widen(patch, error)) {
                cell.raise(Some(error.lo));
                tally.candidates.set_aside(judge, error.hi.min(floor * (1.0 + pow2(-49))));
            }
            if matches!(patch.short_cut, ShortCut::Flushed) {
                tally.flushed += patch.area.count();
            }
        }
        tally.rows[0].digest = found.digest;
        tally.counts = found.counts;

        let mut close = Vec::new();
        for flagged in found.flagged {
            let patch = batch[flagged.block].patch;
            let (input, output) = (patch.area.at(flagged.input, rules.dtypes.input), flagged.output);
            match flagged.error.map(|error| widen(patch, error)) {
                Some(error) => tally.candidates.offer(judge, Candidate { input, output: output.to_bits(), error }),
                None => close.push((input, output)),
            }
        }
        close.sort_unstable_by_key(|(pair, _)| (pair.point[1], pair.point[0]));
        self.subject.binding().confirm_outputs(close.iter().copied())?;
        // Progress follows the close calls, since it is they that take the time if there are many.
        let mut left: u64 = batch.iter().map(|order| order.patch.area.count()).sum();
        let share = left / close.len().div_ceil(SETTLED).max(1) as u64;
        for close in close.chunks(SETTLED) {
            self.settle_all(tally, close);
            (self.progress)(share)?;
            left -= share;
        }
        (self.progress)(left)
    }
}
