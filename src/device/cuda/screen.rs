//! Launching the screen's kernels, and reading their results.

use std::ops::Range;

use super::buffer::mapped;
use super::layout::{Excerpt, Layout};
use super::module::Kernels;
use super::subject::Producer;
use super::workspace::{Buffers, Workspace};
use super::{Gpu, GpuSubject};
use crate::device::launches::{
    AuditPoint, BlockOrder, BlockResult, EvaluateLaunch, Flag, Outline, ScreenLaunch, SkimLaunch, SkimResult, THREADS,
    Totals, WholeBlock,
};
use crate::device::toolkit::generated;
use crate::device::{
    BLOCK, Block, Counts, First, Flagged, Probe, Probed, Question, Screen, Screened, Skimmed, Summary, Surveyed,
};
use crate::enclosure::{Enclosure, Skim};
use crate::error::Result;
use crate::exact::Bracket;
use crate::float::{Rules, Span};

/// The screen's kernels, and their orders for some blocks.
pub(super) struct Screening<'a> {
    kernels: Kernels<'a, ScreenLaunch>,
    orders: Vec<BlockOrder>,
    rules: Rules,
}

impl<'a> Screening<'a> {
    /// Each block comes with the place of its piece in the `excerpt`.
    pub fn new(
        gpu: &'a Gpu,
        enclosure: &Enclosure,
        excerpt: &Excerpt,
        rules: Rules,
        blocks: impl Iterator<Item = (Block, u32)>,
    ) -> Result<Self> {
        let ordinary = match rules == (Rules { flush: rules.flush, ..Rules::default() }) {
            true => gpu.screen.kernel(|| Ok(generated!("screen.ptx")))?,
            false if !rules.gives_floats() => gpu.screen_narrow.kernel(|| Ok(generated!("screen_narrow.ptx")))?,
            false => gpu.screen_any.kernel(|| Ok(generated!("screen_any.ptx")))?,
        };
        let pointwise = if excerpt.has_programs() { gpu.pointwise(enclosure)? } else { None };
        let orders = blocks.map(|(block, piece)| BlockOrder { piece, floor: block.floor }).collect();
        Ok(Self { kernels: Kernels { ordinary, pointwise }, orders, rules })
    }

    pub fn prepare(&self, buffers: &mut Buffers) -> Result<()> {
        buffers.orders.write(&self.orders)?;
        buffers.results.clear(self.orders.len())
    }

    /// Screens a chunk's outputs, once it is prepared, and the sink has this `room`.
    pub fn launch(&self, workspace: &Workspace, chunk: &Range<usize>, lane: usize, room: usize) -> Result<()> {
        let buffers = &workspace.buffers;
        let launch = || ScreenLaunch {
            stretches: buffers.stretches.at(chunk.start),
            orders: buffers.orders.at(chunk.start),
            outputs: buffers.outputs[lane].at(0),
            pieces: buffers.pieces.at(0),
            tables: buffers.tables.at(0),
            rules: self.rules,
            sink: buffers.sink(room, chunk.start),
            results: buffers.results.at(chunk.start),
        };
        // SAFETY: each block has its order and its result, and the pieces index only the tables built with them.
        unsafe { self.kernels.launch(&workspace.streams[lane], chunk.len(), launch) }
    }
}

/// What the screen's kernels left for each block, and in their sink.
pub(super) fn screened(results: &[BlockResult], outlines: &[Outline], totals: &Totals, flags: Vec<Flag>) -> Screened {
    let summaries = results.iter().zip(outlines).map(|(result, outline)| Summary {
        digest: outline.digest,
        error: (result.hi >= 0.0).then_some(Bracket { lo: result.lo, hi: result.hi }),
        misrounded: result.misrounded,
    });
    Screened {
        summaries: summaries.collect(),
        counts: counts(totals),
        flagged: flags.into_iter().map(flagged).collect(),
    }
}

impl Screen for GpuSubject<'_> {
    fn judge(&self, enclosure: &Enclosure, rules: Rules, blocks: &[Block]) -> Result<Screened> {
        let (room, blocks) = (self.sizes.flagged, self.reach.prefix(blocks));
        let layout = Layout::stored(blocks.iter().map(|block| block.span), self.sizes);
        let (excerpt, pieces) = Excerpt::new(enclosure, blocks.iter().map(|block| block.piece));
        self.gpu.enter()?;
        let screening = Screening::new(self.gpu, enclosure, &excerpt, rules, blocks.iter().copied().zip(pieces))?;
        let rooms = (mapped(blocks.len()), mapped(blocks.len()));
        let (totals, results, outlines, flags) = self.hold(|workspace| {
            workspace.upload(&excerpt)?;
            screening.prepare(&mut workspace.buffers)?;
            workspace.buffers.clear_sink(room)?;
            self.run(workspace, &layout, |workspace, chunk, lane| screening.launch(workspace, chunk, lane, room))?;
            let Buffers { results, outlines, .. } = &workspace.buffers;
            let (totals, flags) = workspace.buffers.drain(room)?;
            Ok((totals, results.read_into(rooms.0, blocks.len())?, outlines.read_into(rooms.1, blocks.len())?, flags))
        })?;
        let Some(flags) = flags else {
            // They did not fit, so again with as many blocks as do.
            self.reach.shrink(results.iter().map(|result| result.flagged), room);
            return self.judge(enclosure, rules, blocks);
        };
        self.reach.grow(flags.len(), room);
        Ok(screened(&results, &outlines, &totals, flags))
    }

    fn survey(&self, enclosure: &Enclosure, rules: Rules, blocks: &[(Block, Question)]) -> Result<Surveyed> {
        self.survey_prefix(enclosure, rules, blocks, false)
    }

    fn survey_and_judge(&self, enclosure: &Enclosure, rules: Rules, blocks: &[(Block, Question)]) -> Result<Surveyed> {
        self.survey_prefix(enclosure, rules, blocks, true)
    }

    fn probe(&self, probes: &[Probe]) -> Result<Vec<Probed>> {
        let limit = matches!(self.producer, Producer::Buffered(_)).then_some(self.sizes.chunk);
        let (layout, room) = (Layout { room: 0, ..Layout::new(probes.iter().copied(), limit) }, mapped(probes.len()));
        let outlines = self.hold(|workspace| {
            self.run(workspace, &layout, |_, _, _| Ok(()))?;
            workspace.buffers.outlines.read_into(room, probes.len())
        })?;
        let probed = probes.iter().zip(outlines).map(|(probe, outline)| Probed {
            digest: outline.digest,
            follows: probe.pattern.is_some() && outline.differs == 0,
        });
        Ok(probed.collect())
    }

    fn has_fused_short_cuts(&self) -> bool {
        true
    }

    fn skim(&self, enclosure: &Enclosure, blocks: &[Block]) -> Result<Vec<[Option<Skimmed>; 2]>> {
        // The user's code stays alone in its kernel, and machine code cannot be joined to anything.
        let gpu = self.gpu;
        let Some(entry) = self.subject.entry().filter(|_| gpu.build.cubins.is_none() && !blocks.is_empty()) else {
            return Ok(vec![[None; 2]; blocks.len()]);
        };
        gpu.enter()?;
        let kernel =
            self.skim.kernel(|| Ok(gpu.kernels.joined(&gpu.build, &entry.key(), generated!("skim.ptx"))?.0))?;
        let (excerpt, pieces) = Excerpt::new(enclosure, blocks.iter().map(|block| block.piece));
        let whole = |(block, piece): (&Block, u32)| {
            assert_eq!(block.span.count(), u64::from(BLOCK), "a skim takes whole blocks");
            WholeBlock { first: block.span.first, piece }
        };
        let whole_blocks: Vec<WholeBlock> = blocks.iter().zip(pieces).map(whole).collect();
        // Few blocks have a tail.
        let room = mapped(blocks.len() + blocks.len() / 4);
        let skims = self.hold(|workspace| {
            workspace.upload(&excerpt)?;
            let buffers = &mut workspace.buffers;
            buffers.whole_blocks.write(&whole_blocks)?;
            buffers.skims.clear(2 * blocks.len())?;
            buffers.tails.clear(1)?;
            let launch = SkimLaunch {
                blocks: buffers.whole_blocks.at(0),
                pieces: buffers.pieces.at(0),
                skims: buffers.skims.at(0),
                tails: buffers.tails.at(0),
                with: self.arguments,
            };
            // SAFETY: each block has its piece, and room for two results.
            unsafe { kernel.launch(&workspace.streams[0], blocks.len(), launch) }?;
            buffers.skims.read_into(room, blocks.len() + buffers.tails.read(1)?[0] as usize)
        })?;
        let (heads, tails) = skims.split_at(blocks.len());
        let mut ends: Vec<_> =
            heads.iter().zip(blocks).map(|(head, block)| [skimmed(head, block.span.first), None]).collect();
        for tail in tails {
            let index = tail.block as usize;
            ends[index][1] = skimmed(tail, blocks[index].span.last - (tail.count - 1));
        }
        Ok(ends)
    }

    fn evaluate(&self, enclosure: &Enclosure, points: &[(u32, u32)]) -> Result<Vec<(f64, f64)>> {
        let (excerpt, pieces) = Excerpt::new(enclosure, points.iter().map(|&(_, piece)| piece as usize));
        let points: Vec<_> =
            points.iter().zip(pieces).map(|(&(input, _), piece)| AuditPoint { input, piece }).collect();
        self.gpu.enter()?;
        let module = self.gpu.pointwise(enclosure)?;
        let kernel = match &module {
            Some(module) => module.kernel()?,
            None => self.gpu.evaluate.kernel(|| Ok(generated!("evaluate.ptx")))?,
        };
        self.hold(|workspace| {
            workspace.upload(&excerpt)?;
            let (buffers, count) = (&mut workspace.buffers, points.len() as u32);
            buffers.points.write(&points)?;
            buffers.discs.reserve(points.len())?;
            let (pieces, tables) = (buffers.pieces.at(0), buffers.tables.at(0));
            let launch =
                EvaluateLaunch { pieces, tables, points: buffers.points.at(0), count, discs: buffers.discs.at(0) };
            // SAFETY: there is room for a disc at each point.
            unsafe { kernel.launch(&workspace.streams[0], count.div_ceil(THREADS).max(1) as usize, launch) }?;
            Ok(buffers.discs.read(points.len())?.iter().map(|disc| (disc.v, disc.radius)).collect())
        })
    }
}

/// The result for inputs from `first`, unless it has none.
fn skimmed(result: &SkimResult, first: u32) -> Option<Skimmed> {
    let skim = Skim { error: Bracket { lo: result.lo, hi: result.hi }, off: result.off };
    Some(Skimmed { span: Span::new(first, first + result.count.checked_sub(1)?), digest: result.digest, skim })
}

pub(super) fn flagged(Flag { input, output, block, close, lo, hi }: Flag) -> Flagged {
    Flagged {
        input,
        output: f32::from_bits(output),
        block: block as usize,
        error: (close == 0).then_some(Bracket { lo, hi }),
    }
}

/// A kernel's count, with the complement of the smallest input.
pub(super) fn first(count: u64, complement: u32) -> First {
    First { count, input: (count > 0).then_some(!complement) }
}

/// The steps and the input that a kernel packed in one word, if it met any.
pub(super) fn most_steps(word: u64) -> Option<(u32, u32)> {
    ((word >> 32) as u32).checked_sub(1).map(|steps| (steps, !(word as u32)))
}

fn counts(totals: &Totals) -> Counts {
    Counts {
        histogram: totals.histogram.into(),
        worst_steps: most_steps(totals.worst_steps),
        mismatches: [0, 1, 2].map(|kind| first(totals.mismatches[kind], totals.first_mismatch[kind])),
    }
}
