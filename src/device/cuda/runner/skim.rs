//! Launching the kernel of `ptx/skim.cu`.

use super::{CudaRunner, Excerpt};
use crate::device::cuda::abi;
use crate::device::cuda::driver::landing;
use crate::device::cuda::module::{Kernel, parameter};
use crate::device::{BLOCK, Block, Skimmed};
use crate::enclosure::Enclosure;
use crate::error::Result;

impl CudaRunner<'_> {
    pub(super) fn launch_skim(
        &self,
        kernel: &Kernel,
        arguments: &abi::Arguments,
        enclosure: &Enclosure,
        blocks: &[Block],
    ) -> Result<Vec<[Option<Skimmed>; 2]>> {
        let (excerpt, pieces) = Excerpt::new(enclosure, blocks.iter().map(|block| block.piece));
        let whole = |(block, piece): (&Block, u32)| {
            assert_eq!(block.span.count(), u64::from(BLOCK), "a skim takes whole blocks");
            abi::Whole { first: block.span.first, piece }
        };
        let wholes: Vec<abi::Whole> = blocks.iter().zip(pieces).map(whole).collect();
        // Few blocks have a tail.
        let room = landing(wholes.len() + wholes.len() / 4);
        let skims = self.hold(|workspace| {
            workspace.upload(&excerpt)?;
            let buffers = &mut workspace.buffers;
            buffers.wholes.write(&wholes)?;
            buffers.skims.clear(2 * wholes.len())?;
            buffers.tails.clear(1)?;
            let addresses = [
                buffers.wholes.address(0),
                buffers.pieces.address(0),
                buffers.skims.address(0),
                buffers.tails.address(0),
            ];
            let [blocks, pieces, skims, tails] = addresses.each_ref().map(parameter);
            // SAFETY: these are the parameters in ptx/skim.cu, and each block has its piece and room for two results.
            unsafe {
                kernel.launch(
                    &workspace.streams[0],
                    wholes.len(),
                    &mut [blocks, pieces, skims, tails, parameter(arguments)],
                )
            }?;
            buffers.skims.read_into(room, wholes.len() + buffers.tails.read(1)?[0] as usize)
        })?;
        let (heads, tails) = skims.split_at(blocks.len());
        let mut ends: Vec<_> =
            heads.iter().zip(blocks).map(|(head, block)| [head.skimmed(block.span.first), None]).collect();
        for tail in tails {
            let index = tail.block as usize;
            ends[index][1] = tail.skimmed(blocks[index].span.last - (tail.count - 1));
        }
        Ok(ends)
    }
}
