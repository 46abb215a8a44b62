//! What the sweep of a box asks of a device, and what it gets back.

use super::{Counts, Flagged};
use crate::enclosure::{PairEnclosure, Patch};
use crate::error::Result;
use crate::exact::Bracket;
use crate::float::{Input, Rules};

/// The most values of x in a patch. With the rest of their arrays they fit in a block.
pub const WIDEST: u64 = 1 << 15;

/// Runs a subject of two arguments on patches, and judges the outputs on its device.
pub trait PairScreen: Sync {
    /// About how many pairs of patches like this one fit in a batch. One row always does.
    fn room(&self, patch: &Patch) -> u64;

    /// An output whose error may reach `floor` is flagged, even if it is no close call.
    fn screen(
        &self,
        enclosure: &PairEnclosure,
        rules: Rules,
        batch: &[PatchOrder],
        floor: f64,
    ) -> Result<PairsScreened>;
}

/// A patch to screen. Its rows hold whole tiles, and a pattern's error is below the floor.
#[derive(Clone, Copy, Debug)]
pub struct PatchOrder {
    pub patch: Patch,
    /// A pair with fewer steps than this is not wanted as their witness. For a pattern that is no NaN, it is not zero.
    pub steps: u32,
}

/// What the screen found in one patch, apart from its close calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct PatchSummary {
    /// Bounds on the largest error, before `Piece::widen`, if the metric is defined anywhere.
    pub error: Option<Bracket>,
    pub misrounded: u64,
}

/// The result of screening a batch of patches.
#[derive(Clone, Debug, Default)]
pub struct PairsScreened {
    /// How much of the device's buffers the batch needed. Above 1 they overflowed, and only the lower bounds of the
    /// summaries mean anything.
    pub load: f64,
    /// One for each patch.
    pub summaries: Vec<PatchSummary>,
    /// Over all the pairs.
    pub digest: u64,
    /// Over those that are not close calls.
    pub counts: Counts<Input>,
    /// Each has its patch as its block, and its index in that as its input.
    pub flagged: Vec<Flagged>,
}
