//! Running a subject and the screen on the GPU, chunk by chunk.
//!
//! Chunks alternate between two streams, so that one's subject runs beside the other's screen.

mod diff;
mod layout;
mod skim;

use std::ops::Range;
use std::sync::PoisonError;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use cust::stream::{Stream, StreamFlags};

use self::layout::{Excerpt, Layout};
use super::abi::{self, THREADS};
use super::driver::{Buffer, landing, synchronize};
use super::elementwise::Launcher;
use super::module::{Kernel, LazyModule, Module, parameter};
use super::{Gpu, Limits};
use crate::device::{BLOCK, Block, Probe, Runner, Screened, Skimmed};
use crate::enclosure::{Enclosure, Piece};
use crate::error::Result;
use crate::float::{Metric, Rounding, Rules, Span};

/// The GPU's buffers, which one subject uses at a time.
pub struct Workspace {
    pub busy: Duration,
    streams: [Stream; 2],
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    outputs: [Buffer<f32>; 2],
    stretches: Buffer<abi::Stretch>,
    outlines: Buffer<abi::Outline>,
    pieces: Buffer<Piece>,
    tables: Buffer<f64>,
    blocks: Buffer<abi::Block>,
    wholes: Buffer<abi::Whole>,
    skims: Buffer<abi::Skim>,
    tails: Buffer<u32>,
    findings: Buffer<abi::Findings>,
    totals: Buffer<abi::Totals>,
    calls: Buffer<abi::Call>,
    points: Buffer<[u32; 2]>,
    values: Buffer<[f64; 2]>,
}

// SAFETY: the driver lets any thread use a stream or device memory, and a mutex guards the workspace.
unsafe impl Send for Workspace {}

impl Workspace {
    pub fn new() -> Result<Self> {
        let stream = || Stream::new(StreamFlags::DEFAULT, None);
        Ok(Self { busy: Duration::ZERO, streams: [stream()?, stream()?], buffers: Buffers::default() })
    }

    fn upload(&mut self, excerpt: &Excerpt) -> Result<()> {
        self.buffers.pieces.write(&excerpt.pieces)?;
        self.buffers.tables.write(excerpt.tables)
    }
}

/// What produces the outputs.
pub enum Source {
    /// The kernel of `ptx/loop.cu`.
    Loop(Module, abi::Arguments),
    Elementwise(Launcher),
}

pub struct CudaRunner<'a> {
    gpu: &'a Gpu,
    source: Source,
    /// The subject in one kernel with the skim.
    skim: Option<LazyModule>,
    limits: Limits,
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
    pub fn new(gpu: &'a Gpu, source: Source, skim: Option<LazyModule>, fingerprint: String) -> Self {
        // A user's kernel has three buffers for each chunk.
        let shrink = if matches!(source, Source::Loop(..)) { 1 } else { 4 };
        let limits = Limits { chunk: (gpu.limits.chunk / shrink).max(BLOCK as usize), ..gpu.limits };
        Self { gpu, source, skim, limits, fingerprint, reach: usize::MAX.into() }
    }

    /// Does `work` with the GPU to itself.
    fn hold<T>(&self, work: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        self.gpu.enter()?;
        let mut workspace = self.gpu.workspace.lock().unwrap_or_else(PoisonError::into_inner);
        let start = Instant::now();
        let result = work(&mut workspace);
        // After a failure too, no kernel may outlive the hold.
        let finished = workspace.streams.iter().try_for_each(synchronize);
        workspace.busy += start.elapsed();
        match (&self.source, finished) {
            (_, Ok(())) => result,
            (Source::Elementwise(launcher), Err(fault)) => Err(launcher.blame(fault)),
            (Source::Loop(..), Err(fault)) => Err(fault),
        }
    }

    /// Uploads the stretches, clears their outlines, and makes room for their outputs. Then starts the subject on
    /// each chunk, and does `then` with the chunk and the lane that it runs in.
    fn run(
        &self,
        workspace: &mut Workspace,
        layout: &Layout,
        mut then: impl FnMut(&Workspace, &Range<usize>, usize) -> Result<()>,
    ) -> Result<()> {
        let (buffers, mut room) = (&mut workspace.buffers, layout.room);
        if let Source::Elementwise(launcher) = &self.source {
            room = launcher.padded(room);
            launcher.prepare(layout.chunks.len(), room)?;
        }
        buffers.outputs.iter_mut().take(layout.chunks.len()).try_for_each(|outputs| outputs.reserve(room))?;
        buffers.stretches.write(&layout.stretches)?;
        buffers.outlines.clear(layout.stretches.len())?;
        for (chunk, lane) in layout.chunks.iter().zip([0, 1].into_iter().cycle()) {
            let (buffers, stream) = (&workspace.buffers, &workspace.streams[lane]);
            let outputs = if room > 0 { buffers.outputs[lane].address(0) } else { 0 };
            let addresses = [buffers.stretches.address(chunk.start), buffers.outlines.address(chunk.start), outputs];
            match &self.source {
                Source::Loop(module, arguments) => {
                    let [stretches, outlines, outputs] = addresses.each_ref().map(parameter);
                    // SAFETY: these are the parameters in ptx/loop.cu, and there is room for all that it writes.
                    unsafe {
                        module.kernel("ulpmap_run")?.launch(
                            stream,
                            chunk.len(),
                            &mut [stretches, outlines, outputs, parameter(arguments)],
                        )
                    }?;
                }
                Source::Elementwise(launcher) => {
                    launcher.run(stream, lane, addresses, chunk.len(), layout.end(chunk))?
                }
            }
            then(workspace, chunk, lane)?;
        }
        match &self.source {
            Source::Loop(..) => Ok(()),
            Source::Elementwise(launcher) => launcher.confirm(),
        }
    }

    /// Screens all of `blocks`, and leaves the results in the buffers.
    fn launch_screen(
        &self,
        workspace: &mut Workspace,
        kernel: &Kernel,
        rules: Rules,
        layout: &Layout,
        blocks: &[abi::Block],
    ) -> Result<()> {
        let buffers = &mut workspace.buffers;
        buffers.blocks.write(blocks)?;
        buffers.findings.clear(blocks.len())?;
        buffers.totals.clear(1)?;
        buffers.calls.reserve(self.limits.calls)?;
        let (rules, capacity) = (abi::Rules::from(rules), self.limits.calls as u32);
        self.run(workspace, layout, |workspace, chunk, lane| {
            let buffers = &workspace.buffers;
            let addresses = [
                buffers.stretches.address(chunk.start),
                buffers.blocks.address(chunk.start),
                buffers.outputs[lane].address(0),
                buffers.pieces.address(0),
                buffers.tables.address(0),
                buffers.findings.address(chunk.start),
            ];
            let [stretches, blocks, outputs, pieces, tables, findings] = addresses.each_ref().map(parameter);
            let sink = abi::Sink {
                totals: buffers.totals.address(0),
                calls: buffers.calls.address(0),
                capacity,
                block: chunk.start as u32,
            };
            let mut parameters =
                [stretches, blocks, outputs, pieces, tables, parameter(&rules), parameter(&sink), findings];
            // SAFETY: these are the parameters in ptx/screen.cu. The pieces index only the tables built with them.
            unsafe { kernel.launch(&workspace.streams[lane], chunk.len(), &mut parameters) }
        })
    }
}

impl Runner for CudaRunner<'_> {
    fn fingerprint(&self) -> Option<String> {
        Some(self.fingerprint.clone())
    }

    fn on_gpu(&self) -> Option<&CudaRunner<'_>> {
        Some(self)
    }

    fn outputs(&self, spans: &[Span]) -> Result<Vec<f32>> {
        let (layout, mut outputs) = (Layout::stored(spans.iter().copied(), self.limits), Vec::new());
        self.hold(|workspace| {
            self.run(workspace, &layout, |workspace, chunk, lane| {
                let stored = workspace.buffers.outputs[lane].read(layout.end(chunk))?;
                layout.stretches[chunk.clone()]
                    .iter()
                    .for_each(|own| outputs.extend(&stored[own.offset as usize..][..own.count as usize]));
                Ok(())
            })
        })?;
        Ok(outputs)
    }

    fn probe(&self, probes: &[Probe]) -> Result<Vec<Option<u64>>> {
        let layout = Layout::new(
            probes.iter().copied(),
            matches!(self.source, Source::Elementwise(_)).then_some(self.limits.chunk),
        );
        let room = landing(probes.len());
        let outlines = self.hold(|workspace| {
            self.run(workspace, &layout, |_, _, _| Ok(()))?;
            workspace.buffers.outlines.read_into(room, probes.len())
        })?;
        let digest = |(probe, outline): (&Probe, abi::Outline)| {
            (outline.differs == 0 || probe.expected.is_none()).then_some(outline.digest)
        };
        Ok(probes.iter().zip(outlines).map(digest).collect())
    }

    fn skim(&self, enclosure: &Enclosure, blocks: &[Block]) -> Result<Vec<[Option<Skimmed>; 2]>> {
        match (&self.source, &self.skim) {
            (Source::Loop(_, arguments), Some(module)) if !blocks.is_empty() => {
                self.launch_skim(&self.gpu.kernel(module, "ulpmap_skim")?, arguments, enclosure, blocks)
            }
            _ => Ok(vec![[None; 2]; blocks.len()]),
        }
    }

    fn screen(&self, enclosure: &Enclosure, rules: Rules, blocks: &[Block]) -> Result<Screened> {
        let (room, reach) = (self.limits.calls, self.reach.load(Ordering::Relaxed));
        let blocks = &blocks[..blocks.len().min(reach)];
        let layout = Layout::stored(blocks.iter().map(|block| block.span), self.limits);
        let (excerpt, pieces) = Excerpt::new(enclosure, blocks.iter().map(|block| block.piece));
        let described: Vec<_> =
            blocks.iter().zip(pieces).map(|(block, piece)| abi::Block { piece, floor: block.floor }).collect();
        let usual = rules.rounding == Rounding::Nearest && rules.metric == Metric::Ulp;
        let kernel = self.gpu.kernel(if usual { &self.gpu.screen } else { &self.gpu.screen_any }, "screen")?;
        let rooms = (landing(blocks.len()), landing(blocks.len()));
        let (totals, findings, outlines, calls) = self.hold(|workspace| {
            workspace.upload(&excerpt)?;
            self.launch_screen(workspace, &kernel, rules, &layout, &described)?;
            let Buffers { totals, findings, outlines, calls, .. } = &workspace.buffers;
            let totals = totals.read(1)?[0];
            let calls = (totals.calls <= room as u64).then(|| calls.read(totals.calls as usize)).transpose()?;
            Ok((totals, findings.read_into(rooms.0, blocks.len())?, outlines.read_into(rooms.1, blocks.len())?, calls))
        })?;
        let Some(calls) = calls else {
            // The calls did not fit, so again with as many blocks as do.
            let mut sum = 0;
            let fitting = findings.iter().take_while(|own| {
                sum += own.calls as usize;
                sum <= room
            });
            self.reach.store(fitting.count().max(1), Ordering::Relaxed);
            return self.screen(enclosure, rules, blocks);
        };
        self.reach.store(if calls.len() <= room / 2 { reach.saturating_mul(2) } else { reach }, Ordering::Relaxed);
        let summaries = findings.iter().zip(&outlines).map(|(own, outline)| own.summary(outline)).collect();
        Ok(Screened { summaries, counts: totals.into(), calls: calls.into_iter().map(Into::into).collect() })
    }

    fn evaluate(&self, enclosure: &Enclosure, points: &[(u32, u32)]) -> Result<Vec<(f64, f64)>> {
        let (excerpt, pieces) = Excerpt::new(enclosure, points.iter().map(|&(_, piece)| piece as usize));
        let points: Vec<[u32; 2]> = points.iter().zip(pieces).map(|(&(input, _), piece)| [input, piece]).collect();
        let kernel = self.gpu.kernel(&self.gpu.evaluate, "evaluate")?;
        self.hold(|workspace| {
            workspace.upload(&excerpt)?;
            let (buffers, count) = (&mut workspace.buffers, points.len() as u32);
            buffers.points.write(&points)?;
            buffers.values.reserve(points.len())?;
            let addresses = [
                buffers.pieces.address(0),
                buffers.tables.address(0),
                buffers.points.address(0),
                buffers.values.address(0),
            ];
            let [pieces, tables, inputs, values] = addresses.each_ref().map(parameter);
            let blocks = count.div_ceil(THREADS).max(1) as usize;
            // SAFETY: these are the parameters in ptx/evaluate.cu, and there is a value's room for each point.
            unsafe {
                kernel.launch(&workspace.streams[0], blocks, &mut [pieces, tables, inputs, parameter(&count), values])
            }?;
            Ok(buffers.values.read(points.len())?.into_iter().map(Into::into).collect())
        })
    }
}
