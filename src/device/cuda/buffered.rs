//! Sources on the GPU, which run between the two kernels of `ptx/source/buffered.cu`.

use std::sync::{Mutex, MutexGuard, PoisonError};

use cust::stream::Stream;

use super::buffer::Buffer;
use super::module::Module;
use crate::abi::Pointer;
use crate::device::launches::{CollectLaunch, RunLaunch, SpreadLaunch};
use crate::device::toolkit::generated;
use crate::error::{Error, Result};
use crate::float::Bits;

/// Code that turns a buffer of inputs into a buffer of outputs, in the GPU's memory.
pub trait GpuSource: Send + Sync {
    /// The number of floats that it works on must be a multiple of this.
    fn granule(&self) -> usize;

    /// Starts the work in `stream`. Both buffers hold `count` floats.
    fn run(&self, stream: &Stream, inputs: Pointer<u32>, outputs: Pointer<u32>, count: usize) -> Result<()>;
}

/// A source with its buffers of inputs. It runs twice on each, so that an output that it leaves unwritten shows.
pub struct Buffered {
    source: Box<dyn GpuSource>,
    helpers: Module,
    buffers: Mutex<Buffers>,
}

#[derive(Default)]
struct Buffers {
    /// The inputs and the second outputs of each lane.
    lanes: [[Buffer<u32>; 2]; 2],
    faults: Buffer<u64>,
}

// SAFETY: the driver lets any thread use device memory, and a mutex guards it.
unsafe impl Send for Buffers {}

impl Buffered {
    pub fn new(source: Box<dyn GpuSource>) -> Result<Self> {
        Ok(Self { source, helpers: Module::load(generated!("buffered.ptx"))?, buffers: Mutex::default() })
    }

    fn buffers(&self) -> MutexGuard<'_, Buffers> {
        self.buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes room for chunks of `count` outputs, and gives the room that their outputs need.
    pub fn prepare(&self, lanes: usize, count: usize) -> Result<usize> {
        let (mut buffers, room) = (self.buffers(), count.next_multiple_of(self.source.granule()));
        buffers.lanes.iter_mut().take(lanes).flatten().try_for_each(|buffer| buffer.clear(room))?;
        buffers.faults.clear(2).map(|()| room)
    }

    /// Does what `ulpmap_run` would, for so many `stretches` that end at output `count`.
    pub fn run(&self, stream: &Stream, lane: usize, launch: RunLaunch, blocks: usize, count: usize) -> Result<()> {
        let (RunLaunch { stretches, outlines, outputs, .. }, buffers) = (launch, self.buffers());
        let ([inputs, again], faults) =
            (buffers.lanes[lane].each_ref().map(|buffer| buffer.at(0)), buffers.faults.at(0));
        // SAFETY: `prepare` made room.
        unsafe { self.helpers.kernel()?.launch(stream, blocks, SpreadLaunch { stretches, inputs, outputs, again }) }?;
        for outputs in [outputs, again] {
            self.source.run(stream, inputs, outputs, count.next_multiple_of(self.source.granule()))?;
        }
        // SAFETY: as above.
        unsafe {
            self.helpers.kernel()?.launch(stream, blocks, CollectLaunch { stretches, outlines, outputs, again, faults })
        }
    }

    /// Fails if an output since [`Buffered::prepare`] was left unwritten, or was not the same twice.
    pub fn confirm(&self) -> Result<()> {
        let input = |fault: u64| Bits(((1 << 32) - fault) as u32);
        match self.buffers().faults.read(2)?[..] {
            [0, 0] => Ok(()),
            [0, changed] => Err(Error::not_repeatable(input(changed))),
            ref faults => Err(Error::input(format!(
                "the kernel left the output for input {} unwritten; it must set output[i] from input[i] alone for every i \
                 below the count",
                input(faults[0])
            ))),
        }
    }
}
