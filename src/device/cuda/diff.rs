//! Two subjects on one GPU, whose outputs are compared where they arise.

use std::cmp::Reverse;

use super::GpuSubject;
use super::buffer::Buffer;
use super::layout::{Excerpt, Layout};
use super::module::Module;
use super::pointwise::with_programs;
use super::screen::{first, most_steps};
use super::workspace::Workspace;
use crate::device::launches::{Contrast, ContrastLaunch, Doubts};
use crate::device::toolkit::generated;
use crate::device::{Block, Differences, Pair};
use crate::enclosure::Enclosure;
use crate::error::Result;

/// A block's differences, unless some of its close calls found no room.
fn differences(contrast: &Contrast) -> Option<Differences> {
    let [ours, theirs, neither, differing, nan, zero_sign] =
        std::array::from_fn(|kind| first(contrast.counts[kind].into(), contrast.first[kind]));
    let widest = most_steps(contrast.widest).map(|(steps, input)| (steps, Reverse(input)));
    (contrast.lost == 0).then_some(Differences { differing, nan, zero_sign, closer: [ours, theirs, neither], widest })
}

impl GpuSubject<'_> {
    /// Whether both subjects are loaded on the same card.
    pub fn is_beside(&self, other: &GpuSubject) -> bool {
        self.gpu.ordinal == other.gpu.ordinal
    }

    /// The differences from a subject beside this one in each block, and their close calls. A block whose close calls
    /// do not all fit has neither.
    pub fn contrast(
        &self,
        other: &GpuSubject,
        enclosure: &Enclosure,
        blocks: &[Block],
    ) -> Result<(Vec<Option<Differences>>, Vec<Pair>)> {
        assert!(self.is_beside(other), "a kernel runs only in its card's context");
        let sizes = if self.sizes.chunk < other.sizes.chunk { self.sizes } else { other.sizes };
        let layout = |blocks: &[Block]| Layout::stored(blocks.iter().map(|block| block.span), sizes);
        let chunks: Vec<_> =
            layout(blocks).chunks.into_iter().map(|chunk| (chunk.clone(), layout(&blocks[chunk]))).collect();
        self.gpu.enter()?;
        let module = match enclosure.programs.is_empty() {
            true => Module::load(generated!("diff.ptx"))?,
            false => Module::load(with_programs(generated!("diff_pointwise.ptx"), &enclosure.programs))?,
        };
        let (mut indices, mut count, mut contrasts, mut calls): (Buffer<_>, Buffer<_>, Buffer<_>, Buffer<_>) =
            Default::default();
        let (excerpt, pieces) = Excerpt::new(enclosure, blocks.iter().map(|block| block.piece));
        indices.write(&pieces)?;
        count.clear(1)?;
        contrasts.clear(blocks.len())?;
        calls.reserve(sizes.flagged)?;
        self.hold(|workspace| {
            workspace.upload(&excerpt)?;
            for (chunk, layout) in &chunks {
                self.run(workspace, layout, |_, _, _| Ok(()))?;
                // Our outputs move aside, and theirs arrive in the first lane.
                workspace.buffers.outputs.swap(0, 1);
                other.run(workspace, layout, |Workspace { buffers, streams, .. }, _, _| {
                    let (capacity, block) = (sizes.flagged as u32, chunk.start as u32);
                    let launch = ContrastLaunch {
                        stretches: buffers.stretches.at(0),
                        indices: indices.at(chunk.start),
                        ours: buffers.outputs[1].at(0),
                        theirs: buffers.outputs[0].at(0),
                        pieces: buffers.pieces.at(0),
                        tables: buffers.tables.at(0),
                        dtype: self.binding.dtypes.output,
                        doubts: Doubts { count: count.at(0), calls: calls.at(0), capacity, block },
                        contrasts: contrasts.at(chunk.start),
                    };
                    // SAFETY: each buffer outlives the hold, and both subjects ran before this in the same stream.
                    unsafe { module.kernel()?.launch(&streams[0], chunk.len(), launch) }
                })?;
                workspace.streams[0].synchronize()?;
            }
            Ok(())
        })?;
        let found: Vec<_> = contrasts.read(blocks.len())?.iter().map(differences).collect();
        let calls = calls.read(sizes.flagged.min(count.read(1)?[0] as usize))?;
        let kept = calls.iter().filter(|call| found[call.block as usize].is_some());
        let pairs = kept.map(|call| (call.input, call.outputs.map(f32::from_bits))).collect();
        Ok((found, pairs))
    }
}
