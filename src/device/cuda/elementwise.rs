//! The user's elementwise kernel, as a source.

use std::sync::Arc;

use cust::stream::{Stream, StreamFlags};

use super::buffer::Buffer;
use super::buffered::GpuSource;
use super::driver::{check, cuMemcpyDtoDAsync_v2};
use super::module::Module;
use super::subject::faulted;
use crate::abi::Pointer;
use crate::device::launches::THREADS;
use crate::device::{BLOCK, Binding, UNWRITTEN};
use crate::error::{Error, Remedy, Result};
use crate::float::{Dtype, Dtypes, Input};
use crate::subject::{Argument, Elementwise};

/// The elements that a trial offers: twice the most that Triton allows a block.
const TRIAL: usize = 1 << 21;

/// A count that is no kernel's own size. One that writes twice or four times as many values has a wider format.
const FEW: usize = 1237;

pub struct ElementwiseSource {
    kernel: Arc<Elementwise>,
    module: Module,
    threads: u32,
    chunk: usize,
    dtypes: Dtypes,
    /// The elements that a block handles.
    per_block: usize,
    /// For a kernel whose size is a constant: that size, and the distance from one launch to the next.
    fixed: Option<(usize, usize)>,
}

impl ElementwiseSource {
    /// A trial with one block shows how many elements a block takes. If it takes all, it strides over the grid. A
    /// trial with enough blocks then shows whether the kernel stops at a size of its own.
    pub fn new(kernel: Arc<Elementwise>, binding: Binding, largest: usize) -> Result<Self> {
        binding.check_in_place(kernel.arguments.contains(&Argument::InOut))?;
        let module = Module::load(&kernel.image).map_err(|error| Error::input(error.to_string()))?;
        let threads = kernel.threads.unwrap_or(THREADS);
        // It has four or more buffers for each chunk.
        let chunk = (largest / 4).max(BLOCK as usize);
        let mut source =
            Self { kernel, module, threads, chunk, dtypes: binding.dtypes, per_block: threads as usize, fixed: None };
        // More blocks than are needed do no harm to a kernel that heeds the count, and too few show as unwritten.
        let by_one = source.reach(1, TRIAL, binding)?.filter(|&reach| (threads as usize..TRIAL).contains(&reach));
        source.per_block = by_one.unwrap_or(source.per_block);
        let blocks = TRIAL / source.per_block;
        let has_count = source.kernel.arguments.iter().any(|argument| matches!(argument, Argument::Count(_)));
        match source.reach(blocks, TRIAL, binding)? {
            Some(0) if has_count && source.kernel.arguments.contains(&Argument::InOut) => {}
            Some(0) => return Err(source.unwritten(0.into())),
            Some(size) if size < blocks * source.per_block || !has_count => {
                let whole_arrays = size - size % binding.array as usize;
                source.fixed = Some((size, if whole_arrays > 0 { whole_arrays } else { size }));
            }
            _ => {}
        }
        if binding.dtypes.output.bytes() < size_of::<f32>() {
            source.reach(blocks, FEW, binding)?;
        }
        Ok(source)
    }

    /// How many of `count` elements so many blocks write, if those are the first ones.
    fn reach(&self, blocks: usize, count: usize, binding: Binding) -> Result<Option<usize>> {
        let (stream, mut inputs, mut outputs) =
            (Stream::new(StreamFlags::DEFAULT, None)?, Buffer::default(), Buffer::default());
        // A kernel that works in place shows only where it changes a value, and few functions keep this one.
        let is_in_place = self.kernel.arguments.contains(&Argument::InOut);
        let dtype = self.dtypes.output;
        let before = if is_in_place { dtype.nearest(-0.7) } else { dtype.decode(UNWRITTEN) };
        // There is room for floats, in case the kernel takes those, and the rest shows whether it does.
        let room = TRIAL * size_of::<f32>() / dtype.bytes();
        inputs.clear(TRIAL)?;
        outputs.write_as(&vec![before; room], dtype)?;
        self.launch(&stream, &vec![inputs.at(0); binding.parameters], outputs.at(0), count, blocks).map_err(faulted)?;
        let outputs = outputs.read_as(room, dtype).map_err(faulted)?;
        let is_written = |output: &f32| output.to_bits() != before.to_bits();
        let reach = outputs.iter().rposition(is_written).map_or(0, |last| last + 1);
        if reach > TRIAL || (count < TRIAL && [2 * count, 4 * count].contains(&reach)) {
            return Err(Error::input(format!("the kernel writes more bytes than n values of {dtype} have")));
        }
        Ok(outputs[..reach].iter().all(is_written).then_some(reach))
    }

    fn launch(
        &self,
        stream: &Stream,
        inputs: &[Pointer<u32>],
        outputs: Pointer<u32>,
        count: usize,
        blocks: usize,
    ) -> Result<()> {
        // A parameter of four bytes is the low half of its value. Triton's scratch pointers are null where it needs none.
        let value = |place: usize| match self.kernel.arguments.get(place) {
            Some(&Argument::Input(place)) => inputs[place].0,
            Some(Argument::Out | Argument::InOut) => outputs.0,
            Some(&Argument::Count(scale)) => count as u64 * u64::from(scale),
            Some(&Argument::Integer(value)) => value as u64,
            Some(Argument::Float(value)) => value.to_bits().into(),
            Some(Argument::Double(value)) => value.to_bits(),
            Some(Argument::Stored | Argument::Unused) | None => 0,
        };
        let mut values: Vec<u64> = (0..self.kernel.parameters.len()).map(value).collect();
        let mut parameters: Vec<_> = values.iter_mut().map(|value| std::ptr::from_mut(value).cast()).collect();
        let kernel = self.module.kernel_named::<()>(&self.kernel.symbol)?;
        // SAFETY: the sizes of the parameters were checked, and the buffers hold the count. The rest is the user's
        // code, which cannot reach the host's memory.
        unsafe { kernel.launch_untyped(stream, blocks, self.threads, &mut parameters) }
    }
}

impl GpuSource for ElementwiseSource {
    fn chunk(&self) -> usize {
        self.chunk
    }

    fn room(&self, count: usize) -> usize {
        match self.fixed {
            None => count.next_multiple_of(self.per_block),
            Some((size, _)) => count + size.next_multiple_of(self.per_block),
        }
    }

    fn run(
        &self,
        stream: &Stream,
        inputs: &[Buffer<u32>],
        outputs: Pointer<u32>,
        count: usize,
    ) -> Result<Pointer<u32>> {
        let (size, step) = self.fixed.unwrap_or((self.room(count), count.max(1)));
        for start in (0..count).step_by(step) {
            let from =
                |buffer: Pointer<u32>, dtype: Dtype| Pointer(buffer.0 + (start * dtype.bytes()) as u64, buffer.1);
            let inputs: Vec<_> = inputs.iter().map(|buffer| from(buffer.at(0), self.dtypes.input)).collect();
            let outputs = from(outputs, self.dtypes.output);
            if self.kernel.arguments.contains(&Argument::InOut) {
                // SAFETY: both buffers have the room.
                check(unsafe {
                    cuMemcpyDtoDAsync_v2(
                        outputs.0,
                        inputs[0].0,
                        size * self.dtypes.input.bytes(),
                        stream.as_inner().cast(),
                    )
                })?;
            }
            self.launch(stream, &inputs, outputs, size, size.div_ceil(self.per_block))?;
        }
        Ok(outputs)
    }

    fn unwritten(&self, input: Input) -> Error {
        let message =
            format!("the kernel left the output for input {input} unwritten; it must set out[i] for every i below n");
        Error::input(message).with(Remedy::StateCall(vec![format!("{}(out, in, n)", self.kernel.symbol)]))
    }
}
