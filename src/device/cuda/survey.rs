//! Launching the survey's kernel, and reading its results.

use super::GpuSubject;
use super::layout::{Excerpt, Layout};
use super::screen::flagged;
use crate::device::launches::{SurveyLaunch, SurveyOrder};
use crate::device::toolkit::generated;
use crate::device::{Block, Question, SUMS, Surveyed};
use crate::enclosure::{Enclosure, Form};
use crate::error::Result;
use crate::float::Rules;

impl GpuSubject<'_> {
    pub(super) fn survey_prefix(
        &self,
        enclosure: &Enclosure,
        rules: Rules,
        blocks: &[(Block, Question)],
    ) -> Result<Surveyed> {
        let (room, blocks) = (self.sizes.flagged, self.survey_reach.prefix(blocks));
        let layout = Layout::stored(blocks.iter().map(|(block, _)| block.span), self.sizes);
        let (excerpt, pieces) = Excerpt::new(enclosure, blocks.iter().map(|(block, _)| block.piece));
        let orders: Vec<_> =
            blocks.iter().zip(pieces).map(|(&(_, question), piece)| SurveyOrder { question, piece }).collect();
        self.gpu.enter()?;
        let kernel = match rules == (Rules { flush: rules.flush, ..Rules::default() }) {
            true => self.gpu.surveys[0].kernel(|| Ok(generated!("survey.ptx")))?,
            false => self.gpu.surveys[1].kernel(|| Ok(generated!("survey_any.ptx")))?,
        };
        let module = match excerpt.pieces.iter().any(|piece| piece.form == Form::Pointwise) {
            true => self.gpu.with_programs_of(enclosure, generated!("survey_pointwise.ptx"))?,
            false => None,
        };
        let pointwise = module.as_ref().map(|module| module.kernel()).transpose()?;
        let (results, outlines, sums, flags) = self.hold(|workspace| {
            workspace.upload(&excerpt)?;
            let buffers = &mut workspace.buffers;
            buffers.survey_orders.write(&orders)?;
            buffers.survey_results.clear(blocks.len())?;
            buffers.sums.clear(SUMS)?;
            buffers.totals.clear(1)?;
            buffers.flags.reserve(room)?;
            self.run(workspace, &layout, |workspace, chunk, lane| {
                let buffers = &workspace.buffers;
                let launch = || SurveyLaunch {
                    stretches: buffers.stretches.at(chunk.start),
                    orders: buffers.survey_orders.at(chunk.start),
                    outputs: buffers.outputs[lane].at(0),
                    pieces: buffers.pieces.at(0),
                    tables: buffers.tables.at(0),
                    rules,
                    sink: buffers.sink(room, chunk.start),
                    sums: buffers.sums.at(0),
                    results: buffers.survey_results.at(chunk.start),
                };
                [&kernel].into_iter().chain(&pointwise).try_for_each(|kernel| {
                    // SAFETY: each block has its order and its result, and the pieces index only the tables built with them.
                    unsafe { kernel.launch(&workspace.streams[lane], chunk.len(), launch()) }
                })
            })?;
            let buffers = &workspace.buffers;
            let (_, flags) = buffers.drain(room)?;
            let results = buffers.survey_results.read(blocks.len())?;
            Ok((results, buffers.outlines.read(blocks.len())?, buffers.sums.read(SUMS)?, flags))
        })?;
        let Some(flags) = flags else {
            self.survey_reach.shrink(results.iter().map(|result| result.flagged), room);
            return self.survey_prefix(enclosure, rules, blocks);
        };
        self.survey_reach.grow(flags.len(), room);
        Ok(Surveyed {
            blocks: results
                .iter()
                .zip(outlines)
                .map(|(result, outline)| (result.relief, result.course, outline.digest))
                .collect(),
            sums: sums.try_into().expect("as many were read"),
            flagged: flags.into_iter().map(flagged).collect(),
            screened: None,
        })
    }
}
