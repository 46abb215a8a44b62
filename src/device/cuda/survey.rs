//! Launching the survey's kernel, and reading its results.

use super::GpuSubject;
use super::layout::{Excerpt, Layout};
use super::module::Kernels;
use super::screen::{Screening, flagged, screened};
use crate::device::launches::{Flag, SurveyLaunch, SurveyOrder};
use crate::device::toolkit::generated;
use crate::device::{Block, Question, SUMS, Surveyed};
use crate::enclosure::Enclosure;
use crate::error::Result;
use crate::float::Rules;

impl GpuSubject<'_> {
    /// If it `judges` too, the screen's kernels read the same outputs, and flag into the same sink. So the survey's flags
    /// count their blocks from the end of the screen's.
    pub(super) fn survey_prefix(
        &self,
        enclosure: &Enclosure,
        rules: Rules,
        blocks: &[(Block, Question)],
        judges: bool,
    ) -> Result<Surveyed> {
        let (room, blocks) = (self.sizes.flagged * if judges { 2 } else { 1 }, self.survey_reach.prefix(blocks));
        let (count, layout) = (blocks.len(), Layout::stored(blocks.iter().map(|(block, _)| block.span), self.sizes));
        let (excerpt, pieces) = Excerpt::new(enclosure, blocks.iter().map(|(block, _)| block.piece));
        let orders: Vec<_> =
            blocks.iter().zip(&pieces).map(|(&(_, question), &piece)| SurveyOrder { question, piece }).collect();
        self.gpu.enter()?;
        let kernels = self.survey_kernels(enclosure, &excerpt, rules)?;
        let placed = blocks.iter().map(|&(block, _)| block).zip(pieces);
        let screening = judges.then(|| Screening::new(self.gpu, enclosure, &excerpt, rules, placed)).transpose()?;
        let (results, judged, outlines, sums, (totals, flags)) = self.hold(|workspace| {
            workspace.upload(&excerpt)?;
            let buffers = &mut workspace.buffers;
            screening.iter().try_for_each(|screening| screening.prepare(buffers))?;
            buffers.survey_orders.write(&orders)?;
            buffers.survey_results.clear(count)?;
            buffers.sums.clear(SUMS)?;
            buffers.clear_sink(room)?;
            self.run(workspace, &layout, |workspace, chunk, lane| {
                screening.iter().try_for_each(|screening| screening.launch(workspace, chunk, lane, room))?;
                let buffers = &workspace.buffers;
                let launch = || SurveyLaunch {
                    stretches: buffers.stretches.at(chunk.start),
                    orders: buffers.survey_orders.at(chunk.start),
                    outputs: buffers.outputs[lane].at(0),
                    pieces: buffers.pieces.at(0),
                    tables: buffers.tables.at(0),
                    rules,
                    sink: buffers.sink(room, count + chunk.start),
                    sums: buffers.sums.at(0),
                    results: buffers.survey_results.at(chunk.start),
                };
                // SAFETY: each block has its order and its result, and the pieces index only the tables built with them.
                unsafe { kernels.launch(&workspace.streams[lane], chunk.len(), launch) }
            })?;
            let buffers = &workspace.buffers;
            let (results, judged) =
                (buffers.survey_results.read(count)?, if judges { buffers.results.read(count)? } else { Vec::new() });
            Ok((results, judged, buffers.outlines.read(count)?, buffers.sums.read(SUMS)?, buffers.drain(room)?))
        })?;
        let Some(mut flags) = flags else {
            let of_block = |index: usize| results[index].flagged + judged.get(index).map_or(0, |result| result.flagged);
            self.survey_reach.shrink((0..count).map(of_block), room);
            return self.survey_prefix(enclosure, rules, blocks, judges);
        };
        self.survey_reach.grow(flags.len(), room);
        let of_screen = flags.extract_if(.., |flag| (flag.block as usize) < count).collect();
        let figures =
            results.iter().zip(&outlines).map(|(result, outline)| (result.relief, result.course, outline.digest));
        Ok(Surveyed {
            blocks: figures.collect(),
            sums: sums.try_into().expect("as many were read"),
            flagged: flags.into_iter().map(|flag| flagged(Flag { block: flag.block - count as u32, ..flag })).collect(),
            screened: judges.then(|| screened(&judged, &outlines, &totals, of_screen)),
        })
    }

    fn survey_kernels(
        &self,
        enclosure: &Enclosure,
        excerpt: &Excerpt,
        rules: Rules,
    ) -> Result<Kernels<'_, SurveyLaunch>> {
        let ordinary = match rules == (Rules { flush: rules.flush, ..Rules::default() }) {
            true => self.gpu.surveys[0].kernel(|| Ok(generated!("survey.ptx")))?,
            false => self.gpu.surveys[1].kernel(|| Ok(generated!("survey_any.ptx")))?,
        };
        let pointwise = match excerpt.has_programs() {
            true => self.gpu.with_programs_of(enclosure, generated!("survey_pointwise.ptx"))?,
            false => None,
        };
        Ok(Kernels { ordinary, pointwise })
    }
}
