//! The sweep of a box: every pair of two sets goes through a subject, and every output is judged.
//!
//! Threads take parcels in turn, so that a GPU works on one while MPFR proves or settles others. There is one pass: the
//! screen flags each output that may be the worst so far, and the order of the parcels makes those few.

mod audit;
mod layout;
mod screened;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use layout::{Grid, Parcels};

use super::tally::share;
use super::{Judge, Progress, Tally};
use crate::device::{BLOCK, Loaded};
use crate::enclosure::PairEnclosure;
use crate::error::Result;
use crate::float::{Area, Input, Inputs, canonical, digest, row_key};
use crate::record::{Census, Figures, HeatMap};

/// All that is known of some parcels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BoxTally {
    /// Its rows are the cells.
    tally: Tally<Input>,
    /// How many of the shard's parcels it has, from the first on.
    pub parcels: u64,
    pub pairs: u128,
}

impl BoxTally {
    pub fn new(grid: &Grid) -> Self {
        Self { tally: Tally::with_rows(grid.cells()), parcels: 0, pairs: 0 }
    }
}

/// One subject of two arguments against one reference.
#[derive(Clone, Copy)]
pub struct BoxSweep<'a> {
    pub subject: &'a Loaded<'a>,
    /// Its goal has no plan, and no limit but a number.
    pub judge: Judge<'a>,
    /// Without it, MPFR sees every output.
    pub enclosure: Option<&'a PairEnclosure>,
    pub parcels: &'a Parcels,
    pub grid: &'a Grid,
    pub threads: usize,
    pub progress: Progress<'a>,
}

/// The tally that the threads add to.
struct Shared<'a> {
    tally: Mutex<&'a mut BoxTally>,
    /// The most pairs of a batch. It grows while the device's buffers have room to spare.
    reach: AtomicU64,
}

impl<'a> Shared<'a> {
    fn lock(&self) -> MutexGuard<'_, &'a mut BoxTally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn merge(&self, judge: Judge, part: Tally<Input>, pairs: u64) {
        let (whole, has_candidates) = (&mut *self.lock(), part.candidates.len() > 0);
        whole.pairs += u128::from(pairs);
        whole.tally.merge(part);
        if has_candidates {
            whole.tally.candidates.tidy(judge);
        }
    }
}

impl BoxSweep<'_> {
    pub fn is_done(&self, tally: &BoxTally) -> bool {
        self.parcels.range.start + tally.parcels >= self.parcels.range.end
    }

    /// Adds the parcels that the tally lacks. After a `deadline`, it begins no further one.
    pub fn add(&self, tally: &mut BoxTally, deadline: Option<Instant>) -> Result<()> {
        let (range, first) = (&self.parcels.range, self.parcels.range.start + tally.parcels);
        // A fresh tally has no floor yet, so any output may be flagged.
        let reach = if tally.pairs == 0 { BLOCK.into() } else { tally.pairs.min(u32::MAX.into()) as u64 };
        let (shared, next) = (Shared { tally: Mutex::new(tally), reach: reach.into() }, AtomicU64::new(first));
        let has_failed = AtomicBool::new(false);
        // A thread finishes each parcel that it takes, so the finished ones are a prefix.
        let serve = || loop {
            let parcel = next.fetch_add(1, Ordering::Relaxed);
            if parcel >= range.end {
                return Ok(());
            }
            let [xs, ys] = self.parcels.get(parcel);
            let added = catch_unwind(AssertUnwindSafe(|| match self.enclosure {
                Some(enclosure) => self.add_screened(&shared, enclosure, [&xs, &ys]),
                None => self.add_plainly(&shared, [&xs, &ys]),
            }));
            has_failed.fetch_or(!matches!(added, Ok(Ok(()))), Ordering::Relaxed);
            added.unwrap_or_else(|panic| resume_unwind(panic))?;
            if has_failed.load(Ordering::Relaxed) || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(());
            }
        };
        // They are not rayon's threads, which could take up a parcel while they hold the tally.
        let results: Vec<Result<()>> = std::thread::scope(|scope| {
            let threads: Vec<_> = (first..range.end).take(self.threads).map(|_| scope.spawn(serve)).collect();
            threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
        });
        results.into_iter().collect::<Result<()>>()?;
        shared.lock().parcels = next.into_inner().min(range.end) - range.start;
        Ok(())
    }

    /// MPFR alone: no enclosure and no screen.
    fn add_plainly(&self, shared: &Shared, [xs, ys]: [&Inputs; 2]) -> Result<()> {
        let dtypes = self.judge.goal.rules.dtypes;
        let pairs: Vec<Input> =
            Area::product(xs.spans(), ys.spans()).flat_map(|area| area.pairs(dtypes.input)).collect();
        let mut outputs: Vec<(Input, f32)> = pairs.iter().copied().zip(self.subject.outputs_at(&pairs)?).collect();
        let mut part = shared.lock().tally.branch();
        part.rows[0].digest = outputs.iter().fold(0, |sum, &(pair, output)| term(pair, output).wrapping_add(sum));
        outputs.retain(|&(pair, _)| !self.is_flushed(pair));
        part.flushed = (pairs.len() - outputs.len()) as u64;
        self.settle_all(&mut part, &outputs);
        shared.merge(self.judge, part, pairs.len() as u64);
        (self.progress)(pairs.len() as u64)
    }

    fn is_flushed(&self, pair: Input) -> bool {
        let rules = self.judge.goal.rules;
        let least = rules.dtypes.input.min_normal().min(rules.dtypes.output.min_normal());
        rules.flush && pair.arguments().any(|bits| bits.value() != 0.0 && bits.value().abs() < least)
    }

    /// Judges each output with MPFR, on all cores, and adds all but their digest to the tally. Neighbours with the same
    /// y share a slice of the reference.
    fn settle_all(&self, tally: &mut Tally<Input>, outputs: &[(Input, f32)]) {
        self.judge.add_parts(tally, outputs.par_chunks(4 * share(outputs.len())), |part, outputs| {
            for row in outputs.chunk_by(|a, b| a.0.point[1] == b.0.point[1]) {
                let reference = &*self.judge.slice(row[0].0);
                for &(pair, output) in row {
                    Judge { reference, ..self.judge }.settle_in(part, (pair, self.grid.cell_of(pair)), output, None);
                }
            }
        });
    }

    /// Runs the subject on the tally's witnesses again, and keeps those outputs in it.
    pub fn finish(&self, tally: &mut BoxTally) -> Result<()> {
        self.judge.replay(self.subject, &mut tally.tally)
    }
}

/// The term of one pair in the digest.
fn term(pair: Input, output: f32) -> u64 {
    digest(pair.point[0].wrapping_add(row_key(pair.point[1])), canonical(output))
}

impl Judge<'_> {
    /// Adds the tally of another shard.
    pub fn join_box(self, tally: &mut BoxTally, other: BoxTally) {
        tally.pairs += other.pairs;
        self.join(&mut tally.tally, other.tally);
    }

    /// The figures of a tally that a sweep has finished, or of several such tallies that were joined.
    pub fn box_figures(self, BoxTally { tally, pairs, .. }: &mut BoxTally, grid: &Grid) -> Result<Figures> {
        let heat = HeatMap {
            sides: grid.sides.clone(),
            max_ulp: tally.rows.iter().map(|row| self.map_error(row)).collect(),
            misrounded: tally.rows.iter().map(|row| row.misrounded).collect(),
            digest: tally.digest(),
        };
        self.figures_with(tally, Census { inputs: *pairs, heat: Some(heat), ..Census::default() })
    }
}
