//! Running a subject and the screen on the GPU, chunk by chunk.
//!
//! Chunks alternate between two streams, so that one's subject runs beside the other's screen.

use std::ops::Range;
use std::sync::PoisonError;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use cust::stream::{Stream, StreamFlags};

use super::abi::{self, THREADS};
use super::driver::{Buffer, Module, parameter};
use super::{Gpu, Limits};
use crate::device::{BLOCK, Block, Probe, Runner, Screened};
use crate::enclosure::Enclosure;
use crate::error::Result;
use crate::float::{Metric, Rounding, Rules, Span};
use crate::subject::compile::fingerprint;

/// The GPU's buffers, which one subject uses at a time.
pub struct Workspace {
    pub busy: Duration,
    limits: Limits,
    streams: [Stream; 2],
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    outputs: [Buffer<f32>; 2],
    stretches: Buffer<abi::Stretch>,
    outlines: Buffer<abi::Outline>,
    pieces: Buffer<abi::Piece>,
    tables: Buffer<f64>,
    blocks: Buffer<abi::Block>,
    findings: Buffer<abi::Findings>,
    totals: Buffer<abi::Totals>,
    calls: Buffer<abi::Call>,
    points: Buffer<[u32; 2]>,
    values: Buffer<[f64; 2]>,
}

// SAFETY: the driver lets any thread use a stream or device memory, and a mutex guards the workspace.
unsafe impl Send for Workspace {}

impl Workspace {
    /// The two chunks take no more than half of the free memory.
    pub fn new(mut limits: Limits) -> Result<Self> {
        let (free, _) = cust::memory::mem_get_info()?;
        while limits.chunk > BLOCK as usize && 2 * limits.chunk * size_of::<f32>() > free / 2 {
            limits.chunk /= 2;
        }
        let stream = || Stream::new(StreamFlags::DEFAULT, None);
        Ok(Self { busy: Duration::ZERO, limits, streams: [stream()?, stream()?], buffers: Buffers::default() })
    }

    fn upload(&mut self, enclosure: &Enclosure) -> Result<()> {
        self.buffers.pieces.write(&enclosure.pieces.iter().map(|&piece| abi::Piece { piece }).collect::<Vec<_>>())?;
        self.buffers.tables.write(&enclosure.tables)
    }

    /// Uploads the stretches and clears their outlines. If their outputs are `stored`, it places those in chunks,
    /// each stretch at a multiple of the threads. Gives the stretches of each chunk, and the place of each stretch.
    fn lay_out(&mut self, probes: impl Iterator<Item = Probe>, stored: bool) -> Result<(Vec<Range<usize>>, Vec<abi::Stretch>)> {
        let (mut stretches, mut starts, mut used, mut most) = (Vec::new(), vec![0], 0, 0);
        for Probe { span, expected } in probes {
            let (count, (output, stride)) = (span.count() as u32, expected.unwrap_or_default());
            assert!(count <= BLOCK, "a stretch is at most a block");
            if (used + count) as usize > self.limits.chunk {
                starts.push(stretches.len());
                used = 0;
            }
            stretches.push(abi::Stretch { first: span.first, count, offset: used, output, stride });
            used += if stored { count.next_multiple_of(THREADS) } else { 0 };
            most = most.max(used as usize);
        }
        self.buffers.outputs.iter_mut().take(starts.len()).try_for_each(|outputs| outputs.reserve(most))?;
        self.buffers.stretches.write(&stretches)?;
        self.buffers.outlines.clear(stretches.len())?;
        starts.push(stretches.len());
        Ok((starts.windows(2).map(|ends| ends[0]..ends[1]).filter(|chunk| !chunk.is_empty()).collect(), stretches))
    }
}

pub struct CudaRunner<'a> {
    gpu: &'a Gpu,
    module: Module,
    arguments: abi::Arguments,
    fingerprint: String,
    /// The most blocks to screen at once. It shrinks where calls are so many that they do not fit.
    reach: AtomicUsize,
}

impl Drop for CudaRunner<'_> {
    fn drop(&mut self) {
        _ = self.gpu.enter();
    }
}

impl<'a> CudaRunner<'a> {
    pub fn new(gpu: &'a Gpu, image: &[u8], arguments: abi::Arguments) -> Result<Self> {
        Ok(Self { gpu, module: Module::load(image)?, arguments, fingerprint: fingerprint(image), reach: usize::MAX.into() })
    }

    /// Does `work` with the GPU to itself.
    fn hold<T>(&self, work: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        self.gpu.enter()?;
        let mut workspace = self.gpu.workspace.lock().unwrap_or_else(PoisonError::into_inner);
        let start = Instant::now();
        let result = work(&mut workspace);
        // After a failure too, no kernel may outlive the hold.
        let finished = workspace.streams.iter().try_for_each(Stream::synchronize);
        workspace.busy += start.elapsed();
        result.and_then(|result| Ok(finished.map(|()| result)?))
    }

    /// Starts the subject on a chunk that was laid out, in the stream of this `lane`.
    fn run(&self, workspace: &Workspace, chunk: &Range<usize>, lane: usize, stored: bool) -> Result<()> {
        let buffers = &workspace.buffers;
        let outputs = if stored { buffers.outputs[lane].address(0) } else { 0 };
        let addresses = [buffers.stretches.address(chunk.start), buffers.outlines.address(chunk.start), outputs];
        let [stretches, outlines, outputs] = addresses.each_ref().map(parameter);
        let mut parameters = [stretches, outlines, outputs, parameter(&self.arguments)];
        // SAFETY: these are the parameters in ptx/loop.cu, and `lay_out` made room for all that it writes.
        unsafe { self.module.kernel("ulpmap_run")?.launch(&workspace.streams[lane], chunk.len(), &mut parameters) }
    }

    /// Screens all of `blocks`, and leaves the results in the buffers.
    fn launch_screen(&self, workspace: &mut Workspace, rules: Rules, blocks: &[Block]) -> Result<()> {
        let (chunks, _) = workspace.lay_out(blocks.iter().map(|block| Probe { span: block.span, expected: None }), true)?;
        let buffers = &mut workspace.buffers;
        let described = blocks.iter().map(|block| abi::Block { piece: block.piece as u32, floor: block.floor });
        buffers.blocks.write(&described.collect::<Vec<_>>())?;
        buffers.findings.clear(blocks.len())?;
        buffers.totals.clear(1)?;
        buffers.calls.reserve(workspace.limits.calls)?;
        let usual = rules.rounding == Rounding::Nearest && rules.metric == Metric::Ulp;
        let kernel = self.gpu.screen.kernel(if usual { "screen_usual" } else { "screen_any" })?;
        let (buffers, rules, capacity) = (&workspace.buffers, abi::Rules::from(rules), workspace.limits.calls as u32);
        for (chunk, lane) in chunks.iter().zip([0, 1].into_iter().cycle()) {
            self.run(workspace, chunk, lane, true)?;
            let addresses = [
                buffers.stretches.address(chunk.start),
                buffers.blocks.address(chunk.start),
                buffers.outputs[lane].address(0),
                buffers.pieces.address(0),
                buffers.tables.address(0),
                buffers.findings.address(chunk.start),
            ];
            let [stretches, blocks, outputs, pieces, tables, findings] = addresses.each_ref().map(parameter);
            let sink = abi::Sink { totals: buffers.totals.address(0), calls: buffers.calls.address(0), capacity, block: chunk.start as u32 };
            let mut parameters = [stretches, blocks, outputs, pieces, tables, parameter(&rules), parameter(&sink), findings];
            // SAFETY: these are the parameters in ptx/screen.cu. The pieces index only the tables built with them.
            unsafe { kernel.launch(&workspace.streams[lane], chunk.len(), &mut parameters) }?;
        }
        Ok(())
    }
}

impl Runner for CudaRunner<'_> {
    fn fingerprint(&self) -> Option<String> {
        Some(self.fingerprint.clone())
    }

    fn outputs(&self, spans: &[Span]) -> Result<Vec<f32>> {
        self.hold(|workspace| {
            let (chunks, stretches) = workspace.lay_out(spans.iter().map(|&span| Probe { span, expected: None }), true)?;
            let mut outputs = Vec::new();
            for chunk in chunks {
                self.run(workspace, &chunk, 0, true)?;
                let last = stretches[chunk.end - 1];
                let stored = workspace.buffers.outputs[0].read((last.offset + last.count) as usize)?;
                stretches[chunk].iter().for_each(|own| outputs.extend(&stored[own.offset as usize..][..own.count as usize]));
            }
            Ok(outputs)
        })
    }

    fn probe(&self, probes: &[Probe]) -> Result<Vec<Option<u64>>> {
        let outlines = self.hold(|workspace| {
            let (chunks, _) = workspace.lay_out(probes.iter().copied(), false)?;
            chunks.iter().try_for_each(|chunk| self.run(workspace, chunk, 0, false))?;
            workspace.buffers.outlines.read(probes.len())
        })?;
        let digest = |(probe, outline): (&Probe, abi::Outline)| (outline.differs == 0 || probe.expected.is_none()).then_some(outline.digest);
        Ok(probes.iter().zip(outlines).map(digest).collect())
    }

    fn screen(&self, enclosure: &Enclosure, rules: Rules, blocks: &[Block]) -> Result<Screened> {
        let mut blocks = &blocks[..blocks.len().min(self.reach.load(Ordering::Relaxed))];
        self.hold(|workspace| {
            workspace.upload(enclosure)?;
            loop {
                self.launch_screen(workspace, rules, blocks)?;
                let (buffers, room) = (&workspace.buffers, workspace.limits.calls);
                let (totals, findings) = (buffers.totals.read(1)?[0], buffers.findings.read(blocks.len())?);
                if totals.calls <= room as u64 {
                    let reach = self.reach.load(Ordering::Relaxed);
                    self.reach.store(if totals.calls <= room as u64 / 2 { reach.saturating_mul(2) } else { reach }, Ordering::Relaxed);
                    let outlines = buffers.outlines.read(blocks.len())?;
                    let summaries = findings.iter().zip(&outlines).map(|(own, outline)| own.summary(outline)).collect();
                    let calls = buffers.calls.read(totals.calls as usize)?.into_iter().map(Into::into).collect();
                    return Ok(Screened { summaries, counts: totals.into(), calls });
                }
                let mut sum = 0;
                let fitting = findings.iter().map(|own| own.calls as usize).take_while(|calls| {
                    sum += calls;
                    sum <= room
                });
                blocks = &blocks[..fitting.count().max(1)];
                self.reach.store(blocks.len(), Ordering::Relaxed);
            }
        })
    }

    fn evaluate(&self, enclosure: &Enclosure, points: &[(u32, u32)]) -> Result<Vec<(f64, f64)>> {
        self.hold(|workspace| {
            workspace.upload(enclosure)?;
            let (buffers, count) = (&mut workspace.buffers, points.len() as u32);
            buffers.points.write(&points.iter().map(|&point| point.into()).collect::<Vec<_>>())?;
            buffers.values.reserve(points.len())?;
            let addresses = [buffers.pieces.address(0), buffers.tables.address(0), buffers.points.address(0), buffers.values.address(0)];
            let [pieces, tables, inputs, values] = addresses.each_ref().map(parameter);
            let (kernel, blocks) = (self.gpu.screen.kernel("evaluate")?, count.div_ceil(THREADS).max(1) as usize);
            // SAFETY: these are the parameters in ptx/screen.cu, and there is a value's room for each point.
            unsafe { kernel.launch(&workspace.streams[0], blocks, &mut [pieces, tables, inputs, parameter(&count), values]) }?;
            Ok(buffers.values.read(points.len())?.into_iter().map(Into::into).collect())
        })
    }
}
