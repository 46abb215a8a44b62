//! Sources on the GPU, which run between the kernels of `ptx/source/buffered.cu`.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cust::stream::Stream;

use super::buffer::{Buffer, read_as};
use super::driver::{check, cuMemsetD8Async};
use super::layout::Layout;
use super::module::Module;
use crate::abi::Pointer;
use crate::device::Binding;
use crate::device::launches::{CollectLaunch, DrawLaunch, GatherLaunch, Homes, RunLaunch, ScatterLaunch, SpreadLaunch};
use crate::device::toolkit::generated;
use crate::error::{Error, Result};
use crate::float::{Bits, Dtype, Dtypes, Input, Span};

/// Code that turns buffers of arguments into a buffer of outputs, in the GPU's memory. Each is an array of its
/// format.
pub trait GpuSource: Send + Sync {
    /// The most inputs to give it at once: a power of two, and at least a block.
    fn chunk(&self) -> usize;

    /// The values that each buffer must hold for work on `count` of them.
    fn room(&self, count: usize) -> usize;

    /// Whether it has memory of its own for its results. Otherwise it writes to `outputs`, and may leave some out.
    fn brings_outputs(&self) -> bool {
        false
    }

    /// Starts the work in `stream`, and gives the place of the results. They stay there until the next run.
    fn run(
        &self,
        stream: &Stream,
        arguments: &[Buffer<u32>],
        outputs: Pointer<u32>,
        count: usize,
    ) -> Result<Pointer<u32>>;

    /// The failure for an output that it did not write.
    fn unwritten(&self, input: Input) -> Error;
}

/// What each byte of the outputs starts as, in the two runs.
const BEFORE: [u8; 2] = [0, !0];

/// A source with its buffers. One that writes to those runs twice, so that an output that it leaves unwritten shows.
pub struct Buffered {
    source: Box<dyn GpuSource>,
    binding: Binding,
    helpers: Module,
    buffers: Mutex<Buffers>,
}

#[derive(Default)]
struct Buffers {
    lanes: [Lane; 2],
    /// Where the arrays of each stretch start in its lane, and where they end.
    homes: Buffer<u32>,
    ends: Vec<usize>,
    faults: Buffer<u64>,
}

#[derive(Default)]
struct Lane {
    arguments: [Buffer<u32>; 4],
    outputs: [Buffer<u32>; 2],
}

// SAFETY: the driver lets any thread use device memory, and a mutex guards it.
unsafe impl Send for Buffers {}

impl Buffered {
    pub fn new(source: Box<dyn GpuSource>, binding: Binding) -> Result<Self> {
        Ok(Self { source, binding, helpers: Module::load(generated!("buffered.ptx"))?, buffers: Mutex::default() })
    }

    fn buffers(&self) -> MutexGuard<'_, Buffers> {
        self.buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn chunk(&self) -> usize {
        self.source.chunk()
    }

    fn arguments<'a>(&self, lane: &'a Lane) -> &'a [Buffer<u32>] {
        &lane.arguments[..self.binding.parameters]
    }

    /// What each byte of the outputs starts as, in each run. A source that brings its outputs has none.
    fn befores(&self) -> &'static [u8] {
        if self.source.brings_outputs() { &[] } else { &BEFORE }
    }

    /// Makes room in so many lanes for work on `count` floats, and gives that room. What lies past them is zero.
    pub fn reserve(&self, lanes: usize, count: usize) -> Result<usize> {
        let room = self.source.room(count);
        for Lane { arguments, outputs } in self.buffers().lanes.iter_mut().take(lanes) {
            arguments[..self.binding.parameters].iter_mut().try_for_each(|buffer| buffer.clear(room))?;
            outputs[..self.befores().len()].iter_mut().try_for_each(|buffer| buffer.reserve(room))?;
        }
        Ok(room)
    }

    /// Gives each stretch its home.
    pub fn prepare(&self, layout: &Layout) -> Result<()> {
        let (mut homes, mut ends) = (Vec::new(), Vec::new());
        for chunk in &layout.chunks {
            let mut used = 0;
            for stretch in &layout.stretches[chunk.clone()] {
                homes.push(used as u32);
                used += self.binding.widened(Span::new(stretch.first, stretch.first + (stretch.count - 1))).count()
                    as usize;
                ends.push(used);
            }
        }
        self.reserve(layout.chunks.len(), ends.iter().copied().max().unwrap_or(0))?;
        let mut buffers = self.buffers();
        buffers.ends = ends;
        buffers.homes.write(&homes).and_then(|()| buffers.faults.clear(2))
    }

    /// Does what `ulpmap_run` would, for a `chunk` of the layout that was prepared.
    pub fn run(&self, stream: &Stream, lane: usize, launch: RunLaunch, chunk: &Range<usize>) -> Result<()> {
        let (RunLaunch { stretches, outlines, outputs, with }, buffers) = (launch, self.buffers());
        let arguments = self.arguments(&buffers.lanes[lane]);
        let homes = Homes { places: buffers.homes.at(chunk.start), array: self.binding.array };
        let (count, dtype) = (buffers.ends[chunk.end - 1], self.binding.dtypes.output);
        for (place, buffer) in arguments.iter().enumerate() {
            let (mask, constant, values) = (with.masks[place], with.constants[place], buffer.at(0));
            // SAFETY: `prepare` made room.
            unsafe {
                self.helpers.kernel()?.launch(
                    stream,
                    chunk.len(),
                    SpreadLaunch { stretches, homes, mask, constant, values },
                )
            }?;
        }
        let ([once, again], faults) = (self.produce(stream, &buffers.lanes[lane], count)?, buffers.faults.at(0));
        // SAFETY: as above.
        unsafe {
            self.helpers.kernel()?.launch(
                stream,
                chunk.len(),
                CollectLaunch { stretches, homes, dtype, once, again, outlines, outputs, faults },
            )
        }
    }

    /// Runs the source on `count` arguments of a lane that has room for them. Gives the outputs of each run, of which
    /// the second is null if there is one only.
    fn produce(&self, stream: &Stream, lane: &Lane, count: usize) -> Result<[Pointer<u32>; 2]> {
        let (arguments, runs) = (self.arguments(lane), lane.outputs.each_ref().map(|buffer| buffer.at(0)));
        if self.source.brings_outputs() {
            return Ok([self.source.run(stream, arguments, runs[0], count)?, runs[1]]);
        }
        for (outputs, before) in runs.into_iter().zip(BEFORE) {
            let bytes = count * self.binding.dtypes.output.bytes();
            // SAFETY: the lane has the room.
            check(unsafe { cuMemsetD8Async(outputs.0, before, bytes, stream.as_inner().cast()) })?;
            self.source.run(stream, arguments, outputs, count)?;
        }
        Ok(runs)
    }

    /// The same for `count` pairs, whose arguments `lay` writes.
    pub fn produce_pairs(
        &self,
        stream: &Stream,
        count: usize,
        lay: impl FnOnce([Pointer<u32>; 2]) -> Result<()>,
    ) -> Result<[Pointer<u32>; 2]> {
        self.reserve(1, count)?;
        let lane = &self.buffers().lanes[0];
        lay([0, 1].map(|place| lane.arguments[place].at(0)))?;
        self.produce(stream, lane, count)
    }

    pub fn unwritten(&self, input: Input) -> Error {
        self.source.unwritten(input)
    }

    /// Fails if an output since [`Buffered::prepare`] was left unwritten, or was not the same twice.
    pub fn confirm(&self) -> Result<()> {
        let input = |fault: u64| ((1 << 32) - fault) as u32;
        match self.buffers().faults.read(2)?[..] {
            [0, 0] => Ok(()),
            [0, changed] => Err(Error::not_repeatable(Bits::of(input(changed)))),
            ref faults => Err(self.source.unwritten(input(faults[0]).into())),
        }
    }

    /// Does what `ulpmap_draw` would, for `count` points in a lane that has been reserved.
    pub fn draw(&self, stream: &Stream, lane: usize, launch: DrawLaunch, blocks: usize) -> Result<()> {
        let (DrawLaunch { regions, shares, outputs }, lane) = (launch, &self.buffers().lanes[lane]);
        let (arguments, Dtypes { input, output }) = (self.arguments(lane), self.binding.dtypes);
        for (buffer, place) in arguments.iter().zip(0..) {
            let launch = ScatterLaunch { regions, shares, place, dtype: input, values: buffer.at(0) };
            // SAFETY: there is room for each point.
            unsafe { self.helpers.kernel()?.launch(stream, blocks, launch) }?;
        }
        let count = blocks * shares.share as usize;
        let results = self.source.run(
            stream,
            arguments,
            if output == Dtype::F32 { outputs } else { lane.outputs[0].at(0) },
            count,
        )?;
        if results.0 == outputs.0 {
            return Ok(());
        }
        // SAFETY: as above.
        unsafe {
            self.helpers.kernel()?.launch(stream, blocks, GatherLaunch { shares, dtype: output, results, outputs })
        }
    }

    /// The outputs for inputs that lie in this order.
    pub fn side_by_side(&self, stream: &Stream, inputs: &[Input]) -> Result<Vec<f32>> {
        self.reserve(1, inputs.len())?;
        let (lane, arguments) = (&mut self.buffers().lanes[0], self.binding.buffers(inputs));
        let Dtypes { input, output } = self.binding.dtypes;
        let mut run = |before: u8| {
            for (buffer, values) in lane.arguments.iter_mut().zip(&arguments) {
                buffer.write_as(values, input)?;
            }
            if !self.source.brings_outputs() {
                lane.outputs[0].fill(before, inputs.len())?;
            }
            let results = self.source.run(stream, self.arguments(lane), lane.outputs[0].at(0), inputs.len())?;
            // SAFETY: there is a result for each input.
            unsafe { read_as(results, inputs.len(), output) }
        };
        if self.source.brings_outputs() {
            return run(0);
        }
        let (once, again) = (run(BEFORE[0])?, run(BEFORE[1])?);
        let bits = |index: usize| [once[index], again[index]].map(f32::to_bits);
        match (0..inputs.len()).find(|&index| bits(index)[0] != bits(index)[1]) {
            None => Ok(once),
            Some(index) if bits(index) == [0, output.decode(!0).to_bits()] => {
                Err(self.source.unwritten(inputs[index].written_as(input)))
            }
            Some(index) => Err(Error::not_repeatable(inputs[index].written_as(input))),
        }
    }
}
