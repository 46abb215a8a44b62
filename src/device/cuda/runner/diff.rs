//! Two subjects on one GPU, whose outputs are compared where they arise.

use std::cmp::Reverse;

use cust::memory::DeviceCopy;

use super::{Buffer, CudaRunner, Excerpt, Layout, Module, Workspace, parameter, synchronize};
use crate::device::{Block, Differences, First, Pair};
use crate::enclosure::Enclosure;
use crate::error::Result;

/// The layouts of `ptx/diff.cu`.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct Contrast {
    widest: u64,
    counts: [u32; 6],
    first: [u32; 6],
    lost: u32,
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct Doubt {
    input: u32,
    block: u32,
    outputs: [f32; 2],
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct Doubts {
    count: u64,
    calls: u64,
    capacity: u32,
    block: u32,
}

const _: () = assert!(size_of::<Contrast>() == 64, "ptx/diff.cu asserts the same size");

impl Contrast {
    /// The block's differences, unless some of its close calls found no room.
    fn differences(&self) -> Option<Differences> {
        let [first, second, neither, differing, nan, zero_sign] = std::array::from_fn(|kind| First {
            count: self.counts[kind].into(),
            input: (self.counts[kind] > 0).then_some(!self.first[kind]),
        });
        let widest = ((self.widest >> 32) as u32).checked_sub(1).map(|steps| (steps, Reverse(!(self.widest as u32))));
        (self.lost == 0).then_some(Differences { differing, nan, zero_sign, closer: [first, second, neither], widest })
    }
}

impl CudaRunner<'_> {
    /// Whether both subjects are loaded on the same card.
    pub fn is_beside(&self, other: &CudaRunner) -> bool {
        self.gpu.ordinal == other.gpu.ordinal
    }

    /// The differences from a subject beside this one in each block, and their close calls. A block whose close calls
    /// do not all fit has neither.
    pub fn contrast(
        &self,
        other: &CudaRunner,
        enclosure: &Enclosure,
        blocks: &[Block],
    ) -> Result<(Vec<Option<Differences>>, Vec<Pair>)> {
        assert!(self.is_beside(other), "a kernel runs only in its own card's context");
        let limits = if self.limits.chunk < other.limits.chunk { self.limits } else { other.limits };
        let layout = |blocks: &[Block]| Layout::stored(blocks.iter().map(|block| block.span), limits);
        let chunks: Vec<_> =
            layout(blocks).chunks.into_iter().map(|chunk| (chunk.clone(), layout(&blocks[chunk]))).collect();
        let capacity = limits.calls;
        self.gpu.enter()?;
        let module = Module::load(include_bytes!("../../../../ptx/diff.ptx"))?;
        let (mut indices, mut count) = (Buffer::<u32>::default(), Buffer::<u64>::default());
        let (mut contrasts, mut calls) = (Buffer::<Contrast>::default(), Buffer::<Doubt>::default());
        let (excerpt, pieces) = Excerpt::new(enclosure, blocks.iter().map(|block| block.piece));
        indices.write(&pieces)?;
        count.clear(1)?;
        contrasts.clear(blocks.len())?;
        calls.reserve(capacity)?;
        self.hold(|workspace| {
            workspace.upload(&excerpt)?;
            for (chunk, layout) in &chunks {
                self.run(workspace, layout, |_, _, _| Ok(()))?;
                // Our outputs move aside, and theirs arrive in the first lane.
                workspace.buffers.outputs.swap(0, 1);
                other.run(workspace, layout, |Workspace { buffers, streams, .. }, _, _| {
                    let addresses = [
                        buffers.stretches.address(0),
                        indices.address(chunk.start),
                        buffers.outputs[1].address(0),
                        buffers.outputs[0].address(0),
                        buffers.pieces.address(0),
                        buffers.tables.address(0),
                    ];
                    let (block, results) = (chunk.start as u32, contrasts.address(chunk.start));
                    let doubts =
                        Doubts { count: count.address(0), calls: calls.address(0), capacity: capacity as u32, block };
                    let mut parameters: Vec<_> =
                        addresses.iter().map(parameter).chain([parameter(&doubts), parameter(&results)]).collect();
                    // SAFETY: these are the parameters in ptx/diff.cu, and each buffer outlives the hold. Both subjects
                    // ran before this in the same stream.
                    unsafe { module.kernel("contrast")?.launch(&streams[0], chunk.len(), &mut parameters) }
                })?;
                synchronize(&workspace.streams[0])?;
            }
            Ok(())
        })?;
        let found: Vec<_> = contrasts.read(blocks.len())?.iter().map(Contrast::differences).collect();
        let calls = calls.read(capacity.min(count.read(1)?[0] as usize))?;
        let kept = calls.iter().filter(|call| found[call.block as usize].is_some());
        let pairs = kept.map(|call| (call.input, call.outputs)).collect();
        Ok((found, pairs))
    }
}
