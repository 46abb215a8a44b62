//! The streams and the buffers of a GPU, which one subject has at a time.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use cust::stream::{Stream, StreamFlags};

use super::Gpu;
use super::buffer::Buffer;
use super::layout::Excerpt;
use super::pointwise::Modules;
use crate::device::launches::{
    AuditPoint, BlockOrder, BlockResult, Flag, Outline, PairTotals, PatchPlan, PatchResult, Queued, Sink, SkimResult,
    Stretch, SurveyOrder, SurveyResult, Totals, WholeBlock,
};
use crate::device::rank::Region;
use crate::enclosure::quintic::Quintic;
use crate::enclosure::{Disc, Piece};
use crate::error::Result;

/// Chunks alternate between two lanes, each a stream and a buffer of outputs. So one chunk's subject runs beside the
/// other's screen.
pub struct Workspace {
    pub busy: Duration,
    pub streams: [Stream; 2],
    pub buffers: Buffers,
    pub modules: Modules,
}

#[derive(Default)]
pub struct Buffers {
    pub outputs: [Buffer<u32>; 2],
    pub stretches: Buffer<Stretch>,
    pub outlines: Buffer<Outline>,
    pub pieces: Buffer<Piece>,
    pub tables: Buffer<f64>,
    pub orders: Buffer<BlockOrder>,
    pub results: Buffer<BlockResult>,
    pub survey_orders: Buffer<SurveyOrder>,
    pub survey_results: Buffer<SurveyResult>,
    pub sums: Buffer<u64>,
    pub totals: Buffer<Totals>,
    pub flags: Buffer<Flag>,
    pub whole_blocks: Buffer<WholeBlock>,
    pub skims: Buffer<SkimResult>,
    pub tails: Buffer<u32>,
    pub points: Buffer<AuditPoint>,
    pub discs: Buffer<Disc>,
    pub regions: Buffer<Region>,
    pub best: Buffer<u64>,
    pub patches: Buffer<PatchPlan>,
    pub patch_results: Buffer<PatchResult>,
    pub pair_totals: Buffer<PairTotals>,
    pub quintics: Buffer<Quintic>,
    pub queue: Buffer<Queued>,
}

// SAFETY: the driver lets any thread use a stream or device memory, and a mutex guards the workspace.
unsafe impl Send for Workspace {}

impl Buffers {
    /// Zeroes the totals, and makes room for so many flagged outputs.
    pub fn clear_sink(&mut self, room: usize) -> Result<()> {
        self.totals.clear(1)?;
        self.flags.reserve(room)
    }

    /// Where a kernel flags the outputs of the chunk that starts at `block`, with room for so many.
    pub fn sink(&self, room: usize, block: usize) -> Sink {
        Sink { totals: self.totals.at(0), flags: self.flags.at(0), capacity: room as u32, block: block as u32 }
    }

    /// The totals, and the flagged outputs if they all fitted.
    pub fn drain(&self, room: usize) -> Result<(Totals, Option<Vec<Flag>>)> {
        let totals = self.totals.read(1)?[0];
        Ok((totals, (totals.flagged <= room as u64).then(|| self.flags.read(totals.flagged as usize)).transpose()?))
    }
}

impl Workspace {
    pub fn new() -> Result<Self> {
        let stream = || Stream::new(StreamFlags::DEFAULT, None);
        Ok(Self {
            busy: Duration::ZERO,
            streams: [stream()?, stream()?],
            buffers: Buffers::default(),
            modules: Vec::new(),
        })
    }

    pub fn upload(&mut self, excerpt: &Excerpt) -> Result<()> {
        self.buffers.pieces.write(&excerpt.pieces)?;
        self.buffers.tables.write(excerpt.tables)
    }
}

impl Gpu {
    /// Does `work` with the GPU to itself, and gives its result once every kernel has finished. The outer error is a
    /// kernel's fault.
    pub(super) fn hold<T>(&self, work: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<Result<T>> {
        self.enter()?;
        let mut workspace = self.workspace.lock().unwrap_or_else(PoisonError::into_inner);
        let start = Instant::now();
        let result = work(&mut workspace);
        let finished = workspace.streams.iter().try_for_each(Stream::synchronize);
        workspace.busy += start.elapsed();
        Ok(finished.map(|()| result)?)
    }
}
