//! Running a user's elementwise kernel, between the two of `ptx/elementwise.cu`.

use std::sync::{Arc, Mutex, PoisonError};

use cust::stream::{Stream, StreamFlags};

use super::abi::THREADS;
use super::driver::Buffer;
use super::module::{Module, parameter};
use crate::error::{Error, Result};
use crate::float::Bits;
use crate::subject::Elementwise;

/// The elements that one block is offered to learn how many it takes: twice the most that Triton allows.
const TRIAL: usize = 1 << 21;

/// A loaded kernel.
pub struct Launcher {
    kernel: Arc<Elementwise>,
    module: Module,
    /// The kernels `spread` and `collect`.
    helpers: Module,
    /// The elements that a block handles.
    per_block: usize,
    buffers: Mutex<Buffers>,
}

/// The inputs and the second outputs for each stream, and the mark of an unwritten output.
#[derive(Default)]
struct Buffers {
    lanes: [[Buffer<f32>; 2]; 2],
    unwritten: Buffer<u64>,
}

// SAFETY: the driver lets any thread use device memory, and a mutex guards it.
unsafe impl Send for Buffers {}

/// The device addresses of a chunk's stretches, their outlines and their outputs.
pub type Chunk = [u64; 3];

impl Launcher {
    /// A trial with one block shows how many elements a block takes. If it takes all, it strides over the grid.
    pub fn new(kernel: Arc<Elementwise>) -> Result<Self> {
        let module = Module::load(&kernel.image).map_err(|error| Error::input(error.to_string()))?;
        let helpers = Module::load(include_bytes!("../../../ptx/elementwise.ptx"))?;
        let mut launcher = Self { kernel, module, helpers, per_block: TRIAL, buffers: Mutex::default() };
        let (stream, mut inputs, mut outputs) =
            (Stream::new(StreamFlags::DEFAULT, None)?, Buffer::<f32>::default(), Buffer::default());
        const UNTOUCHED: u32 = 0x7fa5_c3e1;
        inputs.clear(TRIAL)?;
        outputs.write(&vec![UNTOUCHED; TRIAL])?;
        let trial =
            launcher.launch(&stream, inputs.address(0), outputs.address(0), TRIAL).and_then(|()| outputs.read(TRIAL));
        let trial = trial.map_err(|error| launcher.blame(error))?;
        let (written, threads) =
            (trial.iter().filter(|&&output| output != UNTOUCHED).count(), launcher.threads() as usize);
        let reach = trial.iter().rposition(|&output| output != UNTOUCHED).map_or(0, |last| last + 1);
        // More blocks than are needed do no harm to a kernel that heeds the count, and too few show as unwritten.
        launcher.per_block = if written == reach && (threads..TRIAL).contains(&written) { written } else { threads };
        Ok(launcher)
    }

    fn threads(&self) -> u32 {
        self.kernel.threads.unwrap_or(THREADS)
    }

    /// `count` outputs, in whole blocks.
    pub fn padded(&self, count: usize) -> usize {
        count.next_multiple_of(self.per_block)
    }

    fn launch(&self, stream: &Stream, inputs: u64, outputs: u64, count: usize) -> Result<()> {
        // A count of four bytes is the low half of this one. Triton's scratch pointers are null where it needs none.
        let values = [inputs, outputs, self.padded(count) as u64, 0];
        let mut parameters: Vec<_> =
            (0..self.kernel.parameters.len()).map(|index| parameter(&values[index.min(3)])).collect();
        // SAFETY: the sizes of the parameters were checked, and both buffers hold the padded count. The rest is the
        // user's code, which cannot reach the host's memory.
        unsafe {
            self.module.kernel(&self.kernel.symbol)?.launch_with(
                stream,
                count.div_ceil(self.per_block),
                self.threads(),
                &mut parameters,
            )
        }
    }

    /// Makes room for chunks of `room` outputs, which is padded.
    pub fn prepare(&self, lanes: usize, room: usize) -> Result<()> {
        let mut buffers = self.buffers.lock().unwrap_or_else(PoisonError::into_inner);
        buffers.lanes.iter_mut().take(lanes).flatten().try_for_each(|buffer| buffer.clear(room))?;
        buffers.unwritten.clear(1)
    }

    /// Starts the kernel on a chunk of `stretches` that ends at output `count`.
    pub fn run(&self, stream: &Stream, lane: usize, chunk: Chunk, stretches: usize, count: usize) -> Result<()> {
        let buffers = self.buffers.lock().unwrap_or_else(PoisonError::into_inner);
        let own = [buffers.lanes[lane][0].address(0), buffers.lanes[lane][1].address(0), buffers.unwritten.address(0)];
        let ([list, outlines, outputs], [inputs, again, unwritten]) =
            (chunk.each_ref().map(parameter), own.each_ref().map(parameter));
        // SAFETY: these are the parameters in ptx/elementwise.cu, and `prepare` made room.
        unsafe { self.helpers.kernel("spread")?.launch(stream, stretches, &mut [list, inputs, outputs, again]) }?;
        [chunk[2], own[1]].into_iter().try_for_each(|outputs| self.launch(stream, own[0], outputs, count))?;
        // SAFETY: as above.
        unsafe {
            self.helpers.kernel("collect")?.launch(stream, stretches, &mut [list, outlines, outputs, again, unwritten])
        }
    }

    /// Fails if an output since [`Launcher::prepare`] was left unwritten.
    pub fn confirm(&self) -> Result<()> {
        match self.buffers.lock().unwrap_or_else(PoisonError::into_inner).unwritten.read(1)?[0] {
            0 => Ok(()),
            mark => Err(Error::input(format!(
                "the kernel left the output for input {} unwritten, or wrote another each time; it must set output[i] from input[i] alone for every i below the count",
                Bits(((1 << 32) - mark) as u32)
            ))),
        }
    }

    /// A failure of the GPU, as the kernel's.
    pub fn blame(&self, error: Error) -> Error {
        match error {
            Error::System(cause) => Error::system(format!(
                "the kernel {} faulted: {cause}; compute-sanitizer shows where",
                self.kernel.symbol
            )),
            other => other,
        }
    }
}
