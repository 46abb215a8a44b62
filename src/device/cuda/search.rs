//! A search on the GPU. One kernel runs the subject, as it was compiled, and another ranks the outputs.

use super::GpuSubject;
use super::module::Module;
use super::ranking::ranking_module;
use super::subject::Producer;
use super::workspace::Workspace;
use crate::device::launches::{DrawLaunch, Floors, RankLaunch, Shares};
use crate::device::rank::{MARKS, Marks, Ranker, Region, Round};
use crate::error::Result;
use crate::exact::Expr;
use crate::float::{Input, Rules};

/// The most points for one block of threads.
const SHARE: u32 = 1 << 15;

pub struct GpuRanker<'a> {
    subject: &'a GpuSubject<'a>,
    module: Module,
    rules: Rules,
}

impl Drop for GpuRanker<'_> {
    fn drop(&mut self) {
        _ = self.subject.gpu.enter();
    }
}

impl GpuSubject<'_> {
    pub(in crate::device) fn ranker(&self, reference: &Expr, rules: Rules) -> Result<GpuRanker<'_>> {
        self.gpu.enter()?;
        Ok(GpuRanker { subject: self, module: Module::load(ranking_module(reference, rules)?)?, rules })
    }

    /// Starts the subject on `count` points of each region, `chunk` regions at a time. Then does `then` with the index
    /// of the chunk's first region, its lane, and its launch of so many blocks.
    fn draw(
        &self,
        workspace: &mut Workspace,
        regions: &[Region],
        [count, chunk]: [usize; 2],
        then: impl Fn(&Workspace, usize, usize, (DrawLaunch, usize)) -> Result<()>,
    ) -> Result<()> {
        let room = match &self.producer {
            Producer::Inlined(_) => chunk * count,
            Producer::Buffered(buffered) => buffered.reserve(2, chunk.min(regions.len()) * count)?,
        };
        workspace.buffers.outputs.iter_mut().try_for_each(|outputs| outputs.reserve(room))?;
        workspace.buffers.regions.write(regions)?;
        let (buffers, shares) = (&workspace.buffers, Shares { count: count as u32, share: SHARE.min(count as u32) });
        for (first, lane) in (0..regions.len()).step_by(chunk).zip([0, 1].into_iter().cycle()) {
            let blocks = chunk.min(regions.len() - first) * (shares.count / shares.share) as usize;
            let launch =
                || DrawLaunch { regions: buffers.regions.at(first), shares, outputs: buffers.outputs[lane].at(0) };
            match &self.producer {
                // SAFETY: there is room for an output at each point.
                Producer::Inlined(module) => {
                    unsafe { module.kernel()?.launch(&workspace.streams[lane], blocks, launch()) }?
                }
                Producer::Buffered(buffered) => buffered.draw(&workspace.streams[lane], lane, launch(), blocks)?,
            }
            then(workspace, first, lane, (launch(), blocks))?;
        }
        Ok(())
    }

    pub(super) fn outputs_at_points(&self, inputs: &[Input]) -> Result<Vec<f32>> {
        let regions: Vec<Region> = inputs.iter().map(|input| Region::at(input.point)).collect();
        self.hold(|workspace| {
            self.draw(workspace, &regions, [1, regions.len()], |_, _, _, _| Ok(()))?;
            Ok(workspace.buffers.outputs[0].read(regions.len())?.into_iter().map(f32::from_bits).collect())
        })
    }
}

impl Ranker for GpuRanker<'_> {
    fn round(&self) -> Round {
        Round { regions: 1024, points: 1 << 18 }
    }

    fn rank(&self, regions: &[Region], count: u32, floors: Marks) -> Result<Vec<[Option<u32>; MARKS]>> {
        let (count, rules) = (count as usize, self.rules);
        let chunk = (self.subject.sizes.chunk / 2 / count).max(1);
        let best = self.subject.hold(|workspace| {
            workspace.buffers.best.clear(regions.len() * MARKS)?;
            self.subject.draw(workspace, regions, [count, chunk], |workspace, first, lane, (drawn, blocks)| {
                let (DrawLaunch { regions, shares, outputs }, best) = (drawn, workspace.buffers.best.at(first * MARKS));
                let launch = RankLaunch { regions, shares, outputs, rules, floors: Floors { of: floors }, best };
                // SAFETY: the outputs were drawn before this in the same stream, and each region has room for its marks.
                unsafe { self.module.kernel()?.launch(&workspace.streams[lane], blocks, launch) }
            })?;
            workspace.buffers.best.read(regions.len() * MARKS)
        })?;
        Ok(best.as_chunks().0.iter().map(|keys| keys.map(|key| (key != 0).then_some(!(key as u32)))).collect())
    }
}
