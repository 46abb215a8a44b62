//! The screen of a box on the GPU. One kernel fits the quintics, one takes the short cuts and queues all other outputs,
//! and one judges those.

use std::marker::PhantomData;

use super::GpuSubject;
use super::screen::{first, flagged, most_steps};
use super::subject::Producer;
use super::workspace::Workspace;
use crate::abi::Pointer;
use crate::device::launches::{
    FillLaunch, FitLaunch, JudgeLaunch, LayLaunch, PairTotals, Pairs, PatchPlan, PatchResult, Path, SiftLaunch,
    SiftStoredLaunch, THREADS,
};
use crate::device::toolkit::generated;
use crate::device::{BLOCK, Binding, Counts, PairScreen, PairsScreened, PatchOrder, PatchSummary};
use crate::enclosure::{PairEnclosure, Patch, ShortCut, quintic};
use crate::error::{Error, Result};
use crate::exact::Bracket;
use crate::float::{Area, Dtype, Input, Rules};

/// The pairs that a thread takes of a patch without tiles, unless they all go to the queue.
const TURNS: u32 = 64;
const QUEUED_TURNS: u32 = 8;
/// The blocks of a kernel whose threads stride over their work: several for each multiprocessor of any card.
const STRIDING_BLOCKS: usize = 2048;

/// A batch as the kernels take it, and what it needs of each buffer.
#[derive(Default)]
struct Plan {
    patches: Vec<PatchPlan>,
    blocks: u32,
    tiles: u32,
    stored: u64,
    queued: u32,
}

impl Plan {
    fn new(batch: &[PatchOrder], binding: Binding) -> Self {
        let mut plan = Self::default();
        for &PatchOrder { patch: Patch { area, piece, short_cut }, steps } in batch {
            let (path, length, output, error) = match short_cut {
                ShortCut::None => (Path::Queue, QUEUED_TURNS, 0, -1.0),
                ShortCut::Flushed => (Path::Flushed, TURNS, 0, -1.0),
                ShortCut::Pattern(right) => {
                    (Path::Pattern, TURNS, right.output, right.error.map_or(-1.0, |error| error.hi))
                }
                ShortCut::Tiles { length, sixth } => (Path::Tiles, length, 0, quintic::remainder(length, sixth)),
            };
            let threads = area.count().div_ceil(length.into()) as u32;
            plan.patches.push(PatchPlan {
                x: area.x.first,
                y: area.y.first,
                width: area.x.count() as u32,
                height: area.y.count() as u32,
                piece: piece as u32,
                path,
                length,
                steps,
                output,
                error,
                block: plan.blocks,
                tile: plan.tiles,
                offset: plan.stored as u32,
                slot: plan.queued,
            });
            plan.blocks += threads.div_ceil(THREADS);
            plan.tiles += if path == Path::Tiles { threads } else { 0 };
            plan.stored += stored(area, binding).count();
            plan.queued += if path == Path::Queue { area.count() as u32 } else { 0 };
        }
        plan
    }
}

/// An area with the rest of its arrays.
fn stored(area: Area, binding: Binding) -> Area {
    Area { x: binding.widened(area.x), ..area }
}

impl GpuSubject<'_> {
    /// The entries of the queue. The patches of a batch that have no short cut take at most half, and a row more.
    fn queue_room(&self) -> usize {
        (self.gpu.sizes.chunk / 8).max(2 * BLOCK as usize)
    }

    /// Starts the subject and the short cuts.
    fn sift(&self, workspace: &mut Workspace, pairs: Pairs, plan: &Plan) -> Result<()> {
        let (gpu, stream, count) = (self.gpu, &workspace.streams[0], plan.stored as u32);
        let (blocks, striding) = (plan.blocks as usize, STRIDING_BLOCKS.min(count.div_ceil(THREADS) as usize));
        let helpers = || Ok(generated!("stored_pairs.ptx"));
        let (dtype, [once, again]) = match (&self.producer, self.subject.entry()) {
            (Producer::Inlined(_), Some(entry)) => {
                let fused = || Ok(gpu.kernels.joined(&gpu.build, &entry.key(), generated!("sift.ptx"))?.0);
                // SAFETY: each block has its patch, and each tile its quintic. The queue's room is heeded.
                return unsafe { self.skim.kernel(fused)?.launch(stream, blocks, SiftLaunch { pairs }) };
            }
            // The user's code stays alone in its kernel.
            (Producer::Inlined(module), None) => {
                workspace.buffers.outputs[0].reserve(count as usize)?;
                let outputs = workspace.buffers.outputs[0].at(0);
                // SAFETY: there is room for each output.
                unsafe { module.kernel()?.launch(stream, striding, FillLaunch { pairs, count, outputs }) }?;
                (Dtype::F32, [outputs, Pointer(0, PhantomData)])
            }
            (Producer::Buffered(buffered), _) => {
                let lay = |[xs, ys]: [Pointer<u32>; 2]| {
                    // SAFETY: both buffers have room for each pair.
                    unsafe {
                        gpu.stored_pairs.kernel(helpers)?.launch(stream, striding, LayLaunch { pairs, count, xs, ys })
                    }
                };
                (pairs.dtypes.output, buffered.produce_pairs(stream, count as usize, lay)?)
            }
        };
        // SAFETY: as for the fused kernel, and each pair has its output.
        unsafe {
            gpu.stored_pairs.kernel(helpers)?.launch(stream, blocks, SiftStoredLaunch { pairs, dtype, once, again })
        }
    }

    /// Fails if a stored output was left unwritten, or was not the same twice.
    fn confirm(&self, batch: &[PatchOrder], plan: &Plan, faults: [u32; 2]) -> Result<()> {
        let pair = |fault: u32| {
            let index = plan.patches.partition_point(|patch| patch.offset < fault) - 1;
            let (area, dtype) = (stored(batch[index].patch.area, self.binding), self.binding.dtypes.input);
            let (place, width) = (fault - 1 - plan.patches[index].offset, area.x.count() as u32);
            Input::pair(area.x.first + place % width, area.y.first + place / width, dtype).written_as(dtype)
        };
        match (faults, &self.producer) {
            ([0, 0], _) => Ok(()),
            ([unwritten, _], Producer::Buffered(buffered)) if unwritten > 0 => Err(buffered.unwritten(pair(unwritten))),
            ([_, changed], _) => Err(Error::not_repeatable(pair(changed))),
        }
    }
}

impl PairScreen for GpuSubject<'_> {
    fn room(&self, patch: &Patch) -> u64 {
        let by_path = match patch.short_cut {
            ShortCut::None => self.queue_room() as u64 / 2,
            ShortCut::Tiles { length, .. } => self.queue_room() as u64 / 4 * u64::from(length),
            ShortCut::Flushed | ShortCut::Pattern(_) => 1 << 31,
        };
        match self.subject.entry() {
            Some(_) => by_path,
            None => {
                by_path.min(self.sizes.chunk as u64 * patch.area.count() / stored(patch.area, self.binding).count())
            }
        }
    }

    fn screen(
        &self,
        enclosure: &PairEnclosure,
        rules: Rules,
        batch: &[PatchOrder],
        floor: f64,
    ) -> Result<PairsScreened> {
        let (plan, room, flag_room) = (Plan::new(batch, self.binding), self.queue_room(), self.sizes.flagged);
        self.gpu.enter()?;
        let programs = self.gpu.with_programs_of(&enclosure.enclosure, generated!("pairs.ptx"))?;
        let programs = programs.expect("a box has a program");
        let (totals, flags, found, results) = self.hold(|workspace| {
            let buffers = &mut workspace.buffers;
            buffers.pieces.write(&enclosure.enclosure.pieces)?;
            buffers.patches.write(&plan.patches)?;
            buffers.pair_totals.write(&[PairTotals { digest: 0, queued: plan.queued.into(), faults: [0; 2] }])?;
            buffers.patch_results.clear(batch.len())?;
            buffers.totals.clear(1)?;
            buffers.quintics.reserve(plan.tiles as usize)?;
            buffers.queue.reserve(room)?;
            buffers.flags.reserve(flag_room)?;
            let pairs = Pairs {
                patches: buffers.patches.at(0),
                count: batch.len() as u32,
                dtypes: rules.dtypes,
                array: self.binding.array,
                floor,
                quintics: buffers.quintics.at(0),
                queue: buffers.queue.at(0),
                room: room as u32,
                results: buffers.patch_results.at(0),
                totals: buffers.pair_totals.at(0),
                sink: buffers.sink(flag_room, 0),
            };
            let pieces = buffers.pieces.at(0);
            if plan.tiles > 0 {
                // SAFETY: each block has its patch and its piece, and there is room for each quintic.
                unsafe {
                    programs.kernel()?.launch(&workspace.streams[0], plan.blocks as usize, FitLaunch { pairs, pieces })
                }?;
            }
            self.sift(workspace, pairs, &plan)?;
            // SAFETY: the entries within the queue's room were written, and name patches of this batch.
            unsafe {
                programs.kernel()?.launch(&workspace.streams[0], STRIDING_BLOCKS, JudgeLaunch { pairs, pieces, rules })
            }?;
            let buffers = &workspace.buffers;
            let (totals, flags) = buffers.drain(flag_room)?;
            Ok((totals, flags, buffers.pair_totals.read(1)?[0], buffers.patch_results.read(batch.len())?))
        })?;
        self.confirm(batch, &plan, found.faults)?;
        let mut counts = Counts { histogram: totals.histogram.into(), ..Counts::default() };
        for (order, result) in batch.iter().zip(&results) {
            let mismatches = [0, 1, 2].map(|kind| first(result.mismatches[kind], result.first_mismatch[kind]));
            let witnesses = Counts { histogram: Vec::new(), worst_steps: most_steps(result.worst_steps), mismatches };
            counts.merge_as(&witnesses, |index| order.patch.area.at(index, rules.dtypes.input));
        }
        let queued = (found.queued - u64::from(plan.queued)) as f64 / (room - plan.queued as usize) as f64;
        Ok(PairsScreened {
            load: queued.max(totals.flagged as f64 / flag_room as f64),
            summaries: results.iter().map(summary).collect(),
            digest: found.digest,
            counts,
            flagged: flags.into_iter().flatten().map(flagged).collect(),
        })
    }
}

fn summary(result: &PatchResult) -> PatchSummary {
    let bound = |key: u64| f64::from_bits(key - 1);
    PatchSummary {
        error: (result.hi > 0).then(|| Bracket { lo: bound(result.lo), hi: bound(result.hi) }),
        misrounded: result.misrounded,
    }
}
