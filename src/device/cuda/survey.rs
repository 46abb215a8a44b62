//! Launching the survey's kernel, and reading its results.

use std::sync::Arc;

use super::GpuSubject;
use super::layout::{Excerpt, Layout};
use super::screen::flagged;
use crate::device::launches::{Sink, SurveyLaunch, SurveyOrder};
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
        let room = self.sizes.flagged;
        let layout = Layout::stored(blocks.iter().map(|(block, _)| block.span), self.sizes);
        let (excerpt, pieces) = Excerpt::new(enclosure, blocks.iter().map(|(block, _)| block.piece));
        let orders: Vec<_> =
            blocks.iter().zip(pieces).map(|(&(_, question), piece)| SurveyOrder { question, piece }).collect();
        self.gpu.enter()?;
        let kernel = match rules == (Rules { flush: rules.flush, ..Rules::default() }) {
            true => self.gpu.surveys[0].kernel(|| Ok(generated!("survey.ptx")))?,
            false => self.gpu.surveys[1].kernel(|| Ok(generated!("survey_any.ptx")))?,
        };
        let module: Option<Arc<_>> = match excerpt.pieces.iter().any(|piece| piece.form == Form::Pointwise) {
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
                let (buffers, capacity, block) = (&workspace.buffers, room as u32, chunk.start as u32);
                let launch = || SurveyLaunch {
                    stretches: buffers.stretches.at(chunk.start),
                    orders: buffers.survey_orders.at(chunk.start),
                    outputs: buffers.outputs[lane].at(0),
                    pieces: buffers.pieces.at(0),
                    tables: buffers.tables.at(0),
                    rules,
                    sink: Sink { totals: buffers.totals.at(0), flags: buffers.flags.at(0), capacity, block },
                    sums: buffers.sums.at(0),
                    results: buffers.survey_results.at(chunk.start),
                };
                [&kernel].into_iter().chain(&pointwise).try_for_each(|kernel| {
                    // SAFETY: each block has its order and its result, and the pieces index only the tables built with them.
                    unsafe { kernel.launch(&workspace.streams[lane], chunk.len(), launch()) }
                })
            })?;
            let buffers = &workspace.buffers;
            let count = buffers.totals.read(1)?[0].flagged as usize;
            let flags = (count <= room).then(|| buffers.flags.read(count)).transpose()?;
            let results = buffers.survey_results.read(blocks.len())?;
            Ok((results, buffers.outlines.read(blocks.len())?, buffers.sums.read(SUMS)?, flags))
        })?;
        let Some(flags) = flags else {
            let mut sum = 0;
            let fitting = results.iter().take_while(|result| {
                sum += result.flagged as usize;
                sum <= room
            });
            return self.survey_prefix(enclosure, rules, &blocks[..fitting.count().max(1)]);
        };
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
