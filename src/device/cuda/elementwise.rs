//! The user's elementwise kernel, as a source.

use std::sync::Arc;

use cust::stream::{Stream, StreamFlags};

use super::buffer::Buffer;
use super::buffered::GpuSource;
use super::module::Module;
use super::subject::faulted;
use crate::abi::Pointer;
use crate::device::launches::THREADS;
use crate::error::{Error, Result};
use crate::subject::Elementwise;

/// The elements that one block is offered to learn how many it takes: twice the most that Triton allows.
const TRIAL: usize = 1 << 21;
const UNTOUCHED: u32 = 0x7fa5_c3e1;

pub struct ElementwiseSource {
    kernel: Arc<Elementwise>,
    module: Module,
    threads: u32,
    /// The elements that a block handles.
    per_block: usize,
}

impl ElementwiseSource {
    /// A trial with one block shows how many elements a block takes. If it takes all, it strides over the grid.
    pub fn new(kernel: Arc<Elementwise>) -> Result<Self> {
        let module = Module::load(&kernel.image).map_err(|error| Error::input(error.to_string()))?;
        let source = Self { threads: kernel.threads.unwrap_or(THREADS), kernel, module, per_block: TRIAL };
        let (stream, mut inputs, mut outputs) =
            (Stream::new(StreamFlags::DEFAULT, None)?, Buffer::default(), Buffer::default());
        inputs.clear(TRIAL)?;
        outputs.write(&vec![UNTOUCHED; TRIAL])?;
        let trial = source
            .run(&stream, inputs.at(0), outputs.at(0), TRIAL)
            .and_then(|()| outputs.read(TRIAL))
            .map_err(faulted)?;
        let (written, threads) = (trial.iter().filter(|&&output| output != UNTOUCHED).count(), source.threads as usize);
        let reach = trial.iter().rposition(|&output| output != UNTOUCHED).map_or(0, |last| last + 1);
        // More blocks than are needed do no harm to a kernel that heeds the count, and too few show as unwritten.
        Ok(Self {
            per_block: if written == reach && (threads..TRIAL).contains(&written) { written } else { threads },
            ..source
        })
    }
}

impl GpuSource for ElementwiseSource {
    fn granule(&self) -> usize {
        self.per_block
    }

    fn run(&self, stream: &Stream, inputs: Pointer<u32>, outputs: Pointer<u32>, count: usize) -> Result<()> {
        // A count of four bytes is the low half of this one. Triton's scratch pointers are null where it needs none.
        let mut values = [inputs.0, outputs.0, count as u64, 0];
        let values = values.as_mut_ptr();
        let mut parameters: Vec<_> =
            (0..self.kernel.parameters.len()).map(|index| values.wrapping_add(index.min(3)).cast()).collect();
        let kernel = self.module.kernel_named::<()>(&self.kernel.symbol)?;
        // SAFETY: the sizes of the parameters were checked, and both buffers hold the count. The rest is the user's
        // code, which cannot reach the host's memory.
        unsafe { kernel.launch_untyped(stream, count / self.per_block, self.threads, &mut parameters) }
    }
}
