//! Sampling a subject on the GPU. One kernel runs the subject, as it was compiled, and another ranks the outputs.

use std::sync::PoisonError;

use cust::memory::DeviceCopy;
use cust::stream::{Stream, StreamFlags};

use super::driver::Buffer;
use super::module::{Module, parameter};
use super::ranking::{kernel_name, ranking_module};
use super::{Gpu, abi};
use crate::device::sample::{Marks, Point, Region, Round, Sampler};
use crate::error::{Error, Result};
use crate::float::Rules;
use crate::subject::{Code, Subject};

/// The most points for one block of threads.
const SHARE: u32 = 1 << 15;

// SAFETY: a region is plain numbers in C's layout.
unsafe impl DeviceCopy for Region {}

pub struct CudaSampler<'a> {
    gpu: &'a Gpu,
    subject: Module,
    ranking: Module,
    rules: Rules,
}

/// The buffers that all searches on a GPU take turns with. Chunks of regions alternate between the two streams.
pub struct Buffers {
    streams: [Stream; 2],
    outputs: [Buffer<f32>; 2],
    regions: Buffer<Region>,
    best: Buffer<[u64; 5]>,
}

// SAFETY: the driver lets any thread use a stream or device memory, and a mutex guards these.
unsafe impl Send for Buffers {}

impl Buffers {
    pub fn new() -> Result<Self> {
        let stream = || Stream::new(StreamFlags::DEFAULT, None);
        let (outputs, regions, best) = Default::default();
        Ok(Self { streams: [stream()?, stream()?], outputs, regions, best })
    }
}

impl Drop for CudaSampler<'_> {
    fn drop(&mut self) {
        _ = self.gpu.enter();
    }
}

impl<'a> CudaSampler<'a> {
    pub fn new(gpu: &'a Gpu, subject: &Subject, rules: Rules) -> Result<Self> {
        let ranking = ranking_module(subject.reference.expr(rules.rounding), kernel_name(rules))?;
        let image = match &subject.code {
            Code::Catalogue(entry) => {
                let module = gpu.kernels.joined(&gpu.build, &entry.name, include_str!("../../../ptx/draw.ptx"))?;
                module.ok_or_else(|| gpu.platform.lacks(&entry.name))?.0
            }
            Code::Expression(expression) => expression.cubin("draw.cu", gpu.card(), gpu.platform.mode)?,
            Code::Kernel(_) | Code::Library(_) => {
                return Err(Error::input("--ptx and --lib have one argument; sweep them"));
            }
        };
        gpu.enter()?;
        Ok(Self { gpu, subject: Module::load(&image)?, ranking: Module::load(ranking.as_bytes())?, rules })
    }

    /// Runs the subject on `count` points of each region, ranks them if there are `floors`, and then `read`s.
    fn run<T>(
        &self,
        regions: &[Region],
        count: u32,
        floors: Option<Marks>,
        read: impl FnOnce(&Buffers) -> Result<T>,
    ) -> Result<T> {
        self.gpu.enter()?;
        let buffers = &mut *self.gpu.sampling.lock().unwrap_or_else(PoisonError::into_inner);
        let chunk = if floors.is_some() { self.gpu.limits.chunk / 2 / count as usize } else { regions.len() }.max(1);
        buffers.outputs.iter_mut().try_for_each(|outputs| outputs.reserve(chunk * count as usize))?;
        buffers.regions.write(regions)?;
        buffers.best.clear(regions.len())?;
        let (draw, rank) = (self.subject.kernel("ulpmap_draw")?, self.ranking.kernel(kernel_name(self.rules))?);
        let (launch, rules) = ([count, count.min(SHARE)], abi::Rules::from(self.rules));
        let started =
            (0..regions.len()).step_by(chunk).zip([0, 1].into_iter().cycle()).try_for_each(|(first, lane)| {
                let (stream, blocks) =
                    (&buffers.streams[lane], chunk.min(regions.len() - first) * (count / launch[1]) as usize);
                let addresses =
                    [buffers.regions.address(first), buffers.outputs[lane].address(0), buffers.best.address(first)];
                let ([regions, outputs, best], launch) = (addresses.each_ref().map(parameter), parameter(&launch));
                // SAFETY: these are the parameters in ptx/draw.cu, and there is room for an output at each point.
                unsafe { draw.launch(stream, blocks, &mut [regions, launch, outputs]) }?;
                let Some(floors) = &floors else { return Ok(()) };
                // SAFETY: these are the parameters in ptx/search.cu, and each region has room for its best marks.
                unsafe {
                    rank.launch(
                        stream,
                        blocks,
                        &mut [regions, launch, outputs, parameter(&rules), parameter(floors), best],
                    )
                }
            });
        // After a failure too, no kernel may outlive the lock.
        let finished = buffers.streams.iter().try_for_each(Stream::synchronize);
        started.and(finished.map_err(Error::from)).and_then(|()| read(buffers))
    }
}

impl Sampler for CudaSampler<'_> {
    fn round(&self) -> Round {
        Round { regions: 1024, points: 1 << 18 }
    }

    fn outputs(&self, points: &[Point]) -> Result<Vec<f32>> {
        if points.is_empty() {
            return Ok(Vec::new());
        }
        let regions: Vec<Region> = points.iter().copied().map(Region::at).collect();
        self.run(&regions, 1, None, |buffers| buffers.outputs[0].read(points.len()))
    }

    fn rank(&self, regions: &[Region], count: u32, floors: Marks) -> Result<Vec<[Option<u32>; 5]>> {
        let best = self.run(regions, count, Some(floors), |buffers| buffers.best.read(regions.len()))?;
        Ok(best.into_iter().map(|keys| keys.map(|key| (key != 0).then_some(!(key as u32)))).collect())
    }
}
